package workloads

import (
	"io"
	"maps"
	"path/filepath"
	"slices"

	"github.com/hopsim/hopsim/workloads/internal/expect"
	"github.com/hopsim/hopsim/workloads/internal/host"
	"github.com/hopsim/hopsim/workloads/npy"
	"github.com/hopsim/hopsim/workloads/spec"
)

// resolveVerdict checks the keys that judge a run, given the shape of each buffer. It makes their paths absolute.
func resolveVerdict(s *spec.Spec, shapes map[string][]int64) (err error) {
	for i := range s.Expect {
		e := &s.Expect[i]
		path := "expect." + e.Buffer
		if shapes[e.Buffer] == nil {
			return s.Errorf(path, "there is no buffer of this name; %s", host.Hint(e.Buffer, slices.Sorted(maps.Keys(shapes))))
		}
		e.File, err = filepath.Abs(s.Path(e.File))
		if err != nil {
			return s.Errorf(path+".file", "%w", err)
		}
		if _, err := readExpected(s, e, shapes[e.Buffer], npy.ReadHeader); err != nil {
			return err
		}
	}
	_, err = waiversOf(s)
	return err
}

func readExpected(s *spec.Spec, e *spec.Expectation, shape []int64, read func(io.Reader) (*npy.Array, error)) (*npy.Array, error) {
	path := "expect." + e.Buffer
	file, err := readArray(s, path, &spec.Tensor{File: e.File}, read)
	if err != nil {
		return nil, err
	}
	if err := expect.CheckShape(shape, file.Shape); err != nil {
		return nil, s.Errorf(path+".file", "%s: %w", e.File, err)
	}
	return file, nil
}

// checkExpected adds a check for each buffer that the spec gives a file for.
func (r *Result) checkExpected() error {
	if len(r.Spec.Expect) == 0 || !r.Time.Finished {
		return nil
	}
	if r.Sample.Partial() || r.Sample != nil && len(r.Sample.NotChecked) > 0 {
		r.leaveUnsampled("the buffers that expect names")
		return nil
	}
	for i, e := range r.Spec.Expect {
		b := r.Buffers[slices.IndexFunc(r.Buffers, func(b Buffer) bool { return b.Name == e.Buffer })]
		file, err := readExpected(r.Spec, &r.Spec.Expect[i], b.Shape, npy.Read)
		if err != nil {
			return err
		}
		check := outputCheck(expect.Compare(expect.Buffer{Name: b.Name, Type: b.DType, Shape: b.Shape, Runs: b.runs()}, file, expect.Tolerance{Relative: e.RTol, Absolute: e.ATol}))
		check.Name = "expect." + b.Name
		r.Checks = append(r.Checks, check)
	}
	if i := slices.Index(r.NotChecked, noExpectedOutput); i >= 0 {
		r.NotChecked = slices.Delete(slices.Clone(r.NotChecked), i, i+1)
		if len(r.Spec.Expect) < len(r.Buffers) {
			r.NotChecked.Add("the buffers that expect does not name")
		}
	}
	return nil
}
