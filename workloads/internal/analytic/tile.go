package analytic

import (
	"iter"

	"github.com/hopsim/hopsim/workloads/spec"
)

// counts is everything that is known exactly about a launch.
type counts struct {
	read, written           flow
	filledBytes, savedBytes int64

	tmaLoads, tmaStores                   int64
	expectedBytes, completedBytes, phases int64

	globalLoad, globalAsync, globalStore sectorCounts
	sharedLoad, sharedAsync, sharedStore bankCounts
}

// A tile counts the representative of a class on behalf of all its members.
type tile struct {
	*workload
	*class
	*counts
	visits int64 // by CTAs: the members times the receivers

	first   point // its first output
	outputs point // how many of its outputs are in the tensor
	corner  point // the input at its box's first element
	shift   int64 // how far into the box's row its first tap lies
	request request

	// step is under way. Its loads belong to a batch, which the warp issues whole before it waits for any of them.
	step  step
	batch int64
	// remapped is set once a lane of the request has been clamped or wrapped.
	remapped bool
	// path is nil unless the time is to be estimated.
	path *pathTracker
}

// count visits one tile of each class. With a tracker, it also notes what the warps of those tiles wait for.
func (w *workload) count(path *pathTracker) *counts {
	total := &counts{}
	w.eachClass(func(c *class) {
		t := tile{workload: w, class: c, counts: total, visits: c.count * w.receivers, path: path}
		for i, a := range w.axes {
			t.first[i], t.corner[i] = c.tile[i]*a.tile, a.start(c.tile[i])
			t.outputs[i] = min(a.tile, a.Out-t.first[i])
		}
		t.shift = mod(t.corner[w.last], w.align)
		t.corner[w.last] -= t.shift
		path.follow(&t, fetching, t.fetch)
		path.follow(&t, repairing, t.repair)
		path.follow(&t, using, t.use)
	})
	total.savedBytes = total.read.bytes * max(0, w.receivers-w.loaders) / max(1, w.loaders)
	return total
}

// fetch brings the tile's box into a stage, or for a direct copy or transpose into registers.
func (t *tile) fetch() {
	switch {
	case t.bulk():
		t.bulkLoad()
	case t.Method == spec.CpAsync:
		t.asyncFetch()
	case t.Kind != spec.Stencil:
		for vectors := range t.steps(t.box(), t.fetchVector) {
			t.moveVectors(vectors, t.inAddress, t.load)
			t.stageVectors(vectors, &t.sharedStore)
		}
	case t.Method == spec.LdSt:
		t.fetchElements()
	}
}

// repair loads the halo that an asynchronous fetch has filled with zeros.
func (t *tile) repair() {
	if t.repairs() && (t.Method == spec.TMA || t.Method == spec.CpAsync) {
		t.fetchElements()
	}
}

func (t *tile) use() {
	switch {
	case t.Kind == spec.Stencil:
		t.computeStencil()
	case t.Kind == spec.Transpose && t.Method != spec.Direct:
		t.readColumns()
	case !t.ring():
		for vectors := range t.steps(t.workload.tile(), t.useVector) {
			t.stageVectors(vectors, &t.sharedLoad)
			t.moveVectors(vectors, t.outAddress, t.store)
		}
	}
	if t.bulkStore() {
		t.storeRows()
	}
}

// steps sweeps a shape, and keeps step and batch up to date.
func (t *tile) steps(shape []int64, vector int64) iter.Seq[[]laneVector] {
	return func(yield func([]laneVector) bool) {
		for step, vectors := range t.sweep(shape, vector).warps() {
			t.step, t.batch = step, step.pass/passesAhead
			if !yield(vectors) {
				return
			}
		}
	}
}

// inAddress, outAddress and stageAddress give the byte offset of an element of the box or tile.
func (t *tile) inAddress(at point) (address int64) {
	for i := range t.axes {
		address += (t.corner[i] + at[i]) * t.axes[i].inStep
	}
	return address
}

func (t *tile) outAddress(at point) (address int64) {
	for i := range t.axes {
		address += (t.first[i] + at[i]) * t.axes[i].outStep
	}
	return address
}

func (t *tile) stageAddress(at point) int64 {
	var row int64
	for i := range t.last {
		row = row*t.axes[i].box + at[i]
	}
	return swizzled(row*t.pitch+at[t.last]*t.size, t.span)
}

