package builtin

import (
	"fmt"
	"slices"

	"github.com/hopsim/hopsim/internal/tape"
	"github.com/hopsim/hopsim/sm90"
	"github.com/hopsim/hopsim/smem"
	"github.com/hopsim/hopsim/workloads/kernel"
	"github.com/hopsim/hopsim/workloads/layout"
	"github.com/hopsim/hopsim/workloads/spec"
)

// arguments is what every warp of a kernel is given.
type arguments struct {
	*Plan
	in layout.Tensor
	// outs and outMaps have one entry for each receiver.
	outs    []layout.Writable
	inMap   uint64
	outMaps []uint64

	stages     []layout.Writable
	transposed layout.Writable
	// The sweeps of the box by the fetch's vectors, of the box by elements, and of the tile that is written.
	boxSweep, elementSweep, outSweep *layout.Distribution
	// boxTaps has the answer of tapsOf for each box that a stencil has read.
	boxTaps  map[layout.Tensor][]boxTap
	idleSums []*tapSum
}

// warp is one warp of a built-in kernel, with its registers.
type warp struct {
	*kernel.Warp
	*arguments
	// receiver is the CTA's place among the receivers, or -1.
	receiver int

	values []kernel.Value
	// firstTaps and mapped hold coordinates that a stencil works out.
	firstTaps, mapped []coord
}

// Launch puts the plan's tensor maps on a device and returns its kernel, for buffers at the given addresses.
func (p *Plan) Launch(d *sm90.Device, in, out uint64) (sm90.Launch, error) {
	body := (*warp).directStencil
	switch {
	case p.isRing():
		body = (*warp).ring
	case p.Spec.Method != spec.Direct:
		body = (*warp).staged
	case p.copies():
		body = (*warp).directCopy
	case p.Spec.Kind == spec.Transpose:
		body = (*warp).directTranspose
	}
	l, err := p.launch(d, in, out, body)
	if err == nil {
		l.Program.(tape.Repeatable).PromiseRepeatable()
	}
	return l, err
}

func (p *Plan) launch(d *sm90.Device, in, out uint64, body func(*warp)) (sm90.Launch, error) {
	// The workers are the CTAs, or the clusters, that share the tiles.
	a, workers := &arguments{Plan: p}, p.tiles()
	if *p.Spec.CTAsPerSM > 0 {
		workers = min(workers, int64(p.gpu.ResidentClusters(p.cluster, *p.Spec.CTAsPerSM)))
	}
	for _, step := range []func() error{func() error { return a.bindGlobal(d, in, out) }, a.bindShared, a.bindSweeps} {
		if err := step(); err != nil {
			return sm90.Launch{}, err
		}
	}
	return sm90.Launch{
		Program:     a.program(body),
		Grid:        sm90.Dim3{int(workers) * p.clusterShape[0], p.clusterShape[1], p.clusterShape[2]},
		Block:       sm90.Dim3{p.Spec.Threads},
		Cluster:     p.clusterShape,
		SharedBytes: int(p.shared.bytes()),
		Variables:   p.shared.variables(),
		Tiles:       &sm90.Tiles{Shape: p.tileShape(), Ahead: p.Spec.Stages - 1},
	}, nil
}

// program runs body in each warp. To save allocations, a new warp reuses the struct of one that has ended.
func (a *arguments) program(body func(*warp)) sm90.Program {
	const setupSlots = 6 // reading the parameters and the special registers
	var idle []*warp
	return kernel.New(func(kw *kernel.Warp) {
		var w *warp
		if n := len(idle); n > 0 {
			w, idle = idle[n-1], idle[:n-1]
		} else {
			w = a.newWarp()
		}
		w.Warp, w.receiver = kw, slices.Index(a.receivers, kw.Rank())
		w.Label("set up the indices")
		w.Compute(setupSlots)
		if a.threadsComputeAddresses() {
			a.in.CheckIndex(kw)
			a.outs[0].CheckIndex(kw)
		}
		if w.receiver >= 0 || a.multicast {
			body(w)
		}
		idle = append(idle, w)
	})
}

