package sm90

import (
	"errors"
	"fmt"
	"slices"

	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/sim/dtype"
	"github.com/hopsim/hopsim/sm90/internal/record"
)

// StoreAsync is st.async and, with a reduce operation on elements of type t, red.async. Each lane's bytes
// land in the CTA of the barrier, and complete on it. Like Load's dst, src has room for all 32 lanes.
func (w *Warp) StoreAsync(a *Access, src []byte, address uint32, reduce dtype.Op, t dtype.Type) {
	op, width := a.Op, a.WidthBytes
	at := w.issue(op.Site)
	if width != 4 && width != 8 && width != 16 {
		w.Refuse(op.Site, fmt.Errorf("st.async of %d bytes; it stores 4, 8 or 16", width))
	} else if len(src) < WarpSize*width {
		w.Refuse(op.Site, fmt.Errorf("st.async of %d bytes needs data for all %d lanes, but has %d bytes", width, WarpSize, len(src)))
	} else if reduce != 0 && t.Size() == 0 {
		w.Refuse(op.Site, errors.New("red.async needs an element type"))
	}
	if w.m.log.Stopped {
		return
	}
	b := mbarrierOperand{w, op, address, "st.async"}.findInCluster()
	if b == nil {
		return
	}
	if len(w.cta.cluster.ctas) == 1 {
		w.Report(op.Site, sim.Finding{
			Code: sim.Trap, Message: w.Thread(op.Lanes.First()) + ": st.async and red.async need a cluster of more than one CTA",
			Fix: "launch the kernel with a cluster, or use a plain store",
		})
	}
	to := new(record.Scattered)
	r := record.StoreAsync{Op: w.recordOf(op), At: at, WidthBytes: width, Target: resolveLanes(w, to, op, &a.Addresses, width, width, "st.async")}
	lanes := r.Target.Local | r.Target.Remote
	for l := range lanes.All() {
		if int(to.Ranks[l]) != b.cta.rank {
			b.check(w, op, fmt.Errorf("st.async writes to rank %d but completes on a barrier in rank %d", to.Ranks[l], b.cta.rank))
			return
		}
	}
	data, bytes := slices.Clone(src[:WarpSize*width]), lanes.Count()*width
	r.Bytes, r.Receiver, r.Stored = bytes, b.charge(w, op.Site, bytes), w.m.shared.describeStore(w, &r.Target, width, data)
	w.emit(&r)
	w.cta.cluster.later(w.clock.StoreAsync(&r), func() {
		for l := range lanes.All() {
			combine(b.cta.memory[to.Offsets[l]:][:width], data[l*width:], reduce, t)
		}
		w.m.observers.emitCount(w, op, record.MBarrierCount{CompleteBytes: bytes})
		b.land(w, op, bytes)
	})
}

// combine fills dst from src, or reduces src into it.
func combine(dst, src []byte, reduce dtype.Op, t dtype.Type) {
	if reduce == 0 {
		copy(dst, src)
		return
	}
	for i := 0; i+t.Size() <= len(dst); i += t.Size() {
		t.Store(dst[i:], t.Apply(reduce, t.Load(dst[i:]), t.Load(src[i:])))
	}
}
