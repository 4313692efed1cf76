package gmem

import "github.com/hopsim/hopsim/sim"

// Fills counts the lines that have been given a place in a partition of L2.
func (h *Hierarchy) Fills() int64 { return h.fills }

// Age does to L2 what the arrival of some other lines would have done just before a cycle: it pushes the older ones
// towards the ends of their sets, and some of them out. Dirty bytes that leave count as written back, in no time.
func (h *Hierarchy) Age(lines int64, before sim.Cycles) {
	sets := int64(len(h.partitions) * len(h.partitions[0].tags))
	var visited int64
	for part := range h.partitions {
		for i := range h.partitions[part].tags {
			arrivals := (visited+1)*lines/sets - visited*lines/sets
			visited++
			if arrivals > 0 {
				h.ageSet(&h.partitions[part].tags[i], int(min(arrivals, ways)), before)
			}
		}
	}
}

// ageSet leaves an empty way for each line that arrives.
func (h *Hierarchy) ageSet(s *set, arrivals int, before sim.Cycles) {
	stays := func(e entry) bool { return e.readyAt() >= before }
	old, next := *s, 0
	clear(s[:])
	for _, e := range old {
		if stays(e) {
			s[next] = e
			next++
		}
	}
	next += arrivals
	for _, e := range old {
		switch {
		case stays(e):
		case next < ways:
			s[next] = e
			next++
		default:
			h.Traffic.DRAMWritten += int64(e.dirty().Count()) * SectorBytes
		}
	}
}