// newWarp gives a warp only the registers that its kernel uses, since a full chip has thousands of warps.
func (a *arguments) newWarp() *warp {
	isStencil, method := a.window != nil, a.Spec.Method
	values := movesInFlight
	if a.isRing() || isStencil && method != spec.LdSt && !a.remaps() {
		values = 1
	}
	w := &warp{arguments: a, values: make([]kernel.Value, values)}
	if isStencil && (method == spec.Direct || a.remaps() || a.window.isStrided()) {
		w.firstTaps, w.mapped = make([]coord, sm90.WarpSize), make([]coord, sm90.WarpSize)
	}
	return w
}

// out is the tensor that this CTA writes.
func (w *warp) out() layout.Writable { return w.outs[w.receiver] }

func (a *arguments) bindGlobal(d *sm90.Device, in, out uint64) (err error) {
	storage := func(array Array, address uint64) layout.Storage {
		return layout.Storage{Address: address, DType: array.DType, Shape: array.Shape, Strides: array.Strides, Index: a.Spec.IndexType}
	}
	a.in, err = layout.NewTensor(storage(a.In, in))
	if err != nil {
		return err
	}
	if a.Spec.Method == spec.TMA {
		a.inMap, err = d.PutTensorMap("in_map", tensorMap(a.In, in, a.box, a.swizzle))
		if err != nil {
			return err
		}
	}
	box, swizzle := a.box, a.swizzle
	if a.Spec.Kind == spec.Transpose {
		box, swizzle = a.transposedTile(), smem.SwizzleNone
	}
	a.outs, a.outMaps = make([]layout.Writable, len(a.receivers)), make([]uint64, len(a.receivers))
	for i := range a.receivers {
		address := out + uint64(int64(i)*a.Out.Strides[0]*a.elementBytes)
		a.outs[i], err = layout.NewWritable(storage(a.replica, address))
		if err != nil {
			return err
		}
		if !a.threadsComputeAddresses() {
			a.outMaps[i], err = d.PutTensorMap(fmt.Sprintf("out_map[%d]", i), tensorMap(a.replica, address, box, swizzle))
			if err != nil {
				return err
			}
		}
	}
	return nil
}

func (a *arguments) bindShared() (err error) {
	if a.Spec.Method == spec.Direct {
		return nil
	}
	a.stages = make([]layout.Writable, a.Spec.Stages)
	for i := range a.stages {
		a.stages[i], err = a.sharedTile(a.shared.stage(i), a.box, a.shared.pitch/a.elementBytes, a.swizzle)
		if err != nil {
			return err
		}
	}
	if a.Spec.Kind == spec.Transpose {
		a.transposed, err = a.sharedTile(uint32(a.shared.transposed), a.transposedTile(), a.tile[0], smem.SwizzleNone)
	}
	return err
}

// sharedTile views a box in shared memory whose rows are pitch elements apart.
func (p *Plan) sharedTile(address uint32, shape coord, pitch int64, swizzle smem.Swizzle) (layout.Writable, error) {
	a := Pitched(p.In.DType, shape[:p.rank], pitch)
	return layout.NewWritable(layout.Storage{Space: sm90.Shared, Address: uint64(address), DType: a.DType, Shape: a.Shape, Strides: a.Strides, Swizzle: swizzle})
}

func (a *arguments) bindSweeps() (err error) {
	if !a.byTMAUnit() {
		a.boxSweep, err = a.sweep(a.box, a.vector)
		if err != nil {
			return err
		}
	}
	switch a.Spec.Kind {
	case spec.Transpose:
		a.outSweep, err = a.sweep(a.transposedTile(), 1)
	case spec.Stencil:
		a.elementSweep, err = a.sweep(a.box, 1)
		if err == nil {
			a.outSweep, err = a.sweep(a.tile, int64(a.Spec.Vector))
		}
	}
	return err
}

// sweep says which vector of a box each thread takes in each pass ("Sweeps" in the package comment).
func (p *Plan) sweep(shape coord, vector int64) (*layout.Distribution, error) {
	box, err := p.sharedTile(0, shape, shape[p.inner], smem.SwizzleNone)
	if err != nil {
		return nil, err
	}
	box = box.Vectorize(int(vector))
	if p.threads != nil {
		return box.DistributeBy(*p.threads)
	}
	return box.Distribute(p.Spec.Threads)
}
