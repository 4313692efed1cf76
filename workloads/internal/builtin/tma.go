package builtin

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/hopsim/hopsim/internal/intmath"
	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/smem"
	"github.com/hopsim/hopsim/tma"
	"github.com/hopsim/hopsim/workloads/spec"
)

const (
	// tmaAlignBytes is the alignment of every global address and size that the TMA unit takes.
	tmaAlignBytes = 16
	maxBoxExtent  = 256
)

// tensorMap describes an array to the TMA unit, in the driver's order.
func tensorMap(a Array, address uint64, box coord, swizzle smem.Swizzle) *tma.Map {
	m := &tma.Map{Type: tma.TypeFor(a.DType), Address: address, Swizzle: swizzle}
	for d, n := range slices.Backward(a.Shape) {
		m.Dims, m.Box = append(m.Dims, uint64(n)), append(m.Box, uint32(min(box[d], math.MaxUint32)))
		if d < len(a.Shape)-1 {
			m.StridesBytes = append(m.StridesBytes, uint64(a.Strides[d])*uint64(a.DType.Size()))
		}
	}
	return m
}

// brokenMapRules lists the rules of the encoder that a map breaks, or returns "".
func brokenMapRules(m *tma.Map) string {
	var faults []string
	for _, f := range m.Check() {
		if f.Severity == sim.Error {
			faults = append(faults, f.Message+"; "+f.Fix)
		}
	}
	if faults == nil {
		return ""
	}
	return fmt.Sprintf("%s\n  in the driver's form (innermost first, strides in bytes): %v", strings.Join(faults, "\n  "), m)
}

// whyNoTensorMap says why no tensor map, whatever its box, can serve for an array, or is empty.
func whyNoTensorMap(a Array) string {
	inner := len(a.Shape) - 1
	switch {
	case a.Strides[inner] != 1:
		return fmt.Sprintf("its innermost stride is %d, and must be 1", a.Strides[inner])
	case slices.Max(a.Shape) > math.MaxInt32:
		return fmt.Sprintf("an extent of %d is past the reach of TMA's signed 32-bit coordinates", slices.Max(a.Shape))
	}
	box := coord{1, 1, 1, 1, 1}
	box[inner] = int64(tmaAlignBytes / a.DType.Size())
	return brokenMapRules(tensorMap(a, 0, box, smem.SwizzleNone))
}

// checkTMARules applies the rules of tensor maps and bulk copies.
func (p *Plan) checkTMARules() error {
	s := p.Spec
	switch s.Method {
	case spec.TMA:
		return p.checkTensorMaps()
	case spec.Bulk:
		const rule = "a bulk copy moves aligned multiples of 16 bytes"
		if key, fix := p.misalignment(tmaAlignBytes); key != "" {
			return s.Errorf(key, "%s: %s", rule, fix)
		}
		if row := p.domain[p.inner]; row%p.vector != 0 {
			return s.Errorf("tensor.shape", "%s, and a row has %d; make it %d elements, or use method tma or cp.async", rule, row*p.elementBytes, intmath.RoundUp(row, p.vector))
		}
	}
	return nil
}

func (p *Plan) checkTensorMaps() error {
	s := p.Spec
	if fault := whyNoTensorMap(p.In); fault != "" {
		return s.Errorf("tensor.strides", "no tensor map can describe shape %v with strides %v: %s\n  strides %v are aligned for TMA; methods ldst and direct take any",
			p.In.Shape, p.In.Strides, fault, Pitched(p.In.DType, p.In.Shape, p.vector).Strides)
	}
	if fault := brokenMapRules(tensorMap(p.In, 0, p.box, p.swizzle)); fault != "" {
		what := fmt.Sprintf("tile %v", s.Tile)
		if p.window != nil {
			what += fmt.Sprintf(", whose box with its halo is %v,", p.box[:p.rank])
		}
		return s.Errorf("tile", "%s cannot be encoded in a tensor map: %s", what, fault)
	}
	if s.Kind == spec.Transpose {
		if fault := brokenMapRules(tensorMap(p.Out, 0, p.transposedTile(), smem.SwizzleNone)); fault != "" {
			return s.Errorf("tile", "tile %v is stored as a box of [%d %d], which cannot be encoded in a tensor map: %s", s.Tile, p.tile[1], p.tile[0], fault)
		}
	}
	if p.window != nil {
		for d := range p.rank {
			if p.domain[d]*p.window.stride[d] > math.MaxInt32 {
				return s.Errorf("padding", "the padded input is past the reach of TMA's signed 32-bit coordinates; use another method")
			}
		}
	}
	return nil
}

func (p *Plan) transposedTile() coord { return coord{p.tile[1], p.tile[0]} }

// coords gives a box's origin as a tensor copy takes it: innermost first.
func (p *Plan) coords(origin coord) (c [5]int32) {
	for d := range p.rank {
		c[p.inner-d] = int32(origin[d])
	}
	return c
}
