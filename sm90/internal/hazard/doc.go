// Package hazard judges a launch's use of shared memory, global memory and barriers by happens-before, not by the
// order that one run took. It reads records and nothing else, and the machine reads nothing of it but its findings,
// at the end. It is not for users.
//
// Each warp keeps a vector clock, with exceptions for single lanes. An asynchronous copy is an actor of its own: it
// follows its issue, and precedes only those who know of its barrier's phase or of its issuer's wait. Shared memory
// has a shadow that remembers, to the byte, the accesses that a later one could conflict with.
//
// To follow one access, read in this order. Background copies its record (background.go, batch.go, brief.go) for
// Checker (checker.go). Warp.Access walks the words that it touches (access.go), as a visit that skips words whose outcome it
// already knows (visit.go, memo.go). Each word is judged (race.go) and gains an entry in its history (history.go,
// shadow.go). Conflicts are merged (conflict.go), worded (describe.go) and logged (log.go). A cluster that does just
// what an earlier one did is spared these visits (reuse.go, course.go, scout.go).
//
// An access to global memory takes the same steps in the files whose names begin with "global". It is cut into marks
// (globalaccess.go, mark.go), which are judged (globalrace.go) and kept (globalhistory.go, globalshadow.go). Order
// passes between clusters through flags (flags.go, gridclock.go). The other files each add one source of order, or one rule.
//
// # Races that only strict checking reports
//
// PTX forbids these uses of global memory, but they should work on the chip, so they are held back unless the check is
// strict. The reasons are inferred from how the chip is built and from what libraries do. None was tested on a GPU.
//
//   - There is a release but no acquire, and L1 holds no old copy. The read then goes to L2.
//   - Every writer fences before a barrier, and one thread then sets a relaxed flag. The data has reached L2 by then.
//   - Threads write the same value, or a read meets a write that changes nothing. Either order gives the same bytes.
//   - A plain read meets a cas, exch, min or max, or an ld.cg meets an atomic or volatile write. The read gets the old
//     value or the new one.
//   - Relaxed or volatile accesses of different sizes overlap, or a TMA reduction meets an atomic. Both act in L2.
//   - A write follows an ld.global.nc of the same bytes, as in an update in place. The load is over by then.
//   - A tensor map is rewritten after wait_group.read, which by the letter does not cover the loads that use it.
//     CUTLASS's grouped GEMM relies on this.
//   - A CTA uses bytes that its own TMA store wrote, after wait_group.read and __threadfence(). The tests of libcu++
//     rely on this. For another CTA, or with no fence, it is an error.
//
// # State
//
// The machine copies records into batches, in the order of issue, and a goroutine checks those while the machine goes
// on. The checker keeps these things:
//
//   - A clock says what some lanes, or a barrier, know of each warp and barrier. It has layers: what is ordered, what
//     has only executed, what is behind each kind of fence, and what is released at each scope. Warps that pass a
//     barrier share one clock, and what each lane knows only of itself is listed apart.
//   - A grid clock says the same of other clusters. It is a tree that never changes, so clusters that do alike share
//     it.
//   - The shadow of a resident cluster has, for each word of shared memory, the writes and reads that still matter. A
//     128-byte line has one history until an access splits it into 16-byte chunks, or into words.
//   - The global shadow takes eight bytes for each line that is touched: a cluster and a history. Histories name
//     clusters by their distance and are stored once, so a regular kernel has few.
//   - A flag is some bytes that a strong write has released through, with the clock that a read of them meets.
//   - A copy in flight is an access that is over for those who know of its barrier's phase or of its issuer's
//     wait_group.
//   - The log has one finding for each problem and pair of sites. A repeat only adds to a count.
//
// # Sharing a verdict
//
// Walking the shadow is the checker's largest cost, and most clusters would repeat an earlier one's walk. So the
// checker keeps the courses of up to four clusters that had no finding. A course is each warp's accesses to shared
// memory in order, with the clock that it had at each. A later cluster compares each access and its clock with a known
// course, and puts off the walk while they agree. If it takes every step of the course, it has that cluster's verdict.
// If it does anything else, or less, it makes the walks that it put off and is checked in full from there on. Clocks,
// barriers and global memory are followed for every cluster.
//
// A course is kept only if its verdict holds for any data and any interleaving of the warps. That rules out clusters
// that use atomics or volatile accesses on shared memory, make unordered stores of one value, reuse a barrier's bytes,
// or have a history cut back. So that the first wave has a course too, a second checker follows the first cluster some
// batches ahead of the others, and hands over its steps as it finds them clean. A cluster that overtakes it is checked
// in full.
//
// # Tests
//
// Two oracles keep the whole happens-before graph of random programs, one within a cluster and one over a grid, and
// tests hold the checker to them. Other tests remove or weaken each wait, fence, barrier and byte count in compiled
// kernels, and make a late cluster leave a known course at a random step. docs/model.md lists the approximations.
package hazard
