package hazard

import "github.com/hopsim/hopsim/smem"

// visit is an access on its way through the words that it touches.
type visit struct {
	cluster *Cluster
	access  *access
	rank    int
	data    Data
	writes  bool
	clears  bool
	// clock is what the current lanes know. Stamp is a new number for each access and clock, for node.harmlessFor.
	clock *clock
	stamp uint32

	// The current word: who touches it, and where. Start is the lane's first address, and spanBytes is set if
	// the cell stands for more than a word.
	lane           uint8
	lanes          smem.Lanes
	address, start uint32
	bytes          uint8
	spanBytes      uint32

	memo memo
	// unrepeatable is set if the current word's outcome depends on its exact lanes, bytes or values, so that the memo
	// must not apply it to the next word.
	unrepeatable bool

	// made remembers recent nodes, by what they were made from.
	made      [64]madeNode
	conflicts []conflict
	sharers   [32]smem.Lanes
}

type madeNode struct {
	access *access
	from   recipe
	node   *node
}

// recipe is the parts of a node other than its access. Words with the same recipe share one node.
type recipe struct {
	next              *node
	lanes             smem.Lanes
	laneToNext, bytes uint8
	repeats           bool
}

func (c *Cluster) beginVisit(a *access, rank int) *visit {
	v := c.visit
	v.cluster, v.access, v.rank, v.data, v.conflicts = c, a, rank, nil, v.conflicts[:0]
	v.writes = a.kind.writes()
	return v
}

// useClock goes on with lanes that know what a clock does.
func (v *visit) useClock(c *clock) {
	v.clock, v.memo.bytes = c, 0
	v.stamp++
}

// touchLines visits whole lines. While there is no conflict, a line with the history of the one before gets its outcome too.
func (v *visit) touchLines(lines []line) {
	for i := 0; i < len(lines); {
		l := &lines[i]
		before, simple := l.whole, l.isSimple()
		v.touchLine(l)
		i++
		if !simple || len(v.conflicts) > 0 {
			continue
		}
		first, after := i, l.whole
		for ; i < len(lines) && lines[i].isSimple() && lines[i].whole == before; i++ {
			lines[i].whole = after
		}
		v.address += uint32(i-first) * lineBytes
	}
}

func (l *line) isSimple() bool { return len(l.parts) == 0 && l.atomics == nil }

func (v *visit) touchLine(l *line) {
	v.bytes = wholeWord
	v.checkAtomics(l, 1<<lineWords-1)
	if len(l.parts) == 0 {
		v.touchSpan(&l.whole, lineBytes)
		return
	}
	alike, partBytes := true, uint32(lineBytes/len(l.parts))
	for i := range l.parts {
		c := &l.parts[i]
		v.touchSpan(c, partBytes)
		if c.reads == nil {
			c.readLane = 0
		}
		alike = alike && *c == l.parts[0]
	}
	if alike {
		l.whole, l.parts = l.parts[0], l.parts[:0]
	}
}

// touchChunk visits the four words from the current one as one, and reports whether it has. It cannot if they already
// have histories of their own, or if what a thread stores could tell them apart.
func (v *visit) touchChunk(l *line) bool {
	if len(l.parts) > lineChunks || l.atomics != nil || v.writes && v.data != nil && !v.settled(l.cellAt(v.address).writes) {
		return false
	}
	if len(l.parts) == 0 {
		l.divide(lineChunks)
	}
	v.bytes = wholeWord
	v.touchSpan(&l.parts[v.address%lineBytes/chunkBytes], chunkBytes)
	return true
}

// touchSpan visits a cell that stands for whole words, and moves on past them.
func (v *visit) touchSpan(c *cell, bytes uint32) {
	v.spanBytes = bytes
	v.touch(c)
	v.address, v.spanBytes = v.address+bytes, 0
}
