package hazard

import "github.com/hopsim/hopsim/smem"

const (
	wordBytes  = 4
	chunkBytes = 16
	lineBytes  = 128
	lineWords  = lineBytes / wordBytes
	lineChunks = lineBytes / chunkBytes
	wholeWord  = 1<<wordBytes - 1
)

// shadow is the history of a CTA's shared memory.
type shadow []line

// line has one history for all of its words until an access tells them apart.
type line struct {
	whole cell
	// parts is empty while whole stands for the line. Otherwise it has a cell for each chunk, or for each word.
	parts   []cell
	atomics *atomics
}

// cell is the history of a word: the writes and the reads that still matter, newest first.
type cell struct {
	writes, reads       *node
	writeLane, readLane uint8
}

// node is an access's entry in a history. Words that are accessed alike share their nodes,
// so lanes are relative: a cell gives its first node's lane, and each node the next one's.
type node struct {
	access *access
	next   *node
	// lanes is the set that accessed the word, shifted down by the node's lane.
	lanes smem.Lanes
	// harmlessFor is the stamp of the last visit that found this node and all after it harmless for every lane.
	harmlessFor uint32
	depth       uint16
	laneToNext  uint8
	bytes       uint8
	// repeats is set on a write that stored what the next one, unordered with it, had stored.
	repeats bool
	// allStrong is set if this access and all after it are atomic or volatile, and covered is the bytes that they touch.
	allStrong bool
	covered   uint8
}

func (s shadow) reset() {
	for i := range s {
		s[i] = line{parts: s[i].parts[:0]}
	}
}

// words gives each word a cell of its own, and lists them.
func (l *line) words() *[lineWords]cell {
	if len(l.parts) < lineWords {
		l.divide(lineWords)
	}
	return (*[lineWords]cell)(l.parts)
}

func (l *line) word(address uint32) *cell { return &l.words()[address%lineBytes/wordBytes] }

// cellAt gives the history that a word has now, which may stand for others too.
func (l *line) cellAt(address uint32) *cell {
	if len(l.parts) == 0 {
		return &l.whole
	}
	return &l.parts[int(address%lineBytes)*len(l.parts)/lineBytes]
}

// divide gives the line more parts, each with the history that its bytes had.
func (l *line) divide(count int) {
	parts := l.parts
	if cap(parts) < count {
		parts = make([]cell, count)
	}
	parts = parts[:count]
	// From the end, since the old parts may be the first of the new ones.
	for i := count - 1; i >= 0; i-- {
		parts[i] = *l.cellAt(uint32(i * lineBytes / count))
	}
	l.parts = parts
}

func (n *node) link(next *node) *node {
	n.next, n.depth, n.allStrong, n.covered = next, 1, n.access.strong, n.bytes
	if next != nil {
		n.depth, n.allStrong, n.covered = next.depth+1, n.allStrong && next.allStrong, n.bytes|next.covered
	}
	return n
}

// filter copies the nodes of a history that keep accepts, newest first. It gives the first one's lane relative to n's.
func filter(n *node, keep func(*node) bool) (*node, uint8) {
	if n == nil {
		return nil, 0
	}
	kept := keep(n)
	rest, toRest := filter(n.next, keep)
	switch {
	case !kept:
		return rest, n.laneToNext + toRest
	case rest == n.next:
		return n, 0
	}
	twin := *n
	twin.laneToNext, twin.repeats = n.laneToNext+toRest, n.repeats && rest != nil
	return twin.link(rest), 0
}

// keptPerWarp is how many unordered accesses to one word by one warp a long history is cut back to.
const keptPerWarp = 4

func (c *Cluster) tooLong(n *node) bool { return n != nil && int(n.depth) > 2*keptPerWarp*len(c.warps) }

// thin keeps the newest accesses of each warp, and any that alone covers some byte.
func (c *Cluster) thin(n *node) (*node, uint8) {
	// What is dropped depends on the order in which the warps ran.
	c.reuse.particular = true
	counts, covered := make([]uint8, len(c.warps)), uint8(0)
	return filter(n, func(n *node) bool {
		count, fresh := &counts[n.access.warp.id], n.bytes&^covered != 0
		covered |= n.bytes
		if *count == keptPerWarp {
			return fresh
		}
		*count++
		return true
	})
}
