package sm90

import (
	"fmt"
	"slices"

	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/sm90/internal/record"
)

// groups is one kind of asynchronous group, for each lane of a warp.
type groups struct {
	commits [WarpSize]int32
	pending []*groupMember
}

// groupMember is an asynchronous operation that completes in its lanes' groups.
type groupMember struct {
	lanes Lanes
	// group is each lane's count of commits when it issued the operation.
	group [WarpSize]int32
	// store is set if it is a bulk store, and hasRead once that is done with its source.
	store   *bulkCopy
	hasRead bool
	// landsAt is when a cp.async will complete, or the pieces of a bulk store that have been sent.
	landsAt sim.Cycles
}

func (g *groups) add(member *groupMember, lanes Lanes) {
	*member = groupMember{lanes: lanes, group: g.commits}
	g.pending = append(g.pending, member)
}

func (g *groups) complete(member *groupMember) {
	i := slices.Index(g.pending, member)
	g.pending = slices.Delete(g.pending, i, i+1)
}

// over reports whether all but the newest keep groups of the lanes are complete or, with readOnly, have read their sources.
func (g *groups) over(lanes Lanes, keep int, readOnly bool) bool {
	for _, member := range g.pending {
		if readOnly && member.hasRead {
			continue
		}
		for l := range (member.lanes & lanes).All() {
			if int(g.commits[l]-member.group[l]) > keep {
				return false
			}
		}
	}
	return true
}

// Commit is commit_group. A group may be empty, and still counts.
func (w *Warp) Commit(op Op, kind Group) {
	if w.tape != nil {
		w.tape.commit(op, kind)
	}
	if !issueGroupOp(w, op, kind, 0) {
		return
	}
	w.emit(&record.Commit{Op: w.recordOf(op), Group: record.Group(kind)})
	if kind == WgmmaGroup {
		w.cta.warpgroupOf(w).countGroupOp(w, op.Site, "wgmma.commit_group")
		w.clock.CommitWgmma()
		return
	}
	for l := range op.Lanes.All() {
		w.groups[kind].commits[l]++
	}
}

// WaitGroup is wait_group: the lanes sleep until all but their newest keep groups are complete or,
// with readOnly, have read their sources. Operations that were not committed are not awaited.
func (w *Warp) WaitGroup(op Op, kind Group, keep int, readOnly bool) {
	if w.tape != nil {
		w.tape.waitGroup(op, kind, keep, readOnly)
	}
	if !issueGroupOp(w, op, kind, keep) {
		return
	}
	r := record.WaitGroup{Op: w.recordOf(op), Group: record.Group(kind), Keep: keep, ReadOnly: readOnly}
	if kind == WgmmaGroup {
		w.cta.warpgroupOf(w).countGroupOp(w, op.Site, "wgmma.wait_group")
		r.Since, r.Until = w.clock.Now, w.clock.TakeWgmmaGroups(keep)
		w.emit(&r)
		w.noteSync()
		w.Stall(op.Site, r.Until)
		return
	}
	w.emit(&r)
	if !w.groups[kind].over(op.Lanes, keep, readOnly) {
		wt := w.sleep(op, record.Awaited{Kind: record.OnGroup, Group: record.Group(kind)})
		wt.keep, wt.readOnly = keep, readOnly
	}
}

// issueGroupOp issues an operation on a group, and reports whether it is one that exists.
func issueGroupOp(w *Warp, op Op, kind Group, keep int) bool {
	w.issue(op.Site)
	if kind > WgmmaGroup {
		w.Refuse(op.Site, fmt.Errorf("there is no group of kind %d", kind))
	} else if keep < 0 {
		w.Refuse(op.Site, fmt.Errorf("wait_group leaves %d groups pending; that must be 0 or more", keep))
	}
	return !w.m.log.Stopped
}

// wakeGroupWaits wakes the lanes whose wait_group is over, after a member has completed or read its source.
func wakeGroupWaits(w *Warp, kind Group) {
	w.wake(w.m.chip.Now, func(wt *wait) bool {
		return wt.Kind == record.OnGroup && wt.Group == record.Group(kind) && w.groups[kind].over(wt.op.Lanes, wt.keep, wt.readOnly)
	})
}
