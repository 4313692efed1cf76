package sample

import (
	"fmt"
	"math"

	"github.com/hopsim/hopsim/sm90/internal/counters"
)

// How far a probe may differ from the items that stand for it. Counts follow from the addresses alone. A wave's time
// also depends on what L2 holds, and on the slowest of its CTAs.
const (
	countTolerance = 0.03
	paceTolerance  = 0.25
)

type count struct {
	name string
	n    int64
}

// counts lists the figures of a tally that do not depend on timing.
func (t *tally) counts() []count {
	_, c := t.counters.Lines()
	sectors := func(kinds ...counters.SectorCounts) (n int64) {
		for _, kind := range kinds {
			n += kind.Sectors
		}
		return n
	}
	shared := c.Shared.Load.Wavefronts + c.Shared.Store.Wavefronts + c.Shared.Atomic.Wavefronts + c.Shared.CpAsync.Wavefronts
	return []count{
		{"instructions", t.instructions},
		{"bytes of global memory", payloadBytes(&t.counters)},
		{"sectors of global memory", sectors(c.Global.Load, c.Global.Store, c.Global.CpAsync)},
		{"sectors of atomics", c.Global.Atomic.Sectors},
		{"sectors of local memory", sectors(c.Local.Load, c.Local.Store)},
		{"wavefronts of shared memory", shared},
		{"bytes of other CTAs' shared memory", t.counters.Bytes.Remote},
		{"TMA copies", c.TMA.Loads + c.TMA.Stores + c.TMA.Remote + c.TMA.Prefetches},
		{"FLOPs of the tensor cores", c.Tensor.FLOPs},
	}
}

// checkProbes compares each probe's counts and pace with those of the items that stand for it.
func (s *Sampler) checkProbes() error {
	for _, g := range s.plan {
		if g.like == nil {
			continue
		}
		differ := func(name string, want, got float64) error {
			return Impossible(fmt.Sprintf("its CTAs differ in work: those from %s on take %.0f %s, and those from %s on %.0f",
				s.FirstCTA(g.like.First), want, name, s.FirstCTA(g.First), got))
		}
		want, got := s.countsPerCTA(g.like), s.countsPerCTA(g)
		for i, c := range g.after.counts() {
			if math.Abs(got[i]-want[i]) > countTolerance*want[i] {
				return differ(c.name+" each", want[i], got[i])
			}
		}
		// Only segments of one length spend the same share of their time in filling and draining the chip.
		if want, got := float64(g.like.cycles), float64(g.cycles); g.Count == g.like.Count && max(want, got) > (1+paceTolerance)*min(want, got) {
			return differ(fmt.Sprintf("cycles for %d", g.Count*int64(s.Dispatcher.Ranks)), want, got)
		}
	}
	return nil
}

func (s *Sampler) countsPerCTA(g *segment) (means []float64) {
	before := g.before.counts()
	for i, after := range g.after.counts() {
		means = append(means, float64(after.n-before[i].n)/float64(g.Count*int64(s.Dispatcher.Ranks)))
	}
	return means
}
