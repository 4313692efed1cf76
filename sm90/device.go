// Package sm90 simulates a Hopper chip: CTA and cluster dispatch, warps, shared memory, barriers and copy engines,
// over the memory hierarchy of package gmem.
//
// A front end, such as package kernel, is a Program that drives each Warp through its operations. It computes
// no time and no counter: real bytes move, and time comes from contention for the chip's resources.
package sm90

import (
	"context"
	"errors"
	"math"

	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/sm90/gmem"
	"github.com/hopsim/hopsim/tma"
)

// Device is one GPU. Its memory and L2 last from one launch to the next.
type Device struct {
	preset    Preset
	timing    timing
	gpcOfSM   []int
	memory    gmem.Memory
	hierarchy *gmem.Hierarchy
	clock     sim.Cycles
}

// NewDevice returns a GPU with empty memory and cold caches.
func NewDevice(p *Preset) (*Device, error) {
	if p == nil {
		return nil, errors.New("a device needs a preset; LoadPreset gives one")
	}
	if err := p.check(); err != nil {
		return nil, err
	}
	d := &Device{preset: *p, timing: newTiming(p)}
	for gpc, sms := range p.GPCSMs {
		for range sms {
			d.gpcOfSM = append(d.gpcOfSM, gpc)
		}
	}
	d.hierarchy = gmem.New(gmem.Config{
		GPCOfSM:    d.gpcOfSM,
		SMLoadRate: p.SMLoadBytesPerCycle, SMReadRate: p.SMReadBytesPerCycle, SMWriteRate: p.SMWriteBytesPerCycle,
		SMLoadLines: int(p.SMLoadLinesInFlight),
		GPCReadRate: p.rate(p.GPCReadGBps), GPCWriteRate: p.rate(p.GPCWriteGBps),
		L2Bytes: int64(p.L2MiB * (1 << 20)), L2Slices: int(p.L2Slices),
		SliceRate: p.rate(p.L2SliceGBps), LinkRate: p.rate(p.L2LinkGBps), LinkHeaderBytes: p.L2LinkHeaderBytes,
		Channels: int(p.HBMChannels), ChannelRate: p.rate(p.HBMPeakGBps * p.HBMEfficiency / p.HBMChannels),
		ActivateCycles: p.cycles(p.HBMActivateNs), TurnaroundCycles: p.cycles(p.HBMTurnaroundNs), WriteBurstBytes: p.HBMWriteBurstBytes,
		RefreshCycles: whole(p.cycles(p.HBMRefreshNs)), RefreshPeriodCycles: whole(p.cycles(p.HBMRefreshPeriodNs)),
		L2HitCycles: d.timing.l2Hit, FarCycles: whole(p.cycles(p.L2FarNs)), HBMCycles: whole(p.cycles(p.HBMNs)),
		PortQueueCycles: d.timing.lsuQueue, QueueCycles: whole(p.QueueCycles),
	})
	return d, nil
}

// Memory is the device's global memory.
func (d *Device) Memory() *gmem.Memory { return &d.memory }

// PutTensorMap encodes a tensor map into a new buffer, and returns its address.
func (d *Device) PutTensorMap(name string, m *tma.Map) (uint64, error) {
	desc, err := m.Encode()
	if err != nil {
		return 0, err
	}
	b, err := d.memory.Alloc(name, int64(len(desc)), nil)
	if err != nil {
		return 0, err
	}
	b.Write(0, desc[:])
	return b.Address, nil
}

// Run simulates one launch. What the kernel does wrong is in the result's findings. An error means that the
// launch is illegal, needs something that is not modelled, passed a limit, or was cancelled.
func (d *Device) Run(ctx context.Context, l Launch, o Options) (*Result, error) {
	if err := l.check(); err != nil {
		return nil, err
	}
	if err := l.checkGrid(o); err != nil && (!o.Sample || l.Grid.Count() > maxSampledCTAs) {
		return nil, err
	}
	l.Grid, l.Block, l.Cluster = l.Grid.filled(), l.Block.filled(), l.Cluster.filled()
	defer l.Program.Close()
	m, err := newMachine(d, l, o)
	if err != nil {
		return nil, err
	}
	if m.sampler != nil {
		err = m.sampler.run(ctx)
	} else {
		err = m.run(ctx)
	}
	defer d.advanceClock(max(m.now, m.end))
	if err != nil {
		return nil, err
	}
	return m.finish(), nil
}

