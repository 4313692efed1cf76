package hazard

import (
	"math/bits"

	"github.com/hopsim/hopsim/smem"
)

// atomics has each warp's latest atomics on a line. They never race with each other, so keeping them
// out of the words' histories spares a histogram a node for every lane.
type atomics struct {
	byWarp []*atomicRun
	// harmlessFor is the stamp of the last visit that found all of them harmless.
	harmlessFor uint32
}

// atomicRun is the atomics of one site between two of its warp's synchronisations.
type atomicRun struct {
	access *access
	words  uint32
	// lanes has the last two lanes on each word. Two are enough to race with any one thread.
	lanes [lineWords][2]uint8
}

func (r *atomicRun) lanesOn(word uint32) smem.Lanes { return 1<<r.lanes[word][0] | 1<<r.lanes[word][1] }

// tally enters an atomic on the current word, unless its history needs a closer look.
func (v *visit) tally(l *line) bool {
	a, word, c := v.access, v.address%lineBytes/wordBytes, l.cellAt(v.address)
	if c.writes == nil || c.writes.covered != wholeWord || !v.settled(c.writes) || !v.settled(c.reads) {
		return false
	}
	if l.atomics == nil {
		l.atomics = &atomics{byWarp: make([]*atomicRun, len(v.cluster.warps))}
	}
	r := l.atomics.byWarp[a.warp.id]
	switch {
	case r == nil:
		r = &atomicRun{access: a}
		l.atomics.byWarp[a.warp.id] = r
	case r.access.time != a.time || r.access.site != a.site:
		v.cluster.spill(l, r)
		r.access = a
	}
	lanes, last := &r.lanes[word], uint8(bits.Len32(uint32(v.lanes))-1)
	switch {
	case r.words>>word&1 == 0 || last != v.lane:
		*lanes = [2]uint8{v.lane, last}
	case lanes[1] != last:
		*lanes = [2]uint8{lanes[1], last}
	}
	r.words |= 1 << word
	return true
}

// settled reports whether a history has no conflict, whichever lanes the access has.
func (v *visit) settled(first *node) bool {
	if v.harmless(first) {
		return true
	}
	for n := first; n != nil; n = n.next {
		if _, anyLanes := v.judge(n.access, smem.AllLanes); !anyLanes && !(n.access.strong && v.access.strong) {
			return false
		}
	}
	first.harmlessFor = v.stamp
	return true
}

// spill moves a run into the histories of its words.
func (c *Cluster) spill(l *line, r *atomicRun) {
	for ; r.words != 0; r.words &= r.words - 1 {
		word := uint32(bits.TrailingZeros32(r.words))
		cell, lanes := &l.words()[word], r.lanesOn(word)
		lane, next, skipped := uint8(lanes.First()), cell.writes, uint8(0)
		if c.tooLong(next) {
			next, skipped = c.thin(next)
		}
		n := &node{access: r.access, lanes: lanes >> lane, bytes: wholeWord, laneToNext: cell.writeLane + skipped - lane}
		cell.writes, cell.writeLane = n.link(next), lane
	}
}

// checkAtomics checks a plain access against the runs on some words of the current line.
func (v *visit) checkAtomics(l *line, words uint32) {
	if l.atomics == nil || l.atomics.harmlessFor == v.stamp || v.access.strong {
		return
	}
	address, allHarmless := v.address, true
	for _, r := range l.atomics.byWarp {
		if r == nil {
			continue
		}
		if _, anyLanes := v.judge(r.access, smem.AllLanes); anyLanes {
			continue
		}
		allHarmless = false
		for met := r.words & words; met != 0; met &= met - 1 {
			word := uint32(bits.TrailingZeros32(met))
			if p, _ := v.judge(r.access, r.lanesOn(word)); p != none {
				v.address = address&^(lineBytes-1) + word*wordBytes
				v.note(p, r.access, r.lanesOn(word))
			}
		}
	}
	v.address = address
	if allHarmless {
		l.atomics.harmlessFor = v.stamp
	}
}