// remaining is how many outputs of the tile's row lie in the tensor from at on.
func (t *tile) remaining(at point) int64 {
	for i := range t.last {
		if at[i] >= t.outputs[i] {
			return 0
		}
	}
	return max(0, t.outputs[t.last]-at[t.last])
}

// inInput reports whether an element of the box lies in the input.
func (t *tile) inInput(at point) bool {
	for i := range t.axes {
		if x := t.corner[i] + at[i]; x < 0 || x >= t.axes[i].In {
			return false
		}
	}
	return true
}

// addLane adds a lane to the request that is being put together.
func (t *tile) addLane(lane int, address, elements int64) {
	t.request = append(t.request, access{lane, address, elements * t.size})
}

// load, store, global and shared count that request, if any lane is in it, and start the next.
func (t *tile) load() { t.global(&t.globalLoad, &t.read, &t.in) }

func (t *tile) store() { t.global(&t.globalStore, &t.written, &t.out) }

func (t *tile) global(c *sectorCounts, f *flow, at *residues) {
	if len(t.request) > 0 {
		c.requests += t.visits
		t.path.noteGlobal(t, c)
		c.sectors += f.add(t.request, at)
		t.request, t.remapped = t.request[:0], false
	}
}

func (t *tile) shared(c *bankCounts) {
	if len(t.request) > 0 {
		wavefronts, ideal := t.request.wavefronts(c == &t.sharedLoad)
		c.requests += t.visits
		c.wavefronts += t.visits * wavefronts
		c.ideal += t.visits * ideal
		t.path.noteShared(t, c, wavefronts)
		t.request = t.request[:0]
	}
}

// moveVectors makes a warp's global accesses: whole vectors at once, then those
// that the row's end cuts, element by element.
func (t *tile) moveVectors(vectors []laneVector, address func(point) int64, issue func()) {
	cut := false
	for _, s := range vectors {
		n := t.remaining(s.at)
		if n >= t.useVector {
			t.addLane(s.lane, address(s.at), t.useVector)
		}
		cut = cut || 0 < n && n < t.useVector
	}
	issue()
	for k := int64(0); cut && k < t.useVector-1; k++ {
		for _, s := range vectors {
			if n := t.remaining(s.at); k < n && n < t.useVector {
				t.addLane(s.lane, address(s.at)+k*t.size, 1)
			}
		}
		issue()
	}
}

// stageVectors moves the vectors that start in the tensor to or from the stage, if there is one.
func (t *tile) stageVectors(vectors []laneVector, c *bankCounts) {
	if t.Method == spec.Direct {
		return
	}
	for _, s := range vectors {
		if t.remaining(s.at) > 0 {
			t.addLane(s.lane, t.stageAddress(s.at), t.useVector)
		}
	}
	t.shared(c)
}

// asyncFetch copies every vector of the box, and zero-fills what is not in the input.
func (t *tile) asyncFetch() {
	for vectors := range t.steps(t.box(), t.fetchVector) {
		for _, s := range vectors {
			var elements int64
			if t.inInput(s.at) {
				elements = min(t.fetchVector, t.inner().In-t.corner[t.last]-s.at[t.last])
			}
			t.addLane(s.lane, t.inAddress(s.at), elements)
			t.filledBytes += t.visits * (t.fetchVector - elements) * t.size
		}
		t.global(&t.globalAsync, &t.read, &t.in)
		for _, s := range vectors {
			t.addLane(s.lane, t.stageAddress(s.at), t.fetchVector)
		}
		t.shared(&t.sharedAsync)
	}
}

// readColumns sweeps the transposed tile, out of the stage.
func (t *tile) readColumns() {
	height, width := t.axes[0].tile, t.axes[1].tile
	for vectors := range t.steps([]int64{width, height}, 1) {
		for i, s := range vectors {
			vectors[i].at = point{s.at[1], s.at[0]}
		}
		if !t.bulk() {
			t.stageVectors(vectors, &t.sharedLoad)
			t.moveVectors(vectors, t.outAddress, t.store)
			continue
		}
		for _, s := range vectors {
			t.addLane(s.lane, t.stageAddress(s.at), 1)
		}
		t.shared(&t.sharedLoad)
		for _, s := range vectors {
			t.addLane(s.lane, (s.at[1]*height+s.at[0])*t.size, 1)
		}
		t.shared(&t.sharedStore)
	}
}
