package cuda

import (
	"cmp"
	"sort"

	"github.com/hopsim/hopsim/internal/driver"
	"github.com/hopsim/hopsim/sm90"
)

// function is a kernel, with the attributes that the program can set.
type function struct {
	*driver.Kernel
	module *module
	// settable is by cudaFuncAttribute, from maxDynamicShared on.
	settable map[functionAttribute]int
}

// functionAttribute is a CUfunction_attribute. Those that can be set have the same number as a cudaFuncAttribute.
type functionAttribute int32

const (
	functionMaxThreads functionAttribute = iota
	functionSharedBytes
	functionConstBytes
	functionLocalBytes
	functionRegisters
	functionPTXVersion
	functionBinaryVersion
	functionCacheModeCA
	maxDynamicShared
	preferredCarveout
	clusterSizeMustBeSet
	requiredClusterWidth
	requiredClusterHeight
	requiredClusterDepth
	nonPortableClusterSize
	clusterSchedulingPolicy
)

// portableClusterSize is the largest that a kernel may have without opting in to more.
const portableClusterSize = 8

func newFunction(m *module, k *driver.Kernel) *function {
	e := k.Entry
	return &function{k, m, map[functionAttribute]int{
		maxDynamicShared: max(portableSharedBytes-e.StaticSharedBytes(), 0), preferredCarveout: -1,
		clusterSizeMustBeSet: bit(e.ExplicitCluster),
		requiredClusterWidth: e.RequiredCluster[0], requiredClusterHeight: e.RequiredCluster[1], requiredClusterDepth: e.RequiredCluster[2],
		nonPortableClusterSize: 0, clusterSchedulingPolicy: 0,
	}}
}

// function finds a kernel by its handle, or by the address that stands for it on the host.
func (p *Process) function(handle uint64) (*function, error) {
	if f := p.functions[handle]; f != nil {
		return f, nil
	}
	s, registered := p.registry.symbols[handle]
	if !registered {
		return nil, reject(p.either(invalidDeviceFunction, invalidHandle), "%#x is not a kernel", handle)
	}
	m, err := p.registeredModule(s.fatbin)
	if err != nil {
		return nil, err
	}
	k := m.kernel(s.name)
	if k == nil {
		return nil, reject(invalidDeviceFunction, "the program's PTX has no kernel %s", s.name)
	}
	p.functions[handle] = newFunction(m, k)
	return p.functions[handle], nil
}

// withFunction calls use with the kernel of a handle.
func (p *Process) withFunction(handle uint64, use func(f *function) error) error {
	f, err := p.function(handle)
	if err != nil {
		return err
	}
	return use(f)
}

func (p *Process) functionCalls() table {
	return table{
		"cudaFuncGetAttributes": p.getFunctionAttributes,
		"cuFuncGetAttribute cuKernelGetAttribute": func(out uint64, a functionAttribute, handle uint64) error {
			if a < 0 || a > clusterSchedulingPolicy {
				return invalidValue
			}
			return p.withFunction(handle, func(f *function) error { return p.put32(out, f.attribute(a)) })
		},
		"cudaFuncSetAttribute cudaKernelSetAttributeForDevice cuFuncSetAttribute": p.setFunctionAttribute,
		"cuKernelSetAttribute": func(a functionAttribute, value int32, handle uint64) error {
			return p.setFunctionAttribute(handle, a, value)
		},
		"cudaFuncGetName cuFuncGetName cuKernelGetName": func(out, handle uint64) error {
			return p.withFunction(handle, func(f *function) error { return p.put64(out, p.lastingString(f.Entry.Name)) })
		},
		"cudaFuncGetParamCount cuFuncGetParamCount cuKernelGetParamCount": func(handle, out uint64) error {
			return p.withFunction(handle, func(f *function) error { return p.put64(out, uint64(len(f.Entry.Params))) })
		},
		"cudaFuncGetParamInfo cuFuncGetParamInfo cuKernelGetParamInfo": func(handle, index, offset, bytes uint64) error {
			return p.withFunction(handle, func(f *function) error {
				if index >= uint64(len(f.Entry.Params)) {
					return invalidValue
				}
				p.putOptional(bytes, uint64(f.Entry.Params[index].Bytes), 8)
				return p.put64(offset, uint64(f.Entry.Params[index].Offset))
			})
		},
		"cudaFuncSetCacheConfig cudaFuncSetSharedMemConfig cuFuncSetCacheConfig cuFuncSetSharedMemConfig cuKernelSetCacheConfig cuFuncLoad": succeed,
	}
}

func (f *function) attribute(a functionAttribute) int {
	switch a {
	case functionMaxThreads:
		return f.maxThreads()
	case functionSharedBytes:
		return f.Entry.StaticSharedBytes()
	case functionLocalBytes:
		return f.Machine.StackBytes
	case functionRegisters:
		return f.Registers(sm90.Dim3{sm90.WarpSize, 1, 1})
	case functionPTXVersion:
		return f.Module.Parsed.Architecture()
	case functionBinaryVersion:
		return 90
	}
	return f.settable[a]
}

// maxThreads is the largest block that the kernel's launch bounds and registers allow.
func (f *function) maxThreads() int {
	most := sm90.MaxThreads
	if bound := cmp.Or(f.Entry.RequiredBlock, f.Entry.MaxBlock); bound != (sm90.Dim3{}) {
		most = min(most, int(bound.Count()))
	}
	return sort.Search(most, func(threads int) bool {
		l := sm90.Launch{Block: sm90.Dim3{threads + 1, 1, 1}}
		l.Registers = f.Registers(l.Block)
		return l.Occupancy().CTAsPerSM == 0
	})
}

func (p *Process) getFunctionAttributes(out, handle uint64) error {
	return p.withFunction(handle, func(f *function) error {
		// This is cudaFuncAttributes, without what is reserved at its end.
		var attributes struct {
			Sizes [3]int64
			Ints  [13]int32
		}
		for i, a := range []functionAttribute{functionSharedBytes, functionConstBytes, functionLocalBytes} {
			attributes.Sizes[i] = int64(f.attribute(a))
		}
		for i, a := range []functionAttribute{
			functionMaxThreads, functionRegisters, functionPTXVersion, functionBinaryVersion, functionCacheModeCA,
			maxDynamicShared, preferredCarveout, clusterSizeMustBeSet, requiredClusterWidth, requiredClusterHeight,
			requiredClusterDepth, clusterSchedulingPolicy, nonPortableClusterSize,
		} {
			attributes.Ints[i] = int32(f.attribute(a))
		}
		return p.store(out, attributes)
	})
}

func (p *Process) setFunctionAttribute(handle uint64, a functionAttribute, value int32) error {
	return p.withFunction(handle, func(f *function) error {
		_, settable := f.settable[a]
		static := f.Entry.StaticSharedBytes()
		switch {
		case !settable, a != preferredCarveout && value < 0, a == preferredCarveout && (value < -1 || value > 100):
			return invalidValue
		case a >= requiredClusterWidth && a <= requiredClusterDepth && f.Entry.RequiredCluster != (sm90.Dim3{}):
			return reject(notPermitted, "%s was compiled for clusters of %v", shortName(f.Kernel), f.Entry.RequiredCluster)
		case a == maxDynamicShared && static+int(value) > sm90.MaxSharedBytes:
			return reject(invalidValue, "%s has %d bytes of static shared memory, and with %d dynamic that passes the limit of %d",
				shortName(f.Kernel), static, value, sm90.MaxSharedBytes)
		}
		f.settable[a] = int(value)
		return nil
	})
}
