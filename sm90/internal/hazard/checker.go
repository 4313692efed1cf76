package hazard

import (
	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/sm90/internal/names"
	"github.com/hopsim/hopsim/sm90/internal/record"
)

// Checker checks one launch, record by record.
type Checker struct {
	names *names.Launch
	log   Log
	// clusters is indexed by slot.
	clusters  []*Cluster
	grid      grid
	offPeriod offPeriodTiles

	// Scratch.
	access    Access
	data      storedData
	scattered record.Scattered
	ranges    []Range
}

// NewChecker returns a checker. Strict also reports the proxy fences that PTX asks for and common practice leaves out.
func NewChecker(l *names.Launch, strict bool) *Checker {
	k := &Checker{names: l, log: Log{Strict: strict}}
	k.grid.names, k.grid.log, k.grid.actors = l, &k.log, actorComponents{}
	return k
}

// Findings lists what has been found. It is called once, when the launch has ended.
func (k *Checker) Findings() []sim.Finding {
	for _, c := range k.clusters {
		c.endCourse()
	}
	k.offPeriod.judge(&k.log, k.names)
	list := k.log.Findings()
	for i := range list {
		if list[i].Code == sim.Race {
			list[i].Space = sim.SharedSpace
		}
	}
	return append(list, k.grid.found.list()...)
}

// NotChecked lists what the checker met and did not judge, or did not report.
func (k *Checker) NotChecked() sim.NotChecked { return k.log.notChecked }

// doubtful reports whether there is a finding, something was too much to keep, or a tile is judged by samples.
func (k *Checker) doubtful() bool {
	gaps := len(k.log.notChecked)
	if k.log.heldBack {
		gaps--
	}
	return len(k.log.entries)+len(k.grid.found.found)+len(k.offPeriod.tiles)+gaps > 0
}

// Consume takes the launch's next record. Each case here has one in batch.add.
func (k *Checker) Consume(r record.Record) {
	switch r := r.(type) {
	case *record.ClusterBegin:
		k.beginCluster(r)
	case *record.Exit:
		k.warp(&r.Origin).Exit(Op{Lanes: r.Lanes})
	case *record.WarpEnd:
		k.warp(&r.Origin).end(r.Site, r.LastOfCTA)

	case *record.SharedAccess:
		k.sharedAccess(r)
	case *record.GlobalAccess:
		k.globalAccess(r.WithoutSpareLanes())
	case *record.CpAsync:
		k.cpAsync(r)
		k.globalAccess(&r.GlobalAccess)
	case *record.StoreAsync:
		k.storeAsync(r)
	case *record.Bulk:
		k.bulk(r)
		if ChecksGlobal {
			k.warp(&r.Origin).issueBulk(r)
		}
	case *record.BulkWrite:
		k.warp(&r.Origin).landBulk(r)
	case *record.BulkEnd:
		k.warp(&r.Origin).endBulk(r.Number)
	case *record.TensorMapOp:
		k.tensorMap(r)
	case *record.Wgmma:
		k.wgmma(r)

	case *record.Converge:
		k.warp(&r.Origin).Sync(r.Lanes)
	case *record.Exchange:
		k.warp(&r.Origin).Exchange(r.Lanes)
	case *record.MMA:
		k.warp(&r.Origin).Sync(r.Lanes)
	case *record.Fence:
		k.fence(r)
	case *record.Commit:
		k.commit(r)
	case *record.WaitGroup:
		k.waitGroup(r)
	case *record.NamedArrive:
		k.warp(&r.Origin).arriveInTurn(opOf(&r.Op), r.ID, r.Threads, r.CompletesWarp)
	case *record.NamedRoundEnd:
		k.clusters[r.Slot].PassNamed(r.Rank, r.ID, uint32(r.Waiters), r.WholeCTA)
	case *record.ClusterArrive:
		k.warp(&r.Origin).ArriveCluster(opOf(&r.Op))
	case *record.ClusterRoundEnd:
		k.clusters[r.Slot].PassCluster()
	case *record.ClusterWaitEnd:
		k.warp(&r.Origin).WaitCluster(opOf(&r.Op))

	case *record.MBarrierOp:
		k.mbarrierOp(r)
	case *record.PhaseEnd:
		k.phaseEnd(r)
	case *record.MBarrierEnd:
		if r.CutShort {
			k.clusters[r.Slot].barrier(record.Barrier{Rank: r.Rank, Offset: r.Offset}).Abandon(r.LastArrival)
		}
	case *record.Sleep:
		if r.Deadlocked && r.Kind == record.OnMBarrier {
			k.warp(&r.Origin).Stuck(opOf(&r.Op), k.clusters[r.Slot].barrier(record.Barrier{Rank: r.Rank, Offset: r.Offset}))
		}
	}
}

