package loader

import (
	"strings"

	"github.com/hopsim/hopsim/internal/ptx/alu"
	"github.com/hopsim/hopsim/internal/ptx/link"
	"github.com/hopsim/hopsim/sm90"
)

// specialDepth is the latency of reading a special register, in dependent simple instructions.
const specialDepth = 5

// special gives a register that holds a special register's value.
func (c *compiler) special(name string) reg {
	base, component, _ := strings.Cut(name, ".")
	axis := strings.Index("xyz", component)
	if axis < 0 || len(component) > 1 {
		c.fail("%%%s is not implemented", name)
		return c.constant(0)
	}
	if f := launchConstant(base, axis); f != nil {
		c.p.readsClock = c.p.readsClock || base == "gridid"
		c.p.usesWorkspace = c.p.usesWorkspace || strings.HasPrefix(base, "envreg")
		return c.late([2]any{base, axis}, f)
	}
	in := instr{dst: []reg{c.temporary()}}
	if f := warpSpecial(base, axis, &c.p.binding.launch.Cluster); f != nil {
		in.run = func(w *warp, in *instr, active lanes) {
			w.setAffine(in.dst[0], active, uint64(f(w.m)), 0, w.compute(in, 1, specialDepth))
		}
	} else if f := c.clock(base); f != nil {
		in.class, in.readsClock, c.p.readsClock = ordered, true, true
		in.run = func(w *warp, in *instr, active lanes) {
			w.setAffine(in.dst[0], active, f(uint64(w.m.Now()+w.p.binding.config.ClockOffset)), 0, w.compute(in, 1, 1))
		}
	} else if table := laneSpecial(base, axis, sm90.Dim3{}); table != nil {
		if base == "tid" {
			if c.p.threadIDs[axis] == nil {
				c.p.threadIDs[axis] = table
			}
			table = c.p.threadIDs[axis]
		}
		in.run = func(w *warp, in *instr, active lanes) {
			w.setValue(in.dst[0], active, &table[w.m.Index()], w.compute(in, 1, specialDepth))
		}
	} else {
		c.fail("%%%s is not implemented", name)
	}
	c.emitAlways(in)
	return in.dst[0]
}

// launchConstant gives the special registers that are the same in every thread, or nil.
func launchConstant(name string, axis int) func(b *binding) uint64 {
	switch name {
	case "ntid":
		return func(b *binding) uint64 { return uint64(b.launch.Block[axis]) }
	case "nctaid":
		return func(b *binding) uint64 { return uint64(b.launch.Grid[axis]) }
	case "nclusterid":
		return func(b *binding) uint64 { return uint64(b.launch.Grid[axis] / b.launch.Cluster[axis]) }
	case "cluster_nctaid":
		return func(b *binding) uint64 { return uint64(b.launch.Cluster[axis]) }
	case "cluster_nctarank":
		return func(b *binding) uint64 { return uint64(b.launch.Cluster.Count()) }
	case "is_explicit_cluster":
		return func(b *binding) uint64 {
			return uint64(bit(b.launch.Cluster.Count() > 1 || b.config.Cluster != sm90.Dim3{}))
		}
	case "nwarpid":
		return func(*binding) uint64 { return 64 }
	case "nsmid":
		return func(b *binding) uint64 { return uint64(b.kernel.instance.preset.SMs()) }
	case "gridid":
		return func(b *binding) uint64 { return b.config.GridID }
	case "dynamic_smem_size":
		return func(b *binding) uint64 { return uint64(b.config.DynamicSharedBytes) }
	case "total_smem_size":
		return func(b *binding) uint64 { return uint64(link.AlignUp(int64(b.launch.SharedBytes), 128)) }
	case "reserved_smem_offset_1":
		return func(b *binding) uint64 { return b.scratchAddress }
	case "envreg1":
		return func(b *binding) uint64 { return b.kernel.workspace.Address >> 32 }
	case "envreg2":
		return func(b *binding) uint64 { return b.kernel.workspace.Address & (1<<32 - 1) }
	}
	return nil
}

// warpSpecial gives the special registers that are the same across a warp, or nil.
func warpSpecial(name string, axis int, cluster *sm90.Dim3) func(*sm90.Warp) int {
	switch name {
	case "ctaid":
		return func(m *sm90.Warp) int { return m.CTA()[axis] }
	case "clusterid":
		return func(m *sm90.Warp) int { return m.CTA()[axis] / cluster[axis] }
	case "cluster_ctaid":
		return func(m *sm90.Warp) int { return m.CTA()[axis] % cluster[axis] }
	case "cluster_ctarank":
		return (*sm90.Warp).Rank
	case "warpid":
		return (*sm90.Warp).Index
	case "smid":
		return (*sm90.Warp).SM
	}
	return nil
}

// clock gives a timer as a function of the cycle, or nil.
func (c *compiler) clock(name string) func(cycle uint64) uint64 {
	khz := uint64(c.clockMHz * 1000)
	switch name {
	case "clock", "clock64":
		return func(cycle uint64) uint64 { return cycle }
	case "clock_hi":
		return func(cycle uint64) uint64 { return cycle >> 32 }
	case "globaltimer", "globaltimer_lo":
		return func(cycle uint64) uint64 { return cycle/khz*1e6 + cycle%khz*1e6/khz }
	case "globaltimer_hi":
		return func(cycle uint64) uint64 { return (cycle/khz*1e6 + cycle%khz*1e6/khz) >> 32 }
	}
	return nil
}

// laneSpecial gives, for each warp of a CTA, a special register that differs by lane, or nil.
func laneSpecial(name string, axis int, block sm90.Dim3) []value {
	table := make([]value, sm90.MaxThreads/sm90.WarpSize)
	for i := range table {
		v := &table[i]
		v.vector = new(alu.Vector)
		for l := range sm90.WarpSize {
			x, self := &v.vector[l], uint32(1)<<l
			switch name {
			case "tid":
				*x = uint64(block.At(int64(i*sm90.WarpSize + l))[axis])
			case "laneid":
				*x = uint64(l)
			case "lanemask_eq":
				*x = uint64(self)
			case "lanemask_lt":
				*x = uint64(self - 1)
			case "lanemask_le":
				*x = uint64(self | (self - 1))
			case "lanemask_gt":
				*x = uint64(^(self | (self - 1)))
			case "lanemask_ge":
				*x = uint64(^(self - 1))
			default:
				return nil
			}
		}
		if base, stride, ok := progression(v.vector); ok {
			*v = value{base: base, stride: stride}
		}
	}
	return table
}
