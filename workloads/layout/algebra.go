package layout

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/hopsim/hopsim/internal/intmath"
)

// Coalesce returns the flat layout with the fewest modes that maps every 1-D
// index as l does.
func Coalesce(l Layout) Layout { return flat(fuse(l.appendLeaves(nil))) }

// fuse drops the leaves of extent 1, and joins each leaf to the one before it if its offsets continue that one's. If no
// leaf remains, it returns the single leaf 1:0.
func fuse(leaves []Layout) []Layout {
	fused := []Layout{{}}
	for _, m := range leaves {
		switch prev := &fused[len(fused)-1]; {
		case m.Size() == 1:
		case prev.Size() == 1:
			*prev = m
		case m.step == saturatingMul(prev.Size(), prev.step):
			*prev = leaf(saturatingMul(prev.Size(), m.Size()), prev.step)
		default:
			fused = append(fused, m)
		}
	}
	return fused
}

// flat makes one mode of leaves, without parentheses around a single one.
func flat(leaves []Layout) Layout {
	if len(leaves) == 1 {
		return leaves[0]
	}
	return nest(leaves...)
}

// Composition returns R with R(i) = a(b(i)), nested like b. It fails when b
// does not step evenly through the modes of a, where CuTe either fails to
// compile or returns a layout that breaks that equation.
func Composition(a, b Layout) (Layout, error) {
	if err := inRange(a, b); err != nil {
		return Layout{}, err
	}
	c := composer{outer: fuse(a.appendLeaves(nil))}
	c.reached = make([]int64, len(c.outer))
	r, err := c.compose(b)
	if err != nil {
		return Layout{}, fmt.Errorf("cannot compose %s with %s: %w", a, b, err)
	}
	return checked(r)
}

func checked(l Layout) (Layout, error) {
	if err := inRange(l); err != nil {
		return Layout{}, err
	}
	return l, nil
}

// A composer maps the leaves of an inner layout through an outer one.
type composer struct {
	outer []Layout // coalesced leaves
	// reached has, for each outer leaf, the highest coordinate that the inner leaves so far add up to. The inner leaves
	// can be composed one at a time only while that stays within the leaf's extent, with no carry into the next.
	reached []int64
}

func (c *composer) compose(inner Layout) (Layout, error) {
	if inner.modes == nil {
		return c.composeLeaf(inner.Size(), inner.step)
	}
	modes := make([]Layout, len(inner.modes))
	for i, m := range inner.modes {
		var err error
		modes[i], err = c.compose(m)
		if err != nil {
			return Layout{}, err
		}
	}
	return nest(modes...), nil
}

func (c *composer) composeLeaf(count, stride int64) (Layout, error) {
	last := len(c.outer) - 1
	switch {
	case stride == 0:
		return leaf(count, 0), nil
	case stride < 0 && count > 1 && last > 0:
		return Layout{}, fmt.Errorf("stride %d leads to indices below zero", stride)
	}
	var leaves []Layout
	for i, m := range c.outer[:last] {
		extent := m.Size()
		taken := count
		if (count-1)*stride >= extent {
			if extent%stride != 0 && stride%extent != 0 {
				return Layout{}, fmt.Errorf("neither of stride %d and extent %d divides the other", stride, extent)
			}
			taken = max(1, extent/stride)
		}
		if count%taken != 0 {
			return Layout{}, fmt.Errorf("extent %d is not a multiple of the %d steps that fit in mode %s", count, taken, m)
		}
		if taken > 1 {
			c.reached[i] += (taken - 1) * stride
			if c.reached[i] >= extent {
				return Layout{}, fmt.Errorf("the second layout's modes together run past the end of mode %s", m)
			}
			leaves = append(leaves, leaf(taken, saturatingMul(stride, m.step)))
		}
		count /= taken
		stride = (stride + extent - 1) / extent
	}
	if count > 1 || leaves == nil {
		leaves = append(leaves, leaf(count, saturatingMul(stride, c.outer[last].step)))
	}
	return flat(leaves), nil
}

// Complement returns the layout, with increasing strides, that repeats l
// without overlap until the two together span at least size offsets. Modes of
// stride 0 are ignored; the others must not overlap or interleave.
func Complement(l Layout, size int64) (Layout, error) {
	if err := inRange(l); err != nil {
		return Layout{}, err
	}
	if size < 1 || size > MaxSize {
		return Layout{}, fmt.Errorf("cannot complement %s: the size to cover must be from 1 to 2^60", l)
	}
	leaves := slices.DeleteFunc(l.appendLeaves(nil), func(m Layout) bool { return m.Size() == 1 || m.step == 0 })
	slices.SortStableFunc(leaves, func(x, y Layout) int { return cmp.Compare(x.step, y.step) })
	var gaps []Layout
	covered := int64(1)
	for _, m := range leaves {
		switch {
		case m.step < 0:
			return Layout{}, fmt.Errorf("cannot complement %s: stride %d is negative", l, m.step)
		case m.step < covered:
			return Layout{}, fmt.Errorf("cannot complement %s: mode %s overlaps or interleaves with another", l, m)
		}
		gaps = append(gaps, leaf(m.step/covered, covered))
		covered = m.Size() * m.step
	}
	gaps = append(gaps, leaf(intmath.CeilDiv(size, covered), covered))
	return checked(flat(fuse(gaps)))
}

// RightInverse returns R with l(R(i)) = i, as large as whole modes of l allow.
// It is 1:0 if no mode has stride 1.
func RightInverse(l Layout) Layout {
	leaves := fuse(l.appendLeaves(nil))
	indices := nest(slices.Clone(leaves)...)
	indices.pack(1)
	var inverse []Layout
	covered := int64(1)
	for range leaves {
		i := slices.IndexFunc(leaves, func(m Layout) bool { return m.step == covered })
		if i < 0 {
			break
		}
		inverse = append(inverse, indices.modes[i])
		covered = saturatingMul(covered, leaves[i].Size())
	}
	return flat(fuse(inverse))
}
