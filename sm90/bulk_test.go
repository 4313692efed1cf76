package sm90_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/sim/dtype"
	"github.com/hopsim/hopsim/sm90"
	"github.com/hopsim/hopsim/smem"
	"github.com/hopsim/hopsim/tma"
	"github.com/hopsim/hopsim/workloads/kernel"
)

// boxElements walks a tiled box as the PTX ISA describes it. It gives each element's swizzled offset from tile,
// its offset in the tensor, and its column if the outer coordinates lie inside the tensor, else -1.
func boxElements(m *tma.Map, coords []int32, visit func(shared, global, column int)) {
	e, pitch, rows := m.Type.Size(), int(m.Box[0])*m.Type.Size(), 1
	if m.Swizzle != smem.SwizzleNone {
		pitch = 16 << m.Swizzle
	}
	count := func(i int) int { return int((m.Box[i] + m.ElementStrides[i] - 1) / m.ElementStrides[i]) }
	for i := 1; i < len(coords); i++ {
		rows *= count(i)
	}
	for row := range rows {
		start, inside := 0, true
		for i, rest := 1, row; i < len(coords); i, rest = i+1, rest/count(i) {
			x := int(coords[i]) + rest%count(i)*int(m.ElementStrides[i])
			start, inside = start+x*int(m.StridesBytes[i-1]), inside && 0 <= x && x < int(m.Dims[i])
		}
		for k := range int(m.Box[0]) {
			a, column := tile+row*pitch+k*e, int(coords[0])+k
			if !inside {
				column = -1
			}
			visit((a^(a>>7&(1<<m.Swizzle-1))<<4)-tile, start+column*e, column)
		}
	}
}

// randomBox gives a map with padded rows, coordinates that often cross its edges, and the size of its buffer.
func randomBox(rng *rand.Rand, rank int, swizzle smem.Swizzle, store bool) (tma.Map, []int32, int) {
	m := tma.Map{Type: []tma.DataType{tma.TypeU8, tma.TypeF16, tma.TypeF32, tma.TypeF64}[rng.IntN(4)], Swizzle: swizzle}
	if m.Type != tma.TypeU8 {
		m.OOBFill = tma.OOBFill(rng.IntN(2))
	}
	chunk, low := 16/m.Type.Size(), 1
	if store {
		low = 0
	}
	m.Dims, m.Box, m.ElementStrides = []uint64{uint64(1 + rng.IntN(9*chunk))}, []uint32{uint32(chunk * (1 + rng.IntN([]int{8, 2, 4, 8}[swizzle])))}, []uint32{1}
	coords, size := []int32{int32(chunk * (rng.IntN(3) - low))}, 160
	for range rank - 1 {
		dim := 2 + rng.IntN(4)
		m.Dims, m.StridesBytes = append(m.Dims, uint64(dim)), append(m.StridesBytes, uint64(size))
		m.Box, m.ElementStrides = append(m.Box, uint32(1+rng.IntN([]int{40, 10, 5, 3}[rank-2]))), append(m.ElementStrides, uint32(1+rng.IntN(2)))
		coords, size = append(coords, int32(rng.IntN(2+low)-low)), size*dim
	}
	return m, coords, size
}

func forEachRankAndSwizzle(t *testing.T, test func(t *testing.T, rng *rand.Rand, rank int, swizzle smem.Swizzle)) {
	for i := range 100 {
		rank, swizzle := 1+i%5, smem.Swizzle(i/5%4)
		t.Run(fmt.Sprintf("%dd-%v", rank, swizzle), func(t *testing.T) { test(t, rand.New(rand.NewPCG(90, uint64(i))), rank, swizzle) })
	}
}

const boxBytes = 16 << 10

