package sm90

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/sm90/gmem"
)

const (
	// maxIdleInstructions bounds the instructions that may pass with no new global access and no CTA ending.
	maxIdleInstructions = 200_000_000
	// A launch spins once nothing has changed for maxPolls polls in all, and for maxWarpPolls by each running warp.
	maxPolls     = 2_000_000
	maxWarpPolls = 10_000
)

// watch tells a kernel that moves on from one that will never end. A poll is a failed test of an mbarrier,
// or a read of an address that the warp has just read.
type watch struct {
	// idle counts instructions towards maxIdleInstructions. A long Compute is cheap to simulate, and counts as 32.
	idle int64
	// changes counts what could end a polling loop, and polls are those made since the last.
	changes, polls int64
	// sleepers have lanes that sleep until changes passes sleptAt.
	sleepers []*Warp
	sleptAt  int64
}

func (t *watch) changed() { t.changes, t.polls = t.changes+1, 0 }

// Changes counts what has happened in the launch that could end a polling loop.
func (w *Warp) Changes() int64 { return w.m.watch.changes }

// SleepUntilChange puts lanes to sleep whose loop would do the same again until Changes moves.
func (w *Warp) SleepUntilChange(op Op) {
	t := &w.m.watch
	t.wakeIfChanged(w.m.now)
	t.sleepers, t.sleptAt = append(t.sleepers, w), t.changes
	w.sleep(wait{Op: op, kind: onMemory})
}

func (t *watch) wakeIfChanged(now sim.Cycles) {
	if len(t.sleepers) > 0 && t.changes != t.sleptAt {
		for _, w := range t.sleepers {
			w.wake(now, func(wt *wait) bool { return wt.kind == onMemory })
		}
		t.sleepers = t.sleepers[:0]
	}
}

// spin is one warp's polls since the launch's count of changes was as noted.
type spin struct {
	changes, polls int64
	// op is the last poll, and test what it asked if it was of an mbarrier.
	op     Op
	test   poll
	recent [4]uint64
	next   uint8
}

func (w *Warp) notePoll(op Op, test poll) {
	s, t := &w.spin, &w.m.watch
	if s.changes != t.changes {
		s.changes, s.polls = t.changes, 0
	}
	s.op, s.test = op, test
	s.polls++
	t.polls++
}

func (w *Warp) noteRead(a *Access) {
	s, address := &w.spin, a.At(a.Lanes.First())
	if slices.Contains(s.recent[:], address) {
		w.notePoll(a.Op, poll{})
		return
	}
	s.recent[int(s.next)%len(s.recent)] = address
	s.next++
	w.noteProgress(a)
}

func (w *Warp) noteProgress(a *Access) {
	if w.m.watch.changed(); a.Space == Global {
		w.m.watch.idle = 0
	}
}

// spinners gives the running warps, if all of them only poll and nothing is in flight.
func (m *machine) spinners() []*Warp {
	if m.watch.polls < maxPolls {
		return nil
	}
	var warps []*Warp
	for _, cl := range m.dispatcher.all {
		inFlight := cl.holds
		for rank := range cl.ctas {
			inFlight -= min(cl.ctas[rank].liveWarps, 1)
		}
		if inFlight > 0 {
			return nil
		}
		for w := range cl.liveWarps {
			if w.Ready() == 0 {
				continue
			}
			if w.spin.changes != m.watch.changes || w.spin.polls < maxWarpPolls {
				return nil
			}
			warps = append(warps, w)
		}
	}
	return warps
}

// stopSpinning ends a launch that spins. On mbarriers alone that is a deadlock. A loop that reads memory
// may only be a long one, so it ends as a limit does.
func (m *machine) stopSpinning() {
	warps := m.spinners()
	if i := slices.IndexFunc(warps, func(w *Warp) bool { return w.spin.test.barrier == nil }); i >= 0 {
		m.refuse(warps[i].spin.op.Site, fmt.Errorf(
			"stopped at the limit of %d polls with nothing written: %v keeps reading the same address here; does this loop wait for a flag that nobody sets?",
			maxPolls, warps[i]))
	} else if len(warps) > 0 {
		for _, w := range warps {
			w.sleep(wait{Op: w.spin.op, kind: onMBarrier, polls: []poll{w.spin.test}})
		}
		m.reportDeadlock()
	}
}

func (o *Options) maxInstructions() int64 { return cmp.Or(o.MaxInstructions, DefaultMaxInstructions) }

func (m *machine) checkLimits() error {
	switch limit := m.options.maxInstructions(); {
	case m.memory.TouchedBytes() > gmem.MaxTouchedBytes:
		return fmt.Errorf("the kernel has touched more than the limit of %d GiB of global memory", gmem.MaxTouchedBytes>>30)
	case m.instructions > limit:
		return m.runaway(fmt.Sprintf("%d warp instructions", limit))
	case m.watch.idle > maxIdleInstructions && m.options.MaxInstructions == 0:
		return m.runaway(fmt.Sprintf("%d warp instructions without a new global access (--max-instructions lifts it)", maxIdleInstructions))
	case m.now-m.start > gmem.MaxCycles:
		return m.runaway(fmt.Sprintf("%d cycles", gmem.MaxCycles))
	}
	return nil
}

func (m *machine) runaway(limit string) error {
	if w := m.last; w != nil {
		return m.errorAt(w.site, fmt.Errorf("stopped at the limit of %s, with %s still running here; does this loop ever end?", limit, w))
	}
	return fmt.Errorf("stopped at the limit of %s", limit)
}
