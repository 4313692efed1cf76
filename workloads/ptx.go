package workloads

import (
	"cmp"
	"context"
	"hash/fnv"
	"maps"
	"regexp"
	"slices"

	"github.com/hopsim/hopsim/sm90"
	"github.com/hopsim/hopsim/sm90/gmem"
	"github.com/hopsim/hopsim/workloads/internal/builtin"
	"github.com/hopsim/hopsim/workloads/internal/host"
	"github.com/hopsim/hopsim/workloads/ptx"
	"github.com/hopsim/hopsim/workloads/spec"
)

// ptxPlan is a resolved spec of kind ptx, and its kernel.
type ptxPlan struct {
	spec  *spec.Spec
	gpu   *sm90.Preset
	entry *ptx.Entry
}

func resolvePTX(s *spec.Spec) (p ptxPlan, err error) {
	if err := s.Validate(); err != nil {
		return p, err
	}
	s = s.Clone()
	p.spec = s
	p.gpu, err = resolveGPU(s)
	if err != nil {
		return p, err
	}
	p.entry, err = host.OpenEntry(s)
	if err != nil {
		return p, err
	}
	s.Entry, s.Registers = p.entry.Name, cmp.Or(s.Registers, p.entry.LikelyRegisters(s.Block...))
	s.Shared = cmp.Or(s.Shared, new(0))
	if required := p.entry.RequiredCluster; len(s.Cluster) == 0 && required != (sm90.Dim3{}) {
		s.Cluster = required[:]
	}
	if err := checkNames(s); err != nil {
		return p, err
	}
	for i := range s.Buffers {
		if err := resolveBuffer(s, &s.Buffers[i]); err != nil {
			return p, err
		}
	}
	for i := range s.TensorMaps {
		if err := host.ResolveTensorMap(s, &s.TensorMaps[i]); err != nil {
			return p, err
		}
	}
	return p, host.CheckArgCount(s, p.entry)
}

// checkNames holds names to what can stand in an argument, a --set path and the name of a file.
func checkNames(s *spec.Spec) error {
	identifier := regexp.MustCompile(`^[\pL_][\pL\pN_-]{0,99}$`)
	const rule = "a name is a letter or _ and then up to 99 letters, digits, _ and -; rename it"
	for _, b := range s.Buffers {
		if !identifier.MatchString(b.Name) {
			return s.Errorf("buffers."+b.Name, rule)
		}
	}
	for _, m := range s.TensorMaps {
		if !identifier.MatchString(m.Name) {
			return s.Errorf("tensormaps."+m.Name, rule)
		}
		if slices.ContainsFunc(s.Buffers, func(b spec.Buffer) bool { return b.Name == m.Name }) {
			return s.Errorf("tensormaps."+m.Name, "a buffer has this name too, so args could mean either; rename one")
		}
	}
	return nil
}

func resolveBuffer(s *spec.Spec, b *spec.Buffer) error {
	path := "buffers." + b.Name
	if err := resolveTensor(s, path, &b.Tensor); err != nil {
		return err
	}
	switch rank := len(b.Shape); {
	case rank < 1 || rank > 5 || slices.Contains(b.Shape, 0):
		return s.Errorf(path+".file", "%s has the shape %v; a buffer has 1 to 5 axes, none of them empty", b.File, b.Shape)
	case len(b.Strides) == 0:
		b.Strides = builtin.Pitched(b.DType, b.Shape, 1).Strides
	case len(b.Strides) != rank:
		return s.Errorf(path+".strides", "there are %d strides for %d axes; give one for each", len(b.Strides), rank)
	}
	if a := arrayOf(&b.Tensor); max(a.Span(), a.Elements()) > gmem.MaxDeclaredBytes/int64(b.DType.Size()) {
		return s.Errorf(path+".shape", "the buffer is larger than the limit of %d GiB", gmem.MaxDeclaredBytes>>30)
	}
	return nil
}