func TestTensorLoadsAndMulticasts(t *testing.T) {
	forEachRankAndSwizzle(t, func(t *testing.T, rng *rand.Rand, rank int, swizzle smem.Swizzle) {
		ctas := 1 + 2*rng.IntN(2)
		r := newRig(t).shape(ctas, 32)
		m, coords, size := randomBox(rng, rank, swizzle, false)
		data, old, e := pattern(size), bytes.Repeat([]byte{0xee}, boxBytes), m.Type.Size()
		m.Address = r.put(data).Address
		want, read, filled := slices.Clone(old), 0, 0
		boxElements(&m, coords, func(shared, global, column int) {
			if column >= 0 && column < int(m.Dims[0]) {
				read += copy(want[shared:][:e], data[global:])
			} else {
				filled += copy(want[shared:][:e], bytes.Repeat([]byte{0xf7 * byte(m.OOBFill), 0x7f * byte(m.OOBFill)}, 4))
			}
		})
		b := tensorCopy(r.tensorMap(m), coords...)
		b.Multicast, b.Mask = ctas > 1, 0b111
		result := r.clean(func(w *warp) {
			w.Label("load")
			poke(w, tile, old)
			receive(w, b, read+filled)
			assert.True(t, bytes.Equal(want, peek(w, tile, boxBytes)), "%v at %v", &m, coords)
		})
		assert.Equal(t, []int64{int64(read), int64(filled), int64(read * (ctas - 1))}, []int64{result.Bytes.GlobalRead, result.Bytes.OOBFilled, result.Bytes.MulticastSaved})
		assert.EqualValues(t, ctas*(read+filled), result.MBarrier.CompletedBytes)
	})
}

func TestTensorStoresClipIn16ByteUnits(t *testing.T) {
	forEachRankAndSwizzle(t, func(t *testing.T, rng *rand.Rand, rank int, swizzle smem.Swizzle) {
		r := newRig(t)
		m, coords, size := randomBox(rng, rank, swizzle, true)
		out, data, e := r.alloc(int64(size)), pattern(boxBytes), m.Type.Size()
		m.Address = out.Address
		want, written, overhangs := make([]byte, size), 0, false
		boxElements(&m, coords, func(shared, global, column int) {
			if column >= 0 && column*e < (int(m.Dims[0])*e+15)&^15 {
				copy(want[global:][:e], data[shared:])
				if column < int(m.Dims[0]) {
					written += e
				} else {
					overhangs = true
				}
			}
		})
		b := tensorCopy(r.tensorMap(m), coords...)
		result := r.run(func(w *warp) {
			w.Label("store")
			poke(w, tile, data)
			send(w, b)
		})
		assert.True(t, bytes.Equal(want, contents(out)), "%v at %v", &m, coords)
		assert.EqualValues(t, written, result.Bytes.GlobalWritten)
		assert.Equal(t, overhangs, slices.ContainsFunc(result.Findings, func(f sim.Finding) bool { return f.Code == sim.StoreOverrun }))
		assert.False(t, slices.ContainsFunc(result.Findings, func(f sim.Finding) bool { return f.Severity == sim.Error }))
	})
}

// loaded gives the start of tile after one copy of txBytes.
func (r *rig) loaded(b sm90.Bulk, txBytes, footprint int) (data []byte) {
	r.clean(func(w *warp) {
		receive(w, b, txBytes)
		data = peek(w, tile, footprint)
	})
	return data
}

func TestStridedBoxOverTheEdge(t *testing.T) {
	r, g := newRig(t), pattern(6*48)
	m := tma.Map{Type: tma.TypeU32, Address: r.put(g).Address, Dims: []uint64{10, 6}, StridesBytes: []uint64{48}, Box: []uint32{4, 5}, ElementStrides: []uint32{1, 2}}
	want := slices.Concat(words(0, 0, 0, 0), g[48+32:][:8], words(0, 0), g[3*48+32:][:8], words(0, 0))
	assert.Equal(t, want, r.loaded(tensorCopy(r.tensorMap(m), 8, -1), 48, 48))
}

