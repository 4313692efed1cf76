package analytic

import "github.com/hopsim/hopsim/workloads/spec"

// bulkLoad counts the copies that fill a stage, and the barrier that they signal.
func (t *tile) bulkLoad() {
	var lo point
	inside := make([]int64, len(t.axes))
	for i, a := range t.axes {
		lo[i] = max(0, -t.corner[i])
		inside[i] = max(0, min(a.box, a.In-t.corner[i])-lo[i])
	}
	t.addRows(&t.read, &t.in, inside, func(at point) int64 {
		for i := range t.axes {
			at[i] += lo[i]
		}
		return t.inAddress(at)
	})

	loads := t.class.count * t.loaders
	landed := product(t.box()) * t.size
	if t.Method == spec.Bulk {
		landed = product(inside) * t.size
	}
	t.tmaLoads += loads * t.copiesPerTile()
	t.filledBytes += loads * (landed - product(inside)*t.size)
	t.completedBytes += t.visits * landed
	if t.ExpectTx != nil {
		landed = int64(*t.ExpectTx)
	}
	t.expectedBytes += t.visits * landed
	t.phases += t.visits
	if t.ring() {
		t.phases += loads // of the empty barriers
	}
}

// storeRows counts the copies that write a tile out.
func (t *tile) storeRows() {
	shape, address := t.outputs[:len(t.axes)], t.outAddress
	if t.Kind == spec.Transpose {
		shape = []int64{shape[1], shape[0]}
		address = func(at point) int64 { return t.outAddress(point{0, at[0]}) }
	}
	t.addRows(&t.written, &t.out, shape, address)
	t.tmaStores += t.visits * t.copiesPerTile()
}

// addRows counts each row of a shape as one run of bytes.
func (t *tile) addRows(f *flow, at *residues, shape []int64, address func(point) int64) {
	if product(shape) == 0 {
		return
	}
	for row := range product(shape[:t.last]) {
		run := access{0, address(unflatten(row, shape[:t.last])), shape[t.last] * t.size}
		f.add(request{run}, at)
		t.path.noteRow(run)
	}
}

func (t *tile) copiesPerTile() int64 {
	if t.Method == spec.TMA {
		return 1
	}
	return product(t.outputs[:t.bulkAxes()])
}

// bulkAxes is how many outer axes take a bulk copy for each coordinate.
func (w *workload) bulkAxes() int {
	row := w.inner().In * w.size
	if w.last > 0 && w.inner().tile == w.inner().In && valueOf(w.Pad) == 0 &&
		w.axes[w.last-1].inStep == row && w.axes[w.last-1].outStep == row {
		return w.last - 1
	}
	return w.last
}
