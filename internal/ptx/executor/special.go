package executor

import (
	"fmt"

	"github.com/hopsim/hopsim/internal/ptx/alu"
	"github.com/hopsim/hopsim/internal/ptx/ir"
	"github.com/hopsim/hopsim/internal/ptx/link"
	"github.com/hopsim/hopsim/internal/ptx/regfile"
	"github.com/hopsim/hopsim/sm90"
)

// specialDepth is the latency of reading a special register, in dependent simple instructions.
const specialDepth = 5

// launchSpecial gives a special register that is the same in every thread.
func (b *Binding) launchSpecial(s ir.Special, sms int) uint64 {
	switch s.Name {
	case ir.NTid:
		return uint64(b.Block[s.Axis])
	case ir.NCTAID:
		return uint64(b.Grid[s.Axis])
	case ir.NClusterID:
		return uint64(b.Grid[s.Axis] / b.Cluster[s.Axis])
	case ir.ClusterNCTAID:
		return uint64(b.Cluster[s.Axis])
	case ir.ClusterNCTARank:
		return uint64(b.Cluster.Count())
	case ir.IsExplicitCluster:
		return bit(b.ExplicitCluster || b.Cluster.Count() > 1)
	case ir.NWarpID:
		return 64
	case ir.NSMID:
		return uint64(sms)
	case ir.GridID:
		return b.GridID
	case ir.DynamicSmemSize:
		return uint64(b.DynamicSharedBytes)
	case ir.TotalSmemSize:
		return uint64(link.AlignUp(int64(b.SharedBytes), 128))
	case ir.AggrSmemSize:
		return uint64(link.AlignUp(int64(b.SharedBytes), 128)) + sm90.SharedBase
	case ir.ReservedEnd, ir.ReservedCap:
		return sm90.SharedBase
	case ir.ReservedBegin, ir.ReservedFirst, ir.CurrentGraph:
		return 0
	case ir.ScratchAddress:
		return b.ScratchAddress
	case ir.WorkspaceHigh:
		return b.WorkspaceAddress >> 32
	case ir.WorkspaceLow:
		return uint64(uint32(b.WorkspaceAddress))
	}
	panic(fmt.Sprintf("executor: %v differs between threads", s))
}

// warpSpecial gives a special register that is the same in every lane of a warp.
func warpSpecial(s ir.Special, m *sm90.Warp, cluster *sm90.Dim3) int {
	switch s.Name {
	case ir.CTAID:
		return m.CTA()[s.Axis]
	case ir.ClusterID:
		return m.CTA()[s.Axis] / cluster[s.Axis]
	case ir.ClusterCTAID:
		return m.CTA()[s.Axis] % cluster[s.Axis]
	case ir.ClusterCTARank:
		return m.Rank()
	case ir.WarpID:
		return m.Index()
	case ir.SMID:
		return m.SM()
	}
	panic(fmt.Sprintf("executor: %v is no register of a warp", s))
}

// laneSpecial gives a special register that differs between lanes, for a thread's index in its block.
func laneSpecial(s ir.Special, block sm90.Dim3, thread int) uint32 {
	lane := thread % sm90.WarpSize
	self := uint32(1) << lane
	switch s.Name {
	case ir.Tid:
		return uint32(block.At(int64(thread))[s.Axis])
	case ir.LaneID:
		return uint32(lane)
	case ir.LaneMaskEq:
		return self
	case ir.LaneMaskLt:
		return self - 1
	case ir.LaneMaskLe:
		return self | (self - 1)
	case ir.LaneMaskGt:
		return ^(self | (self - 1))
	case ir.LaneMaskGe:
		return ^(self - 1)
	}
	panic(fmt.Sprintf("executor: %v is no register of a lane", s))
}

// laneTable holds a special register that differs between lanes, for each warp of a CTA.
type laneTable struct {
	values  [sm90.MaxThreads / sm90.WarpSize]regfile.Value
	vectors [sm90.MaxThreads / sm90.WarpSize]alu.Vector
}

// laneTableOf gives the program's table for a register. Bind fills it.
func (p *Program) laneTableOf(s ir.Special) *laneTable {
	if p.laneValues[s] == nil {
		p.laneValues[s] = new(laneTable)
	}
	return p.laneValues[s]
}

func (t *laneTable) fill(s ir.Special, block sm90.Dim3) {
	for i := 0; i < len(t.values) && int64(i*sm90.WarpSize) < block.Count(); i++ {
		for l := range t.vectors[i] {
			t.vectors[i][l] = uint64(laneSpecial(s, block, i*sm90.WarpSize+l))
		}
		t.values[i] = regfile.ValueOf(&t.vectors[i])
	}
}

func runReadSpecial(w *warp, s *step, active lanes) {
	readSpecial(w, s, &w.regs, active)
	w.wrote(s, active, w.chargeOne(s, specialDepth))
}

func readSpecial(w *warp, s *step, regs *regfile.File, active lanes) {
	var v regfile.Value
	setSpecial(w, s, &v)
	regs.Set(s.Dst[0], active, &v)
}

// setSpecial gives a value the special register that a step reads. The value must be zero, or else come from that step.
func setSpecial(w *warp, s *step, to *regfile.Value) {
	if s.laneValues != nil {
		*to = s.laneValues.values[w.m.Index()]
	} else {
		to.Base = uint64(warpSpecial(s.Form.(ir.Special), w.m, &w.p.binding.Cluster))
	}
}

func runReadClock(w *warp, s *step, active lanes) {
	name, time := s.Form.(ir.Special).Name, uint64(w.m.Now()+w.p.binding.ClockOffset)
	if name == ir.GlobalTimer || name == ir.GlobalTimerLow || name == ir.GlobalTimerHigh {
		// These count nanoseconds. Whole milliseconds are converted apart, so that nothing overflows.
		khz := w.p.clockKHz
		time = time/khz*1e6 + time%khz*1e6/khz
	}
	if name == ir.ClockHigh || name == ir.GlobalTimerHigh {
		time >>= 32
	}
	w.setUniform(s, active, time, w.chargeOne(s, 1))
}

func runActiveMask(w *warp, s *step, active lanes) {
	w.setUniform(s, active, uint64(active), w.chargeOne(s, 1))
}
