package sm90_test

import (
	"bytes"
	"encoding/binary"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/sim/dtype"
	"github.com/hopsim/hopsim/sm90"
	"github.com/hopsim/hopsim/workloads/kernel"
)

func TestSectorsPerRequest(t *testing.T) {
	for _, c := range []struct{ width, first, stride, sectors int }{
		{1, 0, 1, 1}, {4, 0, 0, 1}, {4, 0, 4, 4}, {4, 4, 4, 5}, {4, 0, 8, 8}, {4, 0, 32, 32}, {4, 0, 128, 32},
		{8, 0, 8, 8}, {16, 0, 16, 16}, {4, 124, -4, 4},
	} {
		r, data := newRig(t), pattern(4096)
		in, out := r.put(data), r.alloc(4096)
		result := r.clean(func(w *warp) {
			var v kernel.Value
			w.Load(&v, kernel.Global(c.width, every(in.Address+uint64(c.first), c.stride)))
			w.Store(kernel.Global(c.width, every(out.Address+uint64(c.first), c.stride)), &v)
		})
		want := make([]byte, 4096)
		for l := range 32 {
			copy(want[c.first+l*c.stride:][:c.width], data[c.first+l*c.stride:])
		}
		assert.Equal(t, want, contents(out))
		counts := sm90.SectorCounts{Requests: 1, Sectors: int64(c.sectors), Ideal: int64(c.width)}
		assert.Equal(t, sm90.GlobalCounts{Load: counts, Store: counts}, result.Global, "%+v", c)
		assert.EqualValues(t, 32*c.sectors, result.Bytes.L2Read)
		assert.EqualValues(t, 32*c.width, result.Bytes.GlobalWritten)
	}
}

func TestLoadsOverlapAndCachesHold(t *testing.T) {
	r := newRig(t)
	in := r.alloc(4096)
	var cold, l1, l2 sim.Cycles
	body := func(w *warp) {
		timed := func(bypass bool) sim.Cycles {
			var v kernel.Value
			start := w.Clock()
			for i := range uint64(4) {
				w.Load(&v, kernel.Ref{WidthBytes: 4, At: every(in.Address+128*i, 4), BypassL1: bypass})
			}
			return w.Clock(&v) - start
		}
		cold, l1, l2 = timed(false), timed(false), timed(true)
	}
	first := r.clean(body)
	// Four loads take about as long as one does on an H100 NVL: 505 or 667, 32 and 270 cycles.
	assert.InDelta(t, 600, int64(cold), 130)
	assert.InDelta(t, 32, int64(l1), 6)
	assert.InDelta(t, 270, int64(l2), 15)
	assert.EqualValues(t, 512, first.Bytes.DRAMRead)
	second := r.clean(body)
	assert.Zero(t, second.Bytes.DRAMRead, "L2 stays warm")
	assert.EqualValues(t, 1024, second.Bytes.L2Read, "L1 does not")
}

func TestBankCountersAndWorstAccess(t *testing.T) {
	r := newRig(t)
	zeros := plainLoad(r.alloc(32 * 132))
	result := r.clean(func(w *warp) {
		var v kernel.Value
		receive(w, zeros, zeros.Bytes)
		for _, stride := range []int{4, 8, 128, 132} {
			r.mark()
			w.Load(&v, kernel.Shared(4, every(tile, stride)))
		}
		w.Load(&v, kernel.Shared(16, func(l int) uint64 { return uint64(tile + 128*(l%8) + 16*(l/8)) }))
		w.SyncWarp()
		w.Store(kernel.Shared(16, every(tile, 0)), new(kernel.Value))
		w.SyncWarp()
		w.Atomic(dtype.Add, dtype.U32, kernel.Shared(4, every(tile, 0)), &v)
	})
	assert.Equal(t, sm90.SharedCounts{
		Load:   sm90.BankCounts{Requests: 5, Wavefronts: 1 + 2 + 32 + 1 + 32, Ideal: 8, Conflicts: 60},
		Store:  sm90.BankCounts{Requests: 1, Wavefronts: 4, Ideal: 4},
		Atomic: sm90.BankCounts{Requests: 1, Wavefronts: 32, Ideal: 1, Conflicts: 31},
	}, result.Shared)
	site := result.Sites[0]
	assert.Equal(t, sim.Site{File: "access_test.go", Line: r.line}, site.Site)
	assert.Equal(t, 32, site.Worst.Wavefronts)
	assert.EqualValues(t, tile+128*31, site.Worst.Addresses[31])
	require.Len(t, site.Worst.Collisions, 1)
	assert.Equal(t, 32, site.Worst.Collisions[0].Lanes.Count())
}

func TestMatrixFragments(t *testing.T) {
	const pitch, copyAt = 48, tile + 4096
	data := pattern(32 * pitch)
	for _, matrices := range []int{1, 2, 4} {
		for _, transpose := range []bool{false, true} {
			var v kernel.Value
			var stored []byte
			newRig(t).clean(func(w *warp) {
				poke(w, tile, data)
				w.LoadMatrix(&v, matrices, transpose, every(tile, pitch))
				w.StoreMatrix(&v, matrices, transpose, every(copyAt, 16))
				stored = peek(w, copyAt, 128*matrices)
			})
			want := make([]byte, 128*matrices)
			for m := range matrices {
				for i := range 64 {
					l, row, column := i/2, i/8, i%8
					if transpose {
						row, column = column, row
					}
					element := data[(8*m+row)*pitch+2*column:][:2]
					require.Equal(t, element, v.Lane(l)[4*m+2*(i%2):][:2])
					copy(want[(8*m+row)*16+2*column:], element)
				}
			}
			assert.Equal(t, want, stored)
		}
	}
}

