package analytic

import (
	"cmp"
	"math/bits"
	"slices"

	"github.com/hopsim/hopsim/smem"
	"github.com/hopsim/hopsim/workloads/internal/reference"
	"github.com/hopsim/hopsim/workloads/spec"
)

// The hardware's units.
const (
	warpLanes   = 32
	sectorBytes = 32
	fetchBytes  = 64 // what L2 and HBM exchange at once
	lineBytes   = 128
	chunkBytes  = 16 // what TMA aligns to and a swizzle moves
	bankRow     = 128
	maxRank     = 5
)

// A workload is the geometry that a spec implies.
type workload struct {
	*spec.Spec
	axes []axis
	last int   // the innermost axis
	size int64 // bytes per element

	// receivers each get a copy of the input, and loaders read it: both are 1 outside a broadcast.
	receivers, loaders int64
	replicaStep        int64 // bytes between the receivers' outputs

	// fetchVector and useVector are the elements per thread that fill and use a stage.
	fetchVector, useVector int64
	align                  int64 // elements that a box's row starts on
	pitch, span            int64 // bytes of a stage's row, and of its swizzle or 0

	taps []reference.Tap
	// tapLoads are the loads of tapVector elements that a thread makes for each vector of outputs.
	tapLoads  []tapLoad
	tapVector int64
}

// An axis is one axis of the input, with the axis of the output that it feeds.
type axis struct {
	reference.Axis
	tile, box       int64
	inStep, outStep int64 // bytes between elements
}

func (a axis) tiles() int64 { return ceilDiv(a.Out, a.tile) }

// start is the input coordinate of a tile's first tap.
func (a axis) start(tile int64) int64 { return tile*a.tile*a.Stride - a.Before }

// covers is how many inputs lie from the first tap of a run of outputs to the last.
func (a axis) covers(outputs int64) int64 { return (outputs-1)*a.Stride + a.Reach() }

func newWorkload(s *spec.Spec) *workload {
	w := &workload{Spec: s, last: len(s.Tensor.Shape) - 1, size: int64(s.Tensor.DType.Size()), receivers: 1, loaders: 1}
	step := w.size
	w.axes = make([]axis, w.last+1)
	for i, a := range slices.Backward(reference.Axes(s)) {
		if len(s.Tensor.Strides) > 0 {
			step = s.Tensor.Strides[i] * w.size
		}
		w.axes[i] = axis{Axis: a, tile: int64(s.Tile[i]), inStep: step}
		step *= a.In
	}
	if s.Kind == spec.Broadcast {
		w.receivers = int64(bits.OnesCount(uint(*s.Mask)))
		if !valueOf(s.Multicast) {
			w.loaders = w.receivers
		}
	}
	w.chooseVectors()
	w.shapeBox()
	w.layOutOutput()
	if s.Kind == spec.Stencil {
		w.planTaps()
	}
	return w
}

func valueOf[T any](p *T) (v T) {
	if p != nil {
		v = *p
	}
	return v
}

func (w *workload) inner() axis { return w.axes[w.last] }

// copies reports whether the output is the input as it stands.
func (w *workload) copies() bool { return w.Kind == spec.Copy || w.Kind == spec.Broadcast }

func (w *workload) bulk() bool { return w.Method == spec.TMA || w.Method == spec.Bulk }

// ring reports whether the TMA unit both loads and stores the tiles ("Ring" in package builtin).
func (w *workload) ring() bool { return w.copies() && w.bulk() }

// bulkStore reports whether the output leaves by the TMA unit.
func (w *workload) bulkStore() bool { return w.bulk() && w.Kind != spec.Stencil }

// bypassesL1 reports whether a fetch leaves nothing in L1.
func (w *workload) bypassesL1() bool {
	return w.bulk() || w.Method == spec.CpAsync && w.fetchVector*w.size == chunkBytes
}

func (w *workload) tiles() int64 {
	n := int64(1)
	for _, a := range w.axes {
		n *= a.tiles()
	}
	return n
}

// rowsAlignTo reports whether every row of the input and of a stage starts on a multiple of bytes.
func (w *workload) rowsAlignTo(bytes int64) bool {
	return w.inner().inStep == w.size && int64(valueOf(w.Pad))*w.size%bytes == 0 &&
		!slices.ContainsFunc(w.axes[:w.last], func(a axis) bool { return a.inStep%bytes != 0 })
}

