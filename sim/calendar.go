package sim

const (
	bucketCycles = 16
	buckets      = 256
	// A bucket is booked in eighths of a cycle.
	bookingWork   = Cycle / 8
	bucketBooking = bucketCycles * 8

	// CalendarCycles is how far ahead a Calendar keeps requests apart.
	CalendarCycles = bucketCycles * (buckets - 1)
)

// Calendar is a server whose requests come far out of order. Each takes the first room at or after its own time,
// to within 16 cycles. The zero value is idle.
type Calendar struct {
	// first is the oldest bucket that is kept; booked is a ring.
	first int64
	// full is the time before which there is no room, once work has run past the ring.
	full, busy Work
	booked     [buckets]uint8
}

// Use books work at a time, and returns the cycle in which it ends. Now is the time of the current event.
func (c *Calendar) Use(now, at Cycles, work Work) Cycles {
	if current := int64(now / bucketCycles); current-c.first >= buckets {
		c.first, c.booked = current, [buckets]uint8{}
	} else {
		for ; c.first < current; c.first++ {
			c.booked[uint8(c.first)] = 0
		}
	}
	c.busy += work
	start := max(Work(max(at, now))*Cycle, c.full)
	rest, b := int64((work+bookingWork/2)/bookingWork), int64(start/(bucketCycles*Cycle))
	for ; b < c.first+buckets; b++ {
		booked := &c.booked[uint8(b)]
		rest += int64(*booked)
		if rest <= bucketBooking {
			*booked = uint8(rest)
			return Cycles(max(start+work, Work(b*bucketBooking+rest)*bookingWork) / Cycle)
		}
		rest, *booked = rest-bucketBooking, bucketBooking
	}
	if start > c.full && Work(c.first+buckets)*bucketCycles*Cycle <= start {
		// A lone request from beyond the ring holds up nobody.
		return Cycles((start + work) / Cycle)
	}
	c.full = max(start, Work(b)*bucketCycles*Cycle) + Work(rest)*bookingWork
	return Cycles(max(c.full, start+work) / Cycle)
}

// Busy is the work booked so far, in cycles.
func (c *Calendar) Busy() float64 { return float64(c.busy) / float64(Cycle) }
