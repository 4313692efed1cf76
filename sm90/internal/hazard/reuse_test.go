package hazard

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hopsim/hopsim/internal/hostvector"
	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/sm90/internal/names"
	"github.com/hopsim/hopsim/sm90/internal/record"
	"github.com/hopsim/hopsim/smem"
)

// A clean random program runs twice. The third cluster follows it for a while and then goes its own way, with faults.
func TestALateClusterIsJudgedAsIfItWereTheFirst(t *testing.T) {
	t.Parallel()
	reused, findings := 0, 0
	for seed := range uint64(150) {
		leave := int(seed % steps)
		run := func(c *Cluster, leave int) *program {
			p := newProgramIn(c, seed, seed%2 == 0)
			p.reusable = true
			for i := range steps {
				if i == leave {
					p.Rand, p.reusable = rand.New(rand.NewPCG(seed, 5)), false
				}
				p.step()
			}
			c.endCourse()
			return p
		}
		fresh := func() *Cluster {
			g := &grid{log: &Log{Strict: true, allowsUnwritten: true}, actors: actorComponents{}}
			return newCluster(g, 1, testWarps, dataBytes+steps*barrierBytes)
		}
		alone, late := fresh(), fresh()
		run(late, steps)
		run(late, steps)
		if len(late.log.Findings()) > 0 {
			assert.Zero(t, late.grid.courses.reused, "seed %d", seed)
			continue
		}
		reused += late.grid.courses.reused
		run(alone, leave)
		p := run(late, leave)
		require.Equal(t, alone.log.Findings(), late.log.Findings(), "seed %d\n%s", seed, &p.trace)
		findings += len(late.log.Findings())
	}
	assert.Greater(t, reused, 50)
	assert.Greater(t, findings, 50)
}

// script is the records of one CTA of two warps, for slot 0.
type script []record.Record

const firstRow, secondRow, barrierOffset = 0, 128, 256

func wholeWarp(warp int, site siteID) record.Op {
	return record.Op{Origin: record.Origin{Warp: warp}, Site: site, Lanes: smem.AllLanes}
}

func row(offset uint32) record.SharedLanes {
	return record.SharedLanes{Local: smem.AllLanes, Base: offset, Stride: wordBytes}
}

func load(warp int, offset uint32) script {
	return script{&record.SharedAccess{Op: wholeWarp(warp, 1), Kind: smem.Load, WidthBytes: wordBytes, Target: row(offset)}}
}

// loadSome has some lanes of warp 1 load from the first row on.
func loadSome(lanes smem.Lanes, stride int32, widthBytes int) script {
	s := load(1, firstRow)
	r := s[0].(*record.SharedAccess)
	r.Lanes, r.Target.Local, r.Target.Stride, r.WidthBytes = lanes, lanes, stride, widthBytes
	return s
}

func changesOf(data, before []byte) record.Changes {
	changes := make(record.Changes, record.ChangesLength(len(data)))
	hostvector.Differences(changes, data, before)
	return changes
}

// store writes one value in every byte of a row, over another.
func store(warp int, offset uint32, value, before byte) script {
	data := bytes.Repeat([]byte{value}, lineBytes)
	stored := record.Stored{Data: data, Changes: changesOf(data, bytes.Repeat([]byte{before}, lineBytes))}
	return script{&record.SharedAccess{Op: wholeWarp(warp, 2), Kind: smem.Store, WidthBytes: wordBytes, Target: row(offset), Stored: stored}}
}

// storeToOneWord has all lanes store to one address, and the last lane a value of its own.
func storeToOneWord(last byte) script {
	s := store(0, firstRow, 1, 0)
	r := s[0].(*record.SharedAccess)
	r.Target.Stride, r.Data[lineBytes-1] = 0, last
	return s
}

