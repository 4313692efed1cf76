package foresee

import (
	"slices"

	"github.com/hopsim/hopsim/internal/ptx/ir"
	"github.com/hopsim/hopsim/sm90"
	"github.com/hopsim/hopsim/sm90/gmem"
)

// regions is a set of the parts of memory: shared memory, local memory and the buffers of global memory. Many buffers
// may have to share a bit. An address is taken to stay in the buffer of the pointer from which it was computed.
type regions uint64

const (
	sharedRegion regions = 1 << 63
	localRegion  regions = 1 << 62
	bufferBits           = 62
	allBuffers   regions = 1<<bufferBits - 1
)

func (k *Kernel) regionOf(b *gmem.Buffer) regions {
	return 1 << (slices.Index(k.Memory.Buffers(), b) % bufferBits)
}

// findRegions works out which buffers each register may point into, and from that what the kernel may write.
func (k *Kernel) findRegions() {
	registers := len(k.origins)
	k.pointsInto = make([]regions, registers+len(k.Program.Constants))
	for i := range k.Program.Constants {
		// A pointer may also lie just past the end of its buffer.
		address := k.Constant(^ir.Reg(i))
		for _, b := range []*gmem.Buffer{k.Memory.Find(address, 1), k.Memory.Find(address-1, 1)} {
			if b != nil {
				k.pointsInto[registers+i] |= k.regionOf(b)
			}
		}
	}
	for again := true; again; {
		again = false
		for pc := range k.code {
			in := &k.code[pc]
			result := k.resultPointsInto(in)
			for _, r := range in.Dst {
				again = again || result&^k.pointsInto[r] != 0
				k.pointsInto[r] |= result
			}
		}
	}
	for pc := range k.code {
		k.written |= k.writes(&k.code[pc])
	}
}

// operandPointsInto reads pointsInto, in which the constants follow the registers.
func (k *Kernel) operandPointsInto(r ir.Reg) regions {
	if r.IsConstant() {
		return k.pointsInto[len(k.origins)+int(^r)]
	}
	return k.pointsInto[r]
}

func (k *Kernel) resultPointsInto(in *ir.Instr) (into regions) {
	if in.Op == ir.Resume {
		return allBuffers
	}
	if access, ok := in.Form.(*ir.Access); ok {
		if access.Element.Bytes == 8 {
			return allBuffers
		}
		return 0
	}
	for _, r := range in.Src {
		into |= k.operandPointsInto(r)
	}
	return into
}

// reach gives the regions in which an address of a space may lie.
func (k *Kernel) reach(space ir.Space, address ir.Reg) regions {
	buffers := k.operandPointsInto(address)
	if buffers == 0 {
		buffers = allBuffers
	}
	switch space {
	case ir.Shared:
		return sharedRegion
	case ir.Local:
		return localRegion
	case ir.Global, ir.Const:
		return buffers
	case ir.Param:
		// A function's parameters are local, and nothing writes a kernel's.
		return localRegion
	}
	return buffers | sharedRegion | localRegion
}

// writes gives the regions that an instruction may write.
func (k *Kernel) writes(in *ir.Instr) regions {
	switch in.Op {
	case ir.Store, ir.Atomic:
		return k.reach(in.Form.(*ir.Access).Space, in.Src[0])
	case ir.StoreMatrix, ir.StoreAsync, ir.CopyAsync:
		return sharedRegion
	case ir.BulkCopy:
		_, to := k.bulkEnds(in)
		return to
	case ir.ReplaceInTensorMap, ir.CopyTensorMap:
		return k.reach(ir.Generic, in.Src[0])
	}
	return 0
}

// reads gives the regions that an instruction may read.
func (k *Kernel) reads(in *ir.Instr) regions {
	switch in.Op {
	case ir.Load, ir.Atomic:
		return k.reach(in.Form.(*ir.Access).Space, in.Src[0])
	case ir.CopyAsync:
		return k.reach(ir.Global, in.Src[0])
	case ir.LoadMatrix:
		return sharedRegion
	case ir.BulkCopy:
		from, _ := k.bulkEnds(in)
		return from
	}
	return 0
}

func (k *Kernel) bulkEnds(in *ir.Instr) (from, to regions) {
	form, global := in.Form.(*ir.Bulk), allBuffers
	for i, operand := range form.Operands {
		if operand.Field == ir.BulkGlobal {
			global = k.reach(ir.Global, in.Src[i])
		}
	}
	switch form.Template.Kind {
	case sm90.BulkLoad:
		return global, sharedRegion
	case sm90.BulkStore:
		return sharedRegion, global
	case sm90.BulkRemote:
		return sharedRegion, sharedRegion
	}
	return 0, 0
}
