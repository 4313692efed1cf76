package hazard

import (
	"slices"

	"github.com/hopsim/hopsim/sm90/internal/names"
	"github.com/hopsim/hopsim/sm90/internal/record"
	"github.com/hopsim/hopsim/smem"
)

type siteID = record.SiteID

// Op is an operation of some lanes of a warp.
type Op struct {
	Site  siteID
	Lanes smem.Lanes
	// Strong is set unless the operation is weak. A strong one that neither acquires nor releases is relaxed.
	Strong, Acquire, Release bool
	// BeyondCTA is set if its scope is the cluster or more, and BeyondCluster if it is the GPU or more.
	BeyondCTA, BeyondCluster bool
}

func (op Op) scope() record.Scope {
	switch {
	case op.BeyondCluster:
		return record.GPUScope
	case op.BeyondCTA:
		return record.ClusterScope
	}
	return record.CTAScope
}

// Cluster checks the clusters of one slot, one after the other.
type Cluster struct {
	names     names.Cluster
	log       *Log
	offPeriod *offPeriodTiles
	grid      *grid
	// serial counts the clusters that began before this one.
	serial      uint32
	ctas        []cta
	warps       []Warp
	warpsPerCTA int
	// emptyClock knows nothing.
	emptyClock clock

	// arriving gathers the cluster barrier's round, and passed is the last round that ended.
	arriving gathering
	passed   *clock
	// rounds has the clocks of the last rounds of named barriers. The slot's next cluster will mostly have the same.
	rounds      [16]*clock
	roundsEnded int
	// offered has the lines of flags that hold a release for this cluster's threads.
	offered []flagKey
	// touchedGlobal is set once a thread has accessed global memory through the generic proxy.
	touchedGlobal bool
	// flagWrites counts its threads' strong writes to global memory.
	flagWrites int

	reuse reuse
	// sharedLines is the size of each CTA's shadow. The shadows, visit and arena are nil until a cluster catches up.
	sharedLines int
	visit       *visit
	// arena has the first accesses of each cluster, so that short CTAs allocate nothing.
	arena []access
}

type cta struct {
	shadow shadow
	// named is nil for the barriers that have never been used, and namedUsed has those that this CTA has used.
	named     [16]*namedBarrier
	namedUsed smem.Lanes
	// barrierOffsets has the offset of each of the barriers, which is quicker to search.
	barriers       []*Barrier
	barrierOffsets []uint32
	// left is what the lanes that have exited knew.
	left   gathering
	exited bool
	// exitSite is where its last warp ended.
	exitSite siteID
	// inUse has the accesses that must be over before it exits: the newest of each kind by each warp.
	inUse []pendingUse
	// maps has the acquires of each tensor map that the kernel has written.
	maps map[uint64][]mapAcquire
	l1   l1Cache
	// flagsRead has the last flag that it read at each site, oldest first.
	flagsRead []flagRead
	// copied has, at each offset, the byte that the last cp.async to it carried. It is nil until the first.
	copied []byte
}

// newCluster returns a checker for clusters of one shape. sharedBytes counts from address 0.
func newCluster(g *grid, ctas, warpsPerCTA, sharedBytes int) *Cluster {
	c := &Cluster{warpsPerCTA: warpsPerCTA, log: g.log, grid: g, ctas: make([]cta, ctas), warps: make([]Warp, ctas*warpsPerCTA)}
	c.emptyClock.frozen, c.sharedLines = true, (sharedBytes+lineBytes-1)/lineBytes
	c.reuse.taken = make([]int32, 2*len(c.warps))
	for i := range c.warps {
		c.warps[i] = Warp{cluster: c, id: i, rank: i / warpsPerCTA, index: i % warpsPerCTA}
		c.warps[i].views = c.warps[i].firstView[:0]
	}
	return c
}

// Begin forgets the previous cluster, and starts on the one that has these names.
func (c *Cluster) Begin(n names.Cluster) {
	threadsPerCTA := n.Threads()
	c.endCourse()
	c.beginCourse()
	c.withdrawOffers()
	c.names, c.touchedGlobal, c.roundsEnded = n, false, 0
	c.grid.begin(c)
	c.passed, c.arena = nil, c.arena[:0]
	c.arriving.reset()
	for rank := range c.ctas {
		t := &c.ctas[rank]
		t.left.reset()
		for id := range t.namedUsed.All() {
			t.named[id].reset()
		}
		t.namedUsed = 0
		t.barriers, t.barrierOffsets, t.inUse, t.exited = t.barriers[:0], t.barrierOffsets[:0], t.inUse[:0], false
		clear(t.maps)
		t.l1.reset()
		t.flagsRead = t.flagsRead[:0]
	}
	for i := range c.warps {
		w := &c.warps[i]
		w.begin(smem.AllLanes >> (32 - min(threadsPerCTA-32*w.index, 32)))
	}
}

// Warp gives the checker of one warp.
func (c *Cluster) Warp(rank, index int) *Warp { return &c.warps[rank*c.warpsPerCTA+index] }

func (c *Cluster) warpsOf(rank int) []Warp { return c.warps[rank*c.warpsPerCTA:][:c.warpsPerCTA] }

// barrier gives the checker of an mbarrier, or nil before its first init.
func (c *Cluster) barrier(id record.Barrier) *Barrier {
	t := &c.ctas[id.Rank]
	if i := slices.Index(t.barrierOffsets, id.Offset); i >= 0 {
		return t.barriers[i]
	}
	return nil
}