func runPTX(ctx context.Context, s *spec.Spec, o sm90.Options) (*Result, error) {
	p, err := resolvePTX(s)
	if err != nil {
		return nil, err
	}
	s = p.spec
	device, err := sm90.NewDevice(p.gpu)
	if err != nil {
		return nil, s.Errorf("gpu", "%w", err)
	}
	buffers := make([]Buffer, len(s.Buffers))
	for i := range buffers {
		buffers[i], err = allocate(device.Memory(), s, &s.Buffers[i])
		if err != nil {
			return nil, err
		}
	}
	launch, err := p.load(device)
	if err != nil {
		return nil, err
	}
	var restore func()
	if s.Warmup > 0 {
		// A kernel that works in place gives the same output with or without warm-ups.
		restore = device.Memory().Snapshot()
	}
	timed, err := runLaunches(ctx, device, launch, s.Warmup, restore, o)
	if err != nil {
		return nil, atLaunchKey(s, err)
	}
	r := newResult(s, p.gpu, timed, buffers)
	if o.Record {
		r.Sources = readSources(r)
	}
	return r, nil
}

// allocate gives a buffer its exact size, so that one element too far is out of bounds.
func allocate(m *gmem.Memory, s *spec.Spec, b *spec.Buffer) (Buffer, error) {
	// Seeding by name keeps a buffer's data when others are added.
	seed := fnv.New64a()
	seed.Write([]byte(b.Name))
	fill, err := newFill(s, "buffers."+b.Name, &b.Tensor, seed.Sum64())
	if err != nil {
		return Buffer{}, err
	}
	mapped := slices.ContainsFunc(s.TensorMaps, func(m spec.TensorMap) bool { return m.Buffer == b.Name })
	buffer, err := newBuffer(m, b.Name, arrayOf(&b.Tensor), mapped, fill)
	if err != nil {
		return Buffer{}, s.Errorf("buffers."+b.Name, "%w", err)
	}
	return buffer, nil
}

// load binds the arguments to the buffers that the device holds, and loads the kernel.
func (p ptxPlan) load(d *sm90.Device) (sm90.Launch, error) {
	s := p.spec
	binder := host.NewBinder(s, d)
	args, err := binder.Args(p.entry)
	if err != nil {
		return sm90.Launch{}, err
	}
	before := len(d.Memory().Buffers())
	launch, err := p.entry.Load(d, p.gpu, ptx.Config{
		Grid: dim3(s.Grid), Block: dim3(s.Block), Cluster: dim3(s.Cluster),
		DynamicSharedBytes: *s.Shared, Registers: s.Registers, Args: args, Source: host.Sources(s.PTX),
	})
	if err != nil {
		return launch, atLaunchKey(s, err)
	}
	variables := map[string][]*gmem.Buffer{}
	for _, b := range d.Memory().Buffers()[before:] {
		variables[b.Name] = append(variables[b.Name], b)
	}
	for _, v := range s.Variables {
		switch found := variables[v.Name]; len(found) {
		case 0:
			err = s.Errorf("variables."+v.Name, "the kernel has no __device__ or __constant__ variable of this name; %s", host.Hint(v.Name, slices.Sorted(maps.Keys(variables))))
		case 1:
			err = binder.Set(v, found[0])
		default:
			err = s.Errorf("variables."+v.Name, "the kernel has %d variables of this name; rename one in the source", len(found))
		}
		if err != nil {
			return launch, err
		}
	}
	return launch, nil
}

// atLaunchKey points an error that is about the shape of the launch at its key.
func atLaunchKey(s *spec.Spec, err error) error {
	if m := regexp.MustCompile(`^(?:a )?(grid|block|cluster)(?: |\.[xyz] )`).FindStringSubmatch(err.Error()); m != nil {
		return s.Errorf(m[1], "%w", err)
	}
	return err
}

// dim3 gives zero for a shape that was left out.
func dim3(d spec.Dims) sm90.Dim3 {
	if len(d) == 0 {
		return sm90.Dim3{}
	}
	out := sm90.Dim3{1, 1, 1}
	copy(out[:], d)
	return out
}
