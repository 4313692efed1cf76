package timing

import (
	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/sm90/internal/record"
	"github.com/hopsim/hopsim/smem"
)

// packetBytes is the most data that one packet between SMs carries.
const packetBytes = 128

// remoteLanes times the lanes of a shared access that point into other CTAs, one target at a time.
func (w *Warp) remoteLanes(r *record.SharedAccess) sim.Cycles {
	config, scattered, ready := &w.chip.config, r.Target.Scattered, r.At
	for rest := r.Target.Remote; rest != 0; {
		rank, lanes := scattered.FirstTarget(rest)
		rest &^= lanes
		peer := w.chip.smOf(r.Origin, rank)
		wavefronts := smem.Count(r.Kind, r.WidthBytes, lanes, &scattered.Offsets).Wavefronts
		served := max(r.At, peer.serveWavefronts(r.At, wavefronts)-1)
		bytes := lanes.Count() * r.WidthBytes
		packets := (bytes + packetBytes - 1) / packetBytes
		if r.Kind == smem.Load {
			served = max(served, w.sm.sendTo(peer, 0, packets*config.DSMEMRequestBytes))
			served = max(served, peer.sendTo(w.sm, bytes, packets*config.DSMEMHeaderBytes))
		} else {
			served = max(served, w.sm.sendTo(peer, bytes, packets*config.DSMEMHeaderBytes))
			w.writtenAt = max(w.writtenAt, served+config.DSMEM/2)
		}
		w.Stall(r.Site, served-config.DSMEM)
		ready = max(ready, served+config.DSMEM)
	}
	return ready
}

// StoreAsync returns when the bytes of an st.async land and complete on their barrier.
func (w *Warp) StoreAsync(r *record.StoreAsync) sim.Cycles {
	config := &w.chip.config
	sent := max(r.At, w.sm.sendTo(w.chip.smOf(r.Origin, r.Receiver.Rank), r.Bytes, config.DSMEMHeaderBytes))
	return sent + config.DSMEM + config.MBarrierExpect + w.chip.jitter.delay(copyOneIn)
}

// ReachPeer returns when an operation that was issued at a cycle gets to an mbarrier in the CTA of another rank.
func (w *Warp) ReachPeer(rank int, at sim.Cycles) sim.Cycles {
	config := &w.chip.config
	sent := max(at, w.sm.sendTo(w.chip.smOf(w.origin, rank), 0, config.DSMEMHeaderBytes))
	return sent + config.DSMEM/2 + w.chip.jitter.delay(messageOneIn)
}
