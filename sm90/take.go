package sm90

import (
	"sync"

	"github.com/hopsim/hopsim/internal/tape"
)

// take is the tapes of one CTA's turn.
type take struct {
	// script has the warps' entries, and lines the words of the lines that those access.
	script *wordsByWarp
	lines  wordsByWarp
	// own is the storage of a script that no other take shares. It may be nil.
	own *wordsByWarp
	// calls has the operations that an entry names by their place here.
	calls []func(*Warp)
	// previous and next are the CTA's other takes. The replay sets next.
	previous, next *take
	// players counts the warps that were live at the start, and have not played it yet. The last gives it back to spares.
	players int
	spares  *sync.Pool
}

// wordsByWarp has a list for each warp of a CTA, one after the other.
type wordsByWarp struct {
	words  []tape.Entry
	bounds [MaxThreads/WarpSize + 1]int32
}

func (b *wordsByWarp) of(warp int) []tape.Entry { return b.words[b.bounds[warp]:b.bounds[warp+1]] }

// set takes the list of the next warp. That of warp 0 drops the earlier ones.
func (b *wordsByWarp) set(warp int, words []tape.Entry) {
	b.words = append(b.words[:b.bounds[warp]], words...)
	b.bounds[warp+1] = int32(len(b.words))
}

// gather moves the tapes of a CTA's warps into the take.
func (t *take) gather(warps []Warp, known *knownScripts) {
	t.script = known.find(warps)
	if t.script == nil {
		if t.own == nil {
			t.own = new(wordsByWarp)
		}
		t.script = t.own
		for i := range warps {
			t.own.set(i, warps[i].tape.Entries)
		}
		if known.adopt(t.own) {
			t.own = nil
		}
	}
	for i := range warps {
		written := warps[i].tape
		t.lines.set(i, written.lines)
		written.lines, written.Entries, written.calls = written.lines[:0], written.Entries[:0], 0
	}
}

// size is about the take's memory, in entries, and heldSize the part of that which no other take shares.
func (t *take) size() int {
	return len(t.script.words) + len(t.lines.words) + entriesPerCall*len(t.calls)
}

func (t *take) heldSize() int {
	if t.sharesScript() {
		return t.size() - len(t.script.words)
	}
	return t.size()
}

func (t *take) sharesScript() bool { return t.script != t.own }

// knownScripts has some recent scripts, which never change. Most turns differ from an earlier one only in their lines.
// They share its script, which then stays in the cache of the core that plays it.
type knownScripts struct {
	// recent has the one that was used last first. There is room for the inside of a grid, two edges and their corner.
	recent [4]*wordsByWarp
	// adoptedWords counts those of all scripts that have been here, and sharedWords those that sharing has spared.
	adoptedWords, sharedWords int
}

// find gives the script that the warps have written, or nil if it is not known.
func (k *knownScripts) find(warps []Warp) *wordsByWarp {
	for i, s := range k.recent {
		if s != nil && s.isWrittenBy(warps) {
			copy(k.recent[1:], k.recent[:i])
			k.recent[0], k.sharedWords = s, k.sharedWords+len(s.words)
			return s
		}
	}
	return nil
}

func (b *wordsByWarp) isWrittenBy(warps []Warp) bool {
	for i := range warps {
		if !tape.Equal(b.of(i), warps[i].tape.Entries) {
			return false
		}
	}
	return true
}

// adopt makes a script known, and reports whether it has. Its storage is then never reused, so a kernel whose turns all
// differ is soon refused.
func (k *knownScripts) adopt(s *wordsByWarp) bool {
	const freeWords, sharedPerAdopted = 1 << 22, 64
	if k.adoptedWords > freeWords+k.sharedWords/sharedPerAdopted {
		return false
	}
	copy(k.recent[1:], k.recent[:])
	k.recent[0], k.adoptedWords = s, k.adoptedWords+cap(s.words)
	return true
}
