package layout

import (
	"fmt"

	"github.com/hopsim/hopsim/internal/argument"
	"github.com/hopsim/hopsim/internal/intmath"
	"github.com/hopsim/hopsim/sm90"
)

// MaxDistributed bounds a Distribution: its passes times its threads.
const MaxDistributed = 1 << 20

// Points gives a coordinate to each of some lanes of a warp.
type Points struct {
	Lanes sm90.Lanes
	// At is indexed by lane. Those of a Distribution are its table, and must not be changed.
	At []Coord

	outline *outline
}

// outline summarises the points that a Distribution gives one warp in one pass. It lets most accesses check their
// bounds and find their addresses without visiting each lane.
type outline struct {
	// lanes and at identify the points: at is the first entry of their table. They lie from lo to hi inclusive.
	lanes sm90.Lanes
	// even is set if lane l is at origin + l*step.
	even                 bool
	at                   *Coord
	lo, hi, origin, step Coord
}

// outlined gives the points' outline, or nil if they have none or have been changed since.
func (p *Points) outlined() *outline {
	if o := p.outline; o != nil && p.Lanes&^o.lanes == 0 && len(p.At) > 0 && &p.At[0] == o.at {
		return o
	}
	return nil
}

func newOutline(p Points) outline {
	first := p.Lanes.First()
	o := outline{lanes: p.Lanes, even: true, at: &p.At[0], lo: p.At[first], hi: p.At[first]}
	for d := range MaxRank {
		if p.Lanes.Has(first + 1) {
			o.step[d] = p.At[first+1][d] - p.At[first][d]
		}
		o.origin[d] = p.At[first][d] - int64(first)*o.step[d]
		for l := range p.Lanes.All() {
			x := p.At[l][d]
			o.lo[d], o.hi[d] = min(o.lo[d], x), max(o.hi[d], x)
			o.even = o.even && x == o.origin[d]+int64(l)*o.step[d]
		}
	}
	return o
}

// Only keeps the given lanes.
func (p Points) Only(lanes sm90.Lanes) Points { return Points{p.Lanes & lanes, p.At, p.outline} }

// Distribution deals the vectors of a shape out to a CTA's threads, one each in every pass.
// It is a table: make it once, before the launch, and use it with every view of that shape.
type Distribution struct {
	threads, warps int
	at             []Coord      // by pass and thread
	lanes          []sm90.Lanes // by pass and warp
	outlines       []outline    // likewise; a CTA of less than a warp has none
}

// Distribute deals the view's vectors out in row-major order: in pass p, thread t takes vector p*threads + t.
func (t Tensor) Distribute(threads int) (*Distribution, error) {
	if t.rank == 0 {
		return nil, argument.Missing("tensor")
	}
	rows, columns := t.vectors()
	d, err := newDistribution(int64(threads), intmath.CeilDiv(rows*columns, int64(max(threads, 1))))
	if err != nil {
		return nil, err
	}
	for i := range rows * columns {
		d.give(int(i)/threads, int(i)%threads, t.vectorAt(i/columns, i%columns))
	}
	d.computeOutlines()
	return d, nil
}

// DistributeBy repeats a layout from (row, vector) to thread over the view, whose outer axes count as rows.
// The layout must have two modes and name each thread once.
func (t Tensor) DistributeBy(threads Layout) (*Distribution, error) {
	if t.rank == 0 {
		return nil, argument.Missing("tensor")
	}
	if threads.Rank() != 2 || threads.Size() > sm90.MaxThreads || RightInverse(threads).Size() != threads.Size() {
		return nil, fmt.Errorf("%v is no thread layout: it needs two modes, rows and columns, that map onto threads 0 to n-1, with n at most %d", threads, sm90.MaxThreads)
	}
	rows, columns := t.vectors()
	height, width := threads.Mode(0).Size(), threads.Mode(1).Size()
	across := intmath.CeilDiv(columns, width)
	d, err := newDistribution(threads.Size(), intmath.CeilDiv(rows, height)*across)
	if err != nil {
		return nil, err
	}
	for r := range rows {
		for c := range columns {
			d.give(int(r/height*across+c/width), int(threads.Offset(r%height, c%width)), t.vectorAt(r, c))
		}
	}
	d.computeOutlines()
	return d, nil
}

// Passes is how many turns it takes to cover the shape.
func (d *Distribution) Passes() int { return len(d.lanes) / d.warps }

// Points gives the vectors that one warp takes in a pass.
func (d *Distribution) Points(pass, warp int) Points {
	i := pass*d.warps + warp
	p := Points{Lanes: d.lanes[i], At: d.at[pass*d.threads+warp*sm90.WarpSize : (pass+1)*d.threads]}
	if i < len(d.outlines) {
		p.outline = &d.outlines[i]
	}
	return p
}

func (d *Distribution) computeOutlines() {
	if d.threads < sm90.WarpSize {
		return
	}
	d.outlines = make([]outline, len(d.lanes))
	for i, lanes := range d.lanes {
		if lanes != 0 {
			d.outlines[i] = newOutline(d.Points(i/d.warps, i%d.warps))
		}
	}
}

func newDistribution(threads, passes int64) (*Distribution, error) {
	if threads < 1 || threads > sm90.MaxThreads {
		return nil, fmt.Errorf("a CTA has 1 to %d threads, not %d", sm90.MaxThreads, threads)
	}
	if passes > MaxDistributed/threads {
		return nil, fmt.Errorf("%d threads would make %d passes over the tile; the limit is %d", threads, passes, MaxDistributed/threads)
	}
	warps := intmath.CeilDiv(threads, sm90.WarpSize)
	return &Distribution{threads: int(threads), warps: int(warps), at: make([]Coord, passes*threads), lanes: make([]sm90.Lanes, passes*warps)}, nil
}

func (d *Distribution) give(pass, thread int, c Coord) {
	d.at[pass*d.threads+thread] = c
	d.lanes[pass*d.warps+thread/sm90.WarpSize] |= 1 << (thread % sm90.WarpSize)
}

// vectors sees the view as a matrix of vectors.
func (t *Tensor) vectors() (rows, columns int64) {
	return intmath.Product(t.shape[:t.rank-1]), intmath.CeilDiv(t.shape[t.rank-1], t.vector)
}

func (t *Tensor) vectorAt(row, column int64) (c Coord) {
	c[t.rank-1] = column * t.vector
	for d := t.rank - 2; d >= 0; d-- {
		c[d], row = row%t.shape[d], row/t.shape[d]
	}
	return c
}
