package layout_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/sim/dtype"
	"github.com/hopsim/hopsim/sm90"
	"github.com/hopsim/hopsim/smem"
	"github.com/hopsim/hopsim/workloads/kernel"
	"github.com/hopsim/hopsim/workloads/layout"
)

func newDevice(t *testing.T) *sm90.Device {
	gpu, err := sm90.LoadPreset("h100-sxm")
	require.NoError(t, err)
	d, err := sm90.NewDevice(gpu)
	require.NoError(t, err)
	return d
}

func runWarp(t *testing.T, d *sm90.Device, body func(*kernel.Warp)) *sm90.Result {
	r, err := d.Run(t.Context(), sm90.Launch{Program: kernel.New(body), Block: sm90.Dim3{32}}, sm90.Options{})
	require.NoError(t, err)
	return r
}

func newMatrix(t *testing.T, address uint64, index dtype.Type, rows, columns, pitch int64) layout.Writable {
	m, err := layout.NewWritable(layout.Storage{Address: address, DType: dtype.U32, Shape: []int64{rows, columns}, Strides: []int64{pitch, 1}, Index: index})
	require.NoError(t, err)
	return m
}

func TestTensorViews(t *testing.T) {
	m := newMatrix(t, 0x1000, 0, 10, 30, 32)
	tile := m.Tile(layout.Coord{4, 8}, layout.Coord{2, 3})
	lo, hi := tile.Bounds()
	assert.Equal(t, []layout.Coord{{}, {2, 6}, {4, 8}}, []layout.Coord{lo, hi, tile.Shape()})
	lo, hi = m.Window(layout.Coord{-1, 28}, layout.Coord{3, 3}).Bounds()
	assert.Equal(t, []layout.Coord{{1, 0}, {3, 2}}, []layout.Coord{lo, hi})

	swizzled, err := layout.NewTensor(layout.Storage{
		Space: sm90.Shared, Address: 1024, DType: dtype.F32, Shape: []int64{8, 32}, Strides: []int64{32, 1}, Swizzle: smem.Swizzle128B,
	})
	require.NoError(t, err)
	runWarp(t, newDevice(t), func(w *kernel.Warp) {
		assert.EqualValues(t, 0x1000+4*(9*32+26), tile.Address(w, layout.Coord{1, 2}))
		assert.EqualValues(t, 0x1000+4*(9*32+26), tile.Transpose().Address(w, layout.Coord{2, 1}))
		// Chunk 2 of row 3 lies at position 2^3.
		assert.EqualValues(t, 1024+3*128+1*16+4, swizzled.Address(w, layout.Coord{3, 9}))
	})
}

func TestDistribute(t *testing.T) {
	vectors := newMatrix(t, 0, 0, 5, 40, 40).Vectorize(4)
	d, err := vectors.Distribute(40)
	require.NoError(t, err)
	assert.Equal(t, 2, d.Passes())
	assert.Equal(t, []sm90.Lanes{1<<32 - 1, 1<<8 - 1, 1<<10 - 1, 0},
		[]sm90.Lanes{d.Points(0, 0).Lanes, d.Points(0, 1).Lanes, d.Points(1, 0).Lanes, d.Points(1, 1).Lanes})
	assert.Equal(t, layout.Coord{3, 20}, d.Points(0, 1).At[3])

	d, err = vectors.DistributeBy(layout.ColumnMajor(4, 8))
	require.NoError(t, err)
	assert.Equal(t, 4, d.Passes())
	// Thread 6 is (2, 1). In the last pass only row 4, vectors 8 and 9, remain.
	assert.Equal(t, layout.Coord{2, 36}, d.Points(1, 0).At[6])
	assert.Equal(t, sm90.Lanes(1<<0|1<<4), d.Points(3, 0).Lanes)

	for _, bad := range []layout.Layout{layout.RowMajor(32), layout.RowMajor(64, 64), layout.New([]int64{4, 8}, []int64{16, 1})} {
		_, err := vectors.DistributeBy(bad)
		assert.Error(t, err, bad)
	}
}

