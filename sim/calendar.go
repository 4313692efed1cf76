package sim

const (
	bucketShift  = 4
	bucketCycles = 1 << bucketShift
	buckets      = 256
	// A bucket is booked in eighths of a cycle.
	bookingShift  = workShift - 3
	bookingWork   = 1 << bookingShift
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
	// Most requests fit the bucket of their own time, in the same bucket of now as the request before.
	start := max(Work(max(at, now))*Cycle, c.full)
	b := int64(start) >> (bucketShift + workShift)
	booked := int64(c.booked[uint8(b)]) + int64(work+bookingWork/2)>>bookingShift
	if int64(now)>>bucketShift != c.first || b >= c.first+buckets || booked > bucketBooking {
		return c.search(now, start, work)
	}
	c.booked[uint8(b)], c.busy = uint8(booked), c.busy+work
	return Cycles(max(start+work, Work(b*bucketBooking+booked)*bookingWork) >> workShift)
}

// search is Use for any request, which can start at a time.
func (c *Calendar) search(now Cycles, start, work Work) Cycles {
	if current := int64(now) >> bucketShift; current != c.first {
		c.advance(current)
	}
	c.busy += work
	rest, b := int64(work+bookingWork/2)>>bookingShift, int64(start)>>(bucketShift+workShift)
	for ; b < c.first+buckets; b++ {
		booked := &c.booked[uint8(b)]
		rest += int64(*booked)
		if rest <= bucketBooking {
			*booked = uint8(rest)
			return Cycles(max(start+work, Work(b*bucketBooking+rest)*bookingWork) >> workShift)
		}
		rest, *booked = rest-bucketBooking, bucketBooking
	}
	if start > c.full && Work(c.first+buckets)*bucketCycles*Cycle <= start {
		// A lone request from beyond the ring delays nobody.
		return Cycles((start + work) / Cycle)
	}
	c.full = max(start, Work(b)*bucketCycles*Cycle) + Work(rest)*bookingWork
	return Cycles(max(c.full, start+work) / Cycle)
}

// advance empties the buckets before the current one, for their next turn round the ring.
func (c *Calendar) advance(current int64) {
	if current < c.first {
		return
	}
	from, to := int(uint8(c.first)), int(uint8(c.first))+int(min(current-c.first, buckets))
	clear(c.booked[from:min(to, buckets)])
	clear(c.booked[:max(to-buckets, 0)])
	c.first = current
}

// Busy is the work booked so far, in cycles.
func (c *Calendar) Busy() float64 { return float64(c.busy) / float64(Cycle) }
