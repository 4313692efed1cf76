package sm90

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/hopsim/hopsim/internal/hostside"
	"github.com/hopsim/hopsim/internal/launchrule"
)

// Limits that every sm_90 part has (CUDA C++ Programming Guide, technical specifications).
const (
	WarpSize       = 32
	MaxThreads     = 1024   // per CTA
	MaxRegisters   = 255    // per thread
	MaxSharedBytes = 232448 // per CTA
	MaxClusterSize = 16
	// SharedBase is the address of a CTA's first shared byte; the system reserves what lies below.
	SharedBase = 1024
)

// Dim3 is x, y and z. In a Launch, a zero extent means 1.
type Dim3 [3]int

// Count is the product of the extents.
func (d Dim3) Count() int64 { return int64(max(d[0], 1)) * int64(max(d[1], 1)) * int64(max(d[2], 1)) }

// At splits a linear index, x fastest.
func (d Dim3) At(i int64) Dim3 {
	nx, ny := int64(max(d[0], 1)), int64(max(d[1], 1))
	return Dim3{int(i % nx), int(i / nx % ny), int(i / nx / ny)}
}

// String gives "(x,y,z)".
func (d Dim3) String() string { return fmt.Sprintf("(%d,%d,%d)", d[0], d[1], d[2]) }

func (d Dim3) filled() Dim3 { return Dim3{max(d[0], 1), max(d[1], 1), max(d[2], 1)} }

// Variable names a range of shared memory, so that findings can.
type Variable struct {
	Name    string
	Address uint32
	Bytes   int
	// ElementBytes, if set, makes the variable an array whose elements are named name[i].
	ElementBytes int
	// Dynamic is set if the launch chose its size, so that an access past the end is told what size it needs.
	Dynamic bool
}

// Launch is a kernel and the shape it runs in.
type Launch struct {
	Program              Program
	Grid, Block, Cluster Dim3
	// SharedBytes is static plus dynamic shared memory, from SharedBase up.
	SharedBytes int
	Variables   []Variable
	// Registers is per thread; 0 means 32.
	Registers int
	// InertProducts promises that no branch or address depends on the result of an MMA, except through a load that
	// Warp.Steer announces. Options.Sample then leaves the MMAs' arithmetic out.
	InertProducts bool
	// NamedBarriers is how many of the 16 the kernel uses; 0 means 1.
	NamedBarriers int
	// Tiles, if set, is the work that the clusters share.
	Tiles *Tiles
}

// Program is a kernel as the machine sees it. Package kernel makes one from a Go function.
type Program interface {
	// Start returns the code of a warp that begins now.
	Start(w *Warp) Stepper
	// Close is called once when a launch ends, finished or not, and abandons the warps that are left.
	Close()
}

// Stepper is the code of one warp.
type Stepper interface {
	// Step runs the warp's ready lanes until there are none, or until Warp.MustYield.
	Step()
}

// Options adjusts a run. The zero value is a normal run.
type Options struct {
	// Progress, if set, is called now and then with the work done, in units of its own, and the total if known.
	Progress func(done, total int64)
	// MaxInstructions stops a kernel that issues more. If it is 0, the limit is DefaultMaxInstructions, and a loop that
	// seems endless is also stopped or, if it may yet end, named on the standard logger. docs/model.md gives the rules.
	MaxInstructions int64
	// NoHazards turns off the checks that need happens-before: races, proxy fences, missed phases,
	// cluster lifetimes and uninitialised reads.
	NoHazards bool
	// Strict also reports what PTX forbids and common practice relies on.
	Strict bool
	// Schedule, if not 0, seeds jitter: random delays to warps and copies, under which a race can show.
	// Times then mean nothing.
	Schedule uint64
	// Sample simulates only a part of a large launch and extrapolates. Memory then has only that part's output.
	Sample bool
	// WholeLoops keeps Sample from skipping iterations of loops.
	WholeLoops bool
	// Record fills Result.Recording, and changes nothing else in the result.
	Record bool
	// RecordCTAs chooses whose activity Record keeps, by index in the grid, x fastest. None means the first cluster.
	RecordCTAs []int64

	hostOptions
	// loopsKept, if set, says why a sampled launch must run every iteration of its loops.
	loopsKept string
}

