// Package fault keeps what has gone wrong in a launch: its findings, whether it has stopped, and why. It also words
// the findings about bad addresses. It is not for users.
//
// # Adding a finding
//
// Choose a sim.Code, or add one in sim/finding.go. If it tends to cause other findings or to follow from them, give it
// a place in causalOrder in log.go. Where the check goes depends on what it needs to know:
//
//   - If it depends on one operation's operands, or on the state that the operation meets, the operation calls Report,
//     or Fault if nothing can run past it. multicast-mask, in sm90/bulkplan.go, is an example.
//   - If it depends on what is ordered before what in any schedule, it goes in package hazard. Add a problem in
//     conflict.go, and call report when the record comes. If the record lacks a fact, add a field to it, and see that
//     batch.go or brief.go passes it on. If the rule reads the shadow, add what it depends on to stepKey. The early
//     arrival in namedbarrier.go is an example.
//   - If it explains why nothing can move, it goes in package deadlock, which has a snapshot of the stuck cluster.
//     explainRegisters, in waits.go, is an example.
//
// Word the finding for the kernel's author. The message says who did what, Related points at the other lines, and Fix
// says what to change. Take the names of threads and bytes from package names, because the report's timeline finds a
// finding's CTA, barrier and phase by reading them. Repeats are folded into a count for you. If one mistake can show on
// several lines, say in fold.go when two findings are the same. If the check can be left undone, add a phrase to
// NotChecked.
//
// Test a kernel that has the mistake and one that is mended, as sm90/reported_test.go does, and describe the finding in
// docs/findings.md.
package fault