func TestTensorClipsVectorsToItsRows(t *testing.T) {
	d := newDevice(t)
	buffer, err := d.Memory().Alloc("m", 4*32, func(dst []byte, _ int64) { dtype.U32.FillIndex(dst, 0) })
	require.NoError(t, err)
	tile := layout.Coord{3, 8}
	from := newMatrix(t, buffer.Address, 0, 2, 6, 8).Tile(tile, layout.Coord{}).Vectorize(4)
	to := newMatrix(t, buffer.Address+4*16, 0, 2, 6, 8).Tile(tile, layout.Coord{}).Vectorize(4)
	sweep, err := from.Distribute(32)
	require.NoError(t, err)
	r := runWarp(t, d, func(w *kernel.Warp) {
		var v kernel.Value
		assert.Equal(t, sm90.Lanes(0b1111), from.Load(w, &v, sweep.Points(0, 0)))
		to.Store(w, &v, sweep.Points(0, 0))
	})
	assert.EqualValues(t, 3, r.Global.Load.Requests)
	for i, want := range []uint64{0, 1, 2, 3, 4, 5, 22, 23, 8, 9, 10, 11, 12, 13, 30, 31} {
		assert.Equal(t, want, dtype.U32.Load(buffer.From(int64(4*(16+i)))))
	}
}

func TestIndexOverflowIsReported(t *testing.T) {
	assert.Equal(t, dtype.I32, newMatrix(t, 0, 0, 1<<16, 1<<15, 1<<15).Index())
	assert.Equal(t, dtype.I64, newMatrix(t, 0, 0, 1<<16+1, 1<<15, 1<<15).Index())

	m := newMatrix(t, 0, dtype.I32, 1<<16+1, 1<<15, 1<<15)
	r := runWarp(t, newDevice(t), func(w *kernel.Warp) {
		assert.EqualValues(t, 4*(1<<31-1), m.Address(w, layout.Coord{1<<16 - 1, 1<<15 - 1}))
		m.Load(w, &kernel.Value{}, layout.Points{Lanes: 1, At: []layout.Coord{{1 << 16, 0}}})
	})
	require.Len(t, r.Findings, 1)
	assert.Equal(t, sim.OutOfBounds, r.Findings[0].Code)
	assert.Contains(t, r.Findings[0].Message, "2147483648 becomes -2147483648")
}

func TestBadStorage(t *testing.T) {
	for _, s := range []layout.Storage{
		{DType: dtype.F32},
		{Shape: []int64{4}, Strides: []int64{1}},
		{DType: dtype.F32, Shape: []int64{0}, Strides: []int64{1}},
		{DType: dtype.F32, Shape: []int64{1 << 40}, Strides: []int64{1 << 40}},
		{DType: dtype.F32, Shape: []int64{4}, Strides: []int64{1}, Index: dtype.U8},
		{DType: dtype.F32, Shape: []int64{4}, Strides: []int64{1}, Swizzle: smem.Swizzle32B},
	} {
		_, err := layout.NewTensor(s)
		assert.Error(t, err, "%+v", s)
	}
}

func TestPrepareGivesTheAddressesOfEvenPointsThatAreInside(t *testing.T) {
	m := newMatrix(t, 0x1000, 0, 10, 64, 80)
	tile := m.Window(layout.Coord{2, 8}, layout.Coord{2, 32})
	rows, err := tile.Distribute(32)
	require.NoError(t, err)
	ref, slots, ok := tile.Prepare(rows.Points(1, 0))
	require.True(t, ok)
	assert.Equal(t, kernel.Ref{WidthBytes: 4, Addresses: sm90.Addresses{Base: 0x1000 + 4*(3*80+8), Stride: 4}}, ref)
	assert.Equal(t, 3, slots, "a bounds test, an offset and a pointer sum")

	_, _, ok = m.Window(layout.Coord{2, 33}, layout.Coord{2, 32}).Prepare(rows.Points(1, 0))
	assert.False(t, ok, "the last lane is outside")
	narrow := m.Window(layout.Coord{}, layout.Coord{2, 16})
	twoRows, err := narrow.Distribute(32)
	require.NoError(t, err)
	_, _, ok = narrow.Prepare(twoRows.Points(0, 0))
	assert.False(t, ok, "the lanes are not evenly spaced")
}
