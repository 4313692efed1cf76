package builtin

import (
	"cmp"
	"math"

	"github.com/hopsim/hopsim/internal/intmath"
	"github.com/hopsim/hopsim/sim/dtype"
	"github.com/hopsim/hopsim/sm90"
	"github.com/hopsim/hopsim/smem"
	"github.com/hopsim/hopsim/workloads/layout"
	"github.com/hopsim/hopsim/workloads/spec"
)

type coord = layout.Coord

// Plan is a built-in workload with every choice made.
type Plan struct {
	// Spec has every default filled in.
	Spec    *spec.Spec
	In, Out Array

	gpu          *sm90.Preset
	rank, inner  int   // inner is the innermost axis
	elementBytes int64 // of both tensors
	// replica is the part of Out that one receiver of a broadcast writes; for other kinds, all of it.
	replica Array
	// domain is the shape that is cut into tiles, and tile the shape of one. box is what is fetched into a stage for
	// each tile: the tile itself, or for a stencil the tile with its halo.
	domain, tile, box coord
	// vector is the elements of one access of a copy, or of a fetch into a stage.
	vector       int64
	pad          int64
	swizzle      smem.Swizzle
	receivers    []int // ranks; without a broadcast, rank 0
	cluster      int
	clusterShape sm90.Dim3
	multicast    bool
	threads      *layout.Layout
	window       *window // of a stencil
	shared       sharedMemory
}

// NewPlan fills in the defaults of s, in a copy, and checks how its keys go together.
// s must have passed Validate, and its tensor must have a dtype and shape.
func NewPlan(s *spec.Spec, gpu *sm90.Preset) (*Plan, error) {
	in, err := inputArray(s)
	if err != nil {
		return nil, err
	}
	method := cmp.Or(s.Method, defaultMethod(s, in))
	p, err := newPlan(s, gpu, in, method)
	if err != nil && s.Method == "" && s.Tile == nil && s.Kind == spec.Stencil {
		// The window is too wide for any box.
		if direct, directErr := newPlan(s, gpu, in, spec.Direct); directErr == nil {
			return direct, nil
		}
	}
	return p, err
}

func newPlan(s *spec.Spec, gpu *sm90.Preset, in Array, method spec.Method) (*Plan, error) {
	p := &Plan{Spec: s.Clone(), In: in, gpu: gpu, rank: len(in.Shape), inner: len(in.Shape) - 1, elementBytes: int64(in.DType.Size())}
	p.Spec.Method, p.Spec.Tensor.Strides = method, in.Strides
	copy(p.domain[:], in.Shape)
	for _, step := range []func() error{
		p.checkKeys, p.planCluster, p.planThreads, p.planWindow, p.planVector, p.planTile,
		p.planOutput, p.checkTMARules, p.planPipeline, p.planIndex, p.checkLayout,
	} {
		if err := step(); err != nil {
			return nil, err
		}
	}
	return p, nil
}

// copies reports whether the kind moves tiles unchanged.
func (p *Plan) copies() bool { return p.Spec.Kind == spec.Copy || p.Spec.Kind == spec.Broadcast }

// byTMAUnit reports whether the TMA unit fetches the tiles.
func (p *Plan) byTMAUnit() bool { return p.Spec.Method == spec.TMA || p.Spec.Method == spec.Bulk }

// isRing reports whether the TMA unit both loads and stores the tiles, so that the kernel is warp.ring.
func (p *Plan) isRing() bool { return p.copies() && p.byTMAUnit() }

// tiles is the number of tiles.
func (p *Plan) tiles() int64 { return cappedProduct(p.tileShape()...) }

// tileOrigin is the first element of the tile with a row-major number.
func (p *Plan) tileOrigin(number int64) (origin coord) {
	for d := p.inner; d >= 0; d-- {
		along := intmath.CeilDiv(p.domain[d], p.tile[d])
		origin[d], number = number%along*p.tile[d], number/along
	}
	return origin
}

func (p *Plan) bytesOf(shape coord) int64 {
	return cappedProduct(cappedProduct(shape[:p.rank]...), p.elementBytes)
}

