// Package sim has the parts of a discrete-event simulator that know no GPU:
// cycles, the event queue, shared resources and findings.
//
// Users read its Finding, Site and Cycles in results. Queue, Resource and Calendar matter only to someone who builds a
// simulator of their own.
package sim

// Cycles is a time or a duration in clock cycles.
type Cycles int64
