package search

import (
	"math"
	"math/bits"
	"slices"

	"github.com/hopsim/hopsim/internal/intmath"
	"github.com/hopsim/hopsim/sm90"
	"github.com/hopsim/hopsim/workloads/internal/builtin"
	"github.com/hopsim/hopsim/workloads/spec"
)

// mostChipFactor is the most by which a chip is scaled down. It leaves enough SMs and channels to behave like the real
// one.
const mostChipFactor = 16

// Model is a workload on a chip, either of which may be scaled down.
type Model struct {
	// Spec has a dtype and a shape. Its other keys are as the user gave them.
	Spec *spec.Spec
	GPU  *sm90.Preset
}

// Elements is the size of the input.
func (m Model) Elements() int64 { return intmath.Product(m.Spec.Tensor.Shape) }

// Shrunk returns a scale model whose input has about that many elements, or m's own size if that is less.
// The chip shrinks with the tensor, so that each SM has as many tiles as before, and L2 as large a share of the data.
// The tensor's contents, which no built-in kernel's time depends on, become zeros.
func (m Model) Shrunk(elements int64) Model {
	small := Model{m.Spec.Clone(), m.GPU}
	small.Spec.Expect = nil // Its files have the full size.
	t := small.Spec.Tensor
	t.File, t.Fill = "", spec.FillZero
	if slices.Equal(t.Strides, builtin.Pitched(t.DType, t.Shape, 1).Strides) {
		t.Strides = nil
	}
	for small.Elements() > elements*3/2 {
		d := small.axisToHalve()
		if d < 0 {
			break
		}
		t.Shape[d] = half(t.Shape[d])
	}
	if factor := float64(m.Elements()) / float64(small.Elements()); factor > 1 && m.GPU.L2MiB > 2 {
		small.GPU = shrinkChip(m.GPU, min(factor, mostChipFactor, m.GPU.L2MiB/2), intmath.Product(m.Spec.Cluster))
	}
	return small
}

// axisToHalve returns the longest axis that can be halved, or -1. A halved axis must still hold a few of a stencil's
// windows and, if it is the innermost, a few tiles.
func (m Model) axisToHalve() int {
	s, longest := m.Spec, -1
	reach := slices.Repeat([]int64{1}, len(s.Tensor.Shape))
	if plan, err := builtin.NewPlan(WithoutChoices(s, Keys()), m.GPU); err == nil {
		for i, d := range plan.Spec.Axes {
			reach[d] = int64(max(plan.Spec.Window[i]*plan.Spec.Dilation[i], plan.Spec.Stride[i]))
		}
	}
	for d, n := range s.Tensor.Shape {
		least := 8 * reach[d]
		if d == len(s.Tensor.Shape)-1 {
			least = max(least, 512)
		}
		if n >= least && (longest < 0 || n > s.Tensor.Shape[longest]) {
			longest = d
		}
	}
	return longest
}

// half roughly halves an extent but keeps its low bits, which decide how rows are aligned and how full the last tile
// is.
func half(n int64) int64 {
	unit := int64(1) << max(bits.Len64(uint64(n))-5, 0)
	return (n/unit+1)/2*unit + n%unit
}

// shrinkChip returns a chip with fewer SMs, and with L2, HBM and the paths to them smaller in proportion. Latencies and
// the SM itself are unchanged. Each GPC still has room for a cluster.
func shrinkChip(full *sm90.Preset, factor float64, cluster int) *sm90.Preset {
	p := *full
	gpcs := max(2, int(math.Round(float64(len(full.GPCSMs))/factor))) // one beside each partition of L2
	sms := max(int(math.Round(float64(full.SMs())/factor)), gpcs*cluster)
	if sms >= full.SMs() {
		return full
	}
	p.GPCSMs = make([]int, gpcs)
	for i := range sms {
		p.GPCSMs[i%gpcs]++
	}
	p.ClusterSMs = p.GPCSMs
	share := float64(sms) / float64(full.SMs())
	perGPC := share * float64(len(full.GPCSMs)) / float64(gpcs)
	p.GPCReadGBps, p.GPCWriteGBps = p.GPCReadGBps*perGPC, p.GPCWriteGBps*perGPC
	p.DispatchCTAsPerCycle *= share
	p.L2MiB, p.L2LinkGBps, p.HBMPeakGBps = p.L2MiB*share, p.L2LinkGBps*share, p.HBMPeakGBps*share
	// Both partitions get as many slices and channels.
	p.L2Slices, p.HBMChannels = 2*math.Ceil(p.L2Slices*share/2), 2*math.Ceil(p.HBMChannels*share/2)
	p.L2SliceGBps *= share * full.L2Slices / p.L2Slices
	// Rounding up the number of channels makes each one slower. Lengthen its overheads to match, so that they cost as
	// many bytes as before.
	slower := p.HBMChannels / (share * full.HBMChannels)
	p.HBMActivateNs, p.HBMTurnaroundNs = p.HBMActivateNs*slower, p.HBMTurnaroundNs*slower
	return &p
}

// WithoutChoices returns a copy of s that leaves some of Keys to their defaults.
func WithoutChoices(s *spec.Spec, keys []string) *spec.Spec {
	s = s.Clone()
	for _, key := range keys {
		switch key {
		case "method":
			s.Method = ""
		case "tile":
			s.Tile = nil
		case "swizzle":
			s.Swizzle = nil
		case "pad":
			s.Pad = nil
		case "stages":
			s.Stages = 0
		case "threads":
			s.Threads = 0
		}
	}
	return s
}
