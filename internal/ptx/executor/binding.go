package executor

import (
	"github.com/hopsim/hopsim/internal/ptx/ir"
	"github.com/hopsim/hopsim/internal/ptx/syntax"
	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/sm90"
	"github.com/hopsim/hopsim/sm90/gmem"
)

// Binding is all that differs between the launches of a program.
type Binding struct {
	// No extent of these is zero.
	Grid, Block, Cluster sm90.Dim3
	// ExplicitCluster is set if the launch gave a cluster shape.
	ExplicitCluster bool
	// SharedBytes is all of a CTA's shared memory, of which DynamicSharedBytes is a part.
	SharedBytes, DynamicSharedBytes int
	// ScratchAddress is in shared memory and WorkspaceAddress in global memory. Cooperative groups use them.
	ScratchAddress, WorkspaceAddress uint64
	// ClockOffset is added to the device's cycle count wherever the kernel reads a clock.
	ClockOffset sim.Cycles
	GridID      uint64
	// FMACycles is what an f32 FMA of three registers takes of its scheduler.
	FMACycles float64

	// Params holds the kernel's parameters on the device, and ParamData is a copy of its bytes.
	Params    *gmem.Buffer
	ParamData []byte
	// Variables has at least the .global and .const variables that the kernel names.
	Variables map[*syntax.Variable]*gmem.Buffer
}

// Bind readies the program for launches of one shape, with one set of arguments.
func (p *Program) Bind(b Binding) {
	if b.Block != p.binding.Block {
		for special, table := range p.laneValues {
			table.fill(special, b.Block)
		}
	}
	p.binding, p.fmaExcess = b, sim.WorkOf(max(b.FMACycles-1, 0))
	for i := range p.ir.Constants {
		p.pool.Constants[i].Base = p.valueOf(&p.ir.Constants[i])
	}
}

func (p *Program) valueOf(c *ir.Constant) uint64 {
	b := &p.binding
	switch c.Kind {
	case ir.VariableAddress:
		return b.Variables[c.Variable].Address + c.Bits
	case ir.ParamAddress:
		return b.Params.Address + c.Bits
	case ir.ParamValue:
		return c.Element.Read(b.ParamData[c.Bits:])
	case ir.LaunchSpecial:
		return b.launchSpecial(c.Special, p.sms)
	}
	return c.Bits
}

// inConstantMemory reports whether a global address lies in a .const variable.
func (b *Binding) inConstantMemory(address uint64) bool {
	for v, buffer := range b.Variables {
		if v.Space == "const" && buffer.Holds(address, 1) {
			return true
		}
	}
	return false
}
