package sm90_test

import (
	"testing"

	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/sm90"
	"github.com/hopsim/hopsim/workloads/kernel"
)

// The tests in this file pin the timing rules of the network between the SMs of a cluster.

// timeSender times a body that only rank 0 runs.
func (s *stopwatch) timeSender(body func(*warp, *kernel.Value)) sim.Cycles {
	return s.time(func(w *warp, v *kernel.Value) {
		if w.Rank() == 0 {
			body(w, v)
		}
	}).ranks[0]
}

func TestTimingRemoteLoads(t *testing.T) {
	// Each of two loads sends a request of 40 bytes, and gets 128 bytes back under a header of 12.
	const request, reply = 40, 128 + 12
	for name, c := range map[string]struct {
		edit              func(*sm90.Preset)
		ctas, strideBytes int
		secondServed      sim.Cycles
	}{
		"the sender's port":         {func(p *sm90.Preset) { p.DSMEMSendBytesPerCycle = 1 }, 2, 4, reply},
		"the receiver's port":       {func(p *sm90.Preset) { p.DSMEMReceiveBytesPerCycle = 1 }, 2, 4, reply},
		"the GPC's crossbar":        {func(p *sm90.Preset) { p.DSMEMGPCBytesPerCycle = 1 }, 4, 4, request + reply + request},
		"a pair needs no crossbar":  {func(p *sm90.Preset) { p.DSMEMGPCBytesPerCycle = 1 }, 2, 4, 1},
		"the banks of the other SM": {func(*sm90.Preset) {}, 2, 128, 2*32 - 1},
	} {
		s := newStopwatch(t, func(p *sm90.Preset) {
			p.DSMEMRequestBytes, p.DSMEMHeaderBytes = request, 12
			c.edit(p)
		})
		s.shape(c.ctas, 32)
		wantCycles(t, c.secondServed+dsmemLatency, s.timeSender(func(w *warp, v *kernel.Value) {
			w.Load(v, kernel.Shared(4, every(remote(tile, 1), c.strideBytes)))
			w.Load(v, kernel.Shared(4, every(remote(tile, 1), c.strideBytes)))
		}), name)
	}
}

func TestTimingRemoteStores(t *testing.T) {
	store := func(w *warp, v *kernel.Value) { w.Store(kernel.Shared(4, every(remote(tile, 1), 4)), v) }
	s := newStopwatch(t, func(p *sm90.Preset) { p.DSMEMSendBytesPerCycle = 1 })
	s.shape(2, 32)
	wantCycles(t, 3*128-dsmemLatency, s.timeSender(func(w *warp, v *kernel.Value) {
		for range 4 {
			store(w, v)
		}
	}), "a backlog of more than a round trip stalls the warp")

	s = newStopwatch(t, nil)
	s.shape(2, 32)
	wantCycles(t, dsmemLatency/2+l2Latency, s.timeSender(func(w *warp, v *kernel.Value) {
		store(w, v)
		w.Fence(sm90.MemoryFence)
	}), "a fence waits for the store to arrive")
}

func TestTimingTheNetworkMoves32BytesAtATime(t *testing.T) {
	s := newStopwatch(t, func(p *sm90.Preset) { p.DSMEMSendBytesPerCycle = 1 })
	s.shape(2, 32)
	// The second reply of 4 bytes leaves after a whole flit.
	wantCycles(t, 32+dsmemLatency, s.timeSender(func(w *warp, v *kernel.Value) {
		w.Elect(func() {
			w.Load(v, kernel.Shared(4, every(remote(tile, 1), 0)))
			w.Load(v, kernel.Shared(4, every(remote(tile, 1), 0)))
		})
	}))
}

func TestTimingACopyToAnotherCTATakesItsSendersBanks(t *testing.T) {
	s := newTMAStopwatch(t, 2048, func(p *sm90.Preset) { p.TMAStartCycles = 48 })
	s.shape(2, 32)
	// The copy reads its 16 wavefronts at 48, and the load is issued in the next cycle.
	wantCycles(t, 48+16+sharedLatency, s.timeSender(func(w *warp, v *kernel.Value) {
		w.Elect(func() {
			w.Bulk(sm90.Bulk{Kind: sm90.BulkRemote, Source: tile, Shared: sm90.MapShared(tile, 1), Barrier: sm90.MapShared(bar, 1), Bytes: 2048})
		})
		w.Compute(48)
		w.Load(v, kernel.Shared(4, every(tile, 4)))
	}))
}

func TestTimingSignalsToAnotherCTA(t *testing.T) {
	peerBar, peerTile := sm90.MapShared(bar, 1), sm90.MapShared(tile, 1)
	for name, c := range map[string]struct {
		bytes int
		send  func(*warp)
		want  sim.Cycles
	}{
		"an arrival goes one way": {0, func(w *warp) { w.Arrive(peerBar) }, dsmemLatency / 2},
		"st.async completes its bytes": {4, func(w *warp) {
			w.StoreAsync(kernel.Shared(4, every(uint64(peerTile), 0)), new(kernel.Value), peerBar)
		}, dsmemLatency + 40},
		"a bulk copy lands once it has left the port": {2048, func(w *warp) {
			w.Bulk(sm90.Bulk{Kind: sm90.BulkRemote, Source: tile, Shared: peerTile, Barrier: peerBar, Bytes: 2048})
		}, 2048/16 + dsmemLatency},
	} {
		s := newStopwatch(t, func(p *sm90.Preset) { p.MBarrierExpectCycles, p.DSMEMSendBytesPerCycle = 40, 16 })
		s.shape(2, 32)
		s.before = func(w *warp) {
			setUp(w, 1)
			if c.bytes > 0 && w.Rank() == 1 {
				w.Elect(func() { w.ArriveExpect(bar, c.bytes) })
			}
		}
		wantCycles(t, c.want+retest, s.time(func(w *warp, _ *kernel.Value) {
			if w.Rank() == 0 {
				w.Elect(func() { c.send(w) })
			} else {
				w.Wait(bar, 0)
			}
		}).ranks[1], name)
	}
}

func TestTimingClusterBarrier(t *testing.T) {
	// Rank 1 comes 100 cycles late. The arrival and the wait take 20 cycles each, and a release first goes to L2.
	for semantics, want := range map[sm90.Semantics]sim.Cycles{sm90.Relaxed: 100 + 2*20, sm90.Release: 100 + l2Latency + 2*20} {
		s := newStopwatch(t, func(p *sm90.Preset) { p.ClusterBarrierCycles = 20 })
		s.shape(2, 32)
		took := s.time(func(w *warp, _ *kernel.Value) {
			w.Compute(100 * w.Rank())
			w.ClusterArrive(semantics)
			w.ClusterWait()
		})
		wantCycles(t, want, took.ranks[0], "the CTA that sleeps")
		wantCycles(t, want, took.ranks[1], "the CTA that comes last")
	}
}
