package gmem

import "github.com/hopsim/hopsim/sim"

// recentWays is how far down its set a line may have moved while the SMs that share it come to it one after another.
const recentWays = ways / 4

// Turnover counts the lines that have moved to the front of their set in a partition of L2, and pushed many others back.
type Turnover struct {
	// Filled lines were not there before. Revived ones were, and had not been used for long.
	Filled, Revived int64
}

// Turnover is that of the Hierarchy's life so far.
func (h *Hierarchy) Turnover() Turnover { return h.turnover }

// Age does to L2 what some turnover of other lines would have done just before a cycle: it pushes the older ones
// towards the ends of their sets, and some of them out. Dirty bytes that leave count as written back, in no time.
//
// An empty way stands for each of those other lines, and a line that is revived takes the place of such a way.
func (h *Hierarchy) Age(t Turnover, before sim.Cycles) {
	tags, each := &h.partitions[0].tags, int64(len(h.partitions))
	revived, all := tags.spread(t.Revived/each), tags.spread((t.Revived+t.Filled)/each)
	for part := range h.partitions {
		for i := range tags.sets {
			h.ageSet(&h.partitions[part].tags.sets[i], all[i]-revived[i], revived[i], before)
		}
	}
}

// spread gives each set's part of some consecutive lines. The parts are uneven, so old lines leave some sets long before others.
func (c *cache) spread(lines int64) []int {
	counts := make([]int, len(c.sets))
	// Four times the cache's size fills every set.
	for l := range line(min(lines, int64(4*ways*len(c.sets)))) {
		counts[c.locate(l).set]++
	}
	return counts
}

func (h *Hierarchy) ageSet(s *set, filled, revived int, before sim.Cycles) {
	stays := func(e entry) bool { return e.readyAt() >= before }
	old, next, empty := *s, 0, 0
	clear(s[:])
	for _, e := range old {
		if stays(e) {
			s[next] = e
			next++
		} else if e == 0 {
			empty++
		}
	}
	revived = min(revived, empty)
	next += filled + revived
	for _, e := range old {
		switch {
		case stays(e):
		case e == 0 && revived > 0:
			revived--
		case next < ways:
			s[next] = e
			next++
		default:
			h.Traffic.DRAMWritten += int64(e.dirty().Count()) * SectorBytes
		}
	}
}
