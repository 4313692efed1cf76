package sm90

import (
	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/sim/dtype"
	"github.com/hopsim/hopsim/sm90/internal/record"
	"github.com/hopsim/hopsim/smem"
	"github.com/hopsim/hopsim/tma"
)

// bulkCopy is one thread's bulk copy, from issue to completion.
type bulkCopy struct {
	// Bulk is the record of its issue, which bulkPlanner fills in.
	record.Bulk
	m    *machine
	warp *Warp
	// source is the shared memory of the warp's CTA, and targets that of each receiver.
	source  smem.Memory
	targets []smem.Memory
	// barriers has the barrier of each receiver.
	barriers []*liveMBarrier
	// reduce, if set, combines elements of elementType with the destination.
	reduce      dtype.Op
	elementType dtype.Type
	// bytes sums its runs. LostBytes is the tail of a plain copy whose size is not a multiple of 16.
	bytes, lostBytes int

	// iteration is the one of a steady loop that issued it, or -1.
	iteration               int
	startAt                 sim.Cycles
	nextRun, piecesInFlight int
	member                  groupMember
	// unwritten is the pieces of a store that have been sent, and whose bytes are not in global memory yet.
	unwritten []*piece
}

// Bulk starts a copy in each of the lanes. The warp's other lanes go on; a copy is never waited for here.
// Lanes that make the same plain store share one copy: ptxas loops over the lanes for loads and reductions only.
func (w *Warp) Bulk(op Op, b *Bulk) {
	if b.Kind == BulkStore && b.Reduce == 0 && op.Lanes != 0 {
		w.m.tma.issue(w, bulkPlanner{op: op, Bulk: b})
		return
	}
	for lane := range op.Lanes.All() {
		op.Lanes = 1 << lane
		w.m.tma.issue(w, bulkPlanner{op: op, Bulk: b})
		if w.m.log.Stopped {
			return
		}
	}
}

// issue checks one copy, enters it in its barriers' ledgers or its group, and queues it for the SM's TMA unit.
func (u *tmaUnits) issue(w *Warp, planner bulkPlanner) {
	op, b := planner.op, planner.Bulk
	if w.tape != nil {
		w.tape.Covered = b.Kind == BulkLoad || b.Kind == BulkStore && b.Reduce == 0
	}
	w.clock.AwaitBulkIssue(op.Site.internal())
	c := u.copies.get()
	u.issued++
	*c = bulkCopy{
		Bulk: record.Bulk{
			Op: w.recordOf(op), At: w.issue(op.Site), Number: u.issued, Kind: record.BulkKind(b.Kind), Multicast: b.Multicast, Reduces: b.Reduce != 0,
			Box: record.Box{Rank: b.Rank}, Runs: c.Runs[:0], Receivers: c.Receivers[:0],
		},
		m: w.m, warp: w, source: w.cta.memory, targets: c.targets[:0],
		barriers: c.barriers[:0], unwritten: c.unwritten[:0], reduce: b.Reduce, elementType: b.Type, iteration: w.steady.Iteration(),
	}
	planner.copy, planner.warp = c, w
	if w.m.log.Stopped || !planner.plan() {
		return
	}
	if w.tape != nil {
		w.tape.bulk(op, *b, planner.decoded)
	}
	c.sumRuns()
	for _, barrier := range c.barriers {
		c.Receivers = append(c.Receivers, barrier.charge(w, op.Site, c.TxBytes))
		c.targets = append(c.targets, barrier.cta.memory)
	}
	if c.Kind == record.BulkStore {
		w.groups[BulkGroup].add(&c.member, op.Lanes)
		c.member.store = c
		c.noteWrites()
	}
	if c.Reduces {
		c.ElementBytes = c.elementType.Size()
		w.m.spend(int(c.InsideBytes), workOfWord)
	}
	w.emit(&c.Bulk)
	if len(c.Runs) > 0 {
		w.m.watchdog.notePlace(c.Runs[0].Global)
	}
	w.m.spend(1, workOfCopy)
	if !u.skipsBytes {
		w.m.spend(len(c.Runs)*max(len(c.targets), 1), workOfRun)
	}
	w.cta.cluster.inFlight++
	u.queues[w.cta.sm].add(c)
}

func (c *bulkCopy) sumRuns() {
	if c.Box.Whole {
		c.bytes, c.InsideBytes = c.TxBytes, int64(c.TxBytes)
		return
	}
	var all, inside, outside int64
	for i := range c.Runs {
		r := &c.Runs[i]
		all += int64(r.Bytes)
		if r.Kind == tma.Inside {
			inside += int64(r.Bytes)
		} else if r.Kind == tma.Outside {
			outside += int64(r.Bytes)
		}
	}
	c.bytes, c.InsideBytes, c.OutsideBytes = int(all), inside, outside
}

// noteWrites tells sampling of the buffers that a store will write.
func (c *bulkCopy) noteWrites() {
	global := &c.m.global
	if global.written == nil {
		return
	}
	for _, r := range c.Runs {
		if r.Kind != tma.Outside {
			global.noteWrite(global.memory.Find(r.Global, int(r.Bytes)))
		}
	}
}

// allSent reports whether the copy's last piece has left the TMA unit.
func (c *bulkCopy) allSent() bool { return c.nextRun == len(c.Runs) }

// finish follows the landing of the copy's last piece.
func (c *bulkCopy) finish() {
	w := c.warp
	w.emit(&record.BulkEnd{Origin: c.Origin, Number: c.Number})
	if c.Kind == record.BulkStore {
		w.groups[BulkGroup].complete(&c.member)
		wakeGroupWaits(w, BulkGroup)
	}
	w.cta.cluster.landed()
	w.m.tma.copies.put(c)
}

// drainBulkStores comes before a release. At GPU scope that is a MEMBAR.GPU, which waits behind the bulk stores that
// have left the SM, though PTX does not promise so. Their bytes move now, as those of a plain store do at its issue,
// because the warp may run ahead of the chip once the release is over.
func drainBulkStores(w *Warp, scope Scope) {
	if scope != GPUScope {
		return
	}
	for _, member := range w.groups[BulkGroup].pending {
		if !member.hasRead {
			continue
		}
		w.clock.AwaitWrite(member.landsAt)
		for _, p := range member.store.unwritten {
			p.writeGlobal()
		}
		member.store.unwritten = member.store.unwritten[:0]
	}
}
