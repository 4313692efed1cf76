package workloads

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hopsim/hopsim/internal/argument"
	"github.com/hopsim/hopsim/sm90"
	"github.com/hopsim/hopsim/workloads/internal/builtin"
	"github.com/hopsim/hopsim/workloads/npy"
	"github.com/hopsim/hopsim/workloads/spec"
)

const defaultGPU = "h100-sxm"

// Resolve returns a copy of s with every default filled in and every path made absolute, or a *spec.Error.
// It reads only the header of a .npy file. Running the copy gives the same result as running s.
// It accepts a workload that is too large to run other than sampled.
func Resolve(s *spec.Spec) (*spec.Spec, error) {
	if s == nil {
		return nil, argument.Missing("spec")
	}
	if s.Kind == spec.PTX {
		plan, err := resolvePTX(s)
		if err != nil {
			return nil, err
		}
		return plan.spec, nil
	}
	plan, _, err := resolve(s)
	if err != nil {
		return nil, err
	}
	if err := plan.CheckWork(true); err != nil {
		return nil, err
	}
	return plan.Spec, nil
}

// InputFiles lists the paths of the files that a spec names, and that a run of it reads.
func InputFiles(s *spec.Spec) (paths []string) {
	names := []string{s.PTX, s.Cubin}
	if !slices.Contains(sm90.PresetNames(), strings.ToLower(s.GPU)) {
		names = append(names, s.GPU)
	}
	if s.Tensor != nil {
		names = append(names, s.Tensor.File)
	}
	for _, b := range s.Buffers {
		names = append(names, b.File)
	}
	for _, e := range s.Expect {
		names = append(names, e.File)
	}
	for _, name := range names {
		if name != "" {
			paths = append(paths, s.Path(name))
		}
	}
	return paths
}

func resolve(s *spec.Spec) (*builtin.Plan, *sm90.Preset, error) {
	if err := s.Validate(); err != nil {
		return nil, nil, err
	}
	s = s.Clone()
	gpu, err := resolveGPU(s)
	if err != nil {
		return nil, nil, err
	}
	if err := resolveTensor(s, "tensor", s.Tensor); err != nil {
		return nil, nil, err
	}
	plan, err := builtin.NewPlan(s, gpu)
	if err != nil {
		return nil, nil, err
	}
	return plan, gpu, resolveVerdict(plan.Spec, map[string][]int64{"in": plan.In.Shape, "out": plan.Out.Shape})
}

// resolveGPU loads the preset, at the spec's clock.
func resolveGPU(s *spec.Spec) (gpu *sm90.Preset, err error) {
	s.GPU = cmp.Or(s.GPU, defaultGPU)
	if name := strings.ToLower(s.GPU); slices.Contains(sm90.PresetNames(), name) {
		s.GPU = name
	} else if _, statErr := os.Stat(s.Path(s.GPU)); statErr != nil {
		hint := "use " + strings.Join(sm90.PresetNames(), ", ") + ", or the path of a preset file"
		// Prefer a preset that starts with the name: for "h100", suggest h100-sxm and not h200, which is fewer edits
		// away.
		begun := slices.DeleteFunc(sm90.PresetNames(), func(preset string) bool { return !strings.HasPrefix(preset, name) })
		if near := cmp.Or(spec.Suggest(name, begun), spec.Suggest(name, sm90.PresetNames())); near != "" {
			hint = "did you mean " + near + "? Otherwise " + hint
		}
		return nil, s.Errorf("gpu", "%q is neither a Hopper preset nor a file; %s", s.GPU, hint)
	} else {
		s.GPU, err = filepath.Abs(s.Path(s.GPU))
		if err != nil {
			return nil, s.Errorf("gpu", "%w", err)
		}
	}
	gpu, err = sm90.LoadPreset(s.GPU)
	if err != nil {
		return nil, s.Errorf("gpu", "%w", err)
	}
	s.ClockMHz = cmp.Or(s.ClockMHz, gpu.ClockMHz)
	gpu.ClockMHz = s.ClockMHz
	return gpu, nil
}

// resolveTensor gives the tensor at a path of s its fill, or the dtype and shape of its file.
func resolveTensor(s *spec.Spec, path string, t *spec.Tensor) (err error) {
	if t.File == "" {
		t.Fill = cmp.Or(t.Fill, spec.FillRandom)
		return nil
	}
	if t.Fill != "" {
		return s.Errorf(path+".fill", "the contents come from either fill or file; remove one")
	}
	t.File, err = filepath.Abs(s.Path(t.File))
	if err != nil {
		return s.Errorf(path+".file", "%w", err)
	}
	a, err := readArray(s, path, t, npy.ReadHeader)
	if err != nil {
		return err
	}
	t.DType, t.Shape = a.Type, a.Shape
	return nil
}
