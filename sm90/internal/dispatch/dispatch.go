// Package dispatch decides which cluster starts next, and on which SMs. A launch without clusters is clusters of one.
// It has no clock. It is not for users.
package dispatch

import (
	"slices"

	"github.com/hopsim/hopsim/internal/waves"
	"github.com/hopsim/hopsim/sim"
)

// Config is a launch as the dispatcher sees it.
type Config struct {
	GPCOfSM []int
	// UsableSMs is how many SMs of each GPC can take this launch's clusters.
	UsableSMs        []int
	Ranks, CTAsPerSM int
	// The launch works through Items: its clusters or, if there are more items than Clusters, tiles that persistent
	// clusters take in turn.
	Clusters, Items int64
	// Start begins a cluster on one SM for each rank, no earlier than a cycle.
	Start func(cluster int64, sms []int, at sim.Cycles)
}

// Dispatcher hands out clusters in grid order, each to the emptiest SMs of one GPC.
type Dispatcher struct {
	Config
	// The items from First up to End are being run, which without sampling is all of them. None from Claimed on has begun.
	First, Claimed, End int64
	// StartedCTAs and ExitedCTAs count over the whole launch.
	StartedCTAs, ExitedCTAs int64
	// OnClaim, if set, is told of each item that is about to begin. It may lower End to beyond that item.
	OnClaim func(item int64)

	nextCluster int64
	// gpcs has the usable SMs of each GPC, and room how many more CTAs each SM can take.
	gpcs [][]int
	room []int
	// ofLastWave counts the CTAs of the last wave that each SM has taken.
	ofLastWave []int
	candidates []int // scratch
}

// New returns a dispatcher that has started nothing.
func New(c Config) *Dispatcher {
	d := &Dispatcher{Config: c, gpcs: make([][]int, len(c.UsableSMs)), room: make([]int, len(c.GPCOfSM)), ofLastWave: make([]int, len(c.GPCOfSM))}
	for sm, gpc := range c.GPCOfSM {
		if len(d.gpcs[gpc]) < c.UsableSMs[gpc] {
			d.gpcs[gpc] = append(d.gpcs[gpc], sm)
		}
	}
	return d
}

// Persistent reports whether the clusters take tiles in turn.
func (d *Dispatcher) Persistent() bool { return d.Items > d.Clusters }

// Begin starts on the items from first up to end. It fills the idle chip one CTA per SM at a time, going round the GPCs.
func (d *Dispatcher) Begin(first, end int64, at sim.Cycles) {
	d.First, d.Claimed, d.End, d.nextCluster = first, first, end, first
	if d.Persistent() {
		d.nextCluster = 0
	}
	clear(d.room)
	clear(d.ofLastWave)
	for range d.CTAsPerSM {
		for sm := range d.room {
			d.room[sm]++
		}
		for placed := true; placed; {
			placed = false
			for gpc := range d.gpcs {
				placed = d.placeIn(gpc, at) || placed
			}
		}
	}
}

// Retire frees the place of a CTA that has ended, from a cycle on.
func (d *Dispatcher) Retire(sm int, at sim.Cycles) {
	d.ExitedCTAs++
	d.room[sm]++
	d.placeIn(d.GPCOfSM[sm], at)
}

// Tile gives the item that a cluster takes in a turn, counted from 0, and whether there is one.
func (d *Dispatcher) Tile(cluster, turn int64) (int64, bool) {
	tile := cluster + turn*d.Clusters
	if !d.Persistent() {
		return tile, turn == 0
	}
	tile += d.First
	return tile, turn >= 0 && d.claim(tile)
}

// claim reports whether an item is to be run. Once true of an item, it stays so until the chip has drained.
func (d *Dispatcher) claim(item int64) bool {
	if item >= d.End {
		return false
	}
	d.Claimed = max(d.Claimed, item+1)
	if d.OnClaim != nil {
		d.OnClaim(item)
	}
	return true
}

// lastWaveShare is the most CTAs of the last wave that a busy SM may take, or 0 if the next CTA is not of that wave.
// The chip seems to favour an SM's oldest CTA, so that places come free one in each SM. The model shares an SM evenly,
// which frees all of its places at once, and would pile a part-filled wave onto the first few SMs.
func (d *Dispatcher) lastWaveShare() int {
	sms := int64(len(d.room))
	last := waves.Last(d.End-d.First, sms*int64(d.CTAsPerSM))
	if d.Ranks > 1 || d.Persistent() || d.End-d.nextCluster > last {
		return 0
	}
	return int((last + sms - 1) / sms)
}

// placeIn starts the next cluster in a GPC, and reports whether there was one and it fitted.
func (d *Dispatcher) placeIn(gpc int, at sim.Cycles) bool {
	d.candidates = d.candidates[:0]
	share := d.lastWaveShare()
	for _, sm := range d.gpcs[gpc] {
		if idle := d.room[sm] == d.CTAsPerSM; d.room[sm] > 0 && (share == 0 || idle || d.ofLastWave[sm] < share) {
			d.candidates = append(d.candidates, sm)
		}
	}
	if d.nextCluster == d.Clusters || len(d.candidates) < d.Ranks {
		return false
	}
	if !d.Persistent() && !d.claim(d.nextCluster) {
		return false
	}
	slices.SortStableFunc(d.candidates, func(a, b int) int { return d.room[b] - d.room[a] })
	chosen := d.candidates[:d.Ranks]
	for _, sm := range chosen {
		d.room[sm]--
		d.ofLastWave[sm] += min(share, 1)
	}
	d.Start(d.nextCluster, chosen, at)
	d.nextCluster++
	d.StartedCTAs += int64(d.Ranks)
	return true
}