func TestNarrowRowsArePaddedToTheSpan(t *testing.T) {
	r, g := newRig(t), pattern(256)
	m := tma.Map{Type: tma.TypeF16, Address: r.put(g).Address, Dims: []uint64{8, 16}, StridesBytes: []uint64{16}, Box: []uint32{8, 16}, Swizzle: smem.Swizzle64B}
	want := make([]byte, 1024)
	for row := range 16 {
		copy(want[64*row+16*(row/2%4):][:16], g[16*row:])
	}
	assert.Equal(t, want, r.prying().loaded(tensorCopy(r.tensorMap(m), 0, 0), 256, 1024))
}

func TestTF32RoundsOnLoadOnly(t *testing.T) {
	r, exact := newRig(t), words(0x3F801000, 0x3F803000, 0x3F801001, 0x3FFFF000)
	in := r.put(exact)
	b := tensorCopy(r.tensorMap(tma.Map{Type: tma.TypeTF32, Address: in.Address, Dims: []uint64{4}, Box: []uint32{4}}), 0)
	assert.Equal(t, words(0x3F800000, 0x3F804000, 0x3F802000, 0x40000000), r.loaded(b, 16, 16))
	assert.Equal(t, exact, contents(in))
}

func TestSwizzleFollowsTheAbsoluteAddress(t *testing.T) {
	r, g := newRig(t), pattern(512)
	m := tma.Map{Type: tma.TypeU8, Address: r.put(g).Address, Dims: []uint64{128, 4}, StridesBytes: []uint64{128}, Box: []uint32{128, 4}, Swizzle: smem.Swizzle128B}
	b := tensorCopy(r.tensorMap(m), 0, 0)
	b.Shared = 0x480
	result := r.clean(func(w *warp) {
		receive(w, b, 512)
		assert.Equal(t, g[:16], peek(w, 0x490, 16))
		assert.Equal(t, g[2*128+16:][:16], peek(w, 0x5A0, 16))
	})
	assert.Len(t, result.NotChecked, 1, "one lane's addresses do not show how it swizzles")
}

// The first two cases are those of Triton's im2col tutorial.
func TestIm2col(t *testing.T) {
	pixels := func(values ...byte) (data []byte) {
		for _, v := range values {
			data = append(data, bytes.Repeat([]byte{v}, 16)...)
		}
		return data
	}
	for _, c := range []struct {
		stride  uint32
		w, h    int32
		offsets [3]uint16
		want    []byte
	}{
		{1, 2, 1, [3]uint16{}, pixels(7, 0, 9, 10, 11, 0, 0, 0, 0, 0, 17, 18, 19, 0, 21, 22)},
		{1, -1, -1, [3]uint16{1, 1}, pixels(pattern(16)...)},
		{2, -1, -1, [3]uint16{2, 1}, pixels(2, 4, 10, 12, 18, 20, 26, 28, 0, 0)},
	} {
		r := newRig(t)
		b := tensorCopy(r.tensorMap(tma.Map{
			Type: tma.TypeU8, Address: r.put(pixels(pattern(32)...)).Address, Dims: []uint64{16, 4, 4, 2}, StridesBytes: []uint64{16, 64, 256},
			ElementStrides: []uint32{1, c.stride, c.stride, 1},
			Im2col:         &tma.Im2col{Lower: []int32{-1, -1}, Upper: []int32{-1, -1}, Channels: 16, Pixels: uint32(len(c.want) / 16)},
		}), 0, c.w, c.h, 0)
		b.Im2col, b.Offsets = true, c.offsets
		assert.Equal(t, c.want, r.loaded(b, len(c.want), len(c.want)))
	}
}

