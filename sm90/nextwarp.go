package sm90

import (
	"github.com/hopsim/hopsim/internal/hostcache"
	"github.com/hopsim/hopsim/sm90/gmem"
	"github.com/hopsim/hopsim/sm90/internal/record"
)

// The warps of a CTA mostly make the same accesses one after the other, each a fixed distance on. This file has the
// host fetch what the next warp will touch while this one runs. It changes no result.

// accessGuesses has a CTA's latest accesses, by their place among those of a warp's step.
type accessGuesses [4]accessGuess

type accessGuess struct {
	address uint64
	// distance is from one warp's address to the next one's. It outlasts the CTA, for the first warp of the next.
	distance int32
	warp     int32
}

// guessDistance notes an access at an address, and says how far on the next warp's will be. It gives 0 for no guess.
func (w *Warp) guessDistance(address uint64) int32 {
	guesses, place := &w.cta.guesses, int(w.accessesInStep)
	if place == len(guesses) {
		return 0
	}
	w.accessesInStep++
	g, index := &guesses[place], int32(w.Index())
	if index == g.warp+1 {
		g.distance = int32(address - g.address)
	}
	g.address, g.warp = address, index
	if int(index) == len(w.cta.warps)-1 {
		return 0
	}
	return g.distance
}

// fetchNextGlobal follows a load or a store. The misses of one that has many lines overlap in any case.
func (w *Warp) fetchNextGlobal(lines []record.Line) {
	const mostLines = 4
	if len(lines) == 0 || len(lines) > mostLines {
		return
	}
	distance := uint64(w.guessDistance(lines[0].Address))
	for i := 0; i < len(lines) && distance != 0; i++ {
		w.m.chip.Memory.WarmL1(w.cta.sm, lines[i].Address+distance)
		w.m.chip.Memory.Warm(w.cta.sm, lines[i].Address+distance)
		w.m.global.memory.Warm(lines[i].Address+distance, gmem.LineBytes)
	}
}

// storeGuesses has the lines that a rehearsal's turns store to. A turn's mostly lie as far on as those of the one before did.
type storeGuesses struct{ latest, earlier []uint64 }

func (g *storeGuesses) note(lines []record.Line) {
	const mostLines = 256
	for i := 0; i < len(lines) && len(g.latest) < mostLines; i++ {
		g.latest = append(g.latest, lines[i].Address)
	}
}

// fetch comes before a turn. It takes all lines at once, so that the host's walks of its page tables overlap too.
func (g *storeGuesses) fetch(memory *gmem.Memory) {
	for i := range min(len(g.latest), len(g.earlier)) {
		memory.Warm(2*g.latest[i]-g.earlier[i], gmem.LineBytes)
	}
	g.latest, g.earlier = g.earlier[:0], g.latest
}

// fetchNextShared follows an access to shared memory. It fetches only for lanes whose bytes follow each other.
func (w *Warp) fetchNextShared(target *record.SharedLanes, widthBytes int) {
	if target.Scattered != nil || int(target.Stride) != widthBytes {
		return
	}
	distance, memory := w.guessDistance(uint64(target.Base)), w.cta.memory
	if first := int(target.Base) + int(distance); distance != 0 && first >= 0 && first < len(memory) {
		hostcache.FetchBytes(memory[first:min(first+WarpSize*widthBytes, len(memory))])
	}
}
