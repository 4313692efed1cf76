package cuda

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/hopsim/hopsim/internal/driver"
	"github.com/hopsim/hopsim/internal/launchrule"
	"github.com/hopsim/hopsim/sm90"
)

func (p *Process) launchCalls() table {
	fromRuntime := func(cooperative bool) any {
		return func(handle uint64, grid, block dim3, args, sharedBytes, stream uint64) error {
			c := launchConfig{grid: grid, block: block, dynamicSharedBytes: sharedBytes, stream: stream, cooperative: cooperative}
			return p.launch(handle, c, args, 0)
		}
	}
	fromDriver := func(cooperative bool) any {
		return func(handle uint64, gridX, gridY, gridZ, blockX, blockY, blockZ, sharedBytes uint32, stream, args, extra uint64) error {
			c := launchConfig{
				grid: dim3{gridX, gridY, gridZ}, block: dim3{blockX, blockY, blockZ},
				dynamicSharedBytes: uint64(sharedBytes), stream: stream, cooperative: cooperative,
			}
			if cooperative {
				extra = 0 // It has no such parameter.
			}
			return p.launch(handle, c, args, extra)
		}
	}
	return table{
		"cudaLaunchKernel __cudaLaunchKernel": fromRuntime(false),
		"cudaLaunchCooperativeKernel":         fromRuntime(true),
		"cudaLaunchKernelExC":                 func(config, handle, args uint64) error { return p.launchEx(config, handle, args, 0) },
		"cuLaunchKernel":                      fromDriver(false),
		"cuLaunchCooperativeKernel":           fromDriver(true),
		"cuLaunchKernelEx":                    p.launchEx,
	}
}

func (p *Process) launchEx(configAddress, handle, args, extra uint64) error {
	c, err := p.loadConfig(configAddress)
	if err != nil {
		return err
	}
	return p.launch(handle, c, args, extra)
}

// launch runs a kernel to its end. What goes wrong in the kernel is returned by the next call that waits for it.
func (p *Process) launch(handle uint64, c launchConfig, args, extra uint64) error {
	f, err := p.function(handle)
	if err != nil {
		return err
	}
	l := driver.Launch{Kernel: f.Kernel, Grid: c.grid.shape(), Block: c.block.shape(), DynamicSharedBytes: int(c.dynamicSharedBytes)}
	l.Cluster, err = f.clusterOf(c)
	if err == nil {
		err = p.checkLaunch(f, c, l.Cluster)
	}
	if err == nil {
		l.Args, err = p.loadArguments(f, args, extra)
	}
	if err == nil && p.fault == success {
		l.Stream, l.Dependent = p.queueOf(c.stream), c.dependent
		err = p.run(l)
	}
	if r, rejected := errors.AsType[*rejection](err); rejected {
		return reject(r.code, "%s was not launched: %s", shortName(f.Kernel), r.reason)
	}
	for _, event := range c.events {
		err = cmp.Or(err, p.recordEvent(event, c.stream))
	}
	return err
}

// shortName is a kernel's name, cut short if its template arguments would fill the screen.
func shortName(k *driver.Kernel) string { return fmt.Sprintf("%.120s", k.Name) }

func (p *Process) run(l driver.Launch) error {
	p.flushOutput()
	outcome, err := p.device.Launch(p.ctx, l, p.observer.Options(l.Kernel))
	if broken, ok := errors.AsType[*launchrule.Error](err); ok {
		return reject(codeFor(broken), "%s", broken.Message)
	}
	if p.ctx.Err() != nil {
		return p.ctx.Err()
	}
	if err != nil {
		// The program may have other kernels to try, as a suite of tests has.
		p.observer.Failed(fmt.Errorf("cannot run %s: %w", shortName(l.Kernel), err))
		p.fault = notSupported
		return nil
	}
	p.observer.Launched(outcome)
	if slices.ContainsFunc(outcome.Touched, func(a *driver.Allocation) bool { return a.Bytes > 0 && p.find(a.Address).onHost() }) {
		p.observer.Note(shortName(l.Kernel) + " uses pinned host memory, which is timed as if it were in HBM")
	}
	p.output, p.fault = append(p.output, outcome.Result.Output...), faultOf(outcome)
	sharedWithHost := slices.ContainsFunc(outcome.Touched, func(a *driver.Allocation) bool { return a.HostAddress == a.Address })
	if p.fault == launchTimeout && (sharedWithHost || len(p.streams) > 0) {
		p.observer.Note("each launch runs to its end before the program goes on, so a kernel that waits for the host, " +
			"or for later work in another stream, hangs here though it may not on a GPU")
	}
	return nil
}

func codeFor(broken *launchrule.Error) code {
	switch broken.Key {
	case launchrule.Registers:
		return launchOutOfResources
	case launchrule.Cluster:
		return invalidClusterSize
	}
	return invalidValue
}