func opOf(r *record.Op) (op Op) {
	op.set(r)
	return op
}

func (op *Op) set(r *record.Op) {
	op.Site, op.Lanes, op.Strong = r.Site, r.Lanes, r.Semantics != record.Weak
	op.BeyondCTA, op.BeyondCluster = r.Scope != record.CTAScope, r.Scope == record.GPUScope
	op.Acquire, op.Release = r.Semantics == record.Acquire || r.Semantics == record.AcquireRelease, r.Semantics >= record.Release
}

func (k *Checker) warp(o *record.Origin) *Warp { return k.clusters[o.Slot].Warp(o.Rank, o.Warp) }

func (k *Checker) beginCluster(r *record.ClusterBegin) {
	if r.Slot == len(k.clusters) {
		k.clusters = append(k.clusters, newCluster(&k.grid, k.names.Ranks(), k.names.Warps(), r.SharedBytes))
		k.clusters[r.Slot].offPeriod = &k.offPeriod
	}
	k.clusters[r.Slot].Begin(k.names.ClusterOf(r))
}

func (k *Checker) fence(r *record.Fence) {
	switch w, op := k.warp(&r.Origin), opOf(&r.Op); r.Kind {
	case record.MemoryFence:
		w.MemoryFence(op)
	case record.AsyncSharedFence:
		w.ProxyFence(op)
	case record.AsyncGlobalFence:
		w.globalProxyFence(op)
	case record.AsyncFence:
		w.ProxyFence(op)
		w.globalProxyFence(op)
	case record.BarrierInitFence:
		w.InitFence()
	case record.TensorMapFence:
		w.promote(op.Lanes, mapReleased)
	}
}

func (k *Checker) commit(r *record.Commit) {
	if w := k.warp(&r.Origin); r.Group == record.WgmmaGroup {
		w.CommitWgmma()
	} else {
		w.Commit(opOf(&r.Op), r.Group)
		w.async().commit(r.Lanes, r.Group)
	}
}

func (k *Checker) waitGroup(r *record.WaitGroup) {
	if w := k.warp(&r.Origin); r.Group == record.WgmmaGroup {
		w.WaitWgmma(opOf(&r.Op), r.Keep)
	} else {
		w.WaitGroup(opOf(&r.Op), r.Group, r.Keep)
		w.awaitCopies(r)
	}
}

func (k *Checker) mbarrierOp(r *record.MBarrierOp) {
	w, op := k.warp(&r.Origin), opOf(&r.Op)
	switch b := w.cluster.barrier(r.Barrier); r.Kind {
	case record.Init:
		w.InitBarrier(op, r.Barrier.Offset)
	case record.Invalidate:
		w.Invalidate(op, b)
	case record.InvalidateAgain:
		w.invalidateAgain(op, b)
	case record.Arrive, record.ArriveExpectTx, record.ChangeTx:
		w.Arrive(op, b)
	case record.ArriveAfterCopies:
		w.ArriveAfterCopies(op, b)
		w.handOverCopies(op.Lanes, b)
	case record.TestFails:
		w.use(op, b)
	case record.PassesByParity, record.PassesByState:
		w.Wait(op, b, r.Kind == record.PassesByParity)
	case record.NotInitialised:
		w.CheckStarted(op, r.Barrier.Rank)
	}
}

func (k *Checker) phaseEnd(r *record.PhaseEnd) {
	var alone *Warp
	if r.Alone {
		alone = k.warp(&r.Origin)
	}
	c := k.clusters[r.Slot]
	c.Complete(c.barrier(r.Barrier), alone, r.LastArrival)
}
