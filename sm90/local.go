package sm90

import (
	"github.com/hopsim/hopsim/sm90/internal/local"
	"github.com/hopsim/hopsim/sm90/internal/record"
)

// AccessLocal is ld.local or st.local, for its time and its counters. No other thread can see local memory, so the front
// end keeps the bytes, and checks that each address is aligned and inside the thread's frames. The Space is ignored.
func (w *Warp) AccessLocal(a *Access, store bool) Token {
	at, ok := w.beginAccess(a)
	if !ok {
		return at
	}
	// The chip interleaves the lanes' words. Each lane therefore stays in its own bank, whatever its address.
	words := (a.WidthBytes + local.WordBytes - 1) / local.WordBytes
	r := record.LocalAccess{Op: w.recordOf(a.Op), At: at, Store: store, PayloadBytes: a.Lanes.Count() * a.WidthBytes, Wavefronts: words}
	u := &w.m.global
	u.lines, u.highestLine = u.lines[:0], 0
	warp := (w.origin.Slot*len(w.cta.cluster.ctas)+w.origin.Rank)*len(w.cta.warps) + w.origin.Warp
	for word := range words {
		for l := range a.Lanes.All() {
			offset := int(uint32(a.At(l)))
			address := local.Address(warp, offset/local.WordBytes+word) + uint64(l*local.WordBytes+offset%local.WordBytes)
			u.lineFor(0, address).Add(address, min(a.WidthBytes, local.WordBytes))
		}
	}
	r.Lines = u.lines
	w.m.spend(words*a.Lanes.Count(), workOfWord)
	w.m.spend(len(r.Lines), workOfLine)
	w.m.watchdog.lookIfDue()
	w.emit(&r)
	return w.clock.Local(&r)
}
