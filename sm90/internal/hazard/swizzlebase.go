package hazard

import (
	"fmt"
	"math/bits"
	"slices"

	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/sm90/internal/names"
	"github.com/hopsim/hopsim/sm90/internal/record"
	"github.com/hopsim/hopsim/smem"
)

// offPeriodTiles judges the swizzled tiles that do not start on their pattern's period. TMA and wgmma both swizzle the
// absolute address, so they agree about such a tile. Threads agree only if they do the same, and do not swizzle the
// offset into the tile.
//
// Which of the two a line does shows in its addresses. Undoing the right swizzle leaves lanes that step evenly through
// rows and columns, and undoing the wrong one mostly leaves a jumble.
type offPeriodTiles struct {
	tiles []offPeriodTile
	// handOvers has the pairs of sites of which one reads what the other wrote, once there is a tile.
	handOvers []handOver
	// samples is indexed by site. A tile that threads write is known only once it is stored, so every site has them.
	samples []siteSamples
}

// offPeriodTile is the bytes of one box.
type offPeriodTile struct {
	copy       siteID
	swizzle    smem.Swizzle
	start, end uint32
}

type handOver struct {
	copy, threads siteID
	threadsWrite  bool
}

// siteSamples is a site's first accesses that are not evenly spaced, in the first CTA that makes one.
type siteSamples struct {
	slot, rank int
	accesses   []sampledAccess
}

type sampledAccess struct {
	offsets [record.WarpSize]uint32
	lanes   smem.Lanes
	writes  bool
}

const (
	maxSamplesPerSite = 32
	maxOffPeriodTiles = 256
	// minEvenLanes is how many lanes must step evenly for that to be no accident.
	minEvenLanes = 8
)

func (o *offPeriodTiles) noteCopy(r *record.Bulk) {
	if period := uint32(r.Swizzle.PeriodBytes()); period == 0 || r.Offset%period == 0 || len(o.tiles) == maxOffPeriodTiles {
		return
	}
	t := offPeriodTile{copy: r.Site, swizzle: r.Swizzle, start: r.Offset}
	for _, run := range r.Runs {
		t.end = max(t.end, r.Offset+run.Shared+run.Bytes)
	}
	if !slices.Contains(o.tiles, t) {
		o.tiles = append(o.tiles, t)
	}
}

func (o *offPeriodTiles) noteAccess(r *record.SharedAccess, writes bool) {
	if r.Target.Scattered == nil {
		return
	}
	if missing := int(r.Site) + 1 - len(o.samples); missing > 0 {
		o.samples = append(o.samples, make([]siteSamples, missing)...)
	}
	s := &o.samples[r.Site]
	if len(s.accesses) == 0 {
		s.slot, s.rank = r.Slot, r.Rank
	}
	if len(s.accesses) < maxSamplesPerSite && s.slot == r.Slot && s.rank == r.Rank {
		s.accesses = append(s.accesses, sampledAccess{r.Target.Scattered.Offsets, r.Target.Local, writes})
	}
}

// noteRead is told of a read, and of the last write of its bytes.
func (o *offPeriodTiles) noteRead(read, write *access) {
	var h handOver
	switch {
	case read.kind == Load && write.layout.Tiled:
		h = handOver{copy: write.site, threads: read.site}
	case write.kind == Store && read.layout.Tiled:
		h = handOver{copy: read.site, threads: write.site, threadsWrite: true}
	default:
		return
	}
	if !slices.Contains(o.handOvers, h) {
		o.handOvers = append(o.handOvers, h)
	}
}

// judge reports each line that swizzles offsets into a tile. It comes at the end of the launch.
func (o *offPeriodTiles) judge(log *Log, n *names.Launch) {
	for _, h := range o.handOvers {
		if !slices.ContainsFunc(o.tiles, func(t offPeriodTile) bool { return t.copy == h.copy }) {
			continue
		}
		switch e := o.weigh(h); {
		case e.byOffsetIn != nil && !e.notByOffset:
			log.add(logKey{problem: offPeriod, site: h.copy, other: h.threads}, func() sim.Finding { return e.byOffsetIn.describe(h, n) })
		case !e.byAddress:
			log.notChecked.Add("how threads index a swizzled tile that starts off its pattern's period")
		}
	}
}

// evidence is what a site's samples show of how it indexes the tiles of one copy.
type evidence struct {
	// byOffsetIn is a tile in which an access makes sense only as a swizzled offset, and notByOffset is set if any
	// makes none that way. ByAddress is set if one makes sense only as a swizzled address.
	byOffsetIn             *offPeriodTile
	notByOffset, byAddress bool
}

func (o *offPeriodTiles) weigh(h handOver) (e evidence) {
	if int(h.threads) >= len(o.samples) {
		return e
	}
	for _, a := range o.samples[h.threads].accesses {
		i := slices.IndexFunc(o.tiles, func(t offPeriodTile) bool { return t.copy == h.copy && a.lanesIn(&t) != 0 })
		if i < 0 || a.writes != h.threadsWrite {
			continue
		}
		t := &o.tiles[i]
		if a.stepsEvenly(t, func(address uint32) uint32 { return address }) {
			continue
		}
		byOffset := a.stepsEvenly(t, func(address uint32) uint32 { return t.swizzle.Apply(address - t.start) })
		byAddress := a.stepsEvenly(t, t.swizzle.Apply)
		if byOffset && !byAddress && e.byOffsetIn == nil {
			e.byOffsetIn = t
		}
		e.notByOffset, e.byAddress = e.notByOffset || !byOffset, e.byAddress || byAddress && !byOffset
	}
	return e
}

func (a *sampledAccess) lanesIn(t *offPeriodTile) (lanes smem.Lanes) {
	for l := range a.lanes.All() {
		if t.start <= a.offsets[l] && a.offsets[l] < t.end {
			lanes |= 1 << l
		}
	}
	return lanes
}

// stepsEvenly reports whether each bit of a lane's number adds nothing or a power of two to its unswizzled address. It
// looks at the first run of lanes in a tile. A run that is too short to tell counts as even.
func (a *sampledAccess) stepsEvenly(t *offPeriodTile, unswizzle func(uint32) uint32) bool {
	lanes := a.lanesIn(t)
	first := lanes.First()
	run := a.offsets[first:][:bits.TrailingZeros32(^uint32(lanes>>first))]
	if len(run) < minEvenLanes {
		return true
	}
	for l := 1; l < len(run); l++ {
		lowestBit := l & -l
		step := unswizzle(run[lowestBit]) - unswizzle(run[0])
		if step&(step-1) != 0 || unswizzle(run[l]) != unswizzle(run[l-lowestBit])+step {
			return false
		}
	}
	return true
}

func (t *offPeriodTile) describe(h handOver, n *names.Launch) sim.Finding {
	period, verb, victim := t.swizzle.PeriodBytes(), "read", "they get"
	if h.threadsWrite {
		verb, victim = "write", "the copy stores"
	}
	return sim.Finding{
		Code: sim.SwizzleBase, Severity: sim.Warning, Site: n.Site(h.copy),
		Message: fmt.Sprintf("a tile with the %v swizzle at %s starts %d bytes into the pattern's %d-byte period; TMA swizzles the absolute address and threads the offset into the tile, so %s permuted data",
			t.swizzle, n.Shared(t.start), int(t.start)%period, period, victim),
		Related: []sim.Related{n.Related(h.threads, "threads %s it here, as if it were aligned", verb)},
		Fix:     fmt.Sprintf("align the tile to %d bytes, or swizzle the absolute shared address", period),
	}
}
