package builtin

import (
	"cmp"
	"fmt"
	"math/bits"

	"github.com/hopsim/hopsim/internal/intmath"
	"github.com/hopsim/hopsim/smem"
	"github.com/hopsim/hopsim/workloads/spec"
)

const (
	maxVectorBytes   = 16
	minCpAsyncBytes  = 4
	defaultRowBytes  = 128
	defaultTileBytes = 8 << 10
)

// planVector chooses the elements that one access of a copy or of a fetch moves.
func (p *Plan) planVector() error {
	s := p.Spec
	switch {
	case p.byTMAUnit():
		p.vector = tmaAlignBytes / p.elementBytes
		return nil
	case !p.copies() && s.Method != spec.CpAsync:
		p.vector = 1
		return nil
	}
	least := p.elementBytes
	if s.Method == spec.CpAsync {
		least = max(least, minCpAsyncBytes)
	}
	bytes := int64(maxVectorBytes)
	if p.copies() && s.Vector != 0 {
		bytes = int64(s.Vector)
		if bytes < least || bytes > maxVectorBytes || bits.OnesCount64(uint64(bytes)) != 1 {
			return s.Errorf("vector", "vector is bytes per access; for %v by %s it must be a power of two from %d to %d, not %d", p.In.DType, s.Method, least, maxVectorBytes, bytes)
		}
		least = bytes
	}
	for ; bytes >= least; bytes /= 2 {
		if key, _ := p.misalignment(bytes); key == "" {
			p.vector = bytes / p.elementBytes
			if p.copies() {
				s.Vector = int(bytes)
			}
			return nil
		}
	}
	key, fix := p.misalignment(least)
	if p.copies() && s.Vector != 0 {
		return s.Errorf("vector", "vectors of %d bytes would be misaligned: %s, or leave vector out", least, fix)
	}
	return s.Errorf(key, "cp.async moves at least %d aligned bytes: %s, or use method ldst", least, fix)
}

// misalignment checks that accesses of that many bytes would be aligned. If not, it returns the spec's key that is at
// fault and how to mend it.
func (p *Plan) misalignment(bytes int64) (key, fix string) {
	n := bytes / p.elementBytes
	if n == 1 {
		return "", ""
	}
	if p.In.Strides[p.inner] != 1 {
		return "tensor.strides", fmt.Sprintf("the innermost stride is %d; make it 1", p.In.Strides[p.inner])
	}
	for _, stride := range p.In.Strides[:p.inner] {
		if stride%n != 0 {
			return "tensor.strides", fmt.Sprintf("stride %d is not a multiple of %d elements; use strides %v", stride, n, Pitched(p.In.DType, p.In.Shape, n).Strides)
		}
	}
	if row := p.tile[p.inner]; row%n != 0 && p.window == nil {
		return "tile", fmt.Sprintf("the tile's row of %d elements is not a multiple of %d; make it %d", row, n, intmath.RoundUp(row, n))
	}
	if p.pad%n != 0 {
		return "pad", fmt.Sprintf("pad %d is not a multiple of %d elements; make it %d", p.pad, n, intmath.RoundUp(p.pad, n))
	}
	return "", ""
}

// planTile settles the tile, the box and the swizzle.
func (p *Plan) planTile() error {
	s := p.Spec
	if s.Tile == nil {
		p.chooseTile()
		for _, n := range p.tile[:p.rank] {
			s.Tile = append(s.Tile, int(n))
		}
		canSwizzle := (s.Method == spec.TMA || s.Method == spec.CpAsync) && p.window == nil && p.rank > 1
		if canSwizzle && s.Swizzle == nil && s.Pad == nil && p.tile[p.inner]*p.elementBytes == defaultRowBytes {
			p.swizzle = smem.Swizzle128B
		}
	}
	s.Swizzle, s.Pad = new(p.swizzle), new(int(p.pad))
	p.box = p.tile
	if p.window == nil {
		return nil
	}
	if row, v := p.tile[p.inner], int64(s.Vector); row%v != 0 {
		return s.Errorf("tile", "the tile's row of %d elements is not a multiple of vector (%d); make it %d", row, v, intmath.RoundUp(row, v))
	}
	if s.Method != spec.Direct {
		p.box = p.stencilBox()
		if cappedProduct(p.box[:p.rank]...) > maxTileElements {
			return s.Errorf("tile", "with its halo, tile %v needs a box of %v, which does not fit in shared memory; use a smaller tile, or method direct", s.Tile, p.box[:p.rank])
		}
	}
	return nil
}

func (p *Plan) chooseTile() {
	s := p.Spec
	elements := defaultTileBytes / p.elementBytes
	row := int64(cmp.Or(p.swizzle.SpanBytes(), defaultRowBytes)) / p.elementBytes
	switch {
	case s.Kind == spec.Stencil:
		p.chooseStencilTile()
	case s.Kind == spec.Transpose && (s.Method == spec.LdSt || s.Method == spec.Direct):
		p.tile = coord{32, 32}
	case s.Kind == spec.Transpose:
		p.tile = coord{32, row}
	case s.Method == spec.Direct:
		elements = int64(s.Threads) * p.vector
		p.fillTile(elements, elements)
	case s.Method == spec.Bulk || p.rank == 1 && !swizzled(s):
		p.fillTile(elements, elements)
	default:
		p.fillTile(row, elements)
	}
}

// fillTile makes a tile of up to that many elements, with rows of up to that many, filling the inner axes first.
func (p *Plan) fillTile(row, elements int64) {
	longest := int64(maxTileElements)
	if p.Spec.Method == spec.TMA {
		longest = maxBoxExtent
	}
	p.tile[p.inner] = min(row, longest, intmath.RoundUp(p.domain[p.inner], p.vector))
	for d := p.inner - 1; d >= 0; d-- {
		elements /= p.tile[d+1]
		p.tile[d] = max(1, min(elements, longest, p.domain[d]))
	}
}

// chooseStencilTile starts from one vector and doubles the tile's extents while its box stays within 48 KiB. It first
// lengthens the row, then grows the window's axes evenly, which keeps the halo small, and then any axis that can still
// grow.
func (p *Plan) chooseStencilTile() {
	const outputs, longestRow, boxBytes = 2048, 64, 48 << 10
	for d := range p.rank {
		p.tile[d] = 1
	}
	p.tile[p.inner] = int64(p.Spec.Vector)
	fits := func() bool {
		if p.Spec.Method == spec.Direct {
			return true
		}
		box := p.stencilBox()
		rowBytes := cappedProduct(box[p.inner]+p.pad, p.elementBytes)
		if cappedProduct(cappedProduct(box[:p.inner]...), max(rowBytes, int64(p.swizzle.SpanBytes()))) > boxBytes {
			return false
		}
		return p.Spec.Method != spec.TMA || brokenMapRules(tensorMap(p.In, 0, box, p.swizzle)) == ""
	}
	double := func(d int) bool {
		if p.tile[d] >= p.domain[d] || cappedProduct(p.tile[:p.rank]...) >= outputs {
			return false
		}
		p.tile[d] *= 2
		if !fits() {
			p.tile[d] /= 2
			return false
		}
		return true
	}
	for p.tile[p.inner] < longestRow && double(p.inner) {
	}
	for grew := true; grew; {
		grew = false
		for d := p.inner - 1; d >= 0; d-- {
			grew = p.window.reach[d] > 1 && double(d) || grew
		}
	}
	for d := p.inner; d >= 0; d-- {
		for double(d) {
		}
	}
}
