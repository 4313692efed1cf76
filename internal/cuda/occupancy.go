package cuda

import (
	"cmp"
	"errors"
	"sort"

	"github.com/hopsim/hopsim/internal/launchrule"
	"github.com/hopsim/hopsim/internal/ptx/loader"
	"github.com/hopsim/hopsim/sm90"
)

func (p *Process) occupancyCalls() table {
	return table{
		"cudaOccupancyMaxActiveBlocksPerMultiprocessor cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags": p.maxActiveBlocks,
		"cuOccupancyMaxActiveBlocksPerMultiprocessor cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags":     p.maxActiveBlocks,
		"cudaOccupancyAvailableDynamicSMemPerBlock cuOccupancyAvailableDynamicSMemPerBlock":                    p.availableDynamicShared,
		"cudaOccupancyMaxActiveClusters cuOccupancyMaxActiveClusters":                                          p.maxActiveClusters,
		"cudaOccupancyMaxPotentialClusterSize cuOccupancyMaxPotentialClusterSize":                              p.maxPotentialClusterSize,
		"cuOccupancyMaxPotentialBlockSize cuOccupancyMaxPotentialBlockSizeWithFlags":                           p.maxPotentialBlockSize,
	}
}

// ctasPerSM is how many CTAs an SM holds at once. It is 0 if the launch would be rejected.
func (f *function) ctasPerSM(block sm90.Dim3, dynamicSharedBytes uint64) (int, error) {
	if block.Count() > int64(f.maxThreads()) || dynamicSharedBytes > uint64(f.settable[maxDynamicShared]) {
		return 0, nil
	}
	// A query gives only the number of threads, which need not be in the shape that the kernel requires.
	if required := f.Entry.RequiredBlock; required.Count() == block.Count() {
		block = required
	}
	config := loader.Config{Block: block, DynamicSharedBytes: int(dynamicSharedBytes), Registers: f.Registers(block)}
	for _, param := range f.Entry.Params {
		config.Args = append(config.Args, make([]byte, param.Bytes))
	}
	launch, err := f.Bind(config)
	if _, rejected := errors.AsType[*launchrule.Error](err); rejected {
		return 0, nil
	}
	return launch.Occupancy().CTAsPerSM, err
}

func (p *Process) maxActiveBlocks(out, handle uint64, threads int32, dynamicSharedBytes uint64) error {
	if threads <= 0 {
		return invalidValue
	}
	return p.withFunction(handle, func(f *function) error {
		ctas, err := f.ctasPerSM(sm90.Dim3{int(threads), 1, 1}, dynamicSharedBytes)
		return cmp.Or(err, p.put32(out, ctas))
	})
}

func (p *Process) availableDynamicShared(out, handle uint64, ctas, threads int32) error {
	if ctas <= 0 || threads <= 0 {
		return invalidValue
	}
	return p.withFunction(handle, func(f *function) (err error) {
		tooMany := sort.Search(f.settable[maxDynamicShared]+1, func(bytes int) bool {
			fit, bindErr := f.ctasPerSM(sm90.Dim3{int(threads), 1, 1}, uint64(bytes))
			err = cmp.Or(err, bindErr)
			return fit < int(ctas)
		})
		if tooMany == 0 {
			return cmp.Or(err, error(invalidValue))
		}
		return cmp.Or(err, p.put64(out, uint64(tooMany-1)))
	})
}

// maxPotentialBlockSize chooses the largest of the blocks that put the most threads on an SM.
func (p *Process) maxPotentialBlockSize(gridOut, blockOut, handle, sharedFunction, dynamicSharedBytes uint64, limit int32) error {
	if sharedFunction != 0 {
		return refusal(p.calledAs() + " with a function that gives the shared size")
	}
	return p.withFunction(handle, func(f *function) error {
		most := f.maxThreads()
		if limit > 0 {
			most = min(most, int(limit))
		}
		bestThreads, bestCTAs := 0, 0
		for threads := most; threads > 0; threads = (threads - 1) / sm90.WarpSize * sm90.WarpSize {
			ctas, err := f.ctasPerSM(sm90.Dim3{threads, 1, 1}, dynamicSharedBytes)
			if err != nil {
				return err
			}
			if threads*ctas > bestThreads*bestCTAs {
				bestThreads, bestCTAs = threads, ctas
			}
		}
		return cmp.Or(p.put32(gridOut, bestCTAs*p.preset.SMs()), p.put32(blockOut, bestThreads))
	})
}

// residentClusters is how many clusters of a size the chip holds at once.
func (p *Process) residentClusters(f *function, c launchConfig, size int) (int, error) {
	ctas, err := f.ctasPerSM(c.block.shape(), c.dynamicSharedBytes)
	return p.preset.ResidentClusters(size, ctas), err
}

func (p *Process) maxActiveClusters(out, handle, configAddress uint64) error {
	c, err := p.loadConfig(configAddress)
	if err != nil {
		return err
	}
	return p.withFunction(handle, func(f *function) error {
		cluster, err := f.clusterOf(c)
		if err != nil {
			return err
		}
		if cluster == (sm90.Dim3{}) {
			return reject(invalidClusterSize, "neither the kernel nor the configuration gives a cluster shape")
		}
		clusters, err := p.residentClusters(f, c, int(cluster.Count()))
		return cmp.Or(err, p.put32(out, clusters))
	})
}

func (p *Process) maxPotentialClusterSize(out, handle, configAddress uint64) error {
	c, err := p.loadConfig(configAddress)
	if err != nil {
		return err
	}
	return p.withFunction(handle, func(f *function) error {
		if required := f.requiredCluster(); required != (sm90.Dim3{}) {
			return p.put32(out, int(required.Count()))
		}
		for size := min(f.maxClusterSize(c), cmp.Or(f.Entry.MaxClusterRank, sm90.MaxClusterSize)); size > 0; size-- {
			if clusters, err := p.residentClusters(f, c, size); clusters > 0 || err != nil {
				return cmp.Or(err, p.put32(out, size))
			}
		}
		return p.put32(out, 0)
	})
}