func cpAsync(warp int, offset uint32) script {
	r := &record.CpAsync{Target: record.SharedLanes{Local: smem.AllLanes, Scattered: new(record.Scattered)}, Data: make([]byte, lineBytes)}
	r.Op, r.Kind, r.WidthBytes = wholeWarp(warp, 3), record.GlobalCpAsync, wordBytes
	for l := range r.Target.Scattered.Offsets {
		r.Target.Scattered.Offsets[l] = offset + uint32(l*wordBytes)
	}
	return script{r, &record.Commit{Op: wholeWarp(warp, 4)}}
}

func waitGroup(warp int) script { return script{&record.WaitGroup{Op: wholeWarp(warp, 5)}} }

func syncThreads() script {
	return script{
		&record.NamedArrive{Op: wholeWarp(0, 6), CompletesWarp: true}, &record.NamedArrive{Op: wholeWarp(1, 6), CompletesWarp: true},
		&record.NamedRoundEnd{Waiters: 0b11, WholeCTA: true},
	}
}

func onBarrier(kind record.MBarrierKind) script {
	op := wholeWarp(0, 7)
	op.Lanes = 1
	return script{&record.MBarrierOp{Op: op, Kind: kind, Barrier: record.Barrier{Offset: barrierOffset}}}
}

// checkCTAs runs some CTAs one after the other.
func checkCTAs(mayReuse bool, ctas ...script) (findings []sim.Finding, reused int) {
	k := NewChecker(&names.Launch{Grid: [3]int{len(ctas), 1, 1}, Block: [3]int{64, 1, 1}, Cluster: [3]int{1, 1, 1}, Sites: numberedSites().Sites}, false)
	k.grid.courses.tooLong = !mayReuse
	b := &batch{sites: k.names.Sites}
	for i, cta := range ctas {
		b.add(&record.ClusterBegin{Index: int64(i), First: [3]int{i}, SharedBytes: 3 * lineBytes})
		for _, r := range cta {
			b.add(r)
		}
		b.add(&record.WarpEnd{Op: wholeWarp(0, 8), LastOfCTA: true})
	}
	k.consumeBatch(b)
	return k.Findings(), k.grid.courses.reused
}

func TestALateCTAThatDiffersIsCaught(t *testing.T) {
	write, sync, read := store(0, firstRow, 1, 0), syncThreads(), load(1, firstRow)
	copyIn, wait := cpAsync(0, firstRow), waitGroup(0)
	used := slices.Concat(onBarrier(record.Init), onBarrier(record.TestFails), sync)
	for _, c := range []struct {
		name        string
		usual, late []script
		// reusable is set if the usual CTA's verdict depends on its course alone.
		reusable bool
		code     sim.Code
	}{
		{"no barrier", []script{write, sync, read}, []script{write, read}, true, sim.Race},
		{"a barrier too early", []script{write, sync, read}, []script{sync, write, read}, true, sim.Race},
		{"another address", []script{write, sync, read}, []script{write, sync, load(1, secondRow)}, true, sim.Uninitialized},
		{"another stride", []script{write, sync, read}, []script{write, sync, loadSome(smem.AllLanes, 8, 4)}, true, sim.Uninitialized},
		{"more lanes", []script{write, sync, loadSome(0xffff, 8, 4)}, []script{write, sync, loadSome(0x1ffff, 8, 4)}, true, sim.Uninitialized},
		{"a wider load", []script{write, sync, loadSome(0x3, 124, 4)}, []script{write, sync, loadSome(0x3, 124, 8)}, true, sim.Uninitialized},
		{"no write", []script{write, sync, read}, []script{sync, read}, true, sim.Uninitialized},
		{"one more write", []script{write, sync, read}, []script{write, sync, read, store(0, firstRow, 2, 1)}, true, sim.Race},
		{"no wait", []script{copyIn, wait, sync, read}, []script{copyIn, sync, read}, true, sim.Race},
		{"a wait too late", []script{copyIn, wait, sync, read}, []script{copyIn, sync, read, wait}, true, sim.Race},
		{"another value", []script{write, store(1, firstRow, 1, 1)}, []script{write, store(1, firstRow, 2, 1)}, false, sim.Race},
		{"lanes that disagree", []script{storeToOneWord(1)}, []script{storeToOneWord(2)}, false, sim.Race},
		{
			"an inval that comes second",
			[]script{used, onBarrier(record.Invalidate), store(1, barrierOffset, 1, 0)},
			[]script{used, store(1, barrierOffset, 1, 0), onBarrier(record.Invalidate)},
			false, sim.BarrierMisuse,
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			usual, late := slices.Concat(c.usual...), slices.Concat(c.late...)
			found, reused := checkCTAs(true, usual, usual, usual, late, usual)
			require.NotEmpty(t, found)
			assert.Equal(t, c.code, found[0].Code)
			assert.Contains(t, found[0].Message, "CTA 3")
			inFull, _ := checkCTAs(false, usual, usual, usual, late, usual)
			assert.Equal(t, inFull, found)
			assert.Equal(t, c.reusable, reused == 3, "%d verdicts were reused", reused)
		})
	}
}

