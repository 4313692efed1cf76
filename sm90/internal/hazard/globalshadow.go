package hazard

import (
	"iter"

	"github.com/hopsim/hopsim/internal/hostcache"
	"github.com/hopsim/hopsim/internal/spin"
)

// globalShadow has the history of each line of global memory that a launch has touched, in eight bytes a line.
//
// A history is a list of marks, newest first. It never changes, and each distinct one is stored once. It gives each
// mark's cluster as a distance from the one before, so the lines of a regular kernel share a handful of histories,
// whatever the size of its grid.
type globalShadow struct {
	regions map[uint64]*region
	// recent has some of the regions, by a hash of their numbers.
	recent [256]*region
	// entries is indexed by history. The first is the empty history, and each entry comes after the rest of its list.
	entries []historyEntry
	// table is a hash table of the entries, whose length is a power of two.
	table []history
	// firsts has some histories of one mark, by its warp and kind. A collection leaves them stale, so each use checks.
	firsts [256]history
	// keptEntries bounds the entries that outlast a collection.
	keptEntries int
	// keptReads bounds a line's reads of bytes that it has a read of already, and keptWrites its writes likewise.
	keptReads, keptWrites uint16
	work                  spin.Work
}

const (
	// keptEntries take about 100 MB, and there can be twice as many between collections.
	keptEntries = 1 << 20
	pageLines   = 512
	regionPages = 32
	regionBytes = regionPages * pageLines * lineBytes
)

type region struct {
	number uint64
	pages  [regionPages]*[pageLines]globalLine
}

// history names a list of marks. Zero is the empty one.
type history uint32

// globalLine is the state of one line.
type globalLine struct {
	// cluster is the serial number of the newest mark's cluster.
	cluster uint32
	// state has the history above lostBits, and in those the classes of which the line has lost a mark.
	state uint32
}

const lostBits = 6

func (l *globalLine) history() history { return history(l.state >> lostBits) }
func (l *globalLine) lost() class      { return class(l.state % (1 << lostBits)) }
func (l *globalLine) lose(c class)     { l.state |= uint32(c) }

func (l *globalLine) set(h history, cluster uint32) {
	l.state, l.cluster = uint32(h)<<lostBits|uint32(l.lost()), cluster
}

// historyEntry is the newest mark of a history, and a summary of the whole.
type historyEntry struct {
	link
	read, written byteSet
	classes       class
	forms         uint8
	// mixed is set if the marks are from several clusters, and anyCached if one has that trait.
	mixed, anyCached bool
	// repeatedReads and repeatedWrites count the marks that added no byte to read or to written.
	repeatedReads, repeatedWrites uint16
}

type link struct {
	mark
	rest history
	// toRest is the serial number of the next mark's cluster, less that of this one's.
	toRest uint32
}

func (k *link) hash() uint64 {
	hash := mix(uint64(k.site)<<32|uint64(k.time), uint64(k.done.component)<<32|uint64(k.done.time))
	hash = mix(hash, uint64(k.lanes)<<32|uint64(k.warp)<<16|uint64(k.first)<<8|uint64(k.end))
	hash = mix(hash, uint64(k.groupRead.time)<<32|uint64(k.l1Epoch)<<16|uint64(k.traits))
	return mix(hash, uint64(k.rest)<<32|uint64(k.toRest)) >> 32
}

func (s *globalShadow) reset() {
	*s = globalShadow{regions: map[uint64]*region{}, entries: make([]historyEntry, 1, 32), table: make([]history, 64), keptEntries: keptEntries, keptReads: keptReads, keptWrites: keptWrites}
}

func (s *globalShadow) line(address uint64) *globalLine {
	number := address / regionBytes
	if r := s.recent[uint8(number+number>>7)]; r != nil && r.number == number {
		if page := r.pages[address/lineBytes/pageLines%regionPages]; page != nil {
			return &page[address/lineBytes%pageLines]
		}
	}
	return s.findLine(address)
}

// findLine is line for one whose region is not among the recent ones, or whose page is yet to be made.
func (s *globalShadow) findLine(address uint64) *globalLine {
	number := address / regionBytes
	r := s.regions[number]
	if r == nil {
		r = &region{number: number}
		s.regions[number] = r
	}
	s.recent[uint8(number+number>>7)] = r
	page := &r.pages[address/lineBytes/pageLines%regionPages]
	if *page == nil {
		*page = new([pageLines]globalLine)
		// If the host's first access were a read, the write that follows would fault again, and interrupt every core.
		(*page)[0], (*page)[pageLines-1] = globalLine{}, globalLine{}
	}
	return &(*page)[address/lineBytes%pageLines]
}

// fetch starts to bring a line's state into the host's cache.
func (s *globalShadow) fetch(address uint64) { hostcache.Fetch(s.line(address)) }

