package hazard

import (
	"slices"

	"github.com/hopsim/hopsim/sm90/internal/record"
	"github.com/hopsim/hopsim/smem"
)

// Group is a kind of per-thread asynchronous group.
type Group = record.Group

// The kinds of group that each lane counts for itself, and their number.
const (
	CpAsyncGroup = record.CpAsyncGroup
	BulkGroup    = record.BulkGroup
	Groups       = record.WgmmaGroup
)

// grouped is an access that some lanes have yet to wait for or, without an access, a commit by those lanes.
type grouped struct {
	access *access
	lanes  smem.Lanes
}

// keptGrouped bounds a warp's list. Only a kernel that never calls wait_group fills it, and has no use for it.
const keptGrouped = 8192

func (w *Warp) enlist(g Group, a *access, lanes smem.Lanes) {
	if len(w.async().groups[g]) == keptGrouped {
		w.async().groups[g] = slices.Delete(w.async().groups[g], 0, keptGrouped/2)
	}
	w.async().groups[g] = append(w.async().groups[g], grouped{a, lanes})
}

// Commit is commit_group.
func (w *Warp) Commit(op Op, g Group) {
	if len(w.async().groups[g]) > 0 {
		w.enlist(g, nil, op.Lanes)
	}
}

// WaitGroup is wait_group, with or without .read: each access that it covers becomes a step of the waiting lane.
func (w *Warp) WaitGroup(op Op, g Group, keep int) {
	var commits [32]int
	var due smem.Lanes
	list := w.async().groups[g]
	for i := len(list) - 1; i >= 0; i-- {
		e := &list[i]
		if e.access == nil {
			for l := range (e.lanes & op.Lanes &^ due).All() {
				commits[l]++
				if commits[l] > keep {
					due |= 1 << l
				}
			}
		} else if e.lanes&due != 0 {
			before := e.access.progress
			if e.access.waited == 0 {
				e.access.time = w.time
			}
			e.access.waited |= e.lanes & due
			w.cluster.advanced(e.access, before)
		}
		e.lanes &^= due
	}
	w.async().groups[g] = slices.DeleteFunc(list, func(e grouped) bool { return e.lanes == 0 })
}

// ArriveAfterCopies is cp.async.mbarrier.arrive: the lanes' earlier cp.async complete with the barrier's phase.
func (w *Warp) ArriveAfterCopies(op Op, b *Barrier) {
	w.Arrive(Op{Site: op.Site, Lanes: op.Lanes}, b)
	for _, e := range slices.Backward(w.async().groups[CpAsyncGroup]) {
		if e.access != nil && e.lanes&op.Lanes != 0 {
			if e.access.completes.barrier != nil {
				break
			}
			before := e.access.progress
			e.access.completes = phase{b, b.phase}
			w.cluster.advanced(e.access, before)
		}
	}
}
