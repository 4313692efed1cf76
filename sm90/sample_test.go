package sm90_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/sim/dtype"
	"github.com/hopsim/hopsim/sm90"
	"github.com/hopsim/hopsim/workloads/kernel"
)

// newSmallRig has two SMs and little L2, so that a sample is some hundreds of CTAs.
func newSmallRig(t *testing.T, grid sm90.Dim3) *rig {
	p, err := sm90.LoadPreset("h100-sxm")
	require.NoError(t, err)
	p.GPCSMs, p.ClusterSMs, p.L2MiB = []int{2}, nil, 1
	d, err := sm90.NewDevice(p)
	require.NoError(t, err)
	return &rig{Device: d, t: t, launch: sm90.Launch{Grid: grid, Block: sm90.Dim3{32}, SharedBytes: sharedBytes}}
}

func (r *rig) sample(body func(*warp)) (*sm90.Result, error) {
	r.launch.Program = kernel.New(body)
	return r.Run(r.t.Context(), r.launch, sm90.Options{Sample: true})
}

func TestSampleRunsEveryCornerAndWeighsTheEdges(t *testing.T) {
	for _, grid := range []sm90.Dim3{{20000, 1, 1}, {30, 700, 1}, {6, 10, 400}, {30, 200, 9}, {3000, 4, 5}, {1, 1, 20000}, {30, 700, 2}} {
		ran := map[sm90.Dim3]int{}
		slots := func(at sm90.Dim3) int {
			n := 3000
			for axis, x := range at {
				if x == 0 || x == grid[axis]-1 {
					n += 50
				}
			}
			return n
		}
		r, err := newSmallRig(t, grid).sample(func(w *warp) {
			ran[w.CTA()]++
			w.Compute(slots(w.CTA()))
		})
		require.NoError(t, err, grid)
		require.True(t, r.Sample.Partial(), "%v: %s", grid, r.Sample.Reason)
		assert.Len(t, ran, int(r.Sample.Simulated), grid)
		for _, simulated := range r.Sample.Ranges {
			for i := range simulated.Count {
				require.Equal(t, 1, ran[grid.At(simulated.First+i)], grid)
			}
		}
		for corner := range 8 {
			assert.Contains(t, ran, sm90.Dim3{corner & 1 * (grid[0] - 1), corner >> 1 & 1 * (grid[1] - 1), corner >> 2 * (grid[2] - 1)}, grid)
		}
		var instructions int64
		for i := range grid.Count() {
			instructions += int64(slots(grid.At(i))) + 1 // and the exit
		}
		assert.Equal(t, instructions, r.Instructions, grid)
	}
}

func TestSampleFindsAFaultInTheLastCTA(t *testing.T) {
	r, err := newSmallRig(t, sm90.Dim3{100, 10000}).sample(func(w *warp) {
		w.Compute(3000)
		if w.CTA() == (sm90.Dim3{99, 9999}) {
			w.InitBarrier(bar, 1)
			w.Wait(bar, 0)
		}
	})
	require.NoError(t, err)
	assert.False(t, r.Time.Finished)
	assert.Equal(t, sim.Deadlock, r.Findings[len(r.Findings)-1].Code)
	assert.Empty(t, r.Sample.Extrapolated)
	assert.Less(t, r.Instructions, 3100*r.Sample.Simulated)
}

func TestSampleRefusesUnevenWork(t *testing.T) {
	const n = 20000
	for name, slots := range map[string]func(x int) int{
		"triangle":  func(x int) int { return 3000 + x/10 },
		"hump":      func(x int) int { return 3000 + min(x, n-x)/10 },
		"ends idle": func(x int) int { return 1 + 3000*min((n-x)/(n/10), 1) },
	} {
		_, err := newSmallRig(t, sm90.Dim3{n}).sample(func(w *warp) { w.Compute(slots(w.CTA()[0])) })
		assert.ErrorContains(t, err, "cannot be sampled: its CTAs differ in work", name)
	}
}

func TestSampleOfCTAsThatCommunicate(t *testing.T) {
	const n = 5000
	ticketFrom := func(first int) (*sm90.Result, error) {
		rig := newSmallRig(t, sm90.Dim3{n})
		counter := rig.alloc(256)
		return rig.sample(func(w *warp) {
			w.Compute(3000)
			if w.CTA()[0] >= first {
				w.Atomic(dtype.Add, dtype.U32, kernel.Global(4, func(int) uint64 { return counter.Address }), new(kernel.Value))
			}
		})
	}
	r, err := ticketFrom(0)
	require.NoError(t, err)
	assert.EqualValues(t, n, r.Sample.Simulated)
	assert.Contains(t, r.Sample.Reason, "global atomic returns at sample_test.go")

	_, err = ticketFrom(n - 1)
	assert.ErrorContains(t, err, "cannot be sampled: CTAs may depend on each other")
}

func TestSampleOfAPersistentGrid(t *testing.T) {
	const tiles = 100_000
	rig := newSmallRig(t, sm90.Dim3{2})
	r, err := rig.sample(func(w *warp) { w.Compute(tiles) })
	require.NoError(t, err)
	assert.Contains(t, r.Sample.Reason, "single wave")

	rig.launch.Tiles = &sm90.Tiles{Shape: []int64{tiles}}
	r, err = rig.sample(func(w *warp) {
		for turn := int64(0); ; turn++ {
			if _, ok := w.Tile(turn); !ok {
				return
			}
			w.Compute(100)
		}
	})
	require.NoError(t, err)
	assert.Less(t, r.Sample.Simulated, int64(tiles/5))
	assert.InEpsilon(t, tiles/2*100, int64(r.Time.Cycles), 0.01)
}
