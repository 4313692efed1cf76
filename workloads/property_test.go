package workloads_test

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/hopsim/hopsim/internal/intmath"
	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/sim/dtype"
	"github.com/hopsim/hopsim/sm90"
	"github.com/hopsim/hopsim/workloads"
	"github.com/hopsim/hopsim/workloads/spec"
)

// A specDraw builds a random spec that is nearly always legal.
type specDraw struct {
	t      *rapid.T
	kind   spec.Kind
	method spec.Method
	dtype  dtype.Type
	rank   int
	unit   int // elements that rows align to
	keys   map[string]any
	// leastBytes is the size that the tensor is grown to.
	leastBytes int
}

func oneOf[T any](d *specDraw, values ...T) T { return rapid.SampledFrom(values).Draw(d.t, "choice") }

// between is uniform, where rapid's own ranges favour their ends.
func (d *specDraw) between(lo, hi int) int {
	return lo + int(rapid.Uint32().Draw(d.t, "n")*2654435761>>8)%(hi-lo+1)
}

func (d *specDraw) sometimes() bool { return d.between(0, 2) == 2 }

func (d *specDraw) byTMAUnit() bool { return d.method == spec.TMA || d.method == spec.Bulk }

func (d *specDraw) aligned(n int) int { return (n + d.unit - 1) / d.unit * d.unit }

func drawSpec(t *rapid.T, kind spec.Kind, methods []spec.Method, leastBytes int) []byte {
	d := &specDraw{t: t, kind: kind, rank: 2, leastBytes: leastBytes}
	d.method = methods[d.between(0, len(methods)-1)]
	d.keys = map[string]any{"kind": kind, "method": d.method}
	d.dtype = dtype.All()[d.between(0, len(dtype.All())-1)]
	if kind != spec.Transpose {
		d.rank = oneOf(d, 2, 1, 3, 4, 5)
	}
	unitBytes := oneOf(d, 16, 1, 4, 8, 2)
	if d.byTMAUnit() {
		unitBytes = 16
	} else if d.method == spec.CpAsync {
		unitBytes = max(unitBytes, 4)
	}
	d.unit = max(1, unitBytes/d.dtype.Size())
	d.tensor()
	d.tile()
	d.launch()
	switch kind {
	case spec.Broadcast:
		cluster := oneOf(d, 2, 4, 3, 1, 8, 16)
		d.keys["cluster"], d.keys["mask"] = cluster, d.between(1, 1<<cluster-1)
		d.keys["multicast"] = d.byTMAUnit() && !d.sometimes()
	case spec.Stencil:
		d.window()
	}
	text, err := json.Marshal(d.keys)
	require.NoError(t, err)
	return text
}

func (d *specDraw) tensor() {
	shape, strides := make([]int, d.rank), make([]int, d.rank)
	last := d.rank - 1
	for i := range last {
		shape[i] = d.between(1, []int{0, 70, 12, 6, 4}[last])
	}
	shape[last] = d.between(1, []int{3000, 150, 70, 40, 24}[last])
	for intmath.Product(shape)*d.dtype.Size() < d.leastBytes {
		i := d.between(0, last)
		shape[i] += d.between(1, shape[i])
	}
	if d.method == spec.Bulk || d.sometimes() {
		shape[last] = d.aligned(shape[last])
	}
	step := 1
	if d.unit == 1 && d.sometimes() {
		step = d.between(2, 40)
	}
	for i, n := range slices.Backward(shape) {
		strides[i], step = step, d.aligned(step*n+oneOf(d, 0, 0, 1, 9))
	}
	if last > 0 && d.between(0, 7) == 7 { // rows that overlap or repeat
		strides[0] = d.aligned(d.between(0, strides[0]))
	}
	d.keys["tensor"] = map[string]any{"dtype": d.dtype, "shape": shape, "strides": strides, "fill": oneOf(d, "random", "random", "index")}
}

func (d *specDraw) tile() {
	last := d.rank - 1
	tile := make([]int, d.rank)
	for i := range last {
		tile[i] = d.between(1, []int{0, 40, 6, 4, 3}[last])
	}
	tile[last] = d.aligned(d.between(1, 64))
	if d.kind == spec.Transpose && d.byTMAUnit() {
		tile[0] = d.aligned(tile[0])
	}
	if d.method != spec.Direct && d.method != spec.Bulk && d.sometimes() {
		span := oneOf(d, 128, 64, 32)
		d.keys["swizzle"] = fmt.Sprint(span, "B")
		if d.byTMAUnit() {
			tile[last] = d.aligned(d.between(1, span/d.dtype.Size()))
		}
	}
	if d.method != spec.Direct && d.method != spec.TMA && d.sometimes() {
		d.keys["pad"] = d.unit * d.between(1, 3)
	}
	if d.kind == spec.Stencil {
		vector := min(oneOf(d, 1, 2, 4, 8), 16/d.dtype.Size())
		d.keys["vector"], tile[last] = vector, (tile[last]+vector-1)/vector*vector
	}
	if d.between(0, 7) < 7 {
		d.keys["tile"] = tile
	}
}

