// Package unwritten is the machine's half of package undefined: it keeps which bits of memory are undefined, tells the
// front end of those that it loads, and follows the copies that pass through no register. A copy takes effect at its
// issue, since an access that comes before its end is a race. It is not for users.
package unwritten

import (
	"github.com/hopsim/hopsim/internal/spin"
	"github.com/hopsim/hopsim/internal/touched"
	"github.com/hopsim/hopsim/internal/undefined"
	"github.com/hopsim/hopsim/sim/dtype"
	"github.com/hopsim/hopsim/sm90/internal/names"
	"github.com/hopsim/hopsim/sm90/internal/record"
	"github.com/hopsim/hopsim/smem"
)

// Memory consumes the records of one launch.
type Memory struct {
	*undefined.Tracker
	names *names.Launch
	// clusters is indexed by slot.
	clusters []cluster
	// fresh is the global memory that nothing has written. Another consumer keeps it up to date, after this one.
	fresh *touched.Unwritten
	// Work is what it has spent on reads that may meet undefined bytes.
	Work spin.Work
	// lines is scratch.
	lines []record.Line
}

type cluster struct {
	names names.Cluster
	ctas  []shared
}

// New returns a consumer. If fresh is nil, all of global memory is defined.
func New(l *names.Launch, fresh *touched.Unwritten) *Memory {
	if fresh == nil {
		fresh = new(touched.Unwritten)
	}
	return &Memory{Tracker: undefined.NewTracker(), names: l, fresh: fresh}
}

// Consume takes the next record.
func (m *Memory) Consume(r record.Record) {
	switch r := r.(type) {
	case *record.ClusterBegin:
		m.beginCluster(r)
	case *record.SharedAccess:
		m.ConsumeShared(r)
	case *record.GlobalAccess:
		m.ConsumeGlobal(r)
	case *record.CpAsync:
		m.cpAsync(r)
	case *record.StoreAsync:
		m.store(&r.Op, &r.Target, uint32(r.WidthBytes))
	case *record.Bulk:
		m.bulk(r)
	case *record.Wgmma:
		m.wgmma(r)
	case *record.TensorMapOp:
		m.tensorMap(r)
	case *record.MBarrierOp:
		if r.Kind == record.Init {
			m.cta(&r.Op, r.Barrier.Rank).define(r.Barrier.Offset, record.MBarrierBytes)
		}
	}
}

func (m *Memory) beginCluster(r *record.ClusterBegin) {
	if r.Slot == len(m.clusters) {
		m.clusters = append(m.clusters, cluster{ctas: make([]shared, m.names.Ranks())})
	}
	c := &m.clusters[r.Slot]
	c.names = m.names.ClusterOf(r)
	for rank := range c.ctas {
		c.ctas[rank].begin(r.SharedBytes)
	}
}

func (m *Memory) cta(op *record.Op, rank int) *shared { return &m.clusters[op.Slot].ctas[rank] }

// place gives the CTA and the offset that a lane points to.
func place(op *record.Op, target *record.SharedLanes, lane int) (rank int, offset uint32) {
	if s := target.Scattered; s != nil {
		return int(s.Ranks[lane]), s.Offsets[lane]
	}
	return op.Rank, target.Base + uint32(int32(lane)*target.Stride)
}

// ConsumeShared is Consume for an access to shared memory.
func (m *Memory) ConsumeShared(r *record.SharedAccess) {
	width := uint32(r.WidthBytes)
	switch r.Kind {
	case smem.Store, smem.StoreMatrix:
		m.store(&r.Op, &r.Target, width)
	case smem.Atomic:
		m.sharedAtomic(r)
	default:
		m.load(&r.Op, &r.Target, width)
	}
}

func (m *Memory) load(op *record.Op, target *record.SharedLanes, width uint32) {
	ctas := m.clusters[op.Slot].ctas
	if target.Dense(int(width)) {
		if !ctas[op.Rank].isSuspect(target.Base, record.WarpSize*width) {
			return
		}
	} else if target.Scattered == nil && target.Local == smem.AllLanes && !ctas[op.Rank].anyStrided(target.Base, target.Stride, width) {
		return
	}
	for l := range (target.Local | target.Remote).All() {
		rank, offset := place(op, target, l)
		if ctas[rank].suspect[offset/blockBytes]&inBlock(offset, width) != 0 {
			m.Loaded.SetLane(l, m.readShared(actor{op: *op, lane: l}, rank, offset, width))
		}
	}
}

