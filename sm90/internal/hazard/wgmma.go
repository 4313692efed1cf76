package hazard

import (
	"fmt"
	"math/bits"
	"slices"

	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/sm90/internal/record"
	"github.com/hopsim/hopsim/sm90/internal/tensor"
	"github.com/hopsim/hopsim/smem"
)

const warpgroupWarps = record.WarpgroupWarps

// Layout is how a tensor copy or a wgmma's descriptor arranges a tile.
type Layout struct {
	// Tiled is set by a copy that has a tensor map. Without one, the data may have been swizzled beforehand.
	Tiled      bool
	Swizzle    smem.Swizzle
	BaseOffset uint8
	// Side is 0 for a wgmma's A and 1 for its B.
	Side uint8
}

// warpgroup is the actor behind the wgmmas of four warps. A wgmma follows all that the four did before they issued it,
// and precedes only what follows a wait_group. So a wait by one warp speaks for the four, up to that issue.
//
// Consecutive wgmmas of one site, between which the warps learn nothing, are judged as one batch. Each reads a slice
// of every row of a tile, and together they read whole lines, which is far cheaper to check.
type warpgroup struct {
	// order has a phase for each batch, and its component says how many are known to be over.
	order Barrier
	// issued is what the open batch follows, or else the last one; it is nil before the first.
	issued *clock
	// knew is what the warps knew at the open batch, leaving aside their own steps.
	knew, scratch gathering
	// lessons sums the warps' at the last wgmma.
	lessons  uint32
	open     bool
	site     siteID
	operands [2]operand
	ranges   []Range
}

// operand is what the open batch reads of one side: a bit for each chunk, in the words from first up to end.
type operand struct {
	layout     Layout
	chunks     []uint64
	first, end int
}

func (w *Warp) warpgroupOf() []Warp {
	first := w.id - w.index%warpgroupWarps
	return w.cluster.warps[first : first+warpgroupWarps]
}

// IssueWgmma begins a wgmma, which all four warps of this one's warpgroup have issued. ReadOperand follows.
func (w *Warp) IssueWgmma(op Op) {
	team := w.warpgroupOf()
	if w.warpgroup == nil {
		g := &warpgroup{order: Barrier{component: team[0].newComponent()}}
		for i := range team {
			team[i].warpgroup = g
		}
	}
	g := w.warpgroup
	var lessons uint32
	for i := range team {
		lessons += team[i].lessons
	}
	if !g.open || g.site != op.Site || lessons != g.lessons {
		w.openBatch(op.Site)
	}
	g.lessons = lessons
	for i := range team {
		g.issued.of[ordered].add(team[i].id, known{all: team[i].time})
		team[i].time++
	}
}

// openBatch ends the open batch and opens another, unless that has the site and the warps know no more than they did.
func (w *Warp) openBatch(site siteID) {
	g, team := w.warpgroup, w.warpgroupOf()
	g.scratch.reset()
	for i := range team {
		team[i].tellAll(&g.scratch, smem.AllLanes)
	}
	if g.open && (g.site != site || !slices.EqualFunc(g.scratch.of[:], g.knew.of[:], slices.Equal)) {
		w.EndWgmma()
	}
	if !g.open {
		g.knew, g.scratch = g.scratch, g.knew
		g.open, g.site, g.issued = true, site, &clock{frozen: true}
		g.issued.join(&g.knew.clock)
	}
}

// ReadOperand adds an operand's chunks to what the wgmma reads.
func (w *Warp) ReadOperand(layout Layout, read *tensor.Footprint) {
	o := &w.warpgroup.operands[layout.Side]
	if o.chunks == nil {
		o.chunks = make([]uint64, w.cluster.sharedLines*lineBytes/chunkBytes/64+1)
	}
	if o.layout != layout {
		w.judgeOperand(o)
	}
	first := int(read.Start / tensor.BitmapWordBytes)
	end := first + len(read.Bitmap)
	for i, word := range read.Bitmap {
		o.chunks[first+i] |= word
	}
	if o.first != o.end {
		first, end = min(first, o.first), max(end, o.end)
	}
	o.layout, o.first, o.end = layout, first, end
}

// EndWgmma judges the open batch, if there is one.
func (w *Warp) EndWgmma() {
	g := w.warpgroup
	if g == nil || !g.open {
		return
	}
	w.judgeOperand(&g.operands[0])
	w.judgeOperand(&g.operands[1])
	g.order.phase++
	g.issued.of[ordered].add(g.order.component, known{all: g.order.phase})
	g.open = false
}

