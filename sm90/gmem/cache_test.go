package gmem

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/hopsim/hopsim/sm90/internal/local"

	"github.com/hopsim/hopsim/sim"
)

func TestOneSetAgreesWithAPlainLRU(t *testing.T) {
	for seed := range uint64(100) {
		rng := rand.New(rand.NewPCG(seed, 2))
		c := newCache(ways * LineBytes)
		var lru []line // oldest first
		for range 2000 {
			l := line(1 + rng.IntN(6) + 256*rng.IntN(1+int(seed%6)))
			var wantVictim, wantKept line
			if i := slices.Index(lru, l); i >= 0 {
				wantKept, lru = l, slices.Delete(lru, i, i+1)
			} else if len(lru) == ways {
				wantVictim, lru = lru[0], lru[1:]
			}
			lru = append(lru, l)
			e, victim, old := claimLine(c, l)
			if victim != wantVictim || line(old.readyAt()/readyCycles) != wantVictim || line(e.readyAt()/readyCycles) != wantKept {
				t.Fatalf("seed %d, line %d: got entry %v and victim %d (%v), want %d and %d", seed, l, e, victim, old, wantKept, wantVictim)
			}
			e.write(1, 0, 0)
			e.fill(1, sim.Cycles(l)*readyCycles)
		}
	}
}

// claimLine is claim, with the line that left, or 0.
func claimLine(c cache, l line) (e *entry, victim line, evicted entry) {
	e, evicted, _ = c.claim(c.locate(l), 1)
	if evicted != 0 {
		victim = c.victim(c.locate(l), evicted, 0)
	}
	return e, victim, evicted
}

func TestASmallCacheKnowsItsLinesOfLocalMemoryByTheirTags(t *testing.T) {
	tags := newCache(ways * LineBytes)
	first := lineOf(local.Address(7, 100))
	for i := range line(ways) {
		tags.claim(tags.locate(first+i), 1)
	}
	_, evicted, _ := tags.claim(tags.locate(5), 1)
	assert.Equal(t, first, tags.victim(tags.locate(5), evicted, tags.locate(lineOf(local.Base)).lap))
}

func TestCacheHoldsConsecutiveLinesAndSpreadsStridedOnes(t *testing.T) {
	const sets = 100
	for _, c := range []struct{ stride, lines int }{{1, sets * ways * 3 / 4}, {sets, sets * 4}, {1024, sets * 4}} {
		tags, evicted := newCache(sets*ways*LineBytes), 0
		for i := range c.lines {
			e, victim, _ := claimLine(tags, line(12345+i*c.stride))
			e.write(1, 0, 0)
			if victim != 0 {
				evicted++
			}
		}
		assert.Zero(t, evicted, "stride %d", c.stride)
	}
}

func TestEveryDirtyLineLeavesUnderItsOwnAddress(t *testing.T) {
	tags, resident := newCache(37*ways*LineBytes), map[line]bool{}
	rng := rand.New(rand.NewPCG(1, 2))
	for range 20000 {
		l := line(1 + rng.IntN(1<<20))
		e, victim, _ := claimLine(tags, l)
		e.write(1, 0, 0)
		if victim != 0 && !resident[victim] {
			t.Fatalf("line %d left, but was not there", victim)
		}
		delete(resident, victim)
		resident[l] = true
	}
	assert.Len(t, resident, 37*ways)
}

func TestSectorsOf(t *testing.T) {
	assert.Equal(t, []Sectors{0b0001, 0b0011, 0b1000, 0b1111}, []Sectors{SectorsOf(128, 32), SectorsOf(31, 2), SectorsOf(255, 1), SectorsOf(0, 128)})
}
