package hazard

import (
	"slices"

	"github.com/hopsim/hopsim/smem"
)

// known is one component of a vector clock. Of a warp, every lane's steps are known up to the time all, and those of
// some lanes up to the later time some. Of a barrier, all is the number of its phases that are known to be over.
type known struct {
	all, some uint32
	lanes     smem.Lanes
	// each is nil unless other lanes are known up to times between those two. It never changes.
	each *laneTimes
}

type laneTimes [32]uint32

// add takes in what another knows.
func (k *known) add(o known) {
	switch {
	case o.latest() <= k.all:
	case k.latest() <= o.all:
		*k = o
	case o.some <= max(k.all, o.all):
		k.all = max(k.all, o.all)
	case k.some <= max(k.all, o.all):
		o.all = max(k.all, o.all)
		*k = o
	default:
		k.addLanes(o)
	}
}

// addLanes is add, where each of the two knows more of some lanes than of all.
func (k *known) addLanes(o known) {
	early, late := *k, o
	if early.some > late.some {
		early, late = late, early
	}
	late.all = max(k.all, o.all)
	switch {
	case early.each == nil && early.lanes&^late.lanes == 0, early.each == late.each && early.some == late.some && early.lanes == late.lanes:
		*k = late
	case early.each != nil || late.each != nil:
		*k = knownOf(early, late)
	case early.lanes|late.lanes == smem.AllLanes:
		*k = known{all: early.some, some: late.some, lanes: late.lanes}
	case early.some == late.some:
		*k = known{all: late.all, some: late.some, lanes: early.lanes | late.lanes}
	default:
		*k = knownOf(early, late)
	}
}

// knownOf joins two components lane by lane.
func knownOf(a, b known) known {
	var times laneTimes
	for l := range times {
		times[l] = max(a.timeOf(l), b.timeOf(l))
	}
	sum, between := known{all: slices.Min(times[:]), some: slices.Max(times[:])}, false
	for l, time := range times {
		if time == sum.some {
			sum.lanes |= 1 << l
		} else if time > sum.all {
			between = true
		}
	}
	switch {
	case !between:
	case a.each != nil && *a.each == times:
		sum.each = a.each
	case b.each != nil && *b.each == times:
		sum.each = b.each
	default:
		sum.each = new(times)
	}
	return sum
}

func (k known) timeOf(lane int) uint32 {
	switch {
	case k.lanes.Has(lane):
		return k.latest()
	case k.each != nil:
		return max(k.all, k.each[lane])
	}
	return k.all
}

// missing gives those of some lanes whose step at a time is not known.
func (k known) missing(time uint32, lanes smem.Lanes) smem.Lanes {
	switch {
	case time <= k.all:
		return 0
	case time > k.some:
		return lanes
	case k.each != nil:
		return k.each.before(time, lanes)
	}
	return lanes &^ k.lanes
}

func (t *laneTimes) before(time uint32, lanes smem.Lanes) smem.Lanes {
	for l := range lanes.All() {
		if t[l] >= time {
			lanes &^= 1 << l
		}
	}
	return lanes
}

func (k known) latest() uint32 { return max(k.all, k.some) }

// equal reports whether two components know the same steps of each lane.
func (k known) equal(o known) bool {
	switch {
	case k.all != o.all || k.latest() != o.latest():
		return false
	case k.some <= k.all:
		return true
	}
	return k.lanes == o.lanes && (k.each == o.each || k.each != nil && o.each != nil && *k.each == *o.each)
}
