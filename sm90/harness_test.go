package sm90_test

import (
	"encoding/binary"
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/sm90"
	"github.com/hopsim/hopsim/sm90/gmem"
	"github.com/hopsim/hopsim/tma"
	"github.com/hopsim/hopsim/workloads/kernel"
)

// The shared memory of most tests.
const (
	bar         = sm90.SharedBase
	bar2        = bar + 8
	tile        = 2048
	sharedBytes = 40 << 10
)

type warp = kernel.Warp

// rig is a device and the shape of its next launch: at first, one warp.
type rig struct {
	*sm90.Device
	t       *testing.T
	launch  sm90.Launch
	options sm90.Options
	warps   map[[2]int]*sm90.Warp
	// line is the line after the last call of mark.
	line int
}

func newRig(t *testing.T) *rig { return newRigOn(t, "h100-nvl") }

func newRigOn(t *testing.T, gpu string) *rig {
	p, err := sm90.LoadPreset(gpu)
	require.NoError(t, err)
	d, err := sm90.NewDevice(p)
	require.NoError(t, err)
	return &rig{Device: d, t: t, launch: sm90.Launch{
		Block: sm90.Dim3{32}, SharedBytes: sharedBytes,
		Variables: []sm90.Variable{{Name: "full", Address: bar, Bytes: 8}, {Name: "empty", Address: bar2, Bytes: 8}, {Name: "tile", Address: tile, Bytes: 32 << 10}},
	}}
}

// shape makes the launch one cluster.
func (r *rig) shape(ctas, threads int) *rig {
	r.launch.Grid, r.launch.Cluster, r.launch.Block = sm90.Dim3{ctas}, sm90.Dim3{ctas}, sm90.Dim3{threads}
	return r
}

// prying is for a test that looks on purpose at bytes which are in flight or which nothing writes.
func (r *rig) prying() *rig {
	r.options.NoHazards = true
	return r
}

func (r *rig) mark() {
	_, _, line, _ := runtime.Caller(1)
	r.line = line + 1
}

func (r *rig) try(body func(*warp)) (*sm90.Result, error) {
	r.warps = map[[2]int]*sm90.Warp{}
	r.launch.Program = tap{kernel.New(body), r.warps}
	return r.Run(r.t.Context(), r.launch, r.options)
}

func (r *rig) run(body func(*warp)) *sm90.Result {
	r.t.Helper()
	result, err := r.try(body)
	require.NoError(r.t, err)
	return result
}

// clean runs a kernel that must finish with nothing worse than a note.
func (r *rig) clean(body func(*warp)) *sm90.Result {
	r.t.Helper()
	result := r.run(body)
	for _, f := range result.Findings {
		require.Equal(r.t, sim.Note, f.Severity, "%+v", f)
	}
	require.True(r.t, result.Time.Finished)
	return result
}

// finds checks that a result has a finding at the marked line, with the given words in its message.
func (r *rig) finds(result *sm90.Result, code sim.Code, words ...string) sim.Finding {
	r.t.Helper()
	for _, f := range result.Findings {
		if f.Code == code {
			assert.Equal(r.t, r.line, f.Line, f.Message)
			for _, w := range words {
				assert.Contains(r.t, f.Message, w)
			}
			return f
		}
	}
	require.Failf(r.t, "finding is missing", "no %s in %+v", code, result.Findings)
	return sim.Finding{}
}

func (r *rig) alloc(bytes int64) *gmem.Buffer {
	b, err := r.Memory().Alloc("buf", bytes, nil)
	require.NoError(r.t, err)
	return b
}

func (r *rig) put(data []byte) *gmem.Buffer {
	b := r.alloc(int64(len(data)))
	b.Write(0, data)
	return b
}

func (r *rig) tensorMap(m tma.Map) uint64 {
	address, err := r.PutTensorMap("map", &m)
	require.NoError(r.t, err)
	return address
}

func contents(b *gmem.Buffer) []byte {
	data := make([]byte, b.Bytes)
	b.Read(data, 0)
	return data
}

// pattern gives bytes that are never zero and repeat only every 251.
func pattern(n int) []byte {
	data := make([]byte, n)
	for i := range data {
		data[i] = byte(i%251 + 1)
	}
	return data
}

func words(values ...uint32) []byte {
	data, _ := binary.Append(nil, binary.LittleEndian, values)
	return data
}

func every(base uint64, strideBytes int) func(int) uint64 {
	return func(l int) uint64 { return base + uint64(l*strideBytes) }
}

// laneValues holds first+l in lane l.
func laneValues(first int) *kernel.Value {
	var v kernel.Value
	for l := range 32 {
		v.SetUint32(l, uint32(first+l))
	}
	return &v
}

// peek reads a multiple of 16 bytes of shared memory with the first active lane.
func peek(w *warp, address uint64, bytes int) (data []byte) {
	w.Elect(func() {
		var v kernel.Value
		for i := 0; i < bytes; i += 16 {
			w.Load(&v, kernel.Shared(16, every(address+uint64(i), 0)))
			data = append(data, v.Lane(w.Active().First())...)
		}
	})
	return data
}

// poke is the reverse of peek.
func poke(w *warp, address uint64, data []byte) {
	w.Elect(func() {
		var v kernel.Value
		for i := 0; i < len(data); i += 16 {
			copy(v.Lane(w.Active().First()), data[i:])
			w.Store(kernel.Shared(16, every(address+uint64(i), 0)), &v)
		}
		w.Fence(sm90.AsyncFence)
	})
}

// setUp initialises bar, and makes that known to the cluster.
func setUp(w *warp, count int) {
	w.Leader(func() { w.InitBarrier(bar, count) })
	w.SyncCluster()
}

// receive sets bar up to expect some bytes in each CTA, has rank 0 start a copy, and waits for them.
func receive(w *warp, b sm90.Bulk, bytes int) {
	setUp(w, 1)
	w.Leader(func() {
		w.ArriveExpect(bar, bytes)
		if w.Rank() == 0 {
			w.Bulk(b)
		}
	})
	w.Wait(bar, 0)
	w.SyncCluster()
}

// send starts a store and waits for it.
func send(w *warp, b sm90.Bulk) {
	b.Kind = sm90.BulkStore
	w.Leader(func() {
		w.Bulk(b)
		w.Commit(sm90.BulkGroup)
		w.WaitGroup(sm90.BulkGroup, 0)
	})
}

func plainLoad(b *gmem.Buffer) sm90.Bulk {
	return sm90.Bulk{Shared: tile, Barrier: bar, Global: b.Address, Bytes: int(b.Bytes)}
}

func tensorCopy(address uint64, coords ...int32) sm90.Bulk {
	b := sm90.Bulk{Shared: tile, Barrier: bar, Map: address, Rank: len(coords)}
	copy(b.Coords[:], coords)
	return b
}

func remote(address uint32, rank int) uint64 { return uint64(sm90.MapShared(address, rank)) }
