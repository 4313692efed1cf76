package timing

import (
	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/sm90/gmem"
	"github.com/hopsim/hopsim/sm90/internal/record"
)

// enterL1 takes a request through L1's tag stage and the data pipe. It fills in what the request for each line
// starts from, and returns the cycle of the last wavefront.
func (w *Warp) enterL1(request *gmem.Request, site record.SiteID, at sim.Cycles, lines []record.Line, wavefronts int) sim.Cycles {
	if w.lead < 0 {
		w.lead = max(at-w.chip.Now, 0)
	}
	w.sm.fetchTags(lines)
	last := w.useDataPipe(site, w.sm.lookUpTags(at, len(lines)), wavefronts)
	request.SM, request.Now = w.sm.index, w.chip.Now
	request.At, request.Lead = last-sim.Cycles(max(wavefronts, 1))+1, w.lead
	return last
}

// Load returns when the last line of a global load is back.
func (w *Warp) Load(r *record.GlobalAccess) sim.Cycles { return w.read(r, r.Wavefronts) }

// CpAsync returns when the bytes of a cp.async land. Its read and its write pass through the data pipe together.
func (w *Warp) CpAsync(r *record.CpAsync) sim.Cycles {
	back := w.read(&r.GlobalAccess, max(r.Wavefronts, r.Cost.Wavefronts))
	return back + w.chip.config.CpAsync + w.chip.jitter.delay(copyOneIn)
}

func (w *Warp) read(r *record.GlobalAccess, wavefronts int) sim.Cycles {
	l1Bytes := w.chip.L1Bytes
	// L1 is not coherent, so a strong load from beyond the CTA passes it by.
	if r.BypassL1 || r.Semantics != record.Weak && r.Scope != record.CTAScope {
		l1Bytes = 0
	}
	var request gmem.Request
	last := w.enterL1(&request, r.Site, r.At, r.Lines, wavefronts)
	ready := last + w.chip.config.L1
	for i := range r.Lines {
		request.Address, request.Sectors = r.Lines[i].Address, r.Lines[i].Sectors
		t := w.chip.Memory.Load(request, l1Bytes)
		w.Stall(r.Site, t.Accepted)
		ready = max(ready, t.Done)
	}
	return ready
}

// Local times an access to local memory, and returns when a load is back. A store goes no further than L1.
func (w *Warp) Local(r *record.LocalAccess) sim.Cycles {
	var request gmem.Request
	last := w.enterL1(&request, r.Site, r.At, r.Lines, r.Wavefronts)
	ready := last + w.chip.config.L1
	for i := range r.Lines {
		line := &r.Lines[i]
		request.Address, request.Sectors = line.Address, line.Sectors
		if r.Store {
			partial, partialBytes := line.Partial()
			w.Stall(r.Site, w.chip.Memory.StoreLocal(request, w.chip.L1Bytes, partial, partialBytes))
			continue
		}
		t := w.chip.Memory.Load(request, w.chip.L1Bytes)
		w.Stall(r.Site, t.Accepted)
		ready = max(ready, t.Done)
	}
	return ready
}

// Store times a global store. The launch lasts until it has reached L2.
func (w *Warp) Store(r *record.GlobalAccess) {
	var request gmem.Request
	w.enterL1(&request, r.Site, r.At, r.Lines, r.Wavefronts)
	for i := range r.Lines {
		line := &r.Lines[i]
		request.Address, request.Sectors = line.Address, line.Sectors
		partial, partialBytes := line.Partial()
		t := w.chip.Memory.Write(request, partial, partialBytes)
		w.Stall(r.Site, t.Accepted)
		w.writtenAt = max(w.writtenAt, t.Done)
	}
	w.chip.End = max(w.chip.End, w.writtenAt)
}

// Atomic returns when the old values of a global atomic are back.
func (w *Warp) Atomic(r *record.GlobalAccess) sim.Cycles {
	var request gmem.Request
	ready := w.enterL1(&request, r.Site, r.At, r.Lines, r.Wavefronts)
	for i := range r.Lines {
		line := &r.Lines[i]
		request.Address, request.Sectors = line.Address, line.Sectors
		t := w.chip.Memory.Modify(request, atomicTurns(r, line))
		w.Stall(r.Site, t.Accepted)
		ready = max(ready, t.Done)
	}
	w.writtenAt = max(w.writtenAt, ready-w.chip.config.L2Hit/2)
	w.chip.End = max(w.chip.End, w.writtenAt)
	return ready
}

// atomicTurns is how often an atomic takes a line's L2 slice: once for each sector, and again for each further lane
// on the same bytes.
func atomicTurns(r *record.GlobalAccess, line *record.Line) int {
	if r.Combines && line.DistinctBytes() == r.WidthBytes && len(r.Lines) == 1 {
		return 1
	}
	lanes := 0
	for l := range r.Valid.All() {
		if r.Addresses.At(l)-line.Address < gmem.LineBytes {
			lanes++
		}
	}
	return line.Sectors.Count() * lanes * r.WidthBytes / line.DistinctBytes()
}

// Prefetch brings whole lines into L2.
func (w *Warp) Prefetch(r *record.GlobalAccess) {
	w.sm.fetchTags(r.Lines)
	request := gmem.Request{SM: w.sm.index, Now: w.chip.Now}
	for i := range r.Lines {
		request.At, request.Address = r.At, r.Lines[i].Address
		request.Sectors = gmem.SectorsOf(request.Address, gmem.LineBytes)
		w.Stall(r.Site, w.chip.Memory.Prefetch(request, 0).Accepted)
	}
}
