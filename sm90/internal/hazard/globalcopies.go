package hazard

import (
	"slices"

	"github.com/hopsim/hopsim/sm90/internal/record"
	"github.com/hopsim/hopsim/smem"
	"github.com/hopsim/hopsim/tma"
)

// globalCopies follows the global end of a warp's asynchronous copies.
type globalCopies struct {
	// A bulk copy is first done with its sources, which include its map, and later with its writes.
	cpAsync, bulkRead, bulkWrite copyQueue
	bulkIssuers                  smem.Lanes
	// stores has the bulk stores that have not landed in full.
	stores []pendingStore
}

// pendingStore is a bulk store in flight. It is judged when its bytes land, by what its thread knew at the issue.
type pendingStore struct {
	number int64
	mark   mark
	knew   *clock
	// flagWrites is the cluster's count at the issue.
	flagWrites int
}

// copyQueue is a component of the clocks whose time counts one warp's copies of one kind. A mark outlives its cluster,
// so it names a tick that is certain from the start, and a wait_group makes that tick known.
type copyQueue struct {
	component int32
	issued    uint32
	commits   []queueCommit
}

// queueCommit is a commit_group by some lanes, after a number of copies.
type queueCommit struct {
	lanes  smem.Lanes
	issued uint32
}

func (c *globalCopies) reset() {
	for _, q := range [...]*copyQueue{&c.cpAsync, &c.bulkRead, &c.bulkWrite} {
		*q = copyQueue{commits: q.commits[:0]}
	}
	c.stores, c.bulkIssuers = c.stores[:0], 0
}

func (q *copyQueue) issue(w *Warp) tick {
	if q.issued == 0 {
		q.component = int32(w.newComponent())
	}
	q.issued++
	return tick{q.component, q.issued}
}

func (c *globalCopies) commit(lanes smem.Lanes, g Group) {
	if g == CpAsyncGroup {
		c.cpAsync.commit(lanes)
		return
	}
	c.bulkRead.commit(lanes)
	c.bulkWrite.commit(lanes)
}

func (q *copyQueue) commit(lanes smem.Lanes) {
	// A wait_group leaves far fewer groups pending, so the oldest ones are all over together.
	const keptCommits = 256
	if len(q.commits) == keptCommits {
		for _, old := range q.commits[:keptCommits/2] {
			q.commits[keptCommits/2].lanes |= old.lanes
		}
		q.commits = slices.Delete(q.commits, 0, keptCommits/2)
	}
	if q.issued > 0 {
		q.commits = append(q.commits, queueCommit{lanes, q.issued})
	}
}

// awaitCopies is wait_group.
func (w *Warp) awaitCopies(r *record.WaitGroup) {
	switch c := w.async(); {
	case r.Group == CpAsyncGroup:
		c.cpAsync.await(w, r.Lanes, r.Keep)
	case r.ReadOnly:
		c.bulkRead.await(w, r.Lanes, r.Keep)
		w.cluster.grid.readWaits = true
	default:
		c.bulkRead.await(w, r.Lanes, r.Keep)
		c.bulkWrite.await(w, r.Lanes, r.Keep)
	}
}

func (q *copyQueue) await(w *Warp, lanes smem.Lanes, keep int) {
	for lanes != 0 && len(q.commits) > 0 {
		due, alike := q.due(lanes, keep)
		lanes &^= alike
		if due < 0 {
			continue
		}
		over := tick{q.component, q.commits[due].issued}
		learn := func(c *clock, own smem.Lanes) { w.learnOwn(c, own, ordered, over) }
		if q == &w.async().cpAsync {
			w.edit(alike, learn)
		} else {
			// Few lanes issue bulk copies, so each can have a clock of its own.
			for l := range (alike & w.async().bulkIssuers).All() {
				w.edit(1<<l, learn)
			}
		}
		for i := range q.commits[:due+1] {
			q.commits[i].lanes &^= alike
		}
	}
	q.commits = slices.DeleteFunc(q.commits, func(c queueCommit) bool { return c.lanes == 0 })
}

