package executor

import (
	"fmt"
	"strings"

	"github.com/hopsim/hopsim/internal/ptx/ir"
	"github.com/hopsim/hopsim/internal/ptx/simt"
	"github.com/hopsim/hopsim/sim"
)

// This file brings the lanes of a warp-wide instruction together, and reports those that cannot meet as PTX asks.

// meetings is what a warp remembers of lanes that have reached a warp-wide instruction before the rest.
type meetings struct {
	// waiting is the lanes that wait for others of their member mask.
	waiting lanes
	// The lanes that have come to each kind of barrier.
	named, clusterArrive, clusterWait arrivals
}

// arrivals is a part of a warp that has executed a barrier instruction.
type arrivals struct {
	step  *step
	lanes lanes
}

// memberMask is the mask that a lane gives to a step whose last source is one.
func (w *warp) memberMask(s *step, lane int) lanes { return lanes(w.arg32(s, len(s.Src)-1, lane)) }

// meet gives the groups of lanes that now take part in a step that has a member mask, or none if all must wait.
// Lanes whose masks are wrong are reported and go on at once, and then legal is false.
func meet(w *warp, s *step, active lanes) (parties []simt.Group, legal bool) {
	scratch, met := w.p.scratch.parties[:0], &w.meetings
	present := w.regs.Get(s.Src[len(s.Src)-1]).Uniform() && w.memberMask(s, 0)&w.groups.Live == active
	if present || !checkMasks(w, s, active&^met.waiting) {
		met.waiting &^= active
		return append(scratch, simt.Group{PC: w.groups.PC - 1, Lanes: active}), present
	}
	maskAt := func(pc int32, lane int) lanes { return w.memberMask(&w.p.steps[pc], lane) }
	parties = w.groups.Meet(w.p.flow, active, maskAt, scratch)
	met.waiting = (met.waiting | active) &^ simt.Union(parties)
	return parties, true
}

// checkMasks reports whether lanes that come to a step together agree about who takes part. If not, it gives a finding.
func checkMasks(w *warp, s *step, together lanes) bool {
	for rest := together; rest != 0; {
		mask, same := w.memberMask(s, rest.First()), lanes(0)
		for l := range rest.All() {
			same |= lanes(bit(w.memberMask(s, l) == mask)) << l
		}
		rest &^= same
		if outside := same &^ mask; outside != 0 {
			w.m.Report(s.site, sim.Finding{
				Code:    sim.WarpSync,
				Message: fmt.Sprintf("lanes %v of %v execute %s with the member mask %#08x, which leaves them out", outside, w.m, s.Mnemonic, uint32(mask)),
				Fix:     "set bit l of the mask for each lane l that executes the instruction; the whole warp is 0xffffffff",
			})
			return false
		}
		if others := mask & together &^ same; others != 0 {
			w.m.Report(s.site, sim.Finding{
				Code: sim.WarpSync,
				Message: fmt.Sprintf("lanes %v of %v execute %s with the member mask %#08x, but lane %d, which it names, gives %#08x",
					same, w.m, s.Mnemonic, uint32(mask), others.First(), uint32(w.memberMask(s, others.First()))),
				Fix: "give the same mask in every lane that it names",
			})
			return false
		}
	}
	return true
}

// aligned reports whether PTX asks all lanes of the warp to execute this very instruction.
func (s *step) aligned() bool {
	return strings.Contains(s.Mnemonic, ".aligned") || strings.HasPrefix(s.Mnemonic, "bar.") && s.Op != ir.SyncWarp
}

// arrive notes lanes that execute a barrier instruction, and warns if it is aligned and others of the warp executed
// another in its place. Lanes that exit need not come. Inlined copies of one instruction count as the same.
func (a *arrivals) arrive(w *warp, s *step, active lanes) {
	if w.groups.Live&^a.lanes == 0 || a.lanes&active != 0 {
		a.lanes = 0
	}
	if a.lanes != 0 && a.step.Line != s.Line && (s.aligned() || a.step.aligned()) {
		w.m.Report(a.step.site, sim.Finding{
			Code: sim.WarpSync, Severity: sim.Warning,
			Message: fmt.Sprintf("only lanes %v of %v execute this %s; an aligned barrier needs the whole warp at one instruction", a.lanes, w.m, a.step.Mnemonic),
			Related: []sim.Related{{Site: w.p.ir.Sites[s.Site], Message: fmt.Sprintf("lanes %v meet them at this %s", active, s.Mnemonic)}},
			Fix:     "move the barrier out of the divergent code, or use the form without .aligned, as __barrier_sync() does",
		})
	}
	a.step, a.lanes = s, a.lanes|active
}

// reportDivergence stops a launch if lanes wait at a warp-wide instruction for others that can never come: those
// wait at another one, or at a named barrier, which needs the whole warp too.
func reportDivergence(w *warp, awake lanes) {
	atBarrier := &w.meetings.named
	asleep := w.groups.Live &^ awake
	if awake == 0 || asleep != 0 && (asleep&^atBarrier.lanes != 0 || awake&atBarrier.lanes != 0) {
		return
	}
	var waits []arrivals
	cause := 0
	for _, g := range w.groups.Others() {
		if s := &w.p.steps[g.PC]; g.Lanes&awake != 0 {
			if s.aligned() {
				cause = len(waits)
			}
			waits = append(waits, arrivals{s, g.Lanes})
		}
	}
	if asleep != 0 {
		waits = append(waits, arrivals{atBarrier.step, asleep})
	}
	first := waits[cause]
	f := sim.Finding{
		Code:    sim.Deadlock,
		Message: fmt.Sprintf("lanes %v of %v wait at %s for lanes that never execute it", first.lanes, w.m, first.describe(w)),
		Fix:     "every lane in the instruction's mask must reach it with that same mask, or exit",
	}
	if first.step.aligned() {
		f.Code, f.Fix = sim.WarpSync, "an aligned instruction needs the whole warp: move it out of the divergent code"
	}
	for i, other := range waits {
		if i != cause {
			f.Related = append(f.Related, sim.Related{Site: w.p.ir.Sites[other.step.Site], Message: fmt.Sprintf("lanes %v wait at %s", other.lanes, other.describe(w))})
		}
	}
	w.m.Fault(first.step.site, f)
}

// describe names the instruction, with its member mask if it has one.
func (a arrivals) describe(w *warp) string {
	if a.step.aligned() || !a.step.Traits().WarpWide {
		return a.step.Mnemonic
	}
	return fmt.Sprintf("%s with the member mask %#08x", a.step.Mnemonic, uint32(w.memberMask(a.step, a.lanes.First())))
}
