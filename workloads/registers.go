package workloads

import (
	"cmp"

	"github.com/hopsim/hopsim/internal/ptx/loader"
	"github.com/hopsim/hopsim/workloads/internal/host"
	"github.com/hopsim/hopsim/workloads/spec"
)

// Registers is what ptxas gives each thread of a compiled kernel.
type Registers struct {
	PerThread int `json:"per_thread"`
	// Estimated is set if that is hopsim's own estimate, because no machine code said.
	Estimated bool `json:"estimated"`
	// SpillBytes is the values that do not fit, and are kept in local memory. It is an estimate unless the stack is known.
	SpillBytes int `json:"spill_bytes"`
}

// resolveRegisters fills in what ptxas decides: from a spec's cubin, or else the registers by estimate.
func resolveRegisters(s *spec.Spec, entry *loader.Entry) error {
	if s.Cubin == "" {
		if s.Registers == 0 {
			s.Registers = entry.LikelyRegisters(s.Block...)
		}
		return nil
	}
	machine, err := host.ReadCubin(s, entry)
	s.Registers, s.Stack = cmp.Or(s.Registers, machine.Registers), cmp.Or(s.Stack, &machine.StackBytes)
	s.FMACycles = cmp.Or(s.FMACycles, machine.FMACycles)
	return err
}

// registersOf describes the registers of a resolved spec. A count that equals the estimate is taken to be that, as it
// is in a spec from `hopsim init` or from an earlier result.
func registersOf(s *spec.Spec, entry *loader.Entry, spillBytes int) *Registers {
	return &Registers{PerThread: s.Registers, Estimated: s.Stack == nil && s.Registers == entry.LikelyRegisters(s.Block...), SpillBytes: spillBytes}
}
