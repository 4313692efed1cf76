package cuda

import (
	"cmp"
	"maps"
	"slices"
	"strings"
)

// driverVersion is that of the newest runtime that hopsim stands in for, as 1000 times the major plus 10 times the minor.
const driverVersion = 13020

// onlyContext is the handle of the device's one context, which is always current.
const onlyContext = firstHandle

// uuid is the same for every simulated GPU.
const uuid = "hopsim-simulated"

func checkDevice(device int32) error {
	if device != 0 {
		return invalidDevice
	}
	return nil
}

// gives returns the handler of a call whose one result is a constant int.
func (p *Process) gives(value int) func(out uint64) error {
	return func(out uint64) error { return p.put32(out, value) }
}

func (p *Process) deviceQueries() table {
	const lazyLoading = 2
	return table{
		"cudaGetDeviceCount cuDeviceGetCount":                             p.gives(1),
		"cudaGetDevice cudaChooseDevice cuCtxGetDevice cuCtxGetDevice_v2": p.gives(0),
		"cudaDriverGetVersion cuDriverGetVersion":                         p.gives(driverVersion),
		"cuModuleGetLoadingMode":                                          p.gives(lazyLoading),
		"cudaRuntimeGetVersion":                                           p.runtimeVersion,
		"cudaSetDevice cudaInitDevice":                                    checkDevice,
		"cuDeviceGet":                                                     func(out uint64, device int32) error { return cmp.Or(checkDevice(device), p.put32(out, 0)) },
		"cudaDeviceGetAttribute cuDeviceGetAttribute":                     p.getDeviceAttribute,
		"cudaGetDeviceProperties cudaGetDeviceProperties_v2":              p.getDeviceProperties,
		"cuDeviceGetName": func(out uint64, capacity, device int32) error {
			return cmp.Or(checkDevice(device), p.storeString(out, capacity, p.deviceName()))
		},
		"cudaDeviceGetPCIBusId cuDeviceGetPCIBusId": func(out uint64, capacity, device int32) error {
			return cmp.Or(checkDevice(device), p.storeString(out, capacity, "0000:00:00.0"))
		},
		"cuDeviceGetUuid cuDeviceGetUuid_v2": func(out uint64, device int32) error {
			return cmp.Or(checkDevice(device), p.writeHost(out, []byte(uuid)))
		},
		"cuDeviceTotalMem_v2": func(out uint64, device int32) error {
			return cmp.Or(checkDevice(device), p.put64(out, uint64(p.totalBytes())))
		},
		"cuDeviceComputeCapability": func(major, minor uint64, device int32) error {
			return cmp.Or(checkDevice(device), p.put32(major, 9), p.put32(minor, 0))
		},
		"cudaDeviceCanAccessPeer cuDeviceCanAccessPeer": func(out uint64, device, peer int32) error {
			return cmp.Or(checkDevice(device), checkDevice(peer), p.put32(out, 0))
		},
		"cudaDeviceReset cudaThreadExit cuDevicePrimaryCtxReset_v2": p.reset,
		"cuCtxCreate_v2 cuCtxCreate_v3 cuCtxCreate_v4":              p.createContext,
		"cuCtxDestroy_v2": p.destroyContext,
		"cuCtxGetCurrent cuDevicePrimaryCtxRetain": func(out uint64) error {
			return p.put64(out, onlyContext)
		},
		"cuCtxPopCurrent_v2": func(out uint64) { p.putOptional(out, onlyContext, 8) },
		"cuDevicePrimaryCtxGetState": func(device int32, flags, active uint64) error {
			return cmp.Or(checkDevice(device), p.put32(flags, 0), p.put32(active, 1))
		},
		"cuCtxSetCurrent cuCtxPushCurrent_v2 cuDevicePrimaryCtxRelease_v2 cuDevicePrimaryCtxSetFlags_v2 cudaSetDeviceFlags": succeed,
	}
}

func (p *Process) contextCalls() table {
	const mapHost, fourByteBanks = 8, 1
	return table{
		"cudaDeviceSynchronize cudaThreadSynchronize cuCtxSynchronize cuCtxSynchronize_v2": p.waitForDevice,
		"cudaGetDeviceFlags cuCtxGetFlags":                                                 p.gives(mapHost),
		"cudaDeviceGetCacheConfig cuCtxGetCacheConfig":                                     p.gives(0),
		"cudaDeviceGetSharedMemConfig cuCtxGetSharedMemConfig":                             p.gives(fourByteBanks),
		"cudaDeviceGetLimit cuCtxGetLimit":                                                 p.getLimit,
		"cudaDeviceSetLimit cuCtxSetLimit":                                                 p.setLimit,
		"cudaMemGetInfo cuMemGetInfo_v2": func(free, total uint64) {
			p.putOptional(free, uint64(p.freeBytes()), 8)
			p.putOptional(total, uint64(p.totalBytes()), 8)
		},
		"cudaDeviceSetCacheConfig cuCtxSetCacheConfig cudaDeviceSetSharedMemConfig cuCtxSetSharedMemConfig": succeed,
		"cudaCtxResetPersistingL2Cache cuCtxResetPersistingL2Cache":                                         succeed,
	}
}

func (p *Process) runtimeVersion(out uint64) error {
	if p.call.Runtime == 12 {
		return p.put32(out, 12090)
	}
	return p.put32(out, driverVersion)
}

// deviceName turns "H100 SXM5, 80 GB HBM3" into "NVIDIA H100 SXM5 (hopsim)".
func (p *Process) deviceName() string {
	model, _, _ := strings.Cut(p.preset.Description, ",")
	return "NVIDIA " + strings.TrimPrefix(model, "based on ") + " (hopsim)"
}

func (p *Process) totalBytes() int64 { return int64(p.preset.HBMGiB * (1 << 30)) }

// reset ends all that the program made on the device, and a sticky error with it.
func (p *Process) reset() {
	p.contexts = 0
	if p.gpu == nil {
		return
	}
	p.flushOutput()
	p.device.SynchronizeAll()
	for _, a := range p.allocations() {
		p.release(a)
	}
	for _, handle := range slices.Sorted(maps.Keys(p.modules)) {
		p.unload(handle)
	}
	p.gpu = nil
}

func (p *Process) createContext(out uint64) error {
	if p.contexts == 0 && p.gpu != nil {
		p.contexts++ // The primary context is in use, and outlives this one.
	}
	p.contexts++
	return p.put64(out, onlyContext)
}

// destroyContext frees nothing until the last one goes, since what belongs to which is not known.
func (p *Process) destroyContext() {
	p.contexts = max(p.contexts-1, 0)
	if p.contexts == 0 {
		p.reset()
	}
}

// defaultLimits is by cudaLimit: the stack, printf's buffer, malloc's heap, the depth and number of launches from the
// device, L2's fetch granularity and its persisting part. They are kept for the program to read, and change nothing.
func defaultLimits() map[uint32]uint64 {
	return map[uint32]uint64{0: 1024, 1: 1 << 20, 2: 8 << 20, 3: 2, 4: 2048, 5: 64, 6: 0}
}

func (p *Process) getLimit(out uint64, limit uint32) error {
	value, known := p.limits[limit]
	if !known {
		return unsupportedLimit
	}
	return p.put64(out, value)
}

func (p *Process) setLimit(limit uint32, value uint64) error {
	if _, known := p.limits[limit]; !known {
		return unsupportedLimit
	}
	p.limits[limit] = value
	return nil
}