// checkLaunch applies the rules that CUDA has beyond those of the chip, and those that have a code of their own.
func (p *Process) checkLaunch(f *function, c launchConfig, cluster sm90.Dim3) error {
	if err := p.checkStream(c.stream); err != nil {
		return err
	}
	grid, block, limits := c.grid.shape(), c.block.shape(), p.attributes()
	badShape := p.either(invalidConfiguration, invalidValue)
	for axis, name := range []string{"x", "y", "z"} {
		if most := limits[maxGridDimX+attribute(axis)]; grid[axis] < 1 || grid[axis] > most {
			return reject(badShape, "grid.%s is %d; it must be 1 to %d", name, grid[axis], most)
		}
		if most := limits[maxBlockDimX+attribute(axis)]; block[axis] < 1 || block[axis] > most {
			return reject(badShape, "block.%s is %d; it must be 1 to %d", name, block[axis], most)
		}
		if grid[axis]%max(cluster[axis], 1) != 0 {
			return reject(invalidClusterSize, "grid.%s (%d) must be a multiple of cluster.%[1]s (%[3]d)", name, grid[axis], cluster[axis])
		}
	}
	mostShared := f.settable[maxDynamicShared]
	if c.nonPortableShared {
		mostShared = sm90.MaxSharedBytes - f.Entry.StaticSharedBytes()
	}
	switch {
	case block.Count() > sm90.MaxThreads:
		return reject(badShape, "a block of %v has %d threads; the limit is %d", block, block.Count(), sm90.MaxThreads)
	case c.dynamicSharedBytes > uint64(mostShared):
		return reject(invalidValue, "it asks for %d bytes of dynamic shared memory and may have %d; cudaFuncSetAttribute with "+
			"cudaFuncAttributeMaxDynamicSharedMemorySize allows up to %d", c.dynamicSharedBytes, mostShared, sm90.MaxSharedBytes-f.Entry.StaticSharedBytes())
	case !c.cooperative:
		return nil
	}
	clusters, err := p.residentClusters(f, c, int(cluster.Count()))
	if fit := int64(clusters) * cluster.Count(); err == nil && fit > 0 && grid.Count() > fit {
		return reject(cooperativeLaunchTooLarge, "a cooperative launch must fit the chip at once, but it has %d CTAs and %d fit", grid.Count(), fit)
	}
	return nil // If the kernel does not compile, the launch says so.
}

func (f *function) requiredCluster() sm90.Dim3 {
	return sm90.Dim3{f.settable[requiredClusterWidth], f.settable[requiredClusterHeight], f.settable[requiredClusterDepth]}
}

func (f *function) maxClusterSize(c launchConfig) int {
	if c.nonPortableCluster || f.settable[nonPortableClusterSize] != 0 {
		return sm90.MaxClusterSize
	}
	return portableClusterSize
}

// clusterOf gives the shape of a launch's clusters, which is zero if it has none.
func (f *function) clusterOf(c launchConfig) (sm90.Dim3, error) {
	required := f.requiredCluster()
	cluster := cmp.Or(c.cluster.shape(), required)
	switch {
	case cluster != sm90.Dim3{} && slices.Contains(cluster[:], 0):
		return cluster, reject(invalidClusterSize, "a cluster's sizes are %d, %d and %d; each must be at least 1", cluster[0], cluster[1], cluster[2])
	case required != sm90.Dim3{} && cluster != required:
		return cluster, reject(invalidClusterSize, "the cluster is %v, but the kernel requires %v", cluster, required)
	case cluster == sm90.Dim3{} && f.settable[clusterSizeMustBeSet] != 0:
		return cluster, reject(invalidClusterSize, "the kernel must be launched with a cluster shape")
	case max(cluster[0], cluster[1], cluster[2]) > sm90.MaxClusterSize || cluster.Count() > sm90.MaxClusterSize:
		return cluster, reject(invalidClusterSize, "a cluster of %v has more than the limit of %d CTAs", cluster, sm90.MaxClusterSize)
	case cluster.Count() > int64(f.maxClusterSize(c)):
		return cluster, reject(invalidClusterSize, "a cluster of %v has more than %d CTAs, which needs cudaFuncSetAttribute with "+
			"cudaFuncAttributeNonPortableClusterSizeAllowed", cluster, portableClusterSize)
	}
	return cluster, nil
}

// loadArguments reads each argument through a list of pointers, or else from the buffer that extra names.
func (p *Process) loadArguments(f *function, list, extra uint64) ([][]byte, error) {
	params := f.Entry.Params
	args, addresses := make([][]byte, len(params)), make([]uint64, len(params))
	switch {
	case len(params) == 0:
		return nil, nil
	case list != 0 && extra != 0:
		return nil, reject(invalidValue, "it was given arguments in both kernelParams and extra")
	case list != 0:
		if err := p.load(list, addresses); err != nil {
			return nil, err
		}
	default:
		buffer, err := p.parameterBuffer(extra)
		if err != nil {
			return nil, err
		}
		for i, param := range params {
			addresses[i] = buffer + uint64(param.Offset)
		}
	}
	for i, param := range params {
		args[i] = make([]byte, param.Bytes)
	}
	if p.program.ReadEach(args, addresses) != nil {
		return nil, reject(invalidValue, "it has %d parameters, and the list of arguments must hold the host address of each", len(params))
	}
	return args, nil
}

// parameterBuffer finds CU_LAUNCH_PARAM_BUFFER_POINTER in a list of names and values that ends with null.
func (p *Process) parameterBuffer(extra uint64) (uint64, error) {
	const end, bufferPointer = 0, 1
	for ; extra != 0; extra += 16 {
		var name, value uint64
		if err := p.load(extra, &name); err != nil || name == end {
			break
		}
		if name == bufferPointer {
			err := p.load(extra+8, &value)
			return value, err
		}
	}
	return 0, reject(invalidValue, "it has parameters, but was given no arguments")
}
