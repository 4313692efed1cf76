package workloads

import (
	"cmp"
	"context"
	"errors"
	"hash/fnv"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/hopsim/hopsim/internal/driver"
	"github.com/hopsim/hopsim/internal/launchrule"
	"github.com/hopsim/hopsim/internal/ptx/loader"
	"github.com/hopsim/hopsim/internal/ptx/lower"
	"github.com/hopsim/hopsim/sm90"
	"github.com/hopsim/hopsim/sm90/gmem"
	"github.com/hopsim/hopsim/workloads/internal/builtin"
	"github.com/hopsim/hopsim/workloads/internal/host"
	"github.com/hopsim/hopsim/workloads/spec"
)

// ptxPlan is a resolved spec of kind ptx, and its kernel.
type ptxPlan struct {
	spec   *spec.Spec
	gpu    *sm90.Preset
	module *loader.Module
	entry  *loader.Entry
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
	p.module, p.entry, err = host.OpenEntry(s)
	if err != nil {
		return p, err
	}
	s.Entry, s.Shared = p.entry.Name, cmp.Or(s.Shared, new(0))
	if err := resolveRegisters(s, p.entry); err != nil {
		return p, err
	}
	if required := p.entry.RequiredCluster; len(s.Cluster) == 0 && required != (sm90.Dim3{}) {
		s.Cluster = required[:]
	}
	if err := checkNames(s); err != nil {
		return p, err
	}
	shapes := map[string][]int64{}
	for i := range s.Buffers {
		b := &s.Buffers[i]
		if err := resolveBuffer(s, b); err != nil {
			return p, err
		}
		shapes[b.Name] = b.Shape
	}
	if err := resolveVerdict(s, shapes); err != nil {
		return p, err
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

func resolveBuffer(s *spec.Spec, b *spec.Buffer) (err error) {
	path := "buffers." + b.Name
	if len(b.Values) > 0 {
		err = host.ResolveValues(s, b)
	} else {
		err = resolveTensor(s, path, &b.Tensor)
	}
	if err != nil {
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
	if len(b.Values) > 0 && arrayOf(&b.Tensor).Overlaps() {
		return s.Errorf(path+".strides", "strides %v make elements share a place, so they cannot hold these values; leave strides out", b.Strides)
	}
	return nil
}

func runPTX(ctx context.Context, s *spec.Spec, o sm90.Options) (*Result, error) {
	p, err := resolvePTX(s)
	if err != nil {
		return nil, err
	}
	s = p.spec
	device, err := driver.New(p.gpu)
	if err != nil {
		return nil, s.Errorf("gpu", "%w", err)
	}
	buffers, err := allocateAll(device, s)
	if err != nil {
		return nil, err
	}
	sources := host.NewSources(s.PTX)
	kernel := device.Load(driver.Code{Parsed: p.module, Source: sources.Read, OwnFiles: s.Source}).Kernel(p.entry)
	kernel.StackBytes, kernel.Machine.FMACycles = s.Stack, s.FMACycles
	launch, err := p.load(device, kernel, buffers)
	if err != nil {
		return nil, err
	}
	var restore func()
	if s.Warmup > 0 {
		// A kernel that works in place gives the same output with or without warm-ups.
		restore = device.Chip.Memory().Snapshot()
	}
	timed, err := runLaunches(ctx, device, launch, s.Warmup, restore, o)
	if err != nil {
		return nil, atLaunchKey(s, err)
	}
	r := newResult(s, p.gpu, timed, buffers)
	r.Registers, r.SourcePaths = registersOf(s, p.entry, kernel.SpillBytes), sources.Paths
	r.Analyze()
	r.NotChecked.Add(noExpectedOutput)
	if len(s.Source) > 0 && r.Time.Finished && !slices.ContainsFunc(r.Sites, func(c sm90.SiteCounts) bool { return lower.MatchesAny(s.Source, c.File) }) {
		return nil, s.Errorf("source", "no line that ran lies in a file that matches %s", strings.Join(s.Source, " or "))
	}
	if o.Record {
		r.Sources = readSources(r)
	}
	return r, nil
}

// allocateAll places the buffers that have an address before the others, which must keep out of their way.
func allocateAll(d *driver.Device, s *spec.Spec) (buffers []Buffer, err error) {
	buffers = make([]Buffer, len(s.Buffers))
	for _, placed := range []bool{true, false} {
		for i := range s.Buffers {
			b := &s.Buffers[i]
			if placed != (b.Address != 0) {
				continue
			}
			// The caches would confuse the lines of two distant ranges of addresses, so the others join the first.
			d.Chip.Memory().Base = cmp.Or(d.Chip.Memory().Base, uint64(b.Address))
			buffers[i], err = allocate(d, s, b)
			if err != nil {
				return nil, err
			}
		}
	}
	return buffers, nil
}

// allocate gives a buffer its exact size, so that one element too far is out of bounds.
func allocate(d *driver.Device, s *spec.Spec, b *spec.Buffer) (Buffer, error) {
	// Seeding by name keeps a buffer's data when others are added.
	seed := fnv.New64a()
	seed.Write([]byte(b.Name))
	fill, err := newFill(s, "buffers."+b.Name, &b.Tensor, seed.Sum64())
	if err != nil {
		return Buffer{}, err
	}
	// A buffer that has an address stands for a program's allocation, whose size is given.
	mapped := b.Address == 0 && b.Variable == "" && slices.ContainsFunc(s.TensorMaps, func(m spec.TensorMap) bool { return m.Buffer == b.Name })
	buffer, err := newBuffer(d, b.Name, uint64(b.Address), arrayOf(&b.Tensor), mapped, fill)
	if err != nil {
		return Buffer{}, s.Errorf("buffers."+b.Name, "%w", err)
	}
	return buffer, nil
}

// load binds the arguments to the buffers, and loads the kernel.
func (p ptxPlan) load(d *driver.Device, kernel *driver.Kernel, buffers []Buffer) (sm90.Launch, error) {
	s := p.spec
	binder := host.NewBinder(s, d.Chip)
	for i := range s.Buffers {
		if len(s.Buffers[i].Values) == 0 {
			continue
		}
		data, err := binder.Values(&s.Buffers[i])
		if err != nil {
			return sm90.Launch{}, err
		}
		buffers[i].write(data)
	}
	args, err := binder.Args(p.entry)
	if err != nil {
		return sm90.Launch{}, err
	}
	module := kernel.Module
	for i, b := range s.Buffers {
		if b.Variable == "" {
			continue
		}
		if err := module.Adopt(b.Variable, buffers[i].memory); err != nil {
			return sm90.Launch{}, s.Errorf("buffers."+b.Name+".variable", "%w", err)
		}
	}
	launch, err := kernel.Bind(loader.Config{
		Grid: dim3(s.Grid), Block: dim3(s.Block), Cluster: dim3(s.Cluster),
		DynamicSharedBytes: *s.Shared, Registers: s.Registers, Args: args,
	})
	if err != nil {
		return launch, atLaunchKey(s, err)
	}
	return launch, setVariables(s, binder, module)
}

func setVariables(s *spec.Spec, binder *host.Binder, module *driver.Module) (err error) {
	variables := map[string][]*gmem.Buffer{}
	for _, a := range module.Allocations() {
		variables[a.Name] = append(variables[a.Name], a.Buffer)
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
			return err
		}
	}
	return nil
}

// atLaunchKey points an error that is about the shape of the launch at its key.
func atLaunchKey(s *spec.Spec, err error) error {
	broken, ok := errors.AsType[*launchrule.Error](err)
	if ok && slices.Contains([]string{launchrule.Grid, launchrule.Block, launchrule.Cluster}, broken.Key) {
		return s.Errorf(broken.Key, "%w", err)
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