// due finds the newest commit that a wait by the first of some lanes covers, or -1, and all lanes for which it is the same.
func (q *copyQueue) due(lanes smem.Lanes, keep int) (commit int, alike smem.Lanes) {
	first := lanes.First()
	for i, c := range slices.Backward(q.commits) {
		if !c.lanes.Has(first) {
			lanes &^= c.lanes
			continue
		}
		lanes &= c.lanes
		if keep == 0 {
			return i, lanes
		}
		keep--
	}
	return -1, lanes
}

// handOverCopies is cp.async.mbarrier.arrive: the barrier's phase tells that the lanes' earlier cp.async are over.
func (w *Warp) handOverCopies(lanes smem.Lanes, b *Barrier) {
	if q := &w.async().cpAsync; q.issued > 0 {
		b.arriving.of[ordered].add(int(q.component), w.upTo(tick{q.component, q.issued}, lanes))
	}
}

// issueBulk checks what a bulk copy reads of global memory, and remembers a store until it lands.
func (w *Warp) issueBulk(r *record.Bulk) {
	op, c := opOf(&r.Op), w.cluster
	w.settle(op.Lanes)
	w.async().bulkIssuers |= op.Lanes
	switch r.Kind {
	case record.BulkLoad:
		v := w.beginGlobal(op, tmaLoad)
		v.now.done = c.endOfLoad(r.Receivers)
		for i := range r.Runs {
			if run := &r.Runs[i]; run.Kind == tma.Inside {
				v.touchRange(run.Global, int(run.Bytes))
			}
		}
		v.finish()
		if r.Box.Rank > 0 {
			w.readMap(op, r.Box.MapAddress, v.now.done, w.async().bulkRead.issue(w))
		}
	case record.BulkStore:
		hasRead := w.async().bulkRead.issue(w)
		if r.Box.Rank > 0 {
			w.readMap(op, r.Box.MapAddress, hasRead, tick{})
		}
		m := w.beginGlobal(op, tmaStore).now
		m.done, m.groupRead = w.async().bulkWrite.issue(w), hasRead
		if r.Reduces {
			m.kind, m.traits, m.scope, m.elementBytes = tmaReduce, strong, record.GPUScope, uint8(r.ElementBytes)
		}
		knew := w.copyOf(w.clockOf(op.Lanes.First()))
		knew.of[ordered].add(w.id, w.step(op.Lanes))
		w.async().stores = append(w.async().stores, pendingStore{r.Number, m, knew, c.flagWrites})
		w.time++
	}
}

// endOfLoad gives the tick that tells that a load is over. Any receiver of a multicast can tell.
func (c *Cluster) endOfLoad(receivers []record.Receiver) tick {
	first := c.barrier(receivers[0].Barrier)
	time := first.phaseOf(receivers[0].Phase).number + 1
	if len(receivers) == 1 {
		return tick{int32(first.component), time}
	}
	if first.multicast == 0 {
		first.multicast = c.componentOf(actorName{first.component, first.base})
	}
	for _, r := range receivers {
		c.barrier(r.Barrier).arriving.of[ordered].add(first.multicast, known{all: time})
	}
	return tick{int32(first.multicast), time}
}

func (c *globalCopies) store(number int64) int {
	for i := range c.stores {
		if c.stores[i].number == number {
			return i
		}
	}
	return -1
}

// landBulk checks some bytes of a bulk store.
func (w *Warp) landBulk(r *record.BulkWrite) {
	s := &w.async().stores[w.async().store(r.Number)]
	v := w.beginGlobal(Op{Lanes: s.mark.lanes}, s.mark.kind)
	v.now, v.clock = s.mark, s.knew
	if s.mark.kind != tmaReduce {
		v.changes = r.Changes
	}
	first := 0
	for _, run := range r.Runs {
		v.firstChange = 8 * first
		v.touchRange(run.Address, run.Bytes)
		first += record.ChangesLength(run.Bytes)
	}
	v.finish()
}

func (w *Warp) endBulk(number int64) {
	if i := w.async().store(number); i >= 0 {
		w.discard(w.async().stores[i].knew)
		w.async().stores = slices.Delete(w.async().stores, i, i+1)
	}
}
