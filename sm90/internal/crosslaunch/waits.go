package crosslaunch

import "github.com/hopsim/hopsim/sm90/internal/record"

// waitOrder follows which warps come after a griddepcontrol.wait: their own, or another warp's that they have
// synchronised with since. Stock kernels wait only in the warps that load, and order the rest through barriers.
//
// It goes by whole warps, and takes any strong read of a flag for an acquire, so it errs towards "after".
type waitOrder struct {
	ranks    int
	clusters []clusterOrder // by slot
	// any is set once any warp has waited. Until then there is nothing to pass on.
	any bool
	// flags has the lines of global memory that a warp which comes after a wait has written strongly.
	flags map[uint64]bool
	// triggers counts the CTAs that executed launch_dependents, and earlyTriggers those whose first came before a wait.
	triggers, earlyTriggers int64
}

type clusterOrder struct {
	ctas []ctaOrder
	// firstPhase is, for an mbarrier, the first phase whose end comes after a wait.
	firstPhase map[record.Barrier]int64
	// These are set once a warp that comes after a wait has arrived at the cluster's barrier, or set a shared flag.
	arrived, flagged bool
}

type ctaOrder struct {
	// warps has a bit for each that comes after a wait, and barriers one for each named barrier that such a warp is at.
	warps, barriers uint32
	triggered       bool
}

func newWaitOrder(ranks int) waitOrder { return waitOrder{ranks: ranks, flags: map[uint64]bool{}} }

func (o *waitOrder) cta(at record.Origin) *ctaOrder { return &o.clusters[at.Slot].ctas[at.Rank] }

func (o *waitOrder) follows(at record.Origin) bool { return o.any && o.cta(at).warps&(1<<at.Warp) != 0 }

func (o *waitOrder) setIf(ordered bool, at record.Origin) {
	if ordered {
		o.cta(at).warps |= 1 << at.Warp
	}
}

func (o *waitOrder) consume(r record.Record) {
	switch r := r.(type) {
	case *record.ClusterBegin:
		for len(o.clusters) <= r.Slot {
			o.clusters = append(o.clusters, clusterOrder{ctas: make([]ctaOrder, o.ranks), firstPhase: map[record.Barrier]int64{}})
		}
		c := &o.clusters[r.Slot]
		clear(c.ctas)
		clear(c.firstPhase)
		c.arrived, c.flagged = false, false
	case *record.GridDependency:
		o.gridDependency(r)
	default:
		if o.any {
			o.passOn(r)
		}
	}
}

func (o *waitOrder) gridDependency(r *record.GridDependency) {
	switch c := o.cta(r.Origin); {
	case r.Waits:
		o.any = true
		o.setIf(true, r.Origin)
	case !c.triggered:
		c.triggered = true
		o.triggers++
		if !o.follows(r.Origin) {
			o.earlyTriggers++
		}
	}
}

// passOn follows the order through one synchronisation.
func (o *waitOrder) passOn(r record.Record) {
	switch r := r.(type) {
	case *record.NamedArrive:
		if o.follows(r.Origin) {
			o.cta(r.Origin).barriers |= 1 << r.ID
		}
	case *record.NamedRoundEnd:
		if c := o.cta(r.Origin); c.barriers&(1<<r.ID) != 0 {
			c.warps, c.barriers = c.warps|uint32(r.Waiters), c.barriers&^(1<<r.ID)
		}
	case *record.ClusterArrive:
		o.clusters[r.Slot].arrived = o.clusters[r.Slot].arrived || o.follows(r.Origin)
	case *record.ClusterWaitEnd:
		o.setIf(o.clusters[r.Slot].arrived, r.Origin)
	case *record.MBarrierOp:
		o.mbarrier(r)
	case *record.Bulk:
		for _, to := range r.Receivers {
			o.signal(r.Origin, to.Barrier, to.Phase)
		}
	case *record.StoreAsync:
		o.signal(r.Origin, r.Receiver.Barrier, r.Receiver.Phase)
	case *record.SharedAccess:
		if c := &o.clusters[r.Slot]; r.Semantics != record.Weak {
			o.setIf(c.flagged, r.Origin)
			c.flagged = c.flagged || o.follows(r.Origin)
		}
	case *record.GlobalAccess:
		if r.Semantics != record.Weak || r.Kind == record.GlobalAtomic {
			o.flag(r)
		}
	}
}

func (o *waitOrder) mbarrier(r *record.MBarrierOp) {
	switch r.Kind {
	case record.Init:
		delete(o.clusters[r.Slot].firstPhase, r.Barrier)
	case record.Arrive, record.ArriveExpectTx, record.ArriveAfterCopies, record.ChangeTx:
		o.signal(r.Origin, r.Barrier, r.Phase)
	case record.PassesByParity, record.PassesByState:
		first, signalled := o.clusters[r.Slot].firstPhase[r.Barrier]
		o.setIf(signalled && r.Phase > first, r.Origin)
	}
}

// signal notes that a phase cannot end without something that a warp did.
func (o *waitOrder) signal(from record.Origin, b record.Barrier, phase int64) {
	phases := o.clusters[from.Slot].firstPhase
	if _, signalled := phases[b]; !signalled && o.follows(from) {
		phases[b] = phase
	}
}

func (o *waitOrder) flag(r *record.GlobalAccess) {
	for _, line := range r.Lines {
		o.setIf(r.Kind != record.GlobalStore && o.flags[line.Address], r.Origin)
		if r.Kind != record.GlobalLoad && o.follows(r.Origin) {
			o.flags[line.Address] = true
		}
	}
}
