package hazard

import (
	"fmt"
	"reflect"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/sm90/internal/record"
)

// wave is CTAs of two warps that all run at once, and take their steps in turn.
type wave struct {
	*Background
	ctas int
}

func beginWave(ctas int) wave {
	l := twoWarps()
	l.Grid[0] = ctas
	w := wave{NewBackground(l, Options{ResidentWarps: 2 * ctas}), ctas}
	w.each(func(cta int) script {
		return script{&record.ClusterBegin{Index: int64(cta), First: [3]int{cta}, SharedBytes: 3 * lineBytes}}
	})
	return w
}

func (w wave) each(records func(cta int) script) {
	for cta := range w.ctas {
		for _, r := range records(cta) {
			reflect.ValueOf(r).Elem().FieldByName("Slot").SetInt(int64(cta))
			w.Consume(r)
		}
	}
}

// handOver has warp 0 write a row and warp 1 read it. The racy CTA has no barrier between the two.
func (w wave) handOver(value byte, racy int) {
	w.each(func(int) script { return store(0, firstRow, value, value-1) })
	w.each(func(cta int) script {
		if cta == racy {
			return nil
		}
		return syncThreads()
	})
	w.each(func(int) script { return slices.Concat(load(1, firstRow), syncThreads()) })
}

func (w wave) end() (found []sim.Finding, reused int) {
	w.each(func(int) script { return script{&record.WarpEnd{LastOfCTA: true}} })
	found, _ = w.Finish()
	return found, w.checker.grid.courses.reused
}

func TestTheFirstWaveHasTheVerdictOfItsFirstCTA(t *testing.T) {
	// The second wave lasts for many times as many batches as the checker may hold back.
	for _, c := range []struct{ ctas, rounds int }{{2000, 1}, {64, 300}} {
		racy := c.ctas * 3 / 4
		w := beginWave(c.ctas)
		for round := range c.rounds - 1 {
			w.handOver(byte(round), -1)
		}
		w.handOver(byte(c.rounds-1), racy)
		found, reused := w.end()
		require.Len(t, found, 1)
		assert.Contains(t, found[0].Message, fmt.Sprint("CTA ", racy))
		assert.Equal(t, c.ctas-2, reused)
	}
}

// The others have followed the first CTA for long, when all take a step that is harmless only for some values.
func TestTheScoutHandsOverNoStepThatDependsOnData(t *testing.T) {
	const ctas, differing = 64, 40
	w := beginWave(ctas)
	for round := range 300 {
		w.handOver(byte(round), -1)
	}
	w.each(func(cta int) script {
		if cta == differing {
			return slices.Concat(store(0, secondRow, 1, 0), store(1, secondRow, 2, 1))
		}
		return slices.Concat(store(0, secondRow, 1, 0), store(1, secondRow, 1, 1))
	})
	found, reused := w.end()
	require.Len(t, found, 1)
	assert.Contains(t, found[0].Message, fmt.Sprint("CTA ", differing))
	assert.EqualValues(t, 1, found[0].Count)
	assert.Zero(t, reused)
}

func TestTheScoutKeepsBackSuchAStepAtTheEndOfABatch(t *testing.T) {
	k := NewChecker(twoWarps(), false)
	s := newScout(k)
	for _, records := range []script{
		slices.Concat(script{&record.ClusterBegin{SharedBytes: lineBytes}}, store(0, firstRow, 1, 0)), store(1, firstRow, 1, 1),
	} {
		b := &batch{sites: k.names.Sites}
		for _, r := range records {
			b.add(r)
		}
		s.follow(b, false)
		require.Len(t, k.grid.courses.list, 1)
		assert.Equal(t, 1, k.grid.courses.list[0].steps)
	}
}
