package steady

// MaxIterations is how far a front end looks ahead at once.
const MaxIterations = 1024

const (
	// maxPeriod is the longest period that is looked for, in iterations.
	maxPeriod = 32
	// leastPeriods is how often a period must occur to count as one.
	leastPeriods = 3
	// longIterations is the shortest course that may be worth sampling.
	longIterations = 12
)

// Course is the iterations that lie ahead of a warp in a loop, up to the one that leaves it. Warps may share one.
type Course struct {
	// Marks has a hash of each iteration's work. Iterations with equal marks execute the same instructions in the same
	// lanes, on the same shared addresses and barrier parities, and differ only in where they are in global memory.
	Marks []uint32
	// Laps is how often they go round a ring of stages: how often the parity changes that they wait for on one mbarrier.
	Laps int
}

// stretch is a part of a course whose marks repeat.
type stretch struct {
	// period is 0 if they do not.
	period, end int
}

// stretchFrom gives the stretch that goes on for longest from an iteration. It may have begun earlier.
func (c *Course) stretchFrom(first int) (longest stretch) {
	for period := 1; period <= maxPeriod && longest.end < len(c.Marks); period++ {
		end := first + period
		for end < len(c.Marks) && c.Marks[end] == c.Marks[end-period] {
			end++
		}
		if end <= longest.end || end > len(c.Marks) {
			continue
		}
		begin := first
		for begin > max(end-leastPeriods*period, 0) && c.Marks[begin-1] == c.Marks[begin-1+period] {
			begin--
		}
		if end-begin >= leastPeriods*period {
			longest = stretch{period, end}
		}
	}
	return longest
}

// isLong reports whether the course repeats itself often enough that some of it might be skipped.
func (c *Course) isLong() bool {
	return len(c.Marks) >= longIterations && c.stretchFrom(len(c.Marks)/8).period != 0
}