func (p *Plan) planOutput() error {
	s := p.Spec
	shape, unit := p.In.Shape, p.vector
	switch s.Kind {
	case spec.Transpose:
		shape, unit = []int64{shape[1], shape[0]}, 1
		if s.Method == spec.TMA {
			unit = tmaAlignBytes / p.elementBytes
		}
	case spec.Stencil:
		shape, unit = p.domain[:p.rank], int64(s.Vector)
	}
	p.replica = Pitched(p.In.DType, shape, unit)
	if s.Kind == spec.Copy && !p.In.Overlaps() {
		p.replica = p.In
	}
	p.Out = p.replica
	if s.Kind == spec.Broadcast {
		p.Out = Pitched(p.In.DType, append([]int64{int64(len(p.receivers))}, shape...), unit)
	}
	return checkSize(s, "out", p.Out)
}

func (p *Plan) planIndex() error {
	if p.Spec.IndexType == 0 {
		p.Spec.IndexType = dtype.I32
		if !p.fitsI32() {
			p.Spec.IndexType = dtype.I64
		}
	}
	return nil
}

func (p *Plan) fitsI32() bool { return max(p.In.Span(), p.replica.Span())-1 <= math.MaxInt32 }

// threadsComputeAddresses reports whether threads work out global addresses, and not the TMA unit alone.
func (p *Plan) threadsComputeAddresses() bool {
	return p.Spec.Method != spec.TMA || p.Spec.Kind == spec.Stencil
}

// FaultsAtOnce reports whether the launch will stop before it moves any data: its index type is too narrow, or its mask is bad.
func (p *Plan) FaultsAtOnce() bool {
	return p.Spec.IndexType == dtype.I32 && p.threadsComputeAddresses() && !p.fitsI32() || p.badMask()
}

func (p *Plan) badMask() bool {
	mask := p.Spec.Mask
	return mask != nil && (*mask == 0 || *mask>>p.cluster != 0)
}

func (p *Plan) planCluster() error {
	s := p.Spec
	p.cluster, p.clusterShape, p.receivers = 1, sm90.Dim3{1, 1, 1}, []int{0}
	if s.Kind != spec.Broadcast {
		return nil
	}
	if len(s.Cluster) == 0 {
		s.Cluster = spec.Dims{2}
	}
	copy(p.clusterShape[:], s.Cluster)
	p.cluster = int(p.clusterShape.Count())
	if p.cluster > sm90.MaxClusterSize {
		return s.Errorf("cluster", "a cluster of %v has %d CTAs; the limit is %d", []int(s.Cluster), p.cluster, sm90.MaxClusterSize)
	}
	if p.gpu.ResidentClusters(p.cluster, 1) == 0 {
		return s.Errorf("cluster", "no GPC of %s has room for a cluster of %d; use a smaller one", p.gpu.Name, p.cluster)
	}
	s.Mask = cmp.Or(s.Mask, new(1<<p.cluster-1))
	s.Multicast = cmp.Or(s.Multicast, new(p.byTMAUnit()))
	p.multicast, p.receivers = *s.Multicast, nil
	for rank := range p.cluster {
		if *s.Mask>>rank&1 != 0 {
			p.receivers = append(p.receivers, rank)
		}
	}
	switch {
	case !p.multicast && p.badMask():
		return s.Errorf("mask", "mask %#b must name at least one of ranks 0 to %d and no other; to see what the chip does with it, use multicast: true", *s.Mask, p.cluster-1)
	case p.receivers == nil:
		// The mask names no rank. Let rank 0 issue the multicast anyway, so that the machine reports the bad mask.
		p.receivers = []int{0}
	}
	return nil
}

func (p *Plan) planThreads() error {
	s := p.Spec
	if s.ThreadLayout != "" {
		threads, err := layout.Parse(string(s.ThreadLayout))
		if err != nil {
			return s.Errorf("thread_layout", "%v", err)
		}
		if s.Threads != 0 && int64(s.Threads) != threads.Size() {
			return s.Errorf("thread_layout", "thread_layout %v has %d threads, but threads is %d; make them agree, or leave threads out", threads, threads.Size(), s.Threads)
		}
		p.threads, s.Threads = &threads, int(min(threads.Size(), sm90.MaxThreads))
	}
	switch {
	case s.Threads != 0:
	case p.isRing():
		s.Threads = 64
	case p.copies() && s.Method == spec.CpAsync:
		s.Threads = 128
	default:
		s.Threads = 256
	}
	return nil
}
