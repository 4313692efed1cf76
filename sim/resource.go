package sim

import "math"

// Work is time on a resource, in fractions of a cycle. It is an integer so that results are the same on every host.
type Work int64

const workShift = 16

// Cycle is the Work of one cycle.
const Cycle Work = 1 << workShift

// WorkOf converts cycles to Work.
func WorkOf(cycles float64) Work { return Work(math.Round(cycles * float64(Cycle))) }

// Resource is a server that takes requests in turn. It needs no events: a request learns at once when it is served.
// The zero value is idle.
//
// Callers pass the time of the current event, which never decreases, even for a request that they will make a
// few cycles later. A request from the near future therefore never delays an earlier one while the server idles.
type Resource struct {
	free, busy Work
}

// Use queues work and returns the cycle in which its service starts.
func (r *Resource) Use(now Cycles, work Work) Cycles {
	start := max(r.free, Work(now)<<workShift)
	r.free = start + work
	r.busy += work
	return Cycles(start >> workShift)
}

// Free is the cycle in which all queued work ends.
func (r *Resource) Free() Cycles { return Cycles(r.free >> workShift) }

// Busy is the work served and queued so far, in cycles.
func (r *Resource) Busy() float64 { return float64(r.busy) / float64(Cycle) }
