package hazard

import (
	"sort"

	"github.com/hopsim/hopsim/internal/spin"
	"github.com/hopsim/hopsim/sm90/internal/names"
)

// grid is what the clusters of a launch have in common: global memory, the flags through which they meet, and verdicts.
type grid struct {
	names *names.Launch
	log   *Log

	// begun counts the clusters so far, and resident has those that may still run, by serial number.
	begun    uint32
	resident map[uint32]*Cluster
	// stretches gives the clusters' places in the grid. There is one unless the launch is sampled.
	stretches []stretch

	shadow  globalShadow
	flags   map[flagKey]*flagLine
	vectors vectorPool
	found   globalLog

	// For the wording of findings, releases has how the last strong write at each site was released, and readWaits is
	// set once a thread has run wait_group.read.
	releases  []releasePoint
	readWaits bool

	// laneAccesses counts the accesses to flags that were followed lane by lane, and mergedLanes is set once one was not.
	laneAccesses int
	mergedLanes  bool

	actors  actorComponents
	courses cleanCourses
	work    spin.Work

	// Scratch.
	views    [32]view
	offsets  [32]uint32
	gathered [32]flagBytes
	visit    globalVisit
	scratch  gathering
}

// stretch is clusters that began one after the other, from the one of a serial number and an index.
type stretch struct {
	serial uint32
	index  int64
}

// begin gives a cluster its serial number, in place of the one that had its slot.
func (g *grid) begin(c *Cluster) {
	if g.begun == 0 {
		g.resident, g.flags = map[uint32]*Cluster{}, map[flagKey]*flagLine{}
		g.stretches = []stretch{{0, c.names.Index}}
		g.shadow.reset()
	}
	if g.resident[c.serial] == c {
		delete(g.resident, c.serial)
	}
	if next := g.indexOf(g.begun); c.names.Index != next {
		g.stretches = append(g.stretches, stretch{g.begun, c.names.Index})
		if c.names.Index < next {
			// A sample starts a persistent grid's clusters again, and they would seem to race with themselves.
			g.shadow.reset()
		}
	}
	c.serial, g.resident[g.begun] = g.begun, c
	g.begun++
}

func (g *grid) indexOf(serial uint32) int64 {
	s := g.stretches[sort.Search(len(g.stretches), func(i int) bool { return g.stretches[i].serial > serial })-1]
	return s.index + int64(serial-s.serial)
}

// actor is who made a mark.
type actor struct {
	mark
	cluster uint32
}

func (g *grid) rankOf(m *mark) int { return int(m.warp) / g.names.Warps() }

// thread names one lane of an actor's warp.
func (g *grid) thread(a *actor, lane int) string {
	return g.names.ClusterAt(g.indexOf(a.cluster)).Thread(g.rankOf(&a.mark), int(a.warp)%g.names.Warps(), lane)
}
