package sm90_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/sm90"
	"github.com/hopsim/hopsim/smem"
	"github.com/hopsim/hopsim/tma"
	"github.com/hopsim/hopsim/workloads/kernel"
)

// offPeriodTile is a tile of 32 rows that threads go through in some pattern, 16 bytes to a lane.
type offPeriodTile struct {
	swizzle smem.Swizzle
	start   uint32
	// chunk numbers the 16 bytes that a lane takes in a step, by rows.
	chunk func(step, lane, chunksPerRow int) int
	// address finds an offset of the unswizzled tile in shared memory.
	address func(t offPeriodTile, offset uint32) uint32
}

func byAddress(t offPeriodTile, offset uint32) uint32 { return t.swizzle.Apply(t.start + offset) }
func byOffset(t offPeriodTile, offset uint32) uint32  { return t.start + t.swizzle.Apply(offset) }

func alongRows(step, lane, _ int) int              { return 32*step + lane }
func downColumns(step, lane, chunksPerRow int) int { return lane*chunksPerRow + step }

// copy moves a tensor through the tile, by a TMA load and threads or by threads and a TMA store. It reports whether the
// data arrived in order.
func (o offPeriodTile) copy(t *testing.T, threadsWrite bool) (result *sm90.Result, right bool) {
	r, span := newRig(t), o.swizzle.SpanBytes()
	data := pattern(32 * span)
	in, out := r.put(data), r.alloc(int64(len(data)))
	b := tensorCopy(r.tensorMap(tma.Map{
		Type: tma.TypeU8, Address: pick(threadsWrite, out, in).Address, Swizzle: o.swizzle,
		Dims: []uint64{uint64(span), 32}, StridesBytes: []uint64{uint64(span)}, Box: []uint32{uint32(span), 32},
	}), 0, 0)
	b.Shared = o.start
	result = r.run(func(w *warp) {
		if !threadsWrite {
			receive(w, b, len(data))
		}
		for step := range span / 16 {
			offset := func(lane int) uint32 { return uint32(16 * o.chunk(step, lane, span/16)) }
			shared := kernel.Shared(16, func(lane int) uint64 { return uint64(o.address(o, offset(lane))) })
			global := kernel.Global(16, func(lane int) uint64 { return pick(threadsWrite, in, out).Address + uint64(offset(lane)) })
			var v kernel.Value
			w.Load(&v, pick(threadsWrite, global, shared))
			w.Store(pick(threadsWrite, shared, global), &v)
		}
		if threadsWrite {
			w.Fence(sm90.AsyncFence)
			w.SyncThreads()
			send(w, b)
		}
	})
	return result, slices.Equal(data, contents(out))
}

// The output says whether the threads and the copy agree.
func TestSwizzleBaseIsReportedOnlyIfTheDataIsPermuted(t *testing.T) {
	for name, c := range map[string]struct {
		chunk func(step, lane, chunksPerRow int) int
		// tells says whether the addresses show a mistake, in a tile that is half a period off and in any other.
		tellsAtHalf, tells bool
	}{
		"rows":      {alongRows, true, true},
		"columns":   {downColumns, false, true},
		"backwards": {func(step, lane, _ int) int { return 32*step + 31 - lane }, false, false},
		"a gather":  {func(step, lane, n int) int { return (32*step + lane) * 37 % (32 * n) }, false, false},
	} {
		for _, swizzle := range []smem.Swizzle{smem.Swizzle32B, smem.Swizzle64B, smem.Swizzle128B} {
			for skew := 0; skew < swizzle.PeriodBytes(); skew += 128 {
				for _, threadsWrite := range []bool{false, true} {
					what := fmt.Sprint(name, " ", swizzle, " ", skew, " ", threadsWrite)
					result, right := offPeriodTile{swizzle, uint32(tile + skew), c.chunk, byAddress}.copy(t, threadsWrite)
					assert.True(t, right, what)
					assert.Empty(t, result.Findings, what)

					result, right = offPeriodTile{swizzle, uint32(tile + skew), c.chunk, byOffset}.copy(t, threadsWrite)
					assert.Equal(t, skew == 0, right, what)
					said := spell(result.Findings...)
					switch {
					case right:
						assert.Empty(t, said, what)
					case pick(2*skew == swizzle.PeriodBytes(), c.tellsAtHalf, c.tells):
						assert.Contains(t, said, fmt.Sprint(sim.Warning, " ", sim.SwizzleBase), what)
						assert.Contains(t, said, fmt.Sprintf("starts %d bytes into", skew), what)
					default:
						assert.Contains(t, said+strings.Join(result.NotChecked, ""), "period", what)
					}
				}
			}
		}
	}
}

func TestThreadsMayReuseAnOffPeriodTileInTheirOwnWay(t *testing.T) {
	r := newRig(t)
	o := offPeriodTile{swizzle: smem.Swizzle128B, start: tile + 128}
	b := tensorCopy(r.tensorMap(tma.Map{
		Type: tma.TypeU8, Address: r.put(pattern(1024)).Address, Dims: []uint64{128, 8}, StridesBytes: []uint64{128}, Box: []uint32{128, 8}, Swizzle: o.swizzle,
	}), 0, 0)
	b.Shared = o.start
	result := r.clean(func(w *warp) {
		receive(w, b, 1024)
		column := kernel.Shared(4, func(lane int) uint64 { return uint64(byOffset(o, uint32(lane/4*128+lane%4*4))) })
		writeWords(w, "stage the output", column, 0)
		readWords(w, "read it back", column)
	})
	assert.Empty(t, result.NotChecked)
}