func (d *specDraw) launch() {
	d.keys["gpu"] = oneOf(d, sm90.PresetNames()...)
	d.keys["warmup"] = oneOf(d, 0, 0, 1)
	d.keys["index_type"] = oneOf(d, "i32", "i64")
	d.keys["threads"] = oneOf(d, 64, 32, 128, 256, 96, 50)
	if (d.kind == spec.Copy || d.kind == spec.Broadcast) && !d.byTMAUnit() && d.sometimes() {
		delete(d.keys, "threads")
		d.keys["thread_layout"] = oneOf(d, "(16,8):(8,1)", "(8,4):(1,8)", "((2,4),(4,2)):((1,8),(2,32))", "(5,12):(12,1)")
	}
	ctas := oneOf(d, 1, 0, 2)
	d.keys["ctas_per_sm"] = ctas
	if ctas > 0 && d.method != spec.LdSt && d.method != spec.Direct {
		d.keys["stages"] = d.between(1, 4)
	}
}

func (d *specDraw) window() {
	axes := rapid.Permutation([]int{0, 1, 2, 3, 4}[:d.rank]).Draw(d.t, "axes")[:d.between(1, d.rank)]
	var window, stride, dilation []int
	var padding [][2]int
	for range axes {
		window = append(window, d.between(1, []int{5, 4, 3, 2, 2}[len(axes)-1]))
		stride, dilation = append(stride, oneOf(d, 1, 1, 2, 3)), append(dilation, oneOf(d, 1, 1, 2))
		padding = append(padding, [2]int{d.between(0, 5), d.between(0, 5)})
	}
	d.keys["axes"], d.keys["window"], d.keys["stride"], d.keys["dilation"] = axes, window, stride, dilation
	d.keys["padding"] = oneOf[any](d, "same", padding, "valid")
	d.keys["boundary"] = oneOf(d, spec.Zero, spec.Skip, spec.Clamp, spec.Wrap)
	d.keys["reduce"] = oneOf(d, spec.Sum, spec.Max, spec.Avg)
	if d.keys["reduce"] == spec.Sum && !d.sometimes() {
		d.keys["weights"] = d.weights(window)
	}
}

func (d *specDraw) weights(window []int) any {
	if len(window) == 0 {
		if d.dtype.IsFloat() {
			return float64(d.between(-3, 3)) / 10
		}
		return d.between(-3, 3)
	}
	nested := make([]any, window[0])
	for i := range nested {
		nested[i] = d.weights(window[1:])
	}
	return nested
}

// faultsOf lists a run's failed checks, errors and warnings.
func faultsOf(r *workloads.Result) (faults []string) {
	for _, c := range r.Checks {
		if !c.OK {
			text, _ := json.Marshal(c)
			faults = append(faults, string(text))
		}
	}
	for _, f := range r.Findings {
		// A ragged row that TMA stores is the spec's doing, not the kernel's.
		if f.Severity != sim.Note && f.Code != sim.StoreOverrun {
			faults = append(faults, f.Message)
		}
	}
	return faults
}

// Run with -rapid.seed and -rapid.checks for other specs and more of them.
func TestRandomSpecsPassEveryCheck(t *testing.T) {
	if seed := flag.Lookup("rapid.seed").Value; seed.String() == "0" {
		require.NoError(t, seed.Set("1"))
	}
	byThreads := []spec.Method{spec.CpAsync, spec.LdSt, spec.Direct}
	for _, c := range []struct {
		kind    spec.Kind
		methods []spec.Method
	}{
		{spec.Copy, append(byThreads, spec.TMA, spec.Bulk)},
		{spec.Broadcast, append(byThreads, spec.TMA, spec.Bulk)},
		{spec.Transpose, append(byThreads, spec.TMA)},
		{spec.Stencil, []spec.Method{spec.TMA, spec.CpAsync}},
		{spec.Stencil, []spec.Method{spec.LdSt, spec.Direct}},
	} {
		t.Run(string(c.kind), func(t *testing.T) {
			t.Parallel()
			ran, refused := map[spec.Method]int{}, map[spec.Method]int{}
			rapid.Check(t, func(t *rapid.T) {
				text := drawSpec(t, c.kind, c.methods, 0)
				s, err := spec.Parse("spec", text)
				require.NoError(t, err, "%s", text)
				r, err := workloads.Run(t.Context(), s, sm90.Options{Strict: true})
				if _, ok := errors.AsType[*spec.Error](err); ok {
					refused[s.Method]++
					return
				}
				ran[s.Method]++
				require.NoError(t, err, "%s", text)
				require.NotEmpty(t, r.Checks)
				require.Empty(t, faultsOf(r), "%s", text)
				// Small launches are held to no near estimate, but it must be a number of the right order.
				require.InDelta(t, 0, math.Log10(float64(r.Estimate.Cycles)/float64(r.Time.Cycles)), 1, "%s", text)
			})
			for _, method := range c.methods {
				assert.Greater(t, ran[method], refused[method], "too few legal specs for %s", method)
			}
		})
	}
}