func (w *Warp) judgeOperand(o *operand) {
	g := w.warpgroup
	g.ranges = o.takeRanges(g.ranges[:0])
	if len(g.ranges) == 0 {
		return
	}
	a := w.warpgroupOf()[0].newAccess(Op{Site: g.site}, MatrixRead, w.rank)
	a.completes, a.layout = phase{&g.order, g.order.phase}, o.layout
	// Batches complete in order, so this one stands for the earlier ones that read the same bytes.
	g.issued.of[ordered].add(g.order.component, known{all: g.order.phase})
	g.issued.snapshot = nil
	w.cluster.sweep(a, w.rank, g.issued, 1, g.ranges)
}

// takeRanges appends the bytes that have been read, and forgets them.
func (o *operand) takeRanges(ranges []Range) []Range {
	for i := o.first; i < o.end; i++ {
		for word := &o.chunks[i]; *word != 0; {
			skipped := bits.TrailingZeros64(*word)
			count := bits.TrailingZeros64(^(*word >> skipped))
			*word &^= (1<<count - 1) << skipped
			ranges = appendRange(ranges, Range{uint32(64*i+skipped) * chunkBytes, uint32(count) * chunkBytes})
		}
	}
	o.first, o.end = 0, 0
	return ranges
}

// CommitWgmma is wgmma.commit_group.
func (w *Warp) CommitWgmma() {
	over := &w.cluster.emptyClock
	w.EndWgmma()
	if w.warpgroup != nil {
		over = w.warpgroup.issued
	}
	if len(w.async().wgmmaGroups) == record.KeptWgmmaGroups {
		w.async().wgmmaGroups = slices.Delete(w.async().wgmmaGroups, 0, 1)
	}
	w.async().wgmmaGroups = append(w.async().wgmmaGroups, over)
}

// WaitWgmma is wgmma.wait_group.
func (w *Warp) WaitWgmma(op Op, keep int) {
	due := len(w.async().wgmmaGroups) - keep
	if due <= 0 {
		return
	}
	op.Acquire = true
	w.acquire(op, w.async().wgmmaGroups[due-1])
	w.async().wgmmaGroups = slices.Delete(w.async().wgmmaGroups, 0, due)
}

// misreads reports whether a wgmma takes a tile for another layout than the copy that wrote it gave it.
func (a *access) misreads(old *access) bool {
	return a.kind == MatrixRead && old.layout.Tiled && (a.layout.Swizzle != old.layout.Swizzle || a.layout.BaseOffset != 0)
}

func (a *access) warpgroupName() string {
	return fmt.Sprintf("the wgmma of warpgroup %d of %s", a.warp.index/warpgroupWarps, a.warp.cluster.names.CTA(a.warp.rank))
}

func (v *visit) describeMisread(f *sim.Finding, old *access, this string) {
	read, written := v.access.layout, old.layout
	mode := read.Swizzle.String()
	f.Code, f.Severity, f.Details = sim.SwizzleMismatch, sim.Warning, nil
	f.Fix = "give the descriptor the tensor map's swizzle; its bits 62-63 are 0 for none, 1 for 128B, 2 for 64B and 3 for 32B, which is not CUtensorMapSwizzle's order"
	if read.Swizzle == written.Swizzle {
		mode += fmt.Sprintf(" and base offset %d", read.BaseOffset)
		f.Fix = "leave the base offset at 0: TMA swizzles by the shared address, so its pattern starts on a boundary wherever the tile does"
	}
	f.Message = fmt.Sprintf("%s as %c through a descriptor with swizzle %s, but the copy that filled them has swizzle %v", this, 'A'+read.Side, mode, written.Swizzle)
	f.Related[0].Message += fmt.Sprintf(", with swizzle %v", written.Swizzle)
}

// missingWgmmaWait is missingOrder for the reads of a wgmma.
func missingWgmmaWait() (missing, fix string) {
	return "a wgmma.wait_group that covers that wgmma, and an ordering from that wait to this access",
		"commit the wgmma and wait for its group before releasing the buffer; wait_group N leaves the newest N groups reading"
}

// describeUnfencedWgmma rewords the finding of a copy that lacks a proxy fence.
func describeUnfencedWgmma(f *sim.Finding, old *access) {
	f.Details[len(f.Details)-1] = "wgmma reads through the async proxy, which neither a barrier nor wgmma.fence reaches"
	f.Fix = "write, then fence.proxy.async, then the barrier, then the wgmma; or fence in the warpgroup after the barrier"
	if old.kind == CpAsync {
		f.Severity = sim.Warning
		f.Details = append(f.Details, "PTX asks for this fence; CUTLASS's cp.async main loop leaves it out")
	}
}
