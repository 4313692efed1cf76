package analytic

import "github.com/hopsim/hopsim/workloads/spec"

// repairs reports whether a halo outside the input holds elements of the input.
func (w *workload) repairs() bool { return w.Boundary == spec.Clamp || w.Boundary == spec.Wrap }

// source is the address of the input that an element of the box stands for, if there is one.
func (t *tile) source(at point) (address int64, ok bool) {
	for i := range t.axes {
		x := t.corner[i] + at[i]
		if a := &t.axes[i]; x < 0 || x >= a.In {
			x, ok = a.Source(x, t.Boundary)
			if !ok {
				return 0, false
			}
			t.remapped = true
		}
		address += x * t.axes[i].inStep
	}
	return address, true
}

// needed reports whether an element of the box lies between the first and last taps of the outputs in the tensor.
func (t *tile) needed(at point) bool {
	at[t.last] -= t.shift
	for i := range t.axes {
		if at[i] < 0 || at[i] >= t.axes[i].covers(t.outputs[i]) {
			return false
		}
	}
	return true
}

// fetchElements counts what threads put in the stage one element at a time: all
// that is needed for ldst, and otherwise the halo that they repair.
func (t *tile) fetchElements() {
	all := t.Method == spec.LdSt
	for vectors := range t.steps(t.box(), 1) {
		taking := vectors[:0]
		for _, s := range vectors {
			if t.needed(s.at) && (all || !t.inInput(s.at)) {
				taking = append(taking, s)
			}
		}
		for _, s := range taking {
			if address, ok := t.source(s.at); ok {
				t.addLane(s.lane, address, 1)
			}
		}
		t.load()
		for _, s := range taking {
			t.addLane(s.lane, t.stageAddress(s.at), 1)
		}
		t.shared(&t.sharedStore)
	}
}

// computeStencil counts the loads of the taps and the stores of the results.
func (t *tile) computeStencil() {
	for vectors := range t.steps(t.workload.tile(), t.useVector) {
		for i, load := range t.tapLoads {
			t.batch = t.step.pass*int64(len(t.tapLoads)) + int64(i/tapsAhead)
			for _, s := range vectors {
				if load.firstUser < t.remaining(s.at) {
					t.addTap(s, load.offset)
				}
			}
			if t.Method == spec.Direct {
				t.load()
			} else {
				t.shared(&t.sharedLoad)
			}
		}
		t.moveVectors(vectors, t.outAddress, t.store)
	}
}

func (t *tile) addTap(s laneVector, at point) {
	for i := range t.axes {
		at[i] += s.at[i] * t.axes[i].Stride
	}
	at[t.last] += t.shift
	if t.Method == spec.Direct {
		if address, ok := t.source(at); ok {
			t.addLane(s.lane, address, t.tapVector)
		}
	} else if t.Boundary != spec.Skip || t.inInput(at) {
		t.addLane(s.lane, t.stageAddress(at), t.tapVector)
	}
}
