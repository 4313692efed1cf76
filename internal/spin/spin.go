// Package spin tells a kernel that waits from one that works, and a wait that will end from one that never will.
// It is not for users.
//
// A poll is a failed test of an mbarrier, or a read of an address that the warp has just read. A change is anything
// that could end a polling loop: a write, a read of a new address, an update of a barrier, a copy landing or a CTA ending.
//
// The machine owns the one detector of a launch, and tells it of every poll and change. That is enough to give up on a
// launch that has done nothing but poll for too long. A front end that knows its loops can add them through Loops,
// which often proves after two iterations that a loop only waits, so that its lanes sleep and cost nothing.
package spin

import (
	"slices"

	"github.com/hopsim/hopsim/mbarrier"
	"github.com/hopsim/hopsim/smem"
)

// Launch follows the polls and the changes of all warps. The zero value is ready.
type Launch struct {
	Progress
	// changes counts the changes, and polls the polls since the last.
	changes, polls int64
	// retries and skips count towards sharedRetries and sharedSkips.
	retries, skips int
}

// Changed notes a change.
func (l *Launch) Changed() { l.changes, l.polls = l.changes+1, 0 }

// Changes counts the changes so far.
func (l *Launch) Changes() int64 { return l.changes }

// OutOfPatience reports whether the launch has polled for so long that it is stuck if every running warp is.
func (l *Launch) OutOfPatience() bool { return l.polls >= MaxPolls }

// Poll is one look by some lanes at something that another thread may change.
type Poll struct {
	Site  int32
	Lanes smem.Lanes
	// Test is the zero value for a read of memory.
	Test Test
}

// Test is what a test of an mbarrier asks.
type Test struct {
	Barrier uint32
	State   mbarrier.State
}

// Warp follows the polls of one warp.
type Warp struct {
	launch *Launch
	// recent is a ring of the last addresses that it read.
	recent [4]uint64
	next   uint8
	// polls counts its polls since the launch's count of changes was as noted, and Last is the latest.
	changes, polls int64
	Last           Poll
}

// Begin starts a new warp of a launch.
func (w *Warp) Begin(l *Launch) { *w = Warp{launch: l} }

// Progress is that of the warp's launch.
func (w *Warp) Progress() *Progress { return &w.launch.Progress }

// Read notes a read whose first lane has an address, and reports whether that is new to the warp. If not, it is a poll.
func (w *Warp) Read(site int32, lanes smem.Lanes, address uint64) (isNew bool) {
	if slices.Contains(w.recent[:], address) {
		w.Polled(Poll{Site: site, Lanes: lanes})
		return false
	}
	w.recent[int(w.next)%len(w.recent)] = address
	w.next++
	return true
}

// Polled notes a poll.
func (w *Warp) Polled(p Poll) {
	if w.changes != w.launch.changes {
		w.changes, w.polls = w.launch.changes, 0
	}
	w.Last = p
	w.polls++
	w.launch.polls++
}

// OutOfPatience reports whether the warp has done its share of the polling since the last change.
func (w *Warp) OutOfPatience() bool { return w.changes == w.launch.changes && w.polls >= ownPolls }

// Embedded is how sm90.Warp has a Warp. Of then finds it for hopsim's own front ends, and users see nothing of it.
type Embedded struct{ warp Warp }

func (e *Embedded) spinWarp() *Warp { return &e.warp }

// Of gives the Warp of an *sm90.Warp.
func Of(w interface{ spinWarp() *Warp }) *Warp { return w.spinWarp() }
