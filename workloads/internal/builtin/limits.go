package builtin

import (
	"slices"

	"github.com/hopsim/hopsim/internal/intmath"
	"github.com/hopsim/hopsim/sm90"
	"github.com/hopsim/hopsim/sm90/gmem"
	"github.com/hopsim/hopsim/workloads/layout"
	"github.com/hopsim/hopsim/workloads/spec"
)

// Limits on a built-in workload.
const (
	maxElements     = 1 << 36
	maxTileElements = 1 << 18
	// maxTaps bounds a stencil's window.
	maxTaps = 4096
	// maxWork bounds the warp-level accesses and copies of all launches together.
	maxWork = 1 << 31
)

// inputArray checks the tensor and gives it its strides.
func inputArray(s *spec.Spec) (Array, error) {
	t := s.Tensor
	switch {
	case len(t.Shape) < 1 || len(t.Shape) > layout.MaxRank:
		return Array{}, s.Errorf("tensor.shape", "the tensor has rank %d; it must be 1 to %d", len(t.Shape), layout.MaxRank)
	case slices.Min(t.Shape) < 1:
		return Array{}, s.Errorf("tensor.shape", "shape %v is empty; every extent must be 1 or more", t.Shape)
	case t.Strides != nil && len(t.Strides) != len(t.Shape):
		return Array{}, s.Errorf("tensor.strides", "strides %v has rank %d, but the shape has rank %d; give one stride for each axis, the innermost too", t.Strides, len(t.Strides), len(t.Shape))
	}
	in := Pitched(t.DType, slices.Clone(t.Shape), 1)
	if t.Strides != nil {
		in.Strides = slices.Clone(t.Strides)
	}
	return in, checkSize(s, "in", in)
}

func checkSize(s *spec.Spec, name string, a Array) error {
	const limitBytes = gmem.MaxDeclaredBytes / 2
	switch {
	case a.Elements() > maxElements:
		return s.Errorf("tensor.shape", "%s, of shape %v, has more than the limit of 2^36 elements", name, a.Shape)
	case cappedProduct(a.Span(), int64(a.DType.Size())) > limitBytes:
		return s.Errorf("tensor", "%s, of shape %v and strides %v, spans more than the limit of %d GiB", name, a.Shape, a.Strides, limitBytes>>30)
	}
	return nil
}

func (p *Plan) checkLayout() error {
	if p.threads != nil {
		if _, err := p.sweep(p.tile, p.vector); err != nil {
			return p.Spec.Errorf("thread_layout", "%v", err)
		}
	}
	return nil
}

// CheckWork refuses a run that would take too much memory or time. For a sampled run it counts only the few waves of
// tiles that will be simulated.
func (p *Plan) CheckWork(sampled bool) error {
	const sampledWaves, smThreads, smCTAs = 32, 2048, 32
	s, tiles := p.Spec, p.tiles()
	if sampled {
		tiles = min(tiles, int64(sampledWaves*p.gpu.ResidentClusters(p.cluster, min(smThreads/s.Threads, smCTAs))))
	}
	if p.FaultsAtOnce() {
		return nil
	}
	if bytes := p.In.touchedBytes() + p.Out.touchedBytes(); !sampled && bytes > gmem.MaxTouchedBytes {
		return s.Errorf("tensor.shape", "in and out would touch %.1f GiB of memory; the limit is %d GiB without --sample", float64(bytes)/(1<<30), gmem.MaxTouchedBytes>>30)
	}
	// Even an empty launch costs about as much as this many accesses.
	const launchWork = 1 << 16
	work := cappedProduct(tiles, int64(p.cluster), p.tileWork()) + launchWork
	const message = "the run would take about %.1e warp-level accesses and copies, and the limit is %.1e; %s"
	switch all := cappedProduct(work, int64(s.Warmup)+1); {
	case work > maxWork && sampled:
		return s.Errorf("tile", message, float64(work), float64(maxWork), "use a smaller tile or window")
	case work > maxWork:
		return s.Errorf("tensor.shape", message, float64(work), float64(maxWork), "use --sample, a smaller tensor, or a tile and threads that fill their warps")
	case all > maxWork:
		return s.Errorf("warmup", message, float64(all), float64(maxWork), "one warm-up is enough to fill L2")
	}
	return nil
}

// tileWork estimates the warp-level accesses and copies for one tile.
func (p *Plan) tileWork() int64 {
	threads := int64(p.Spec.Threads)
	warps := intmath.CeilDiv(threads, sm90.WarpSize)
	requests := func(shape coord, vector int64) int64 {
		return intmath.CeilDiv(cappedProduct(shape[:p.rank]...)/vector, threads) * warps
	}
	switch {
	case p.isRing():
		return warps + 2*max(cappedProduct(p.tile[:p.inner]...), p.bytesOf(p.tile)/512)
	case p.window != nil:
		return 2*requests(p.box, p.vector) + requests(p.tile, int64(p.Spec.Vector))*int64(len(p.window.loads)+1)
	}
	return 4 * requests(p.tile, p.vector)
}
