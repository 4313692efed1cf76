package ptx

import (
	"github.com/hopsim/hopsim/internal/argument"
	"github.com/hopsim/hopsim/internal/ptx/loader"
	"github.com/hopsim/hopsim/sm90"
	"github.com/hopsim/hopsim/sm90/gmem"
)

// Config is how a kernel is launched.
type Config struct {
	// A zero Cluster means the kernel's own.
	Grid, Block, Cluster sm90.Dim3
	DynamicSharedBytes   int
	// Registers is per thread, and decides occupancy only. PTX does not say; 0 means 32.
	Registers int
	// Args holds the bytes of each parameter.
	Args [][]byte
	// Source, if set, gives the text of a file that the line tables name, or nil.
	Source func(file string) []byte
}

// Load decodes the kernel, and puts its arguments and a fresh copy of the module's variables in the device's memory.
// Its error lists every instruction that is not implemented.
func (e *Entry) Load(d *sm90.Device, p *sm90.Preset, config Config) (sm90.Launch, error) {
	switch {
	case e == nil || e.parsed == nil:
		return sm90.Launch{}, argument.Missing("entry")
	case d == nil:
		return sm90.Launch{}, argument.Missing("device")
	case p == nil:
		return sm90.Launch{}, argument.Missing("preset")
	}
	entry := e.current()
	launch := loader.Config{
		Grid: config.Grid, Block: config.Block, Cluster: config.Cluster,
		DynamicSharedBytes: config.DynamicSharedBytes, Registers: config.Registers, Args: config.Args,
	}
	if err := entry.Check(launch); err != nil {
		return sm90.Launch{}, err
	}
	allocate := func(name string, bytes int64) (*gmem.Buffer, error) { return d.Memory().Alloc(name, bytes, nil) }
	kernel, err := e.module.parsed.Instantiate(p, allocate, config.Source).Kernel(entry, nil)
	if err != nil {
		return sm90.Launch{}, err
	}
	return kernel.Bind(launch)
}