func TestReductions(t *testing.T) {
	for op, want := range map[dtype.Op][]byte{
		dtype.Add: words(6, 10, 14, 5), dtype.Min: words(1, 5, 5, 0), dtype.Max: words(5, 5, 9, 5),
		dtype.Inc: words(2, 0, 0, 1), dtype.Dec: words(0, 4, 5, 5), dtype.Xor: words(4, 0, 12, 5),
	} {
		r, old := newRig(t).shape(2, 32), words(1, 5, 9, 0)
		plain, tensor := r.put(old), r.put(old)
		b := tensorCopy(r.tensorMap(tma.Map{Type: tma.TypeU32, Address: tensor.Address, Dims: []uint64{4}, Box: []uint32{4}}), 0)
		b.Reduce = op
		r.clean(func(w *warp) {
			poke(w, tile, [][]byte{words(5, 5, 5, 5), old}[w.Rank()])
			receive(w, sm90.Bulk{
				Kind: sm90.BulkRemote, Source: tile, Shared: sm90.MapShared(tile, 1), Barrier: sm90.MapShared(bar, 1), Bytes: 16, Reduce: op, Type: dtype.U32,
			}, 16*w.Rank())
			if w.Rank() == 1 {
				assert.Equal(t, want, peek(w, tile, 16), op)
				return
			}
			send(w, b)
			send(w, sm90.Bulk{Shared: tile, Global: plain.Address, Bytes: 16, Reduce: op, Type: dtype.U32})
		})
		assert.Equal(t, want, contents(plain), op)
		assert.Equal(t, want, contents(tensor), op)
	}
}

func TestPrefetchWarmsL2(t *testing.T) {
	r := newRig(t)
	plain, tensor := r.alloc(8192), r.alloc(1024)
	b := tensorCopy(r.tensorMap(tma.Map{Type: tma.TypeU32, Address: tensor.Address, Dims: []uint64{256}, Box: []uint32{256}}), 0)
	b.Kind = sm90.BulkPrefetch
	result := r.clean(func(w *warp) {
		w.Elect(func() {
			w.Bulk(b)
			w.Bulk(sm90.Bulk{Kind: sm90.BulkPrefetch, Global: plain.Address, Bytes: 8192})
		})
	})
	assert.Equal(t, sm90.Bytes{DRAMRead: 9216}, result.Bytes)
	assert.Equal(t, sm90.Bytes{GlobalRead: 8192, L2Read: 8192}, r.clean(func(w *warp) { receive(w, plainLoad(plain), 8192) }).Bytes)
}

func TestPlainCopiesCrossPagesAndCTAs(t *testing.T) {
	const offset, size = 60_016, 20_000
	r, data := newRig(t).shape(2, 32), pattern(offset+size)
	in, out := r.put(data), r.alloc(offset+size)
	result := r.clean(func(w *warp) {
		receive(w, sm90.Bulk{Shared: tile + 16, Barrier: bar, Global: in.Address + offset, Bytes: size}, size*(1-w.Rank()))
		if w.Rank() == 0 {
			w.Elect(func() {
				w.Bulk(sm90.Bulk{Kind: sm90.BulkRemote, Source: tile + 16, Shared: sm90.MapShared(tile+32, 1), Barrier: sm90.MapShared(bar, 1), Bytes: size})
			})
		} else {
			w.Elect(func() { w.ArriveExpect(bar, size) })
			w.Wait(bar, 1)
			send(w, sm90.Bulk{Shared: tile + 32, Global: out.Address + offset, Bytes: size})
		}
		w.SyncCluster()
	})
	assert.True(t, bytes.Equal(slices.Concat(make([]byte, offset), data[offset:]), contents(out)))
	assert.Equal(t, sm90.TMACounts{Loads: 1, Stores: 1, Remote: 1}, result.TMA)
}

func TestWaitGroupReadFreesOnlyTheSource(t *testing.T) {
	r := newRig(t)
	out := r.alloc(64)
	r.clean(func(w *warp) {
		poke(w, tile, pattern(64))
		w.Elect(func() {
			w.Bulk(sm90.Bulk{Kind: sm90.BulkStore, Shared: tile, Global: out.Address, Bytes: 64})
			w.Commit(sm90.BulkGroup)
			w.WaitBulkRead(0)
			assert.Equal(t, make([]byte, 64), contents(out))
			poke(w, tile, make([]byte, 64))
			w.WaitGroup(sm90.BulkGroup, 0)
			assert.Equal(t, pattern(64), contents(out))
		})
	})
}

