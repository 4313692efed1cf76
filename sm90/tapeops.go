package sm90

import (
	"github.com/hopsim/hopsim/internal/tape"
	"github.com/hopsim/hopsim/sm90/gmem"
	"github.com/hopsim/hopsim/sm90/internal/record"
)

// The machine's entries on a tape. The index of each is its site.
const (
	// tapeShared has a number of wavefronts.
	tapeShared tape.Kind = iota
	// The number of these is a lineRequest, whose lines are the warp's next. A cp.async is followed by a word of lanes.
	tapeLoad
	tapeStore
	tapeCpAsync
	// tapeBarrier has the barrier's number, doubled, plus one if the warp waits. A word of lanes and threads follows.
	tapeBarrier
	// tapeExit is followed by a word of lanes.
	tapeExit
	// tapeCall is any other operation. Its index is a place among the take's calls.
	tapeCall
)

// lineRequest has a byte each for the lines of a global access and for its wavefronts, and a bit for BypassL1.
type lineRequest uint32

func (r lineRequest) lines() int      { return int(uint8(r)) }
func (r lineRequest) wavefronts() int { return int(uint8(r >> 8)) }
func (r lineRequest) bypassL1() bool  { return r>>16 != 0 }

// A line's word has its address, with its sectors in the low bits. If masksFollow, two more words have its bytes.
const (
	sectorBits  = 0b1111
	masksFollow = 0b10000
	isStored    = 0b100000
)

// warpTape writes the operations of a warp in a rehearsal.
type warpTape struct {
	tape.Writer
	rehearsal *rehearsal
	// lines has the words of the lines that its entries access. They lie apart, so that the replay can look ahead.
	lines []tape.Entry
	// calls counts those of the present turn.
	calls int
}

// entriesPerCall is about what a call takes of the host's memory, in entries.
const entriesPerCall = 12

// full reports whether the warp has written enough for one turn.
func (t *warpTape) full() bool {
	return len(t.Entries)+len(t.lines)+entriesPerCall*t.calls >= t.TurnEntries
}

// checkIssue comes with each operation.
func (t *warpTape) checkIssue() {
	if !t.Covered {
		t.GiveUp("an operation whose outcome may depend on time")
	}
	t.Covered = false
}

func (t *warpTape) compute(kind tape.Kind, site SiteID, cycles int) {
	if cycles > tape.MaxNumber {
		t.GiveUp("a long computation")
	}
	t.Put(kind, uint32(cycles), int32(site))
}

// coverAccess comes before a load, a store or a cp.async, whose entry is written once its addresses are resolved.
// One without lanes never gets that far.
func (t *warpTape) coverAccess(a *Access) { t.Covered = a.Semantics == Weak && a.Lanes != 0 }

func (t *warpTape) shared(r *record.SharedAccess) {
	t.Put(tapeShared, uint32(r.Cost.Wavefronts), int32(r.Site))
}

func (t *warpTape) global(kind tape.Kind, r *record.GlobalAccess, wavefronts int) {
	request := uint32(len(r.Lines) | wavefronts<<8)
	if r.BypassL1 {
		request |= 1 << 16
	}
	t.Put(kind, request, int32(r.Site))
	if kind == tapeCpAsync {
		t.PutWord(uint64(r.Lanes))
	}
	for i := range r.Lines {
		line := &r.Lines[i]
		word := tape.Entry(line.Address) | tape.Entry(line.Sectors)
		if kind != tapeStore {
			t.lines = append(t.lines, word)
			continue
		}
		word |= isStored
		if partial, _ := line.Partial(); partial == 0 {
			t.lines = append(t.lines, word)
			continue
		}
		b := &line.Bytes
		t.lines = append(t.lines, word|masksFollow, tape.Entry(b[0])|tape.Entry(b[1])<<32, tape.Entry(b[2])|tape.Entry(b[3])<<32)
	}
}

// readLines is the reverse of that for some lines, and returns the rest of the words.
func readLines(lines []record.Line, entries []tape.Entry) []tape.Entry {
	for i := range lines {
		line, word := &lines[i], uint64(entries[0])
		line.Address, line.Sectors, line.Bytes = word&^(gmem.LineBytes-1), gmem.Sectors(word&sectorBits), record.WholeLine()
		entries = entries[1:]
		if word&masksFollow != 0 {
			line.Bytes = [4]uint32{uint32(entries[0]), uint32(entries[0] >> 32), uint32(entries[1]), uint32(entries[1] >> 32)}
			entries = entries[2:]
		}
	}
	return entries
}

func (t *warpTape) barrier(op Op, id, threads int, sync bool) {
	number := uint32(id) << 1
	if sync {
		number++
	}
	t.Covered = true
	t.Put(tapeBarrier, number, int32(op.Site))
	t.PutWord(uint64(op.Lanes) | uint64(threads)<<32)
}

func (t *warpTape) exit(op Op) {
	t.Covered = true
	t.Put(tapeExit, 0, int32(op.Site))
	t.PutWord(uint64(op.Lanes))
}

// call covers an operation that the replay makes just as the rehearsal does.
func (t *warpTape) call(operation func(*Warp)) {
	take := t.rehearsal.take
	t.Covered, t.calls = true, t.calls+1
	t.Put(tapeCall, 0, int32(len(take.calls)))
	take.calls = append(take.calls, operation)
}

// These are such operations. Each is a function of its own, so that its operands stay off the heap in lockstep.

func (t *warpTape) syncWarp(op Op)          { t.call(func(w *Warp) { w.SyncWarp(op) }) }
func (t *warpTape) fence(op Op, f Fence)    { t.call(func(w *Warp) { w.Fence(op, f) }) }
func (t *warpTape) commit(op Op, k Group)   { t.call(func(w *Warp) { w.Commit(op, k) }) }
func (t *warpTape) arrive(op Op, a Arrival) { t.call(func(w *Warp) { w.Arrive(op, a) }) }

func (t *warpTape) initBarrier(op Op, address uint32, count int) {
	t.call(func(w *Warp) { w.InitBarrier(op, address, count) })
}

func (t *warpTape) waitGroup(op Op, kind Group, keep int, readOnly bool) {
	t.call(func(w *Warp) { w.WaitGroup(op, kind, keep, readOnly) })
}

// bulk follows the planning of a copy. The replay has no memory, so it is given the copy's tensor map, if there is one.
func (t *warpTape) bulk(op Op, b Bulk, decoded *decodedMap) {
	t.call(func(w *Warp) { w.m.tma.issue(w, bulkPlanner{op: op, Bulk: &b, decoded: decoded, checked: true}) })
	t.Covered = false
}
