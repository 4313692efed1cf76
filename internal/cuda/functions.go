package cuda

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"
)

// table gives the handler for each list of C functions whose arguments begin alike.
type table map[string]any

// bind gives the handler of each function that hopsim has.
func (p *Process) bind() map[string]handler {
	handlers := map[string]handler{}
	add := func(needsDevice bool, tables ...table) {
		for _, t := range tables {
			for names, f := range t {
				queued, hasStream := f.(inStream)
				if hasStream {
					f = queued.function
				}
				for name := range strings.FieldsSeq(names) {
					handlers[name] = handler{reflect.ValueOf(f), needsDevice, hasStream}
				}
			}
		}
	}
	add(false, p.hostCalls(), p.deviceQueries(), p.registrationCalls(), p.pythonHostCalls())
	add(true, p.contextCalls(), p.memoryCalls(), p.pointerCalls(), p.copyCalls(), p.streamCalls(), p.moduleCalls(), p.functionCalls(),
		p.occupancyCalls(), p.launchCalls(), p.tensorMapCalls(), p.pythonDeviceCalls())
	return handlers
}

// succeed is the handler of a call that has nothing to do in a simulation, such as a hint.
func succeed() {}

func (p *Process) hostCalls() table {
	return table{
		"cudaGetLastError":        p.getLastError,
		"cudaPeekAtLastError":     p.peekAtLastError,
		"cudaGetErrorName":        p.runtimeErrorName,
		"cudaGetErrorString":      p.runtimeErrorString,
		"cuGetErrorName":          p.driverErrorName,
		"cuGetErrorString":        p.driverErrorString,
		"cudaGetDriverEntryPoint": func(name, out, _, status uint64) error { return p.entryPoint(name, out, driverVersion, status) },
		"cudaGetDriverEntryPointByVersion": func(name, out uint64, version int32, _, status uint64) error {
			return p.entryPoint(name, out, version, status)
		},
		"cuGetProcAddress": func(name, out uint64, version int32) error { return p.entryPoint(name, out, version, 0) },
		"cuGetProcAddress_v2": func(name, out uint64, version int32, _, status uint64) error {
			return p.entryPoint(name, out, version, status)
		},
		"cuGetExportTable":            p.refuseExportTable,
		"__cudaPushCallConfiguration": p.pushConfiguration,
		"__cudaPopCallConfiguration":  p.popConfiguration,
		"cuInit cuProfilerStart cuProfilerStop cudaProfilerStart cudaProfilerStop": succeed,
	}
}

// RuntimeFunctions lists the functions of libcudart that hopsim has.
func RuntimeFunctions() []string { return implemented(true) }

// DriverFunctions lists the functions of libcuda that hopsim has, its own among them.
func DriverFunctions() []string { return implemented(false) }

// SpareFunctions lists functions that libcuda must have too, after those. They stand for the ones that a program looks
// up by name and hopsim lacks, so that those are refused when they are called and not before.
func SpareFunctions() []string {
	names := make([]string, maxSpares)
	for i := range names {
		names[i] = sparePrefix + strconv.Itoa(i)
	}
	return names
}

const (
	sparePrefix = "hopsimSpare"
	maxSpares   = 1024
)

func implemented(runtime bool) []string {
	names := slices.Sorted(maps.Keys(new(Process).bind()))
	return slices.DeleteFunc(names, func(name string) bool { return isRuntime(name) != runtime })
}

// MayTakeStream reports whether a function may have a twin for programs that are built with a default stream per thread.
func MayTakeStream(name string) bool {
	return slices.ContainsFunc([]string{"Stream", "Async", "Launch", "Memcpy", "Memset", "EventRecord", "EntryPoint", "GetProcAddress"},
		func(word string) bool { return strings.Contains(name, word) })
}

func isRuntime(name string) bool { return strings.HasPrefix(strings.TrimLeft(name, "_"), "cuda") }

// splitVersion turns cuMemAlloc_v2 into cuMemAlloc and 2.
func splitVersion(name string) (base string, version int) {
	base, suffix, _ := strings.Cut(name, "_v")
	version, _ = strconv.Atoi(suffix)
	return base, version
}

