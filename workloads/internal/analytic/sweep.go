package analytic

import (
	"iter"
	"regexp"
	"strconv"
	"strings"
)

// A laneVector is the vector that one lane takes in one pass of a sweep.
type laneVector struct {
	lane int
	at   point // of its first element, within the box
}

// A sweep is the order in which a CTA's threads cover a box ("Sweeps" in package builtin). In each pass, every thread
// takes one vector.
type sweep struct {
	shape  []int64
	vector int64
	// threads holds the thread at each place of a pass, row-major. With no
	// thread layout a pass is a run of consecutive vectors, and columns is 0.
	threads []int
	columns int64
}

func (w *workload) sweep(shape []int64, vector int64) sweep {
	s := sweep{shape: shape, vector: vector}
	if w.ThreadLayout == "" {
		for thread := range w.Threads {
			s.threads = append(s.threads, thread)
		}
		return s
	}
	rows, columns := threadModes(string(w.ThreadLayout))
	s.columns = int64(len(columns))
	for _, r := range rows {
		for _, c := range columns {
			s.threads = append(s.threads, r+c)
		}
	}
	return s
}

// size is the box in rows and vectors.
func (s sweep) size() (rows, columns int64) {
	last := len(s.shape) - 1
	return product(s.shape[:last]), ceilDiv(s.shape[last], s.vector)
}

func (s sweep) passes() int64 {
	rows, columns := s.size()
	if s.columns == 0 {
		return ceilDiv(rows*columns, int64(len(s.threads)))
	}
	return ceilDiv(rows, int64(len(s.threads))/s.columns) * ceilDiv(columns, s.columns)
}

// A step is what one warp does in one pass.
type step struct{ pass, warp int64 }

// warps yields the vectors of each warp in each pass, in a slice that it reuses.
func (s sweep) warps() iter.Seq2[step, []laneVector] {
	rows, columns := s.size()
	last, threads := len(s.shape)-1, int64(len(s.threads))
	placeOf := make([]int64, threads)
	for place, thread := range s.threads {
		placeOf[thread] = int64(place)
	}
	locate := func(pass, place int64) (row, column int64) {
		if s.columns == 0 {
			return (pass*threads + place) / columns, (pass*threads + place) % columns
		}
		across := ceilDiv(columns, s.columns)
		return pass/across*(threads/s.columns) + place/s.columns, pass%across*s.columns + place%s.columns
	}
	return func(yield func(step, []laneVector) bool) {
		var vectors []laneVector
		for pass := range s.passes() {
			for first := int64(0); first < threads; first += warpLanes {
				vectors = vectors[:0]
				for lane, place := range placeOf[first:min(first+warpLanes, threads)] {
					if row, column := locate(pass, place); row < rows && column < columns {
						at := unflatten(row, s.shape[:last])
						at[last] = column * s.vector
						vectors = append(vectors, laneVector{lane, at})
					}
				}
				if len(vectors) > 0 && !yield(step{pass, first / warpLanes}, vectors) {
					return
				}
			}
		}
	}
}

// unflatten turns a row-major index into a coordinate.
func unflatten(index int64, shape []int64) (at point) {
	for i := len(shape) - 1; i > 0; i-- {
		at[i], index = index%shape[i], index/shape[i]
	}
	at[0] = index
	return at
}

// threadModes tabulates the two modes of a valid CuTe layout: the thread at
// (r, c) is rows[r] + columns[c].
func threadModes(text string) (rows, columns []int) {
	shape, stride, explicit := strings.Cut(text, ":")
	integer := regexp.MustCompile(`-?\d+`)
	strides := integer.FindAllString(stride, -1)
	modes, mode := [2][]int{{0}, {0}}, 0
	depth, leaves, step := 0, 0, 1
	for _, token := range regexp.MustCompile(`[(),]|\d+`).FindAllString(shape, -1) {
		switch token {
		case "(":
			depth++
		case ")":
			depth--
		case ",":
			if depth == 1 {
				mode = 1
			}
		default:
			extent, _ := strconv.Atoi(token)
			if explicit {
				step, _ = strconv.Atoi(strides[leaves])
			}
			faster := modes[mode]
			for i := 1; i < extent; i++ {
				for _, thread := range faster {
					modes[mode] = append(modes[mode], thread+i*step)
				}
			}
			leaves, step = leaves+1, step*extent
		}
	}
	return modes[0], modes[1]
}
