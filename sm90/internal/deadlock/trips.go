package deadlock

import (
	"fmt"
	"slices"

	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/sm90/internal/names"
	"github.com/hopsim/hopsim/sm90/internal/record"
)

// Trips counts one warp's mbarrier arrivals at one site, which is the trip count of the loop around it.
type Trips struct {
	site record.SiteID
	// arms is set if the arrival also expects bytes.
	arms  bool
	count int
	// recent is a ring of the last arrivals, indexed by their number.
	recent [16]struct {
		barrierOffset uint32
		phase         int64
	}
}

// TripCounter follows the arrivals of every warp, so that a hang can show CTAs that loop different numbers of times.
type TripCounter struct {
	ranks, warps int
	// slots has, for each resident cluster, each warp's trips.
	slots [][][]Trips
}

// NewTripCounter returns a counter for a launch.
func NewTripCounter(l *names.Launch) *TripCounter {
	return &TripCounter{ranks: l.Ranks(), warps: l.Warps()}
}

// Of gives a warp's trips so far.
func (t *TripCounter) Of(warp record.Origin) []Trips { return *t.listOf(warp) }

func (t *TripCounter) listOf(warp record.Origin) *[]Trips {
	return &t.slots[warp.Slot][warp.Rank*t.warps+warp.Warp]
}

// Consume takes a record.
func (t *TripCounter) Consume(r record.Record) {
	switch r := r.(type) {
	case *record.ClusterBegin:
		if r.Slot == len(t.slots) {
			t.slots = append(t.slots, make([][]Trips, t.ranks*t.warps))
		}
		for i, list := range t.slots[r.Slot] {
			t.slots[r.Slot][i] = list[:0]
		}
	case *record.MBarrierOp:
		if r.Kind == record.Arrive || r.Kind == record.ArriveExpectTx {
			t.count(r)
		}
	}
}

func (t *TripCounter) count(r *record.MBarrierOp) {
	list, i := t.listOf(r.Origin), 0
	for i < len(*list) && (*list)[i].site != r.Site {
		i++
	}
	if i == len(*list) {
		*list = append(*list, Trips{site: r.Site, arms: r.Kind == record.ArriveExpectTx})
	}
	trips := &(*list)[i]
	last := &trips.recent[trips.count%len(trips.recent)]
	last.barrierOffset, last.phase = r.Barrier.Offset, r.Phase
	trips.count++
}

// unevenTrips is the same warp of two CTAs, of which one has left a loop after fewer trips than the other has made.
type unevenTrips struct {
	longRank, shortRank int
	long                *Trips
	shortCount          int
}

// findUnevenTrips prefers a site that arms a barrier, since that runs once for each step of a pipeline.
func (c *Cluster) findUnevenTrips() (found unevenTrips) {
	for shortRank, warps := range c.Warps {
		for i, short := range warps {
			if leftItsLoop := short.Live == 0 || short.waitsOn(record.OnClusterBarrier, record.OnNamedBarrier); !leftItsLoop {
				continue
			}
			for _, own := range short.Trips {
				for longRank := range c.Warps {
					theirs := c.Warps[longRank][i].Trips
					at := slices.IndexFunc(theirs, func(t Trips) bool { return t.site == own.site && t.count > own.count })
					if at >= 0 && (found.long == nil || own.arms && !found.long.arms) {
						found = unevenTrips{longRank, shortRank, &theirs[at], own.count}
					}
				}
			}
		}
	}
	return found
}

// ExplainTrips adds uneven trip counts to a finding, if the cluster has them.
func (c *Cluster) ExplainTrips(f *sim.Finding) {
	u := c.findUnevenTrips()
	if u.long == nil {
		return
	}
	text := fmt.Sprintf("trip counts differ in cluster %d: rank %d has arrived here %d times, but rank %d only %d",
		c.Names.Index, u.longRank, u.long.count, u.shortRank, u.shortCount)
	if kept := len(u.long.recent); u.long.count-u.shortCount <= kept {
		first := u.long.recent[u.shortCount%kept]
		text += fmt.Sprintf("; the first unmatched arrival is number %d, in phase %d of %s", u.shortCount+1, first.phase, c.Names.MBarrier(first.barrierOffset))
	}
	f.Related = append(f.Related, c.Names.Related(u.long.site, "%s", text))
	f.Fix = "give the CTAs of a cluster the same number of steps on the barriers that they share; otherwise, " + f.Fix
}