// advanceClock sets the cycle at which the next launch starts. The caches keep times in few bits, so the count
// starts again from 0 while there is still room for a launch of gmem.MaxCycles.
func (d *Device) advanceClock(end sim.Cycles) {
	const restartCycles = 1 << 27
	d.clock = end
	if d.clock > restartCycles {
		d.hierarchy.RestartClock()
		d.clock = 0
	}
}

// Now is the value of Warp.Now at which the next launch starts. Now and then it starts again from 0.
func (d *Device) Now() sim.Cycles { return d.clock }

// FlushL2 empties L2, as other work on a lot of memory would. It takes no time and changes no data.
func (d *Device) FlushL2() { d.hierarchy.FlushL2() }

// timing is a preset's numbers for the parts that this package models, in the units of the simulation.
type timing struct {
	tensor, tensorQueue                                 sim.Cycles
	tensorFLOPs                                         float64
	shared, l1, l2Hit, lsuQueue, cpAsync, proxyFence    sim.Cycles
	init, arrive, expect, wait, barrier, clusterBarrier sim.Cycles
	tmaIssue, tmaStart, tmaTensor, tmaDescriptor        sim.Cycles
	multicast, dsmem, turnover                          sim.Cycles
	barrierWarp, l1Tag, dispatch                        sim.Work
	tmaByte, sendByte, receiveByte                      sim.Work
	gpcByte, warpLaunch                                 sim.Work
	dsmemHeaderBytes, dsmemRequestBytes                 int
	tmaQueue                                            int
}

func newTiming(p *Preset) timing {
	return timing{
		tensor: whole(p.TensorCycles), tensorQueue: whole(p.TensorQueueCycles),
		tensorFLOPs: p.TensorFLOPPerCycle * min(p.TensorClockMHz/p.ClockMHz, 1),
		shared:      whole(p.SharedCycles), l1: whole(p.L1Cycles),
		l2Hit:    whole(p.L2HitCycles + p.cycles(p.L2HitNs)),
		lsuQueue: whole(p.LSUQueueCycles), cpAsync: whole(p.CpAsyncCycles), proxyFence: whole(p.ProxyFenceCycles),
		init:   whole(p.MBarrierInitCycles),
		arrive: whole(p.MBarrierArriveCycles), expect: whole(p.MBarrierExpectCycles), wait: whole(p.MBarrierWaitCycles),
		barrier: whole(p.BarrierCycles), clusterBarrier: whole(p.ClusterBarrierCycles),
		tmaIssue: whole(p.TMAIssueCycles), tmaStart: whole(p.TMAStartCycles),
		tmaTensor: whole(p.TMATensorCycles), tmaDescriptor: whole(p.TMADescriptorCycles),
		multicast: whole(p.MulticastCycles), dsmem: whole(p.DSMEMCycles), turnover: whole(p.CTATurnoverCycles),
		barrierWarp: sim.WorkOf(p.BarrierWarpCycles), l1Tag: sim.WorkOf(1 / p.L1TagsPerCycle),
		dispatch: sim.WorkOf(1 / p.DispatchCTAsPerCycle), tmaByte: sim.WorkOf(1 / p.TMABytesPerCycle),
		sendByte: sim.WorkOf(1 / p.DSMEMSendBytesPerCycle), receiveByte: sim.WorkOf(1 / p.DSMEMReceiveBytesPerCycle),
		gpcByte: sim.WorkOf(1 / p.DSMEMGPCBytesPerCycle), warpLaunch: sim.WorkOf(p.WarpLaunchCycles),
		dsmemHeaderBytes: int(p.DSMEMHeaderBytes), dsmemRequestBytes: int(p.DSMEMRequestBytes),
		tmaQueue: int(p.TMAQueueCopies),
	}
}

func whole(cycles float64) sim.Cycles { return sim.Cycles(math.Round(cycles)) }

// rate converts GB/s to bytes per SM cycle.
func (p *Preset) rate(gbps float64) float64 { return gbps * 1000 / p.ClockMHz }

// cycles converts nanoseconds to SM cycles.
func (p *Preset) cycles(ns float64) float64 { return ns * p.ClockMHz / 1000 }
