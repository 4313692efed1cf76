package loader

import (
	"cmp"
	"fmt"

	"github.com/hopsim/hopsim/internal/launchrule"
	"github.com/hopsim/hopsim/internal/ptx/link"
	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/sm90"
)

// Config is how a kernel is launched.
type Config struct {
	// A zero Cluster means the kernel's own.
	Grid, Block, Cluster sm90.Dim3
	DynamicSharedBytes   int
	// Registers is per thread, and decides occupancy only. PTX does not say; 0 means 32.
	Registers int
	// FMACycles is that of the machine code, or 0 for the preset's.
	FMACycles float64
	// Args holds the bytes of each parameter.
	Args [][]byte
	// ClockOffset is added to the device's cycle count wherever the kernel reads a clock.
	ClockOffset sim.Cycles
	// GridID is the value of %gridid; 0 means 1.
	GridID uint64
}

// Check gives the error that Kernel.Bind would give for the shape and arguments of a launch, and compiles nothing.
func (e *Entry) Check(c Config) error {
	_, _, err := e.shape(e.linked(), c)
	return err
}

// shape holds a launch to what the kernel demands, as the driver does. The launch that it gives has no program yet.
func (e *Entry) shape(linked *link.Kernel, c Config) (sm90.Launch, link.SharedMemory, error) {
	shared := linked.Shared.WithDynamic(c.DynamicSharedBytes)
	l := sm90.Launch{
		Grid: filled(c.Grid), Block: filled(c.Block), Cluster: c.Cluster, Registers: c.Registers,
		SharedBytes: int(shared.Bytes), Variables: shared.Variables,
	}
	err := cmp.Or(e.applyDirectives(&l), e.checkArgs(c.Args))
	if err == nil && shared.HasDynamic && shared.UserBytes > sm90.MaxSharedBytes {
		err = launchrule.Errorf(launchrule.Shared, "%d bytes of static and %d of dynamic shared memory pass the limit of %d",
			linked.Shared.StaticBytes, c.DynamicSharedBytes, sm90.MaxSharedBytes)
	}
	return l, shared, err
}

func filled(d sm90.Dim3) sm90.Dim3 {
	return sm90.Dim3{cmp.Or(d[0], 1), cmp.Or(d[1], 1), cmp.Or(d[2], 1)}
}

// applyDirectives checks the block and the cluster, and fills in the cluster.
func (e *Entry) applyDirectives(l *sm90.Launch) error {
	directive := func(name string) (d sm90.Dim3, ok bool) {
		numbers := e.function.Directives[name]
		copy(d[:], numbers)
		return filled(d), len(numbers) > 0
	}
	if want, ok := directive("reqntid"); ok && want != l.Block {
		return launchrule.Errorf(launchrule.Block, "block is %v, but %s was compiled for %v (.reqntid)", l.Block, e.Name, want)
	}
	if most, ok := directive("maxntid"); ok && l.Block.Count() > most.Count() {
		return launchrule.Errorf(launchrule.Block, "block has %d threads, but %s was compiled for at most %d (.maxntid)", l.Block.Count(), e.Name, most.Count())
	}
	if want, ok := directive("reqnctapercluster"); ok {
		if l.Cluster != (sm90.Dim3{}) && filled(l.Cluster) != want {
			return launchrule.Errorf(launchrule.Cluster, "cluster is %v, but %s was compiled for %v (.reqnctapercluster)", filled(l.Cluster), e.Name, want)
		}
		l.Cluster = want
	}
	if e.ExplicitCluster && l.Cluster == (sm90.Dim3{}) {
		return launchrule.Errorf(launchrule.Cluster, "there is no cluster shape, but %s was compiled to need one (.explicitcluster)", e.Name)
	}
	l.Cluster = filled(l.Cluster)
	if most, ok := directive("maxclusterrank"); ok && l.Cluster.Count() > most.Count() {
		return launchrule.Errorf(launchrule.Cluster, "cluster has %d CTAs, but %s was compiled for at most %d (.maxclusterrank)", l.Cluster.Count(), e.Name, most.Count())
	}
	return nil
}

func (e *Entry) checkArgs(args [][]byte) error {
	params := e.function.Params
	if len(args) != len(params) {
		return fmt.Errorf("%s has %d parameters, but there are %d arguments", e.Name, len(params), len(args))
	}
	for i, p := range params {
		if int64(len(args[i])) != p.Bytes {
			return fmt.Errorf("parameter %d of %s takes %d bytes, but its argument has %d", i, e.Name, p.Bytes, len(args[i]))
		}
	}
	return nil
}