func TestAVerdictHoldsForAnyOrderOfTheWarps(t *testing.T) {
	first, second := store(0, firstRow, 1, 0), store(1, secondRow, 1, 0)
	forwards := slices.Concat(first, second, syncThreads(), load(0, secondRow), load(1, firstRow))
	backwards := slices.Concat(second, first, syncThreads(), load(1, firstRow), load(0, secondRow))
	found, reused := checkCTAs(true, forwards, backwards, forwards)
	assert.Empty(t, found)
	assert.Equal(t, 2, reused)
}

// The edges of a grid begin as its inside does, and then do less or something else.
func TestEachKindOfCTAIsCheckedOnce(t *testing.T) {
	edge := slices.Concat(store(0, firstRow, 1, 0), syncThreads())
	inside, corner := slices.Concat(edge, load(1, firstRow)), slices.Concat(edge, store(1, firstRow, 2, 1))
	found, reused := checkCTAs(true, inside, inside, edge, inside, corner, edge, corner, inside)
	assert.Empty(t, found)
	assert.Equal(t, 5, reused)
}

func TestAFindingIsCountedInEveryCTA(t *testing.T) {
	racy := slices.Concat(store(0, firstRow, 1, 0), load(1, firstRow))
	found, _ := checkCTAs(true, racy, racy, racy)
	require.Len(t, found, 1)
	assert.EqualValues(t, 3, found[0].Count)
}

func TestStepsThatOneWarpTakesInARowArePutOffTogether(t *testing.T) {
	reads := slices.Repeat(slices.Concat(load(1, firstRow), load(1, secondRow)), 50)
	long := slices.Concat(store(0, firstRow, 1, 0), store(0, secondRow, 1, 0), syncThreads(), reads)
	k := NewChecker(twoWarps(), false)
	for i, cta := range []script{long, long} {
		k.Consume(&record.ClusterBegin{Index: int64(i), SharedBytes: 3 * lineBytes})
		for _, r := range cta {
			k.Consume(r)
		}
	}
	assert.Len(t, k.clusters[0].reuse.deferred, 2, "a run of stores, and one of loads")

	// Each of those steps is made up for, if the CTA then does something else.
	for _, row := range []uint32{firstRow, secondRow} {
		late := slices.Concat(long, store(0, row, 2, 1))
		found, _ := checkCTAs(true, long, late)
		inFull, _ := checkCTAs(false, long, late)
		require.Len(t, found, 1)
		assert.Equal(t, inFull, found)
	}
}

func TestAVerdictHoldsWhicheverWarpInitialisesItsBarrierFirst(t *testing.T) {
	initBy := func(warp int) script {
		s := onBarrier(record.Init)
		r := s[0].(*record.MBarrierOp)
		r.Warp, r.Barrier.Offset = warp, uint32(barrierOffset+warp*barrierBytes)
		return s
	}
	forwards, backwards := slices.Concat(initBy(0), initBy(1)), slices.Concat(initBy(1), initBy(0))
	found, reused := checkCTAs(true, forwards, backwards, forwards)
	assert.Empty(t, found)
	assert.Equal(t, 2, reused)
}
