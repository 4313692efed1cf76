package sm90

import (
	"errors"
	"fmt"

	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/sm90/internal/record"
	"github.com/hopsim/hopsim/smem"
)

// cpAsync is one warp's cp.async on its way to shared memory.
type cpAsync struct {
	member     groupMember
	warp       *Warp
	site       SiteID
	issuedAt   sim.Cycles
	widthBytes int
	// lanes is those whose bytes will land, at their offsets in target.
	lanes  Lanes
	target record.Scattered
	data   [WarpSize * maxWidthBytes]byte
}

// CopyAsync is cp.async: each lane copies 4, 8 or 16 bytes from global memory to its own CTA's shared memory.
// It reads sourceBytes of them, or all if that is nil, and zeroes the rest. The bytes land when the copy completes.
func (w *Warp) CopyAsync(to Addresses, from *Access, sourceBytes *[WarpSize]uint32) {
	if w.tape != nil {
		w.tape.coverAccess(from)
	}
	m, width := w.m, from.WidthBytes
	at, ok := w.beginAccess(from)
	if !ok {
		return
	}
	filledBytes := checkCpAsync(w, from, sourceBytes)
	if m.log.Stopped {
		return
	}
	if filledBytes == 0 {
		sourceBytes = nil
	}
	m.spend(1, workOfCopy)

	c := m.global.cpAsyncs.get()
	r := record.CpAsync{Data: c.data[:WarpSize*width], FilledBytes: filledBytes}
	r.Kind, r.At = record.GlobalCpAsync, at
	r.Target = resolveLanes(w, &c.target, from.Op, &to, width, width, "cp.async")
	if remote := r.Target.Remote; remote != 0 {
		w.Fault(from.Site, sim.Finding{Code: sim.Trap, Message: w.Thread(remote.First()) + ": cp.async can write only its own CTA's shared memory"})
	}
	r.Cost = r.Target.Cost(smem.Store, width)
	clear(r.Data)
	m.global.coalesce(w, &r.GlobalAccess, from, r.Data, sourceBytes)
	w.emit(&r)

	c.site, c.issuedAt, c.widthBytes, c.lanes = from.Site, at, width, r.Target.Local
	if w.tape != nil {
		w.tape.global(tapeCpAsync, &r.GlobalAccess, max(r.Wavefronts, r.Cost.Wavefronts))
		c.send(w, from.Lanes, at)
		return
	}
	c.send(w, from.Lanes, w.clock.CpAsync(&r))
}

// send enters the copy in the groups of the lanes that have issued it.
func (c *cpAsync) send(w *Warp, lanes Lanes, landsAt sim.Cycles) {
	w.groups[CpAsyncGroup].add(&c.member, lanes)
	c.warp, c.member.landsAt = w, landsAt
	w.cta.cluster.inFlight++
	w.m.queue.Push(landsAt, c)
}

// checkCpAsync stops the launch if the chip has no such copy. It returns how many bytes are zeroed and not read.
func checkCpAsync(w *Warp, from *Access, sourceBytes *[WarpSize]uint32) (filledBytes int) {
	width := from.WidthBytes
	switch {
	case width < 4 || from.BypassL1 && width != 16:
		w.Refuse(from.Site, fmt.Errorf("cp.async of %d bytes; it copies 4, 8 or 16, and only 16 with .cg", width))
	case from.Space != Global:
		w.Refuse(from.Site, errors.New("cp.async copies from global memory only"))
	case sourceBytes != nil:
		for l := range from.Lanes.All() {
			if sourceBytes[l] > uint32(width) {
				w.Fault(from.Site, sim.Finding{
					Code:    sim.OutOfBounds,
					Message: fmt.Sprintf("%s: cp.async has a src-size of %d, more than its cp-size of %d", w.Thread(l), int32(sourceBytes[l]), width),
					Fix:     fmt.Sprintf("clamp src-size to between 0 and %d", width),
				})
				break
			}
			filledBytes += width - int(sourceBytes[l])
		}
	}
	return filledBytes
}

// fire lands the bytes.
func (c *cpAsync) fire() {
	w := c.warp
	for l := range c.lanes.All() {
		copy(w.cta.memory[c.target.Offsets[l]:][:c.widthBytes], c.data[l*c.widthBytes:])
	}
	if c.lanes != 0 {
		w.emit(&record.CpAsyncEnd{
			Op: w.recordOf(Op{Site: c.site, Lanes: c.lanes}), IssuedAt: c.issuedAt,
			Offset: c.target.Offsets[c.lanes.First()], Bytes: c.lanes.Count() * c.widthBytes,
		})
	}
	w.groups[CpAsyncGroup].complete(&c.member)
	wakeGroupWaits(w, CpAsyncGroup)
	w.cta.cluster.landed()
	w.m.global.cpAsyncs.put(c)
}

// ArriveAfterCopies is cp.async.mbarrier.arrive: each lane arrives once its earlier cp.async have landed.
// Unless counted (.noinc), the phase is made to wait for these arrivals beyond its count.
func (w *Warp) ArriveAfterCopies(op Op, address uint32, counted bool) {
	at := w.issue(op.Site)
	b := mbarrierOperand{w, op, address, "cp.async.mbarrier.arrive"}.findLocal()
	if b == nil {
		return
	}
	if !counted && !b.check(w, op, b.Hold(op.Lanes.Count())) {
		return
	}
	b.emitOp(w, op, record.ArriveAfterCopies)
	for _, member := range w.groups[CpAsyncGroup].pending {
		if member.lanes&op.Lanes != 0 {
			at = max(at, member.landsAt)
		}
	}
	w.cta.cluster.later(w.m.chip.ArriveAfterCopies(at), func() { b.arrive(w, op, Arrival{Count: 1}, w.m.chip.Now) })
}
