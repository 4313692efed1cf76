package workloads

import (
	"io"
	"os"
	"slices"

	"github.com/hopsim/hopsim/internal/hostmemory"
	"github.com/hopsim/hopsim/sm90/gmem"
	"github.com/hopsim/hopsim/workloads/internal/builtin"
	"github.com/hopsim/hopsim/workloads/npy"
	"github.com/hopsim/hopsim/workloads/spec"
)

// newFill gives the first contents of the resolved tensor at a path of s. Tensors with different seeds get different random data.
func newFill(s *spec.Spec, path string, t *spec.Tensor, seed uint64) (gmem.Fill, error) {
	a := arrayOf(t)
	e := int64(t.DType.Size())
	switch {
	case t.File != "" && a.Overlaps():
		return nil, s.Errorf(path+".strides", "strides %v make elements share a place, so they cannot hold a file's contents; leave strides out", t.Strides)
	case t.File != "":
		// Reading takes twice the array's size for a moment.
		if err := hostmemory.Reserve(2 * min(a.Elements()*e, npy.MaxBytes)); err != nil {
			return nil, s.Errorf(path+".file", "%w", err)
		}
		file, err := readArray(s, path, t, npy.Read)
		if err != nil {
			return nil, err
		}
		return fillByIndex(a, func(dst []byte, index int64) { copy(dst, file.Data[index*e:]) }), nil
	case t.Fill == spec.FillIndex:
		return fillByIndex(a, t.DType.FillIndex), nil
	case t.Fill == spec.FillRandom:
		return func(dst []byte, offset int64) { a.DType.FillRandom(dst, seed, offset/e) }, nil
	}
	return nil, nil
}

// readArray reads a tensor's file, or only its header, and checks it against any dtype and shape that the spec gives.
func readArray(s *spec.Spec, path string, t *spec.Tensor, read func(io.Reader) (*npy.Array, error)) (*npy.Array, error) {
	f, err := os.Open(t.File)
	if err != nil {
		return nil, s.Errorf(path+".file", "%w", err)
	}
	defer f.Close()
	a, err := read(f)
	if err != nil {
		return nil, s.Errorf(path+".file", "%s: %w", t.File, err)
	}
	if t.DType != 0 {
		if err := a.As(t.DType); err != nil {
			return nil, s.Errorf(path+".dtype", "%s: %w", t.File, err)
		}
	}
	if len(t.Shape) > 0 && !slices.Equal(t.Shape, a.Shape) {
		return nil, s.Errorf(path+".shape", "the shape is %v, but %s holds %v; leave shape out to use the file's", t.Shape, t.File, a.Shape)
	}
	return a, nil
}

// fillByIndex fills an array through put, which writes consecutive elements from a row-major index. Gaps stay zero.
func fillByIndex(a builtin.Array, put func(dst []byte, index int64)) gmem.Fill {
	e, inner := int64(a.DType.Size()), len(a.Shape)-1
	axes, dense := a.AxesByStride(), builtin.Pitched(a.DType, a.Shape, 1)
	return func(dst []byte, offset int64) {
		for len(dst) > 0 {
			// Where rows overlap, a run ends at the start of the next, so that no byte depends on where a fill begins.
			rest, index, run, untilNextRow := offset/e, int64(0), int64(1), int64(len(dst))
			for _, d := range slices.Backward(axes) {
				if a.Strides[d] == 0 {
					continue
				}
				x := min(rest/a.Strides[d], a.Shape[d]-1)
				rest, index = rest-x*a.Strides[d], index+x*dense.Strides[d]
				if d == inner && a.Strides[d] == 1 {
					run = min(a.Shape[d]-x, untilNextRow)
				} else if x < a.Shape[d]-1 {
					untilNextRow = min(untilNextRow, a.Strides[d]-rest)
				}
			}
			n := min(run*e, int64(len(dst)))
			if rest == 0 {
				put(dst[:n], index)
			}
			dst, offset = dst[n:], offset+n
		}
	}
}
