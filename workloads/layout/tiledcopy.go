package layout

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"

	"github.com/hopsim/hopsim/sm90"
	"github.com/hopsim/hopsim/smem"
	"github.com/hopsim/hopsim/smem/cexpr"
)

// tiledCopy is what CuTe prints of a TiledCopy.
type tiledCopy struct {
	tiler term
	// tv takes a thread and a value, as ref numbers them, to an index in the tile.
	tv            Layout
	src, dst, ref Layout
	bits          int64
}

func parseTiledCopy(text string) (c tiledCopy, err error) {
	if len(text) > MaxLength {
		return c, fmt.Errorf("the TiledCopy is %d bytes long; the limit is %d", len(text), MaxLength)
	}
	field := func(name string) string {
		found := regexp.MustCompile(name+`:\s*([-_\d(),: ]+)`).FindAllStringSubmatch(text, -1)
		if len(found) != 1 {
			err = cmp.Or(err, fmt.Errorf("the TiledCopy has %d lines with %s, but needs one; paste one print(tiled_copy) whole", len(found), name))
			return "1"
		}
		return found[0][1]
	}
	threadsAndValues := func(name string) Layout {
		l, failure := Parse(field(name))
		err = cmp.Or(err, failure)
		if l.Rank() != 2 || l.Size() > MaxListed || slices.ContainsFunc(l.appendLeaves(nil), func(m Layout) bool { return m.step < 0 }) {
			err = cmp.Or(err, fmt.Errorf("%s must have two modes, threads and values, no negative stride, and a size of up to %d", name, MaxListed))
		}
		return l
	}
	c.tv, c.src, c.dst, c.ref = threadsAndValues("TiledLayout_TV"), threadsAndValues("ValLayoutSrc"), threadsAndValues("ValLayoutDst"), threadsAndValues("ValLayoutRef")
	bits, badBits := strconv.ParseInt(field("ValueType"), 10, 16)
	tiler, badTiler := newEvaluator(EvalOptions{}).read(field("Tiler_MN"))
	c.bits, c.tiler = bits, tiler
	return c, cmp.Or(err, badBits, badTiler)
}

// CopyElementBits gives the size of a printed TiledCopy's elements, or 0 if the text is not one.
func CopyElementBits(text string) int {
	if c, err := parseTiledCopy(text); err == nil {
		return int(c.bits)
	}
	return 0
}

// side picks the operation, the atom's layout on the shared side, and the lanes that give addresses.
func (c *tiledCopy) side(op string) (string, Layout, uint32, error) {
	switch threads := c.ref.Mode(0).Size(); {
	case threads == 1 && (op == "" || op == "load"):
		return "load", c.src, uint32(smem.AllLanes), nil
	case threads == 1 && op == "store":
		return op, c.dst, uint32(smem.AllLanes), nil
	case threads == 1:
		return "", c.src, 0, fmt.Errorf("an atom of one thread makes a load or a store, not %s", op)
	}
	op, side := "ldmatrix", c.src
	if c.src.String() == c.ref.String() {
		op, side = "stmatrix", c.dst
	}
	rows := c.ref.Size() * c.bits / 128
	if side.Mode(0).Size() != sm90.WarpSize || c.ref.Mode(0).Size() != sm90.WarpSize || side.Mode(1).Size()*c.bits != 128 || rows != 8 && rows != 16 && rows != 32 {
		return "", side, 0, errors.New("the atom is not supported: it must be of one thread, or ldmatrix or stmatrix")
	}
	return op, side, 1<<rows - 1, nil
}

