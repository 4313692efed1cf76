package ptx_test

import (
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/x448/float16"

	"github.com/hopsim/hopsim/sim"
)

func TestCorpusCooperativeGroups(t *testing.T) {
	r := runClean(t, "groups")
	v := elements[uint32](r, "in")
	for block := range slices.Chunk(v, 128) {
		slices.Reverse(block)
	}
	assertElements(r, "sums", func(i int) uint32 { return sumOf(v[:32*i+32], 32*i, 1) })
	assertElements(r, "prefixes", func(i int) uint32 { return sumOf(v[:i+1], i&^7, 1) })
	odd := slices.DeleteFunc(v, func(x uint32) bool { return x%2 == 0 })
	assert.Equal(t, []uint32{uint32(len(odd))}, elements[uint32](r, "odd_count"))
	assert.ElementsMatch(t, odd, elements[uint32](r, "odd")[:len(odd)])
	assert.EqualValues(t, 12, r.Global.Atomic.Requests, "one for each warp")
}

func TestCorpusLookBackScan(t *testing.T) {
	r := runClean(t, "lookback")
	in, sum := elements[uint32](r, "in"), uint32(0)
	assertElements(r, "out", func(i int) uint32 { sum += in[i]; return sum })
}

func TestCorpusBitonicSort(t *testing.T) {
	eachBuild(t, "bitonic", "debug clang", func(t *testing.T, r corpusRun) {
		want := elements[float32](r, "in")
		slices.Sort(want[:256])
		slices.Sort(want[256:])
		assert.Equal(t, want, elements[float32](r, "out"))
		assert.EqualValues(t, 16, r.Global.Store.Requests)
		assert.EqualValues(t, 64, r.Global.Load.Sectors)
		assert.Zero(t, r.Shared.Load.Conflicts)
	})
}

func TestCorpusSpinLocks(t *testing.T) {
	eachBuild(t, "lock", "debug", func(t *testing.T, r corpusRun) {
		in := elements[uint32](r, "in")
		assertElements(r, "sums", func(i int) uint32 { return sumOf(in[:64*i+64], 64*i, 1) })
		assert.Equal(t, []uint32{sumOf(in, 0, 1)}, elements[uint32](r, "total"))
	})
}

func TestCorpusLastBlock(t *testing.T) {
	r, want := runClean(t, "last_block"), 0.0
	for _, x := range elements[float32](r, "in") {
		want += float64(x)
	}
	assert.InDelta(t, want, elements[float64](r, "out")[0], 1e-9)
	assert.EqualValues(t, 2000*16+6*8, r.Bytes.GlobalRead)
}

func TestCorpusVotes(t *testing.T) {
	r := runClean(t, "votes")
	in := elements[uint32](r, "in")
	assertElements(r, "out", func(i int) (want [8]uint32) {
		first, last := i&^31, min(i|31, len(in)-1)
		least, anyZero, anyOne := int32(math.MaxInt32), false, false
		for j := last; j >= first; j-- {
			v := in[j]
			want[0] |= v & 1 << (j % 32)
			least = min(least, int32(v))
			if v%5 == in[i]%5 {
				want[1] |= 1 << (j % 32)
				want[2], want[4] = want[2]+v, v
				anyZero, anyOne = anyZero || v%7 == 0, anyOne || v%7 == 1
			}
		}
		want[3], want[5] = uint32(least), oneIf(first/40 == last/40)+2*oneIf(anyZero)+4*oneIf(!anyOne)
		want[6] = in[i^1]
		if i%2 == 0 {
			want[6] = 3 * (want[6] + 1)
		}
		for _, v := range in {
			want[7] += v >> 1 & 1
		}
		return want
	})
}

func TestCorpusAtomics(t *testing.T) {
	r := runClean(t, "atomics")
	ints, wide := []int32{0, 0, (100 - 192%100) % 100, 0}, uint64(0)
	var low2, low1 float32
	product := 0.0
	for i, v := range elements[int32](r, "in") {
		ints[i%2*3] = max(ints[i%2*3], v)
		ints[1] ^= v
		wide, low2, low1 = wide+uint64(uint32(v)), low2+float32(v&3), low1+float32(v&1)
		if v%8 == 0 {
			product = 2*product + 1
		}
	}
	assert.Equal(t, ints, elements[int32](r, "ints"))
	assert.Equal(t, []uint64{wide}, elements[uint64](r, "wide"))
	assert.Equal(t, []float32{192, 384, low2, -192}, elements[float32](r, "floats"))
	assert.Equal(t, []float16.Float16{float16.Fromfloat32(192), float16.Fromfloat32(low1)}, elements[float16.Float16](r, "halves"))
	assert.Equal(t, []float64{product}, elements[float64](r, "product"))
}

func TestCorpusEarlyExit(t *testing.T) {
	check := func(t *testing.T, r corpusRun) {
		in := elements[int16](r, "in")
		assertElements(r, "out", func(i int) int32 {
			if i%37%16 == 0 {
				return int32(in[i])
			}
			return int32(in[i]) + int32(in[i-1])
		})
		assert.EqualValues(t, 3*6, r.Global.Store.Requests, "a warp holds two rows")
	}
	eachBuild(t, "early_exit", "debug", check)
	eachBuild(t, "early_exit", "debug", check, "entry=guarded", "grid=[3,1]")
}

func TestCorpusHandoff(t *testing.T) {
	for entry, block := range map[string]string{"by_mbarrier": "32", "by_flag": "32", "by_named_barrier": "64"} {
		t.Run(entry, func(t *testing.T) {
			r := runClean(t, "handoff", "entry="+entry, "block="+block)
			in := elements[int32](r, "in")
			assertElements(r, "out", func(i int) int32 { return sumOf(in, i, 16) })
		})
	}
}

func TestCorpusWaitsThatEnd(t *testing.T) {
	for entry, leastCycles := range map[string]sim.Cycles{"back_off": 0, "tickets": 0, "flag_timeout": 200_000, "phase_timeout": 200_000} {
		t.Run(entry, func(t *testing.T) {
			r := runClean(t, "patience", "entry="+entry)
			assert.EqualValues(t, 128, elements[uint32](r, "out")[0])
			assert.Greater(t, r.Time.Cycles, leastCycles)
			if leastCycles > 0 {
				assert.Less(t, r.Time.Cycles, leastCycles*5/4)
			}
			assert.Less(t, r.Global.Load.Requests+r.Global.Atomic.Requests, int64(128*100), "a waiting lane soon gives way")
		})
	}
}

func TestCorpusManyTimeouts(t *testing.T) {
	r := runClean(t, "patience", "entry=phase_timeout", "grid=500")
	assert.EqualValues(t, 500*64, elements[uint32](r, "out")[0])
}

func TestCorpusWaitsThatHang(t *testing.T) {
	for entry, line := range map[string]int{"phase_hang": 50, "flag_hang": 55, "flag_watchdog": 61} {
		r := runFaulty(t, "patience", "entry="+entry)
		require.Len(t, r.Findings, 1)
		assert.Equal(t, sim.Deadlock, r.Findings[0].Code)
		assert.Equal(t, line, r.Findings[0].Line)
	}
}

func TestCorpusLastLane(t *testing.T) {
	r := runClean(t, "last_lane")
	assert.Equal(t, []uint32{sumOf(elements[uint32](r, "in"), 0, 1)}, elements[uint32](r, "out"))

	r = runFaulty(t, "last_lane", "args.2=0")
	require.NotEmpty(t, r.Findings)
	assert.Equal(t, sim.Race, r.Findings[0].Code)
}
