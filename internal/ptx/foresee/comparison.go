package foresee

import (
	"strings"

	"github.com/hopsim/hopsim/internal/ptx/ir"
)

// Comparison is the type of a comparison's operands. Floats of one sign are in the order of their bits.
type Comparison ir.Element

// ComparisonOf reports whether an instruction is a comparison, and gives its type.
func ComparisonOf(in *ir.Instr) (Comparison, bool) {
	form, ok := in.Form.(*ir.Arith)
	if !ok || form.Name != "setp" && form.Name != "set" {
		return Comparison{}, false
	}
	name := form.Srcs[0]
	c := Comparison{Bytes: 4, Signed: name[0] == 's'}
	switch {
	case strings.HasSuffix(name, "16"):
		c.Bytes = 2
	case strings.HasSuffix(name, "64"):
		c.Bytes = 8
	}
	return c, true
}

// Distance is how far apart two operands are.
func (c Comparison) Distance(a, b uint64) uint64 {
	a, b = ir.Element(c).Extend(a), ir.Element(c).Extend(b)
	if c.Signed && int64(a) < int64(b) || !c.Signed && a < b {
		return b - a
	}
	return a - b
}

// trend follows the distance between the sides of a comparison.
type trend struct {
	seen bool
	// latest is the last distance, and stride is by how much it last shrank.
	latest, stride uint64
	grew, uneven   bool
}

func (t *trend) add(distance uint64) {
	switch {
	case !t.seen:
	case distance > t.latest:
		t.grew = true
	case distance < t.latest:
		t.uneven = t.uneven || t.stride != 0 && t.stride != t.latest-distance
		t.stride = t.latest - distance
	}
	t.seen, t.latest = true, distance
}

// closes reports whether the sides are on their way to meet. A counter can step over a bound that it has to equal.
func (t *trend) closes(relation ir.Relation) bool {
	mustEqual := relation == ir.Equal || relation == ir.Less|ir.Greater
	return t.stride != 0 && !t.grew && (!mustEqual || t.uneven || t.latest%t.stride == 0)
}
