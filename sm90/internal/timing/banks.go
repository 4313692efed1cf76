package timing

import (
	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/sm90/internal/record"
)

// Shared times an access to shared memory, and returns when its result is ready. This is where a bank conflict costs
// time: each wavefront takes a cycle of the data pipe, and the latency runs from the last.
func (w *Warp) Shared(r *record.SharedAccess) sim.Cycles {
	ready := w.OwnShared(r.Site, r.At, r.Cost.Wavefronts)
	if r.Target.Remote != 0 {
		ready = max(ready, w.remoteLanes(r))
	}
	return ready
}

// OwnShared is Shared for the lanes that stay in their own CTA.
func (w *Warp) OwnShared(site record.SiteID, at sim.Cycles, wavefronts int) sim.Cycles {
	return w.useDataPipe(site, at, wavefronts) + w.chip.config.Shared
}

// OneWavefront times a shuffle or an access to a tensor map in shared memory, and returns when its result is ready.
func (w *Warp) OneWavefront(site record.SiteID, at sim.Cycles) sim.Cycles {
	return w.OwnShared(site, at, 1)
}

// useDataPipe returns the cycle of the last of some wavefronts. The warp stalls until the first is in the pipe's queue.
func (w *Warp) useDataPipe(site record.SiteID, at sim.Cycles, wavefronts int) sim.Cycles {
	end := w.sm.serveWavefronts(at, wavefronts)
	w.Stall(site, end-sim.Cycles(wavefronts)-w.chip.config.LSUQueue)
	return max(at, end-1)
}
