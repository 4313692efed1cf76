package hazard

import (
	"bytes"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hopsim/hopsim/sm90/internal/record"
)

// historiesOf lists the marks of so many lines from gridBase on.
func historiesOf(k *Checker, lines int) [][]actor {
	all := make([][]actor, lines)
	for i := range all {
		for e, cluster := range k.grid.shadow.marks(k.grid.shadow.line(gridBase + uint64(i)*lineBytes)) {
			all[i] = append(all[i], actor{e.mark, cluster})
		}
	}
	return all
}

func TestAFirstTouchLeavesTheMarksOfAnyOtherAccess(t *testing.T) {
	const lines = 600
	random := rand.New(rand.NewPCG(1, 2))
	direct, brief, b := NewChecker(twoWarps(), true), NewChecker(twoWarps(), true), &batch{sites: numberedSites().Sites}
	consume := func(records ...record.Record) {
		for _, r := range records {
			direct.Consume(r)
			b.add(r)
		}
	}
	consume(&record.ClusterBegin{SharedBytes: lineBytes})
	for range 300 {
		width := 1 << random.IntN(5)
		r := &record.GlobalAccess{Op: wholeWarp(random.IntN(2), siteID(1+random.IntN(8))), WidthBytes: width, ElementBytes: width}
		r.Valid, r.Addresses = r.Lanes, record.Addresses{Base: gridBase + uint64(random.IntN(2*lines-8))*lineBytes/2, Stride: int64(width)}
		if data := make([]byte, record.WarpSize*width); random.IntN(2) == 0 {
			// A store changes some of its lines, or all of them, or none.
			for range random.IntN(12) {
				data[random.IntN(len(data))] = 1
			}
			r.Kind, r.Stored = record.GlobalStore, record.Stored{Data: data, Changes: changesOf(data, make([]byte, len(data)))}
		} else {
			r.BypassL1, r.NonCoherent = random.IntN(3) == 0, random.IntN(3) == 0
		}
		consume(r)
		if random.IntN(8) == 0 {
			consume(syncThreads()...)
		}
	}
	brief.consumeBatch(b)
	require.Equal(t, historiesOf(direct, lines), historiesOf(brief, lines))
	require.Equal(t, direct.Findings(), brief.Findings())
}

func TestLanesThatEachGoRoundOnAWordAreCheckedInFullAndCheaply(t *testing.T) {
	const rounds = 500
	k := NewChecker(twoWarps(), true)
	k.Consume(&record.ClusterBegin{SharedBytes: lineBytes})
	// The lanes' words do not touch, so each access leaves a mark for each lane.
	read := record.GlobalAccess{Op: wholeWarp(0, 1), WidthBytes: wordBytes, ElementBytes: wordBytes}
	read.Valid, read.Addresses = read.Lanes, record.Addresses{Base: gridBase, Stride: 2 * wordBytes}
	read.Semantics, read.Scope = record.Relaxed, record.GPUScope
	write := read
	write.Kind, write.Site = record.GlobalStore, 2
	data := bytes.Repeat([]byte{1}, lineBytes)
	write.Stored = record.Stored{Data: data, Changes: changesOf(data, make([]byte, lineBytes))}
	for range rounds {
		k.Consume(&read)
		k.Consume(&write)
	}
	assert.Empty(t, k.Findings())
	assert.Empty(t, k.NotChecked())
	assert.Less(t, len(k.grid.shadow.entries), 2*(2*rounds*record.WarpSize), "thinning a line rewrites few of its marks")
}