func (s *globalShadow) head(l *globalLine) *historyEntry { return &s.entries[l.history()] }

// marks gives a line's entries, newest first, each with its cluster.
func (s *globalShadow) marks(l *globalLine) iter.Seq2[*historyEntry, uint32] {
	return func(yield func(*historyEntry, uint32) bool) {
		for h, cluster := l.history(), l.cluster; h != 0; {
			e := &s.entries[h]
			s.work += workOfPassing
			if !yield(e, cluster) {
				return
			}
			h, cluster = e.rest, cluster+e.toRest
		}
	}
}

// pop takes away a line's newest mark.
func (s *globalShadow) pop(l *globalLine) {
	e := s.head(l)
	l.set(e.rest, l.cluster+e.toRest)
}

// push adds a mark to a line.
func (s *globalShadow) push(l *globalLine, m *mark, cluster uint32) {
	k := link{mark: *m, rest: l.history()}
	if k.rest != 0 {
		k.toRest = l.cluster - cluster
	}
	slot := s.slotOf(&k)
	s.work += workOfMark
	if *slot != 0 {
		l.set(*slot, cluster)
		return
	}
	*slot = history(len(s.entries))
	s.work += workOfNewMark
	l.set(*slot, cluster)
	s.entries = append(s.entries, s.entries[k.rest].after(&k))
	if 2*len(s.entries) > len(s.table) {
		s.rehash(2 * len(s.table))
	}
}

// pushFirst is push for a line that has no history. The same warp of an earlier cluster has mostly left the same mark.
func (s *globalShadow) pushFirst(l *globalLine, m *mark, cluster uint32) {
	first := &s.firsts[uint8(m.warp)<<3^uint8(m.kind)]
	if h := *first; h != 0 && int(h) < len(s.entries) && s.entries[h].rest == 0 && s.entries[h].mark == *m {
		s.work += workOfMark
		l.set(h, cluster)
		return
	}
	s.push(l, m, cluster)
	*first = l.history()
}

// after gives the entry of a history that has one more mark.
func (e historyEntry) after(k *link) historyEntry {
	set, repeats := &e.read, &e.repeatedReads
	if k.kind.writes() {
		set, repeats = &e.written, &e.repeatedWrites
	}
	if set.covers(k.bytes()) {
		*repeats++
	}
	*set = set.or(k.bytes())
	e.link, e.classes, e.forms = *k, e.classes|k.class(), e.forms|k.form()
	e.mixed, e.anyCached = e.mixed || k.toRest != 0, e.anyCached || k.is(cached)
	return e
}

// slotOf finds a link in the table, or else the empty slot where it belongs.
func (s *globalShadow) slotOf(k *link) *history {
	for i := k.hash(); ; i++ {
		if slot := &s.table[i&uint64(len(s.table)-1)]; *slot == 0 || s.entries[*slot].link == *k {
			return slot
		}
	}
}

func (s *globalShadow) rehash(slots int) {
	s.table = make([]history, slots)
	for h := 1; h < len(s.entries); h++ {
		*s.slotOf(&s.entries[h].link) = history(h)
	}
}

func (s *globalShadow) lines(yield func(*globalLine) bool) {
	for _, r := range s.regions {
		for _, page := range r.pages {
			for i := 0; page != nil && i < len(page); i++ {
				if !yield(&page[i]) {
					return
				}
			}
		}
	}
}

// bound keeps the entries within their limit. It drops those that no line has. If that is not enough, it forgets the
// lines that have only been read, and then all lines.
func (s *globalShadow) bound() {
	if len(s.entries) < 2*s.keptEntries {
		return
	}
	s.collect()
	for _, spared := range [...]class{weakWrite | strongWrite, 0} {
		if len(s.entries) <= s.keptEntries {
			return
		}
		for l := range s.lines {
			if e := s.head(l); e.classes != 0 && e.classes&spared == 0 {
				l.lose(e.classes)
				l.set(0, 0)
			}
		}
		s.collect()
	}
}

// collect drops the entries that no line has, and numbers the others anew.
func (s *globalShadow) collect() {
	const inUse = 1
	moved := make([]history, len(s.entries))
	for l := range s.lines {
		moved[l.history()] = inUse
	}
	for h := len(moved) - 1; h > 0; h-- {
		if moved[h] == inUse {
			moved[s.entries[h].rest] = inUse
		}
	}
	moved[0] = 0
	kept := s.entries[:1]
	for h := 1; h < len(moved); h++ {
		if moved[h] == inUse {
			e := s.entries[h]
			e.rest, moved[h] = moved[e.rest], history(len(kept))
			kept = append(kept, e)
		}
	}
	s.entries = kept
	for l := range s.lines {
		l.set(moved[l.history()], l.cluster)
	}
	s.rehash(len(s.table))
}
