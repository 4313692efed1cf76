package builtin

import (
	"encoding/binary"
	"math"

	"github.com/hopsim/hopsim/internal/hostvector"
	"github.com/hopsim/hopsim/sim/dtype"
	"github.com/hopsim/hopsim/sm90"
	"github.com/hopsim/hopsim/smem"
	"github.com/hopsim/hopsim/workloads/kernel"
	"github.com/hopsim/hopsim/workloads/layout"
	"github.com/hopsim/hopsim/workloads/spec"
)

// accumulators is the running reduction of each output of each lane of a warp.
type accumulators struct {
	dtype dtype.Type
	isMax bool
	isAvg bool
	start accumulator
	// Only one of these is used. A sum of f32, the commonest case, uses sums, which is faster. All others use outputs.
	outputs [][sm90.WarpSize]accumulator
	sums    [][sm90.WarpSize]float32
}

// accumulator uses float or integer, as the dtype is. For every float type but f64, float holds an f32.
type accumulator struct {
	float   float64
	integer int64
	taps    int64
}

func newAccumulators(p *Plan) accumulators {
	a := accumulators{dtype: p.In.DType, isMax: p.Spec.Reduce == spec.Max, isAvg: p.Spec.Reduce == spec.Avg}
	if a.dtype == dtype.F32 && p.Spec.Reduce == spec.Sum {
		a.sums = make([][sm90.WarpSize]float32, p.Spec.Vector)
		return a
	}
	a.outputs = make([][sm90.WarpSize]accumulator, p.Spec.Vector)
	if a.isMax {
		a.start = accumulator{float: math.Inf(-1), integer: a.dtype.Int(a.dtype.FromFloat(math.Inf(-1)))}
	}
	return a
}

func (a *accumulators) reset() {
	clear(a.sums)
	for i := range a.outputs {
		for l := range a.outputs[i] {
			a.outputs[i][l] = a.start
		}
	}
}

// add takes one tap into one output of each of the lanes.
func (a *accumulators) add(use tapUse, v *kernel.Value, lanes sm90.Lanes) {
	t, size := a.dtype, a.dtype.Size()
	bytes, pitch := v.Lanes((use.element + 1) * size)
	bytes = bytes[use.element*size:]
	if a.sums != nil {
		addFloat32s(&a.sums[use.output], bytes, pitch, float32(use.weight), lanes)
		return
	}
	isFloat := t.IsFloat()
	for l := range lanes.All() {
		acc, x := &a.outputs[use.output][l], t.Load(bytes[l*pitch:])
		acc.taps++
		if isFloat {
			a.addFloat(acc, t.Float(x), use.weight)
		} else {
			a.addInteger(acc, t.Int(x), int64(use.weight))
		}
	}
}

func addFloat32s(sums *[sm90.WarpSize]float32, bytes []byte, pitch int, weight float32, lanes sm90.Lanes) {
	if pitch == 4 && lanes == smem.AllLanes {
		hostvector.AddProducts(sums, (*hostvector.Words)(bytes), weight)
		return
	}
	for l := range lanes.All() {
		sums[l] += float32(weight * math.Float32frombits(binary.LittleEndian.Uint32(bytes[l*pitch:])))
	}
}

// addFloat converts each product explicitly, which keeps Go from fusing it with the sum on some hosts.
func (a *accumulators) addFloat(acc *accumulator, x, weight float64) {
	switch {
	case a.isMax:
		if x > acc.float {
			acc.float = x
		}
	case a.dtype == dtype.F64:
		acc.float += float64(weight * x)
	default:
		acc.float = float64(float32(acc.float) + float32(float32(weight)*float32(x)))
	}
}

func (a *accumulators) addInteger(acc *accumulator, x, weight int64) {
	switch {
	case !a.isMax:
		acc.integer += weight * x
	case a.dtype.IsSigned():
		acc.integer = max(acc.integer, x)
	default:
		acc.integer = int64(max(uint64(acc.integer), uint64(x)))
	}
}

// finish packs the lanes' results into v, and returns the issue slots that this takes.
func (a *accumulators) finish(v *kernel.Value, lanes sm90.Lanes) int {
	size, outputs := a.dtype.Size(), len(a.outputs)+len(a.sums)
	bytes, pitch := v.Lanes(outputs * size)
	for i := range a.sums {
		putFloat32s(bytes[4*i:], pitch, &a.sums[i])
	}
	for i := range a.outputs {
		for l := range lanes.All() {
			a.dtype.Store(bytes[l*pitch+i*size:], a.result(a.outputs[i][l]))
		}
	}
	return outputs
}

// putFloat32s writes each lane's sum, pitch bytes apart. Whichever NaN the host has made becomes the chip's.
func putFloat32s(bytes []byte, pitch int, sums *[sm90.WarpSize]float32) {
	if pitch == 4 {
		var total float32
		dense := (*hostvector.Words)(bytes)
		for l := 0; l <= len(sums)-4; l += 4 {
			x, four := (*[4]float32)(sums[l:l+4]), (*[16]byte)(dense[4*l:4*l+16])
			put := func(i int) { binary.LittleEndian.PutUint32(four[4*i:], math.Float32bits(x[i])) }
			put(0)
			put(1)
			put(2)
			put(3)
			total += x[0] + x[1] + (x[2] + x[3])
		}
		if !math.IsNaN(float64(total)) {
			return
		}
	}
	for l, x := range sums {
		bits := math.Float32bits(x)
		if x != x {
			bits = uint32(dtype.F32.FromFloat(math.NaN()))
		}
		binary.LittleEndian.PutUint32(bytes[l*pitch:], bits)
	}
}

func (a *accumulators) result(acc accumulator) uint64 {
	divides := a.isAvg && acc.taps > 0
	switch t := a.dtype; {
	case t.IsFloat() && !divides:
		return t.FromFloat(acc.float)
	case t == dtype.F64:
		return t.FromFloat(acc.float / float64(acc.taps))
	case t.IsFloat():
		return t.FromFloat(float64(float32(acc.float) / float32(acc.taps)))
	case !divides:
		return uint64(acc.integer)
	case t.IsSigned():
		return uint64(acc.integer / acc.taps)
	}
	return uint64(acc.integer) / uint64(acc.taps)
}

// tapsTogether is how many loads of taps a warp issues at once.
const tapsTogether = 8

// tapSum is the registers in which a warp works out its outputs of one pass.
type tapSum struct {
	// firstTaps has each output's first tap, and someFirstTaps those that a load needs if it does not need all.
	firstTaps, someFirstTaps layout.Points
	taps                     [tapsTogether]kernel.Value
	accumulators
}

// takeSum gives registers that no warp is using. Those that were freed last are still in the host's cache.
func (a *arguments) takeSum() (sum *tapSum) {
	if n := len(a.idleSums); n > 0 {
		sum, a.idleSums = a.idleSums[n-1], a.idleSums[:n-1]
	} else {
		sum = &tapSum{accumulators: newAccumulators(a.Plan)}
	}
	sum.reset()
	return sum
}

// finishSum packs the results into the warp's first value, and gives the registers up. It returns the issue slots that this takes.
func (w *warp) finishSum(sum *tapSum, lanes sm90.Lanes) int {
	w.idleSums = append(w.idleSums, sum)
	return sum.finish(&w.values[0], lanes)
}