// TraceCopy gives the requests that a TiledCopy, as CuTe prints it, makes to cover a shared layout once.
// The addresses are not yet swizzled. The atom tells ldmatrix and stmatrix; otherwise use says which side is shared,
// and may widen an atom that the compiler vectorises.
func TraceCopy(text string, shared *Mapping, use cexpr.Use) (*cexpr.Trace, error) {
	if err := shared.validate(); err != nil {
		return nil, err
	}
	c, err := parseTiledCopy(text)
	if err != nil {
		return nil, err
	}
	if c.bits < 8 || c.bits > 128 || c.bits&(c.bits-1) != 0 || shared.ElementBits != 0 && int64(shared.ElementBits) != c.bits {
		return nil, fmt.Errorf("the copy's elements have %d bits; they need 8 to 128, and the same as the layout's", c.bits)
	}
	op, side, lanes, err := c.side(use.Op)
	if err != nil {
		return nil, err
	}
	tiler, err := c.tiler.asTiler(shared.Layout)
	if err != nil {
		return nil, err
	}
	tiles, err := ZippedDivide(shared.Layout, tiler)
	if err != nil {
		return nil, err
	}
	w := copyWalk{tiledCopy: c, side: side, inverse: RightInverse(c.ref), tile: tiles.Mode(0), lanes: lanes}
	access := &cexpr.Access{Text: "the TiledCopy", Op: op, WidthBytes: max(use.WidthBytes, int(side.Mode(1).Size()*c.bits/8))}
	threads, values := c.tv.Mode(0).Size(), c.tv.Mode(1).Size()/c.ref.Mode(1).Size()*side.Mode(1).Size()
	vector := int64(access.WidthBytes) * 8 / c.bits
	switch {
	case shared.axes != nil || tiles.Size() != shared.Layout.Size():
		return nil, fmt.Errorf("tiles of %s do not divide the layout %v", w.tile.format(Layout.Size), shared)
	case access.WidthBytes > 16 || vector&(vector-1) != 0 || values == 0 || values%vector != 0 || vector*c.bits != 8*int64(access.WidthBytes):
		return nil, fmt.Errorf("a thread's %d values cannot be moved %d bytes at a time", values, access.WidthBytes)
	case threads > sm90.MaxThreads || saturatingMul(tiles.Mode(1).Size(), threads*values) > MaxListed:
		return nil, fmt.Errorf("the copy is past the limit of %d threads or %d values", sm90.MaxThreads, MaxListed)
	}
	for tile := range tiles.Mode(1).Size() {
		for value := int64(0); value < values; value += vector {
			for first := int64(0); first < threads; first += sm90.WarpSize {
				r, err := w.request(shared.Offset+tiles.Mode(1).At(tile), first, value, vector)
				if err != nil {
					return nil, err
				}
				r.Where = fmt.Sprintf("tile=%d, warp=%d, copy=%d", tile, first/sm90.WarpSize, value/vector)
				access.Requests = append(access.Requests, r)
			}
		}
	}
	return &cexpr.Trace{
		Launch: fmt.Sprintf("%d threads cover %v once", threads, shared),
		Arrays: []*cexpr.Array{{ElementBytes: int(c.bits / 8), Accesses: []*cexpr.Access{access}}},
	}, nil
}

type copyWalk struct {
	tiledCopy
	side, inverse, tile Layout
	lanes               uint32
}

// offset returns where a thread's value lies in the tile. In ldmatrix and stmatrix, the thread that gives a row's
// address is not the one whose registers hold it, so the value is first renumbered as the atom's reference layout has
// it.
func (w *copyWalk) offset(thread, value int64) int64 {
	threads, values := w.ref.Mode(0).Size(), w.side.Mode(1).Size()
	owner := w.inverse.At(w.side.Offset(thread%threads, value%values))
	return w.tile.At(w.tv.Offset(thread/threads*threads+owner%threads, value/values*w.ref.Mode(1).Size()+owner/threads))
}

func (w *copyWalk) request(base, firstThread, value, vector int64) (cexpr.Request, error) {
	r := cexpr.Request{Lanes: w.lanes & uint32(1<<min(w.tv.Mode(0).Size()-firstThread, sm90.WarpSize)-1), Times: 1}
	for l := range sm90.Lanes(r.Lanes).All() {
		thread := firstThread + int64(l)
		start := base + w.offset(thread, value)
		for k := range vector {
			if start%vector != 0 || base+w.offset(thread, value+k) != start+k {
				return r, fmt.Errorf("the %d values that thread %d moves at once are not contiguous and aligned in this layout", vector, thread)
			}
		}
		r.Addr[l] = uint32(start * w.bits / 8)
	}
	return r, nil
}
