package analytic

import (
	"math/bits"
	"slices"

	"github.com/hopsim/hopsim/sm90"
	"github.com/hopsim/hopsim/workloads/spec"
)

// A tile passes through these phases, in order.
const (
	fetching  = iota // its box comes into a stage, or into registers
	repairing        // the part of its halo that clamps or wraps is loaded
	using            // it is read, combined and stored
	phases
)

// tilePath is what one CTA does for one tile of a class.
type tilePath struct {
	tile   point
	count  int64 // tiles in the class
	copies int64 // by the TMA unit, each way
	phase  [phases]phaseWork
}

// phaseWork is what a CTA does in one phase of a tile.
type phaseWork struct {
	warps []warpWork
	// slots is the issue slots of all warps, and wavefronts those of shared memory and L1 together.
	slots, wavefronts, tagCycles float64
	// readSectors are those that L1 does not have, and readLines the requests to L2 for them.
	readSectors, readLines, writtenSectors float64
	read                                   spread
}

// warpWork counts a warp's issue slots, and the batches of loads that it waits for one after the other.
type warpWork struct {
	slots, sharedBatches, globalBatches float64
	// missingBatches are those global ones that ask for a sector which no earlier batch of the CTA has brought into L1.
	missingBatches float64
	// These are one more than the latest batches, and the latest pass with a store. They tell when a new one starts.
	sharedBatch, globalBatch, storePass int64
}

// spread counts the places that some loads go to. Each has a wait of its own, and the loads take the longest.
type spread struct{ dramRows, homes float64 }

// A refresh holds up a DRAM row, and a block of homeBytes lies in one partition of L2.
const (
	dramRowBytes = 1024
	homeBytes    = 4096
)

// firstUse is the earliest batch that reads a sector, and the warps that do so in it.
type firstUse struct {
	phase int
	batch int64
	warps uint32
}

// A pathTracker follows the requests that tiles count, and makes a tilePath of each class. A nil one does nothing.
type pathTracker struct {
	*workload
	gpu   *sm90.Preset
	paths []tilePath

	phase   int
	work    *phaseWork
	sectors map[int64]firstUse
	scratch request
}

func (w *workload) newPathTracker(p *sm90.Preset) *pathTracker {
	return &pathTracker{workload: w, gpu: p, sectors: map[int64]firstUse{}}
}

// follow runs one phase of a tile.
func (p *pathTracker) follow(t *tile, phase int, run func()) {
	if p == nil {
		run()
		return
	}
	if phase == fetching {
		p.paths = append(p.paths, tilePath{tile: t.class.tile, count: t.class.count, copies: t.copiesPerTile()})
	}
	if phase == fetching || p.bypassesL1() {
		clear(p.sectors)
	}
	p.phase, p.work = phase, &p.paths[len(p.paths)-1].phase[phase]
	p.work.warps = make([]warpWork, p.warps())
	run()
	p.countMisses()
}

// issue charges the tile's current warp for some instructions, and returns it.
func (p *pathTracker) issue(t *tile, slots float64) *warpWork {
	warp := &p.work.warps[t.step.warp]
	warp.slots += slots
	p.work.slots += slots
	return warp
}

func (p *pathTracker) noteShared(t *tile, c *bankCounts, wavefronts int64) {
	if p == nil {
		return
	}
	warp := p.issue(t, p.sharedSlots())
	p.work.wavefronts += float64(wavefronts)
	if c == &t.sharedLoad && warp.sharedBatch <= t.batch {
		warp.sharedBatch = t.batch + 1
		warp.sharedBatches++
	}
}

func (p *pathTracker) noteGlobal(t *tile, c *sectorCounts) {
	if p == nil {
		return
	}
	warp := p.issue(t, p.globalSlots())
	if t.remapped {
		p.issue(t, remapSlots*float64(len(p.Axes)))
	}
	p.scratch = slices.DeleteFunc(append(p.scratch[:0], t.request...), func(a access) bool { return a.bytes == 0 })
	r := p.scratch
	if len(r) == 0 {
		return
	}
	if c != &t.globalAsync { // L1 has the banks of shared memory. The two sides of a cp.async pass them together.
		wavefronts, _ := r.wavefronts(true)
		p.work.wavefronts += float64(wavefronts)
	}
	r.sort()
	p.work.tagCycles += max(1, float64(r.blocks(0, lineBytes))/p.gpu.L1TagsPerCycle)
	switch c {
	case &t.globalAsync:
		p.noteSectors(r, firstUse{phase: p.phase}) // No warp waits for these in this phase.
	case &t.globalLoad:
		p.noteSectors(r, firstUse{p.phase, t.batch, 1 << t.step.warp})
		if warp.globalBatch <= t.batch {
			warp.globalBatch = t.batch + 1
			warp.globalBatches++
		}
	case &t.globalStore:
		p.work.writtenSectors += float64(r.blocks(0, sectorBytes))
		if p.Kind == spec.Stencil && warp.storePass <= t.step.pass {
			warp.storePass = t.step.pass + 1
			p.issue(t, float64(p.useVector)*float64(len(p.taps)+1)) // Each output takes a slot for each tap, and one more.
		}
	}
}

// noteSectors records the sectors that a sorted request reads.
func (p *pathTracker) noteSectors(r request, use firstUse) {
	lastSector, lastLine := int64(-1), int64(-1)
	for _, a := range r {
		sector, line := a.address/sectorBytes, a.address/lineBytes
		if sector == lastSector {
			continue
		}
		lastSector = sector
		first, inL1 := p.sectors[sector]
		switch {
		case !inL1 || first.phase == use.phase && use.batch < first.batch:
			p.sectors[sector] = use
		case first.phase == use.phase && first.batch == use.batch:
			p.sectors[sector] = firstUse{use.phase, use.batch, first.warps | use.warps}
		}
		if inL1 && !(p.phase == fetching && p.bypassesL1()) {
			continue
		}
		p.work.readSectors++
		if line != lastLine {
			p.work.readLines++
			lastLine = line
		}
	}
}

// noteRow records a row that the TMA unit loads or stores.
func (p *pathTracker) noteRow(row access) {
	if p == nil {
		return
	}
	sectors := float64(request{row}.blocks(0, sectorBytes))
	p.work.wavefronts += float64(row.bytes) / bankRow
	if p.phase == using {
		p.work.writtenSectors += sectors
		return
	}
	p.work.readSectors += sectors
	// One sector of each DRAM row is enough for the spread.
	for address := row.address &^ (dramRowBytes - 1); address < row.address+row.bytes; address += dramRowBytes {
		p.sectors[address/sectorBytes] = firstUse{}
	}
}

// countMisses ends a phase. Only now is it known which batch was the first to read each sector.
func (p *pathTracker) countMisses() {
	type warpBatch struct {
		warp  int
		batch int64
	}
	rows, homes, batches := map[int64]bool{}, map[int64]bool{}, map[warpBatch]bool{}
	for sector, use := range p.sectors {
		if use.phase != p.phase {
			continue
		}
		rows[sector*sectorBytes/dramRowBytes], homes[sector*sectorBytes/homeBytes] = true, true
		for warps := use.warps; warps != 0; warps &= warps - 1 {
			batches[warpBatch{bits.TrailingZeros32(warps), use.batch}] = true
		}
	}
	p.work.read = spread{float64(len(rows)), float64(len(homes))}
	for b := range batches {
		p.work.warps[b.warp].missingBatches++
	}
}