func (w *workload) chooseVectors() {
	w.fetchVector, w.useVector = 1, 1
	switch {
	case w.copies():
		w.fetchVector = max(1, int64(w.Vector)/w.size)
		w.useVector = w.fetchVector
	case w.Method == spec.CpAsync:
		for bytes := max(4, w.size); bytes <= chunkBytes; bytes *= 2 {
			if w.rowsAlignTo(bytes) && (w.Kind == spec.Stencil || w.inner().tile*w.size%bytes == 0) {
				w.fetchVector = bytes / w.size
			}
		}
	}
	if w.Kind == spec.Stencil {
		w.useVector = int64(w.Vector)
	}
}

// shapeBox sizes what a tile fetches, and its rows in a stage.
func (w *workload) shapeBox() {
	for i, a := range w.axes {
		w.axes[i].box = a.covers(a.tile)
	}
	w.align = 1
	if w.Kind == spec.Stencil {
		w.align = w.fetchVector
		if w.Method == spec.TMA {
			w.align = chunkBytes / w.size
		}
	}
	inner := &w.axes[w.last]
	var shift int64
	for tile := range min(inner.tiles(), w.align) {
		shift = max(shift, mod(inner.start(tile), w.align))
	}
	inner.box = roundUp(inner.box+shift, w.align)

	switch valueOf(w.Swizzle) {
	case smem.Swizzle32B:
		w.span = 32
	case smem.Swizzle64B:
		w.span = 64
	case smem.Swizzle128B:
		w.span = 128
	}
	w.pitch = roundUp((inner.box+int64(valueOf(w.Pad)))*w.size, max(w.span, 1))
}

func (w *workload) box() []int64 { return w.extents(func(a axis) int64 { return a.box }) }

func (w *workload) tile() []int64 { return w.extents(func(a axis) int64 { return a.tile }) }

func (w *workload) extents(of func(axis) int64) []int64 {
	shape := make([]int64, len(w.axes))
	for i, a := range w.axes {
		shape[i] = of(a)
	}
	return shape
}

// layOutOutput gives the output the input's strides, or pitched ones.
func (w *workload) layOutOutput() {
	if w.Kind == spec.Copy && len(w.disjointAxes()) == len(w.longAxes()) {
		for i, a := range w.axes {
			w.axes[i].outStep = a.inStep
		}
		return
	}
	unit := w.useVector * w.size
	if w.bulkStore() {
		unit = chunkBytes
	}
	step := w.size
	for n := range w.axes {
		a := &w.axes[w.last-n]
		if w.Kind == spec.Transpose {
			a = &w.axes[n]
		}
		a.outStep, step = step, roundUp(step*a.Out, unit)
	}
	w.replicaStep = step
}

// longAxes lists the axes longer than 1 by rising input stride.
func (w *workload) longAxes() []int {
	var long []int
	for i, a := range w.axes {
		if a.In > 1 {
			long = append(long, i)
		}
	}
	slices.SortStableFunc(long, func(i, j int) int { return cmp.Compare(w.axes[i].inStep, w.axes[j].inStep) })
	return long
}

// disjointAxes lists the axes longer than 1 whose stride exceeds the span of all the listed axes of smaller stride.
// Elements that differ only on these axes never share an address.
func (w *workload) disjointAxes() []int {
	var disjoint []int
	var reach int64
	for _, i := range w.longAxes() {
		if a := w.axes[i]; a.inStep > reach {
			disjoint = append(disjoint, i)
			reach += (a.In - 1) * a.inStep
		}
	}
	return disjoint
}

// A tapLoad is a load that one or more outputs of a thread's vector use.
type tapLoad struct {
	offset    point // from the first tap of the vector's first output
	firstUser int64 // the lowest of those outputs
}

func (w *workload) planTaps() {
	w.taps, w.tapVector = reference.Taps(w.Spec), 1
	if !slices.Contains(w.Axes, w.last) && w.inner().In%w.useVector == 0 && w.rowsAlignTo(w.useVector*w.size) {
		w.tapVector = w.useVector
	}
	seen := map[point]bool{}
	for user := range w.useVector / w.tapVector {
		for _, tap := range w.taps {
			var offset point
			copy(offset[:], tap.Offset)
			offset[w.last] += user * w.inner().Stride
			if !seen[offset] {
				seen[offset] = true
				w.tapLoads = append(w.tapLoads, tapLoad{offset, user})
			}
		}
	}
	slices.SortFunc(w.tapLoads, func(a, b tapLoad) int { return slices.Compare(a.offset[:], b.offset[:]) })
}
