package layout

import (
	"errors"
	"fmt"

	"github.com/hopsim/hopsim/internal/argument"
)

// A Tiler says how to divide a layout. It is either a Layout, which divides the
// 1-D index space as a whole, or a Tuple.
type Tiler interface {
	// divide returns the logical division of l, and the same modes gathered
	// into those within a tile and those that pick a tile.
	divide(l Layout) (division, error)
}

type division struct{ logical, tile, rest Layout }

// A Tuple divides mode by mode; CuTe's documents write it <a,b>. Modes past its
// end stay whole and count among the rest.
type Tuple []Tiler

// ByShape returns the Tuple that cuts contiguous tiles of the given shape.
func ByShape(shape ...int64) Tuple {
	t := make(Tuple, len(shape))
	for i, extent := range shape {
		t[i] = leaf(extent, 1)
	}
	return t
}

func (l Layout) divide(whole Layout) (division, error) {
	if err := inRange(whole); err != nil {
		return division{}, err
	}
	rest, err := Complement(l, whole.Size())
	if err != nil {
		return division{}, err
	}
	r, err := Composition(whole, nest(l, rest))
	if err != nil {
		return division{}, err
	}
	return division{r, r.modes[0], r.modes[1]}, nil
}

func (t Tuple) divide(whole Layout) (division, error) {
	if len(t) == 0 || len(t) > whole.Rank() {
		return division{}, fmt.Errorf("the tiler has %d modes, but the layout has rank %d", len(t), whole.Rank())
	}
	logical, tile, rest := whole.topModes(), make([]Layout, len(t)), whole.topModes()
	for i, tiler := range t {
		d, err := divideBy(whole.Mode(i), tiler)
		if err != nil {
			return division{}, err
		}
		logical[i], tile[i], rest[i] = d.logical, d.tile, d.rest
	}
	return division{nest(logical...), nest(tile...), nest(rest...)}, inRange(nest(logical...))
}

func divideBy(l Layout, t Tiler) (division, error) {
	if t == nil {
		return division{}, errors.New("the tiler is nil")
	}
	return t.divide(l)
}

// arrange divides l and lets order place the resulting modes.
func arrange(l Layout, t Tiler, order func(division) Layout) (Layout, error) {
	if t == nil {
		return Layout{}, argument.Missing("tiler")
	}
	d, err := divideBy(l, t)
	if err != nil {
		return Layout{}, fmt.Errorf("cannot divide %s: %w", l, err)
	}
	return order(d), nil
}

// LogicalDivide splits l into (tile, rest), or ((TM,RM),(TN,RN)) by a Tuple. An
// uneven split rounds the number of tiles up.
func LogicalDivide(l Layout, t Tiler) (Layout, error) {
	return arrange(l, t, func(d division) Layout { return d.logical })
}

// ZippedDivide is LogicalDivide arranged as ((TM,TN),(RM,RN)).
func ZippedDivide(l Layout, t Tiler) (Layout, error) {
	return arrange(l, t, func(d division) Layout { return nest(d.tile, d.rest) })
}

// TiledDivide is LogicalDivide arranged as ((TM,TN),RM,RN).
func TiledDivide(l Layout, t Tiler) (Layout, error) {
	return arrange(l, t, func(d division) Layout { return nest(append([]Layout{d.tile}, d.rest.topModes()...)...) })
}

// FlatDivide is LogicalDivide arranged as (TM,TN,RM,RN).
func FlatDivide(l Layout, t Tiler) (Layout, error) {
	return arrange(l, t, func(d division) Layout { return nest(append(d.tile.topModes(), d.rest.topModes()...)...) })
}

// LogicalProduct returns (block, copies): one copy of block for each
// coordinate of grid, in the order of grid's offsets.
func LogicalProduct(block, grid Layout) (Layout, error) {
	copies, err := Complement(block, saturatingMul(block.Size(), grid.Cosize()))
	if err == nil {
		copies, err = Composition(copies, grid)
	}
	if err != nil {
		return Layout{}, fmt.Errorf("cannot repeat %s over %s: %w", block, grid, err)
	}
	return checked(nest(block, copies))
}

// BlockedProduct is LogicalProduct with each mode paired as (block, copies), so
// that a block's elements stay together.
func BlockedProduct(block, grid Layout) (Layout, error) {
	return pairedProduct(block, grid, func(within, copies Layout) Layout { return nest(within, copies) })
}

// RakedProduct is LogicalProduct with each mode paired as (copies, block), so
// that the blocks interleave.
func RakedProduct(block, grid Layout) (Layout, error) {
	return pairedProduct(block, grid, func(within, copies Layout) Layout { return nest(copies, within) })
}

func pairedProduct(block, grid Layout, pair func(within, copies Layout) Layout) (Layout, error) {
	rank := max(block.Rank(), grid.Rank())
	widen := func(l Layout) Layout { return nest(append(l.topModes(), make([]Layout, rank-l.Rank())...)...) }
	p, err := LogicalProduct(widen(block), widen(grid))
	if err != nil {
		return Layout{}, err
	}
	modes := make([]Layout, rank)
	for i := range modes {
		modes[i] = pair(p.Mode(0).Mode(i), p.Mode(1).Mode(i))
	}
	return nest(modes...), nil
}
