package builtin

import (
	"github.com/hopsim/hopsim/internal/intmath"
	"github.com/hopsim/hopsim/sm90"
)

// tileShape is the number of tiles along each axis.
func (p *Plan) tileShape() []int64 {
	shape := make([]int64, p.rank)
	for d := range shape {
		shape[d] = intmath.CeilDiv(p.domain[d], p.tile[d])
	}
	return shape
}

// Cover calls visit with boxes, from lo up to but not including hi, that make up a range of tiles.
// They lie in the tensor that is cut into tiles: out for a stencil, and otherwise in.
func (p *Plan) Cover(r sm90.Range, visit func(lo, hi []int64)) {
	shape := p.tileShape()
	for first, end := r.First, r.First+r.Count; first < end; {
		// Take as many as possible of the largest slabs that start here.
		axis, slab := p.inner, int64(1)
		for axis > 0 && first%(slab*shape[axis]) == 0 && first+slab*shape[axis] <= end {
			axis, slab = axis-1, slab*shape[axis]
		}
		n := min((end-first)/slab, shape[axis]-first/slab%shape[axis])
		lo, hi := p.tileOrigin(first), p.tileOrigin(first+n*slab-1)
		for d := range p.rank {
			hi[d] = min(hi[d]+p.tile[d], p.domain[d])
		}
		visit(lo[:p.rank], hi[:p.rank])
		first += n * slab
	}
}
