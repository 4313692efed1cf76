// Package sm90 simulates a Hopper chip: CTA and cluster dispatch, warps, shared memory, barriers and copy engines,
// over the memory hierarchy of package gmem. Users call it to load a Preset, make a Device and Run a Launch on it.
// Only the author of a front end needs Warp.
//
// A front end, such as package kernel, is a Program that drives each Warp through its operations. An operation
// resolves its addresses, moves real bytes and changes barriers, and then emits a record of what it did. The
// packages under internal turn those records into time, counters, findings and timelines.
//
// A Device keeps its global memory and L2 between launches. Run returns a kernel's mistakes as findings in the result.
// It returns an error only when it cannot do the job: for an illegal launch, an operation that is not modelled, a limit
// that is passed, or cancellation.
//
// # Writing a front end
//
// The machine calls a Program's Start when a warp begins, and then Step whenever the warp has ready lanes. Step issues
// operations, which are the methods of [Warp]. An [Op] gives an operation's lanes, source site, semantics and scope,
// and [Addresses] gives one address for each lane, or a base and a stride. Evenly spaced addresses should stay in the
// second form, because they are then counted and timed without visiting their lanes.
//
// A [Token] is the cycle at which a result is ready. The front end calls Stall with it at the result's first use, so
// that loads overlap. Compute takes issue slots for arithmetic. A wait never blocks its caller: it takes its lanes out
// of Ready until it ends. Step must return when MustYield says that the warp is too far ahead of the chip, or that the
// run is over.
//
// # Events and the end of a launch
//
// An event is a warp's step, the TMA unit sending a piece of a copy, or something landing: a piece, a cp.async, or an
// operation on another CTA's barrier. Events are handled by cycle, and those of one cycle in the order in which they
// were pushed, because each request changes the backlogs that the next one meets.
//
// A launch ends when no event is left. If warps are still asleep then, it is a deadlock. The watchdog also ends a
// launch that spins or passes a limit. It goes by a count of work, to which each operation adds an estimate of its cost
// (work.go, here and in packages hazard and executor). The same count tells it when to measure the heap. A new
// operation that can be costly must add its work.
//
// That is lockstep. A large launch is first tried in two phases, with the same result (twophase.go). A new operation
// needs nothing for that: one that does not write itself on a tape makes its launch run in lockstep.
//
// # What keeps it fast
//
// A full chip holds 8,448 warps. Their state and the tags of L2 outgrow the host's cache, so the host is asked to fetch
// what the next events will touch (fetchahead.go, nextwarp.go). Evenly spaced shared addresses and consecutive global
// ones are counted without visiting their lanes. Hazards are checked on another core. Input that is read only a few
// times is generated on demand and takes no pages, and another core takes the page faults of the rest.
package sm90
