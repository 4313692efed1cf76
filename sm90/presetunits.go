package sm90

import (
	"cmp"
	"math"

	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/sm90/gmem"
	"github.com/hopsim/hopsim/sm90/internal/timing"
)

// timingConfig converts the numbers of the SMs, and of what lies between them, to the units of the simulation.
func (p *Preset) timingConfig() timing.Config {
	each := func(perCycle float64) sim.Work { return sim.WorkOf(1 / perCycle) }
	return timing.Config{
		GPCOfSM: p.gpcOfSM(),

		Shared: whole(p.SharedCycles), L1: whole(p.L1Cycles), L2Hit: p.l2HitCycles(),
		CpAsync: whole(p.CpAsyncCycles), ProxyFence: whole(p.ProxyFenceCycles),
		MBarrierInit: whole(p.MBarrierInitCycles), MBarrierArrive: whole(p.MBarrierArriveCycles),
		MBarrierExpect: whole(p.MBarrierExpectCycles), MBarrierWait: whole(p.MBarrierWaitCycles),
		NamedBarrier: whole(p.BarrierCycles), ClusterBarrier: whole(p.ClusterBarrierCycles),
		DSMEM: whole(p.DSMEMCycles), CTATurnover: whole(p.CTATurnoverCycles), Tensor: whole(p.TensorCycles),
		TMAIssue: whole(p.TMAIssueCycles), TMAStart: whole(p.TMAStartCycles), TMATensor: whole(p.TMATensorCycles),
		TMADescriptor: whole(p.TMADescriptorCycles), Multicast: whole(p.MulticastCycles),

		LSUQueue: whole(p.LSUQueueCycles), TensorQueue: whole(p.TensorQueueCycles), TMAQueueCopies: int(p.TMAQueueCopies),

		NamedBarrierWarp: sim.WorkOf(p.BarrierWarpCycles), WarpLaunch: sim.WorkOf(p.WarpLaunchCycles),
		L1Tag: each(p.L1TagsPerCycle), DispatchCTA: each(p.DispatchCTAsPerCycle), TMAByte: each(p.TMABytesPerCycle),
		SendByte: each(p.DSMEMSendBytesPerCycle), ReceiveByte: each(p.DSMEMReceiveBytesPerCycle), CrossbarByte: each(p.DSMEMGPCBytesPerCycle),
		TensorFLOPPerCycle:  p.TensorFLOPPerCycle * min(p.TensorClockMHz/p.ClockMHz, 1),
		MMASyncFLOPPerCycle: cmp.Or(p.MMASyncFLOPPerCycle, p.TensorFLOPPerCycle),
		ThrottledCycle:      each(min(p.TensorClockMHz/p.ClockMHz, 1)), MulticastByte: each(cmp.Or(p.MulticastBytesPerCycle, math.Inf(1))),

		DSMEMHeaderBytes: int(p.DSMEMHeaderBytes), DSMEMRequestBytes: int(p.DSMEMRequestBytes),
	}
}

// memoryConfig does the same for the memory hierarchy.
func (p *Preset) memoryConfig() gmem.Config {
	return gmem.Config{
		GPCOfSM:    p.gpcOfSM(),
		SMLoadRate: p.SMLoadBytesPerCycle, SMReadRate: p.SMReadBytesPerCycle, SMWriteRate: p.SMWriteBytesPerCycle,
		SMLoadLines: int(p.SMLoadLinesInFlight),
		GPCReadRate: p.rate(p.GPCReadGBps), GPCWriteRate: p.rate(p.GPCWriteGBps),
		MergeLines: int(p.L2MergeLines), MergeReads: uint8(p.L2MergeReads), MergeCycles: whole(p.cycles(p.L2MergeNs)),
		SliceWriteRate: p.rate(p.L2SliceWriteGBps), AtomicCycles: p.cycles(p.L2AtomicNs),
		VictimWays: int(p.CacheVictimWays), L2Bytes: p.l2Bytes(), L2Slices: int(p.L2Slices),
		SliceRate: p.rate(p.L2SliceGBps), LinkRate: p.rate(p.L2LinkGBps), LinkHeaderBytes: p.L2LinkHeaderBytes,
		Channels: int(p.HBMChannels), ChannelRate: p.rate(p.HBMPeakGBps * p.HBMEfficiency / p.HBMChannels),
		ActivateCycles: p.cycles(p.HBMActivateNs), TurnaroundCycles: p.cycles(p.HBMTurnaroundNs), WriteBurstBytes: p.HBMWriteBurstBytes,
		RefreshCycles: whole(p.cycles(p.HBMRefreshNs)), RefreshPeriodCycles: whole(p.cycles(p.HBMRefreshPeriodNs)),
		L2HitCycles: p.l2HitCycles(), FarCycles: whole(p.cycles(p.L2FarNs)), HBMCycles: whole(p.cycles(p.HBMNs)),
		PortQueueCycles: whole(p.LSUQueueCycles), QueueCycles: whole(p.QueueCycles),
	}
}

func (p *Preset) gpcOfSM() (gpcs []int) {
	for gpc, sms := range p.GPCSMs {
		for range sms {
			gpcs = append(gpcs, gpc)
		}
	}
	return gpcs
}

func (p *Preset) l2Bytes() int64 { return int64(p.L2MiB * (1 << 20)) }

func (p *Preset) l2HitCycles() sim.Cycles { return whole(p.L2HitCycles + p.cycles(p.L2HitNs)) }

func whole(cycles float64) sim.Cycles { return sim.Cycles(math.Round(cycles)) }

// rate converts GB/s to bytes per SM cycle.
func (p *Preset) rate(gbps float64) float64 { return gbps * 1000 / p.ClockMHz }

// cycles converts nanoseconds to SM cycles.
func (p *Preset) cycles(ns float64) float64 { return ns * p.ClockMHz / 1000 }