func TestBytesLandInPieces(t *testing.T) {
	const size = 32 << 10
	r := newRig(t)
	in := r.put(pattern(size))
	r.options.Schedule = 1 // Delays keep the pieces apart, whatever the memory system does.
	r.prying().clean(func(w *warp) {
		setUp(w, 1)
		w.Elect(func() {
			w.ArriveExpect(bar, size)
			w.Bulk(plainLoad(in))
		})
		var v kernel.Value
		landed := func() int {
			w.Load(&v, kernel.Shared(4, every(tile, size/32+4)))
			w.Compute(1, &v)
			return w.Where(func(l int) bool { return v.Uint32(l) != 0 }).Count()
		}
		n := landed()
		assert.Zero(t, n)
		for n == 0 {
			n = landed()
		}
		assert.Less(t, n, 32)
		assert.False(t, w.Test(bar, 0))
		w.Wait(bar, 0)
		assert.True(t, bytes.Equal(pattern(size), peek(w, tile, size)))
	})
}

func TestMulticastCreditsEachReceiverAndReadsOnce(t *testing.T) {
	r := newRig(t).shape(4, 32)
	b := plainLoad(r.put(pattern(4096)))
	b.Multicast, b.Mask = true, 0b1010
	result := r.prying().clean(func(w *warp) {
		want := make([]byte, 4096)
		receive(w, b, copy(want, pattern(4096*(w.Rank()%2))))
		assert.Equal(t, want, peek(w, tile, 4096), "rank %d", w.Rank())
	})
	assert.Equal(t, sm90.Bytes{GlobalRead: 4096, L2Read: 4096, DRAMRead: 4096, MulticastSaved: 4096}, result.Bytes)
	assert.EqualValues(t, 8192, result.MBarrier.CompletedBytes)
}

// Addresses and sizes sit at and around every edge. A bad copy may give a finding or be refused, but must not crash.
func TestCopiesWithWildOperandsNeverPanic(t *testing.T) {
	r, rng := newRig(t).shape(2, 32), rand.New(rand.NewPCG(90, 0))
	r.launch.SharedBytes = 8192 + 20
	g := r.alloc(65536 + 40).Address
	pick := func(values ...int) int { return values[rng.IntN(len(values))] }
	shared := func() uint32 {
		address := pick(tile, tile, tile, bar+8192-1024, bar+8192-128) + pick(0, 0, 0, 1, 8, 16, 20)
		return sm90.MapShared(uint32(address), pick(0, 0, 0, 1))
	}
	landed := 0
	for range 1500 {
		m, coords, _ := randomBox(rng, 1+rng.IntN(5), smem.Swizzle(rng.IntN(4)), false)
		m.Address, coords[0] = g+uint64(pick(0, 65536-16, 65536-512)), coords[0]+int32(pick(0, 0, 1, 1<<31-64, -1<<31))
		b := tensorCopy(r.tensorMap(m), coords[:pick(0, len(coords))]...)
		b.Kind, b.Shared, b.Source, b.Global = sm90.BulkKind(pick(0, 0, 1, 1, 2, 3)), shared(), shared(), m.Address+uint64(pick(0, 0, 3, 8))
		b.Barrier, b.Bytes = sm90.MapShared(bar, pick(0, 0, 1)), pick(-16, 0, 8, 32, 48, 128, 1024, 1030)
		b.Multicast, b.Mask = b.Kind == sm90.BulkLoad && rng.IntN(2) == 0, uint16(rng.IntN(8))
		if b.Kind == sm90.BulkStore || b.Kind == sm90.BulkRemote {
			b.Reduce, b.Type = dtype.Op(pick(0, int(dtype.Add))), dtype.U64
		}
		result, err := r.try(func(w *warp) {
			setUp(w, 1)
			if w.Rank() == 0 {
				w.Elect(func() { w.Bulk(b) })
			}
		})
		if err != nil {
			require.ErrorContains(t, err, "no such bulk copy", "%+v", b)
		} else if result.Time.Finished {
			landed++
		}
	}
	assert.Greater(t, landed, 300)
}