// entryPoint looks up a function of the driver by its name without a version.
func (p *Process) entryPoint(nameAddress, out uint64, cudaVersion int32, status uint64) error {
	name, err := p.loadString(nameAddress, maxNameBytes)
	if err != nil {
		return err
	}
	if p.driverFunctions == nil {
		p.driverFunctions = DriverFunctions()
	}
	index := -1
	for i, candidate := range p.driverFunctions {
		// The list is sorted, so the newest version is the last. Of all these functions only one changed the arguments
		// that hopsim reads.
		base, version := splitVersion(candidate)
		if base == name && (base != "cuGetProcAddress" || version == 0 || cudaVersion >= 12000) {
			index = i
		}
	}
	if index < 0 {
		index = p.spareFor(name)
	}
	const found, symbolNotFound = 0, 1
	if index < 0 {
		p.putOptional(status, symbolNotFound, 4)
		return p.put64(out, 0)
	}
	p.putOptional(status, found, 4)
	return p.put64(out, p.program.Function(index))
}

// spareFor gives the index of the function that will refuse a call by this name, or -1 if the driver can have none.
func (p *Process) spareFor(name string) int {
	if !strings.HasPrefix(name, "cu") || isRuntime(name) || strings.Contains(name, "_v") {
		return -1
	}
	if !slices.Contains(p.spares, name) {
		if len(p.spares) == maxSpares {
			return -1
		}
		p.spares = append(p.spares, name)
	}
	return len(p.driverFunctions) + slices.Index(p.spares, name)
}

// refuseCall is the error for a function that hopsim lacks.
func (p *Process) refuseCall() error {
	name := p.call.Name
	if i, err := strconv.Atoi(strings.TrimPrefix(name, sparePrefix)); err == nil && i < len(p.spares) {
		name = p.spares[i]
	}
	return refusal(name)
}

func refusal(name string) error {
	for _, library := range Libraries() {
		if strings.HasPrefix(name, library.Prefix) {
			return fmt.Errorf("the program calls %s. hopsim cannot run %s, whose kernels are not PTX that the program holds; "+
				"do that work on the host, or leave it out", name, library.Name)
		}
	}
	for _, feature := range []struct{ word, name string }{
		{"Graph", "CUDA graphs"}, {"Capture", "CUDA graphs"}, {"Tex", "textures"}, {"Surf", "surfaces"}, {"Array", "textures"},
		{"Channel", "textures"}, {"Ipc", "memory shared between processes"}, {"Peer", "a second GPU"}, {"Link", "linking"},
	} {
		if strings.Contains(name, feature.word) {
			return fmt.Errorf("the program calls %s, and hopsim does not model %s", name, feature.name)
		}
	}
	return fmt.Errorf("the program calls %s, which hopsim does not have", name)
}

// Library is one of NVIDIA's that brings kernels of its own.
type Library struct {
	// Prefix starts the names of its functions, and follows "lib" in the name of its file.
	Name, Prefix string
}

// Libraries lists those that hopsim refuses by name.
func Libraries() []Library {
	return []Library{
		{"cuBLAS", "cublas"}, {"cuDNN", "cudnn"}, {"cuFFT", "cufft"}, {"cuRAND", "curand"}, {"cuSOLVER", "cusolver"},
		{"cuSPARSE", "cusparse"}, {"cuTENSOR", "cutensor"}, {"NCCL", "nccl"}, {"NPP", "npp"}, {"nvJPEG", "nvjpeg"},
	}
}

// refuseExportTable answers the first private call that NVIDIA's own runtime makes. It is linked into the caller.
func (p *Process) refuseExportTable() error {
	caller := p.program.Name()
	for _, r := range p.program.Regions() {
		if r.Start <= p.call.Caller && p.call.Caller < r.End {
			caller = r.Name[strings.LastIndex(r.Name, "/")+1:]
		}
	}
	for _, library := range Libraries() {
		if strings.HasPrefix(caller, "lib"+library.Prefix) {
			return refusal(library.Prefix + "* in " + caller)
		}
	}
	return fmt.Errorf("%s has the CUDA runtime linked in statically, which is nvcc's default, so hopsim cannot stand in for it. "+
		"Build it again with -cudart shared (in CMake, set CMAKE_CUDA_RUNTIME_LIBRARY to Shared)", caller)
}