func (m *Memory) store(op *record.Op, target *record.SharedLanes, width uint32) {
	ctas := m.clusters[op.Slot].ctas
	if target.Dense(int(width)) && m.Stored.Lanes == 0 {
		ctas[op.Rank].define(target.Base, record.WarpSize*width)
		return
	}
	for l := range (target.Local | target.Remote).All() {
		rank, offset := place(op, target, l)
		if m.Stored.Lanes.Has(l) {
			data := m.Stored.Lane(l)
			ctas[rank].write(offset, data[:width])
		} else {
			ctas[rank].suspect[offset/blockBytes] &^= inBlock(offset, width)
		}
	}
}

func (m *Memory) sharedAtomic(r *record.SharedAccess) {
	width := uint32(r.WidthBytes)
	for l := range (r.Target.Local | r.Target.Remote).All() {
		rank, offset := place(&r.Op, &r.Target, l)
		memory := m.cta(&r.Op, rank)
		if !memory.isSuspect(offset, width) && !m.Stored.Lanes.Has(l) {
			continue
		}
		old := m.readShared(actor{op: r.Op, lane: l, updates: true}, rank, offset, width)
		m.Loaded.SetLane(l, old)
		updated := m.update(l, width, old)
		memory.write(offset, updated[:width])
	}
}

// update describes what a lane's atomic leaves in memory. An exchange keeps none of the old bits, and an AND or an OR
// only those that its operand does not force.
func (m *Memory) update(lane int, width uint32, old undefined.Bytes) undefined.Bytes {
	updated := m.Stored.Lane(lane)
	for i, operand := range m.Operands[uint32(lane)*width:][:width] {
		kept := old[i].Bits
		switch m.Atomic {
		case dtype.Exch:
			kept = 0
		case dtype.And:
			kept &= operand
		case dtype.Or:
			kept &^= operand
		}
		if kept != 0 {
			updated[i] = undefined.Byte{Bits: updated[i].Bits | kept, Origin: old[i].Origin.Computed()}
		}
	}
	return updated
}

// ConsumeGlobal is Consume for an access to global memory.
func (m *Memory) ConsumeGlobal(r *record.GlobalAccess) {
	if m.Stored.Lanes != 0 || r.Kind != record.GlobalStore && !m.fresh.Empty() {
		m.globalAccess(r)
	}
}

func (m *Memory) globalAccess(r *record.GlobalAccess) {
	if r.Kind == record.GlobalPrefetch {
		return
	}
	for l := range (r.Valid & m.Stored.Lanes).All() {
		data := m.Stored.Lane(l)
		m.reachesGlobal(data.Origin(), actor{op: r.Op, lane: l})
	}
	if r.Kind == record.GlobalStore || !m.anyFresh(r.Lines) {
		return
	}
	// Global memory is followed by whole bytes, so a bitmap that ANDs and ORs fill is taken to be written by the first.
	atomic := r.Kind == record.GlobalAtomic
	keepsOld := atomic && m.Atomic != dtype.Exch && m.Atomic != dtype.And && m.Atomic != dtype.Or
	for l := range r.Valid.All() {
		who := actor{op: r.Op, lane: l, updates: atomic}
		old := m.readGlobal(who, r.Addresses.At(l), uint32(r.WidthBytes))
		m.Loaded.SetLane(l, old)
		if keepsOld {
			m.reachesGlobal(old.Origin().Computed(), who)
		}
	}
}

// anyFresh reports whether an access touches global memory that nothing has written.
func (m *Memory) anyFresh(lines []record.Line) bool {
	for i := range lines {
		if m.fresh.Among(lines[i].Address, lines[i].Bytes) != (touched.Mask{}) {
			return true
		}
	}
	return false
}

// reachesGlobal reports a write to global memory, unless the origin of its undefined bits is nil.
func (m *Memory) reachesGlobal(o *undefined.Origin, who actor) {
	if o != nil {
		m.Report(o, undefined.InGlobalMemory, m.names.Site(who.op.Site), func() string { return m.name(who) })
	}
}
