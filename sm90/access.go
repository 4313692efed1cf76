package sm90

import (
	"bytes"
	"fmt"
	"math/bits"

	"github.com/hopsim/hopsim/internal/hostvector"
	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/sm90/internal/record"
	"github.com/hopsim/hopsim/smem"
)

// Load is ld. It fills the lanes' parts of dst, which has room for all 32.
func (w *Warp) Load(a *Access, dst []byte) Token {
	if a.Space == Shared && w.isPlain(a, dst) {
		return w.m.shared.accessPlainly(w, a, smem.Load, dst)
	}
	if w.tape != nil {
		w.tape.coverAccess(a)
	}
	at, ok := w.beginAccess(a)
	if !ok || !w.checkData(a, dst) {
		return at
	}
	if w.tape == nil {
		w.m.watchdog.noteRead(w, a)
	}
	var ready Token
	if a.Space == Shared {
		ready = w.m.shared.access(w, a, smem.Load, at, dst, nil)
	} else {
		ready = w.m.global.load(w, a, at, dst)
	}
	if a.Semantics == Acquire {
		w.Stall(a.Site, ready)
	}
	return ready
}

// Store is st. Of lanes that store to one address, the highest wins.
func (w *Warp) Store(a *Access, src []byte) {
	if a.Space == Shared && w.isPlain(a, src) {
		w.m.shared.accessPlainly(w, a, smem.Store, src)
		return
	}
	if w.tape != nil {
		w.tape.coverAccess(a)
	}
	at, ok := w.beginAccess(a)
	if !ok || !w.checkData(a, src) {
		return
	}
	w.m.watchdog.spin.Changed()
	if a.Space == Shared {
		w.m.shared.access(w, a, smem.Store, at, src, nil)
	} else {
		w.m.global.store(w, a, at, src)
	}
}

// Atomic is atom and red. It calls update for each lane in turn, with that lane's bytes in memory.
func (w *Warp) Atomic(a *Access, update func(lane int, memory []byte)) Token {
	at, ok := w.beginAccess(a)
	if !ok {
		return at
	}
	// An atomic that changes nothing, such as a failed attempt at a lock, is only a poll.
	w.m.watchdog.noteRead(w, a)
	watched := func(lane int, memory []byte) {
		var old [maxWidthBytes]byte
		n := copy(old[:], memory)
		update(lane, memory)
		if !bytes.Equal(old[:n], memory) {
			w.m.watchdog.spin.Changed()
		}
	}
	if a.Space == Shared {
		return w.m.shared.access(w, a, smem.Atomic, at, nil, watched)
	}
	return w.m.global.atomic(w, a, at, watched)
}

// Fence executes a fence.
func (w *Warp) Fence(op Op, f Fence) {
	if w.tape != nil {
		w.tape.fence(op, f)
	}
	r := record.Fence{Op: w.recordOf(op), At: w.issue(op.Site), Kind: record.FenceKind(f)}
	w.emit(&r)
	w.m.spend(1, workOfFence)
	if f == MemoryFence {
		drainBulkStores(w, op.Scope)
	}
	w.clock.Fence(&r)
}

// GridDependency is griddepcontrol.wait or, if waits is not set, griddepcontrol.launch_dependents. A launch here begins
// after the one before it has ended, so neither has to wait.
func (w *Warp) GridDependency(op Op, waits bool) {
	w.Compute(op.Site, 1)
	if op.Lanes != 0 {
		w.emit(&record.GridDependency{Op: w.recordOf(op), Waits: waits})
	}
	if waits && w.m.observers.across == nil {
		w.m.log.NotChecked.Add("accesses before griddepcontrol.wait, against the kernel before")
	}
}

// maxWidthBytes is the most that one lane accesses at once.
const maxWidthBytes = 16

// beginAccess issues an access, and reports whether there is anything to do.
func (w *Warp) beginAccess(a *Access) (sim.Cycles, bool) {
	if a.Semantics != Weak {
		w.noteSync()
	}
	if a.Semantics == Release || a.Semantics == AcquireRelease {
		drainBulkStores(w, a.Scope)
		w.clock.Release(a.Site.internal(), record.Scope(a.Scope))
	}
	at := w.issue(a.Site)
	if a.WidthBytes < 1 || a.WidthBytes > maxWidthBytes || a.WidthBytes&(a.WidthBytes-1) != 0 {
		w.Refuse(a.Site, fmt.Errorf("an access of %d bytes; the widths are 1, 2, 4, 8 and 16", a.WidthBytes))
	}
	return at, a.Lanes != 0 && !w.m.log.Stopped
}

// checkData refuses an access whose data does not reach its last lane, and reports whether it does.
func (w *Warp) checkData(a *Access, data []byte) bool {
	if need := (lastLane(a.Lanes) + 1) * a.WidthBytes; len(data) < need {
		w.Refuse(a.Site, fmt.Errorf("an access of %d bytes in each lane needs %d bytes of data, but has %d", a.WidthBytes, need, len(data)))
		return false
	}
	return true
}

// overwritten is the scratch space for what a warp's write finds in memory, and for its changes.
type overwritten struct {
	oldBytes [WarpSize * maxWidthBytes]byte
	changes  [WarpSize * maxWidthBytes / 8]byte
}

// compare gives the changes of all lanes. Those of the lanes that take no part mean nothing.
func (o *overwritten) compare(data, before []byte, widthBytes int) record.Changes {
	hostvector.Differences(o.changes[:], data[:min(len(data), WarpSize*widthBytes)], before)
	return o.changes[:WarpSize/8*widthBytes]
}

// transfer says what an access does with each lane's bytes in memory: it updates them, stores data there, or loads data.
type transfer struct {
	data   []byte
	store  bool
	update func(lane int, memory []byte)
}

// apply moves the bytes of a lane, or of a run of lanes that begins with it.
func (t *transfer) apply(lane, widthBytes int, memory []byte) {
	switch {
	case t.update != nil:
		t.update(lane, memory)
	case t.store:
		copy(memory, t.data[lane*widthBytes:])
	default:
		copy(t.data[lane*widthBytes:], memory)
	}
}

// consecutive reports whether a set of lanes has no gaps.
func consecutive(lanes Lanes) bool {
	shifted := lanes >> lanes.First()
	return shifted&(shifted+1) == 0
}

func lastLane(lanes Lanes) int { return bits.Len32(uint32(lanes)) - 1 }