// hostOptions are those of hopsim's own driver, under a name that is not exported when it is embedded.
type hostOptions = hostside.Embedded

func (o *Options) host() *hostside.Options { return hostside.Of(&o.hostOptions) }

func (o *Options) maxInstructions() int64 { return cmp.Or(o.MaxInstructions, DefaultMaxInstructions) }

// MaxRecordedCTAs bounds Options.RecordCTAs.
const MaxRecordedCTAs = 64

// DefaultMaxInstructions is the limit on warp instructions in one launch.
const DefaultMaxInstructions = 20_000_000_000

// check applies the rules by which the driver refuses a launch.
func (l *Launch) check() error {
	for axis, name := range [3]string{"x", "y", "z"} {
		gridLimit, blockLimit := [3]int{1<<31 - 1, 65535, 65535}[axis], [3]int{1024, 1024, 64}[axis]
		switch grid, block, cluster := l.Grid[axis], l.Block[axis], l.Cluster[axis]; {
		case grid < 0 || grid > gridLimit:
			return launchrule.Errorf(launchrule.Grid, "grid.%s is %d; it must be 1 to %d", name, grid, gridLimit)
		case block < 0 || block > blockLimit:
			return launchrule.Errorf(launchrule.Block, "block.%s is %d; it must be 1 to %d", name, block, blockLimit)
		case cluster < 0 || cluster > MaxClusterSize:
			return launchrule.Errorf(launchrule.Cluster, "cluster.%s is %d; it must be 1 to %d", name, cluster, MaxClusterSize)
		case max(grid, 1)%max(cluster, 1) != 0:
			return launchrule.Errorf(launchrule.Grid, "grid.%s (%d) must be a multiple of cluster.%[1]s (%[3]d)", name, max(grid, 1), cluster)
		}
	}
	switch {
	case l.Program == nil:
		return errors.New("the launch has no program")
	case l.Block.Count() > MaxThreads:
		return launchrule.Errorf(launchrule.Block, "a block of %v has %d threads; the limit is %d", l.Block.filled(), l.Block.Count(), MaxThreads)
	case l.Cluster.Count() > MaxClusterSize:
		return launchrule.Errorf(launchrule.Cluster, "a cluster of %v has %d CTAs; the limit is %d", l.Cluster.filled(), l.Cluster.Count(), MaxClusterSize)
	case l.SharedBytes < 0 || l.SharedBytes > MaxSharedBytes:
		return launchrule.Errorf(launchrule.Shared, "a CTA asks for %d bytes of shared memory; the limit is %d", l.SharedBytes, MaxSharedBytes)
	case l.Registers < 0 || l.Registers > MaxRegisters:
		return launchrule.Errorf(launchrule.Registers, "a thread asks for %d registers; the limit is %d", l.Registers, MaxRegisters)
	case l.NamedBarriers < 0 || l.NamedBarriers > namedBarrierIDs:
		return fmt.Errorf("the kernel uses %d named barriers; a CTA has %d", l.NamedBarriers, namedBarrierIDs)
	case l.Occupancy().CTAsPerSM == 0:
		return launchrule.Errorf(launchrule.Registers, "%d threads with %d registers each do not fit an SM's register file; use fewer of either", l.Block.Count(), l.Registers)
	case l.Tiles != nil:
		return l.Tiles.check()
	}
	return nil
}

// checkRecording refuses a choice of CTAs to record that the launch cannot meet.
func (l *Launch) checkRecording(o Options) error {
	if !o.Record {
		return nil
	}
	if len(o.RecordCTAs) > MaxRecordedCTAs {
		return fmt.Errorf("%d CTAs are chosen for recording; the limit is %d", len(o.RecordCTAs), MaxRecordedCTAs)
	}
	for _, index := range o.RecordCTAs {
		if n := l.Grid.Count(); index < 0 || index >= n {
			return fmt.Errorf("CTA %d cannot be recorded: the launch has CTAs 0 to %d", index, n-1)
		}
	}
	return nil
}

// checkGrid refuses a grid that is too large to run in full.
func (l *Launch) checkGrid(o Options) error {
	if limit := o.maxInstructions(); l.Grid.Count() > limit/int64(l.warps()) {
		return launchrule.Errorf(launchrule.Grid, "a grid of %v cannot run within the limit of %d warp instructions", l.Grid.filled(), limit)
	}
	return nil
}