func TestAtomicsHandOutEachTicketOnce(t *testing.T) {
	for _, space := range []sm90.Space{sm90.Global, sm90.Shared} {
		r := newRig(t).shape(4, 64)
		address := r.alloc(4).Address
		if space == sm90.Shared {
			address = remote(tile, 2)
		}
		var tickets []int
		r.clean(func(w *warp) {
			var v kernel.Value
			for l := range 32 {
				v.SetUint32(l, 1)
			}
			w.Leader(func() { poke(w, tile, make([]byte, 16)) })
			w.SyncCluster()
			w.Atomic(dtype.Add, dtype.U32, kernel.Ref{Space: space, WidthBytes: 4, At: every(address, 0)}, &v)
			for l := range 32 {
				tickets = append(tickets, int(v.Uint32(l)))
			}
			w.SyncCluster()
		})
		slices.Sort(tickets)
		assert.Len(t, slices.Compact(tickets), 256)
		assert.Equal(t, 255, tickets[255])
	}
}

func TestCpAsyncFillsZerosAndLandsOnCompletion(t *testing.T) {
	for _, width := range []int{4, 8, 16} {
		r, data, old := newRig(t), pattern(32*width), bytes.Repeat([]byte{0xff}, 32*width)
		in := r.put(data)
		size := func(l int) int { return l % (width + 1) }
		want, read := slices.Clone(old), 0
		for l := range 31 {
			clear(want[l*width:][:width])
			read += copy(want[l*width:][:size(l)], data[l*width:])
		}
		result := r.prying().clean(func(w *warp) {
			poke(w, tile, old)
			w.If(1<<31-1, func() {
				// A lane that reads nothing may have any address.
				w.CopyAsync(every(tile, width), kernel.Global(width, func(l int) uint64 { return (in.Address + uint64(l*width)) * uint64(min(size(l), 1)) }), size)
			})
			w.WaitGroup(sm90.CpAsyncGroup, 0)
			w.SyncThreads()
			assert.Equal(t, old, peek(w, tile, len(old)), "neither a barrier nor a wait with no commit completes a copy")
			w.Commit(sm90.CpAsyncGroup)
			w.WaitGroup(sm90.CpAsyncGroup, 0)
			assert.Equal(t, want, peek(w, tile, len(old)))
		})
		assert.EqualValues(t, read, result.Bytes.GlobalRead)
		assert.EqualValues(t, 31*width-read, result.Bytes.OOBFilled)
	}
}

func TestCpAsyncGroupsCountWhenEmpty(t *testing.T) {
	r := newRig(t)
	in := r.put(pattern(128))
	r.prying().clean(func(w *warp) {
		w.CopyAsync(every(tile, 4), kernel.Global(4, every(in.Address, 4)), nil)
		w.Commit(sm90.CpAsyncGroup)
		w.Commit(sm90.BulkGroup)
		w.WaitGroup(sm90.CpAsyncGroup, 1)
		assert.Equal(t, make([]byte, 128), peek(w, tile, 128))
		w.Commit(sm90.CpAsyncGroup)
		w.WaitGroup(sm90.CpAsyncGroup, 1)
		assert.Equal(t, pattern(128), peek(w, tile, 128))
	})
}

func TestCpAsyncArrivesOnABarrier(t *testing.T) {
	for _, counted := range []bool{false, true} {
		r := newRig(t).shape(1, 64)
		in := r.put(pattern(128))
		r.clean(func(w *warp) {
			setUp(w, 32)
			if w.Index() == 1 {
				w.Wait(bar, 0)
				assert.Equal(t, pattern(128), peek(w, tile, 128))
				return
			}
			w.CopyAsync(every(tile, 4), kernel.Global(4, every(in.Address, 4)), nil)
			w.ArriveAfterCopies(bar, counted)
			if !counted {
				w.Arrive(bar)
			}
		})
	}
}

func TestRemoteLoadsAndStores(t *testing.T) {
	result := newRig(t).shape(4, 32).clean(func(w *warp) {
		var v kernel.Value
		w.SyncCluster()
		w.Store(kernel.Shared(4, every(remote(tile, (w.Rank()+1)%4), 4)), laneValues(100*w.Rank()))
		w.SyncCluster()
		w.Load(&v, kernel.Shared(4, func(l int) uint64 { return remote(tile+uint32(4*l), l%4) }))
		for l := range 32 {
			assert.EqualValues(t, 100*((l+3)%4)+l, v.Uint32(l))
		}
		w.SyncCluster()
	})
	assert.EqualValues(t, 4*(128+96), result.Bytes.Remote)
}

func TestStoreAsyncCompletesOnItsTarget(t *testing.T) {
	newRig(t).shape(2, 32).clean(func(w *warp) {
		peer := 1 - w.Rank()
		setUp(w, 1)
		w.StoreAsync(kernel.Shared(4, every(remote(tile, peer), 4)), laneValues(100*w.Rank()), sm90.MapShared(bar, peer))
		w.Elect(func() { w.ArriveExpect(bar, 128) })
		w.Wait(bar, 0)
		assert.EqualValues(t, 100*peer+31, binary.LittleEndian.Uint32(peek(w, tile, 128)[124:]))
		w.SyncCluster()
	})
}
