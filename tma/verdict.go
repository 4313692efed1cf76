package tma

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/hopsim/hopsim/internal/argument"
	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/smem"
	"github.com/hopsim/hopsim/tma/dump"
)

// Judgement is the verdicts on some maps.
type Judgement struct {
	// Valid is set if every map is.
	Valid bool `json:"valid"`
	// Findings are those of all the maps, and then those about the log itself.
	Findings []sim.Finding `json:"findings"`
	Maps     []Verdict     `json:"maps"`
	// LogFindings are those about the log itself.
	LogFindings []sim.Finding `json:"-"`
}

// Verdict says whether a map encodes, and what its copies do.
type Verdict struct {
	Valid bool `json:"valid"`
	// Library, Line and Count say where a log has the map, and how often.
	Library string `json:"library,omitempty"`
	Line    int    `json:"line,omitempty"`
	Count   int    `json:"count"`
	// Driver and Spec are the map, innermost first and outermost first.
	Driver   string        `json:"driver"`
	Spec     string        `json:"spec"`
	Findings []sim.Finding `json:"findings"`
	// Complete is set if every rule could be checked, so that the fields without an error pass.
	Complete bool `json:"complete"`
	// Result is the CUresult in the log, if any, and Meaning explains it.
	Result  int    `json:"result,omitempty"`
	Meaning string `json:"meaning,omitempty"`
	// Copy is nil unless the map is valid and not interleaved.
	Copy *CopyFacts `json:"copy,omitempty"`
}

// CopyFacts are what a kernel must know to copy one box.
type CopyFacts struct {
	ExpectBytes    int `json:"expect_tx"`
	FootprintBytes int `json:"footprint"`
	Rows           int `json:"rows"`
	PitchBytes     int `json:"pitch"`
	// AlignBytes is what the chip demands of the shared address, and PeriodBytes what keeps the pattern from shifting.
	AlignBytes  int `json:"alignment"`
	PeriodBytes int `json:"period,omitempty"`
	// InnerMultiple is what the innermost coordinate must be a multiple of.
	InnerMultiple int `json:"inner_multiple"`
	// Layout takes a row and a column of the box to shared memory, as CuTe prints it.
	Layout  string   `json:"layout"`
	Element *Landing `json:"element,omitempty"`
}

// Landing is where an element goes when boxes tile the tensor from its origin. Coordinates are outermost first.
type Landing struct {
	Coordinates []uint64 `json:"coordinates"`
	// GlobalBytes is its offset from the tensor's address.
	GlobalBytes uint64   `json:"global_offset"`
	Box         []uint64 `json:"box"`
	// Skipped is set if the element strides pass over it; it then has no place in shared memory.
	Skipped bool `json:"skipped,omitempty"`
	// SharedBytes is its offset in a buffer aligned to the period, and PlainBytes the same before the swizzle.
	SharedBytes uint32 `json:"shared_offset"`
	PlainBytes  uint32 `json:"unswizzled_offset"`
	Bank        int    `json:"bank"`
}

// Judge gives the verdict on one map. at names an element to locate, outermost first; if it is nil, Judge picks one.
func Judge(m *Map, at []uint64) (*Judgement, error) {
	if m == nil {
		return nil, argument.Missing("tensor map")
	}
	v := Verdict{Count: 1}
	err := v.judge(m, nil, at)
	return &Judgement{Valid: v.Valid, Findings: v.Findings, Maps: []Verdict{v}}, err
}

// JudgeLog is [Judge] for each different map that [dump.Parse] finds in a log.
func JudgeLog(log string, at []uint64) (*Judgement, error) {
	descriptors, cut, err := dump.Parse(log)
	if err != nil {
		return nil, err
	}
	j := &Judgement{Valid: true, Findings: []sim.Finding{}}
	for _, d := range descriptors {
		m := mapOf(&d)
		v := Verdict{Library: d.Library, Line: d.Line, Count: d.Count, Result: d.Result}
		if err := v.judge(m, logFindings(m, &d), at); err != nil {
			return nil, fmt.Errorf("the dump at line %d: %w", d.Line, err)
		}
		v.Meaning = explainResult(d.Result, v.Valid)
		j.Valid, j.Findings, j.Maps = j.Valid && v.Valid, append(j.Findings, v.Findings...), append(j.Maps, v)
	}
	for _, line := range cut {
		f := finding(sim.TensorMap, sim.Warning, "", "the dump at line %d is cut off, and is not judged", line)
		f.Line = line
		j.LogFindings = append(j.LogFindings, *f)
	}
	j.Findings = append(j.Findings, j.LogFindings...)
	return j, nil
}

func mapOf(d *dump.Descriptor) *Map {
	m := &Map{
		Type: DataType(d.Type), Address: d.Address, Dims: d.Dims, StridesBytes: d.StridesBytes, Box: d.Box, ElementStrides: d.ElementStrides,
		Interleave: Interleave(d.Interleave), Swizzle: smem.Swizzle(d.Swizzle), L2Promotion: L2Promotion(d.L2Promotion), OOBFill: OOBFill(d.OOBFill),
	}
	if d.Lower != nil {
		m.Box, m.Im2col = nil, &Im2col{Lower: d.Lower, Upper: d.Upper, Channels: d.Box[0], Pixels: d.Box[1]}
	}
	if !slices.ContainsFunc(m.ElementStrides, func(step uint32) bool { return step != 1 }) {
		m.ElementStrides = nil
	}
	return m
}

// logFindings checks what a dump prints besides the encoder's arguments, such as the address of the descriptor itself.
func logFindings(m *Map, d *dump.Descriptor) []sim.Finding {
	c := checker{Map: m}
	if rest := d.MapAddress % 64; rest != 0 {
		severity := sim.Error
		if d.Library == "CUTLASS" { // Code copied from it often prints the address of a pointer to the map.
			severity = sim.Warning
		}
		c.add(severity, "declare it alignas(64)", "the CUtensorMap itself must lie at a multiple of 64, but %#x leaves %d", d.MapAddress, rest)
	}
	if size := uint64(m.Type.Size()); size > 0 && d.InnerStrideBytes > 1 && d.InnerStrideBytes != size {
		c.add(sim.Warning, "make the contiguous dimension the innermost",
			"the first stride is %d bytes, not the element's %d; the driver never sees it, and takes dimension 0 as dense", d.InnerStrideBytes, size)
	}
	if m.Address == 0 && d.Result == invalidValue && m.validate() == nil {
		c.fail("pass a device pointer, or make no map for an operand that is absent or empty",
			"the driver refused this map, whose only fault is that globalAddress is null")
	}
	if d.HostMemory {
		c.add(sim.Warning, "move the tensor to the device", "the dump says that globalAddress is host memory")
	}
	for _, assumed := range d.Assumed {
		c.add(sim.Note, "", "%s", assumed)
	}
	return c.findings
}

func (v *Verdict) judge(m *Map, more []sim.Finding, at []uint64) error {
	c := checker{Map: m}
	v.Driver, v.Spec, v.Complete = m.String(), m.specString(), c.rank() && c.lengths() && m.Type.Size() > 0
	v.Driver = strings.Replace(v.Driver, fmt.Sprintf(" at %#x,", dump.NoAddress), ",", 1)
	c.findings = nil
	if v.Complete {
		c.wrappedStrides()
	}
	var all sim.Findings
	for _, f := range slices.Concat(m.Check(), c.findings, more) {
		f.Line = v.Line
		all.Add(f)
	}
	v.Findings = all.List()
	v.Valid = len(v.Findings) == 0 || v.Findings[0].Severity != sim.Error
	if !v.Valid {
		return nil
	}
	if m.Interleave == InterleaveNone {
		v.Copy = m.copyFacts()
	}
	if m.Interleave != InterleaveNone || m.Im2col != nil {
		if at != nil {
			return errors.New("an element has one place only in a tiled map without interleave")
		}
		return nil
	}
	var err error
	v.Copy.Element, err = m.locate(at)
	return err
}

// wrappedStrides warns of a stride that is legal, but is what the packed stride becomes if it overflows 32 bits.
func (c *checker) wrappedStrides() {
	for i, stride := range c.StridesBytes {
		if packed := c.packedStride(i); stride < packed && packed < strideLimit && uint32(stride) == uint32(packed) && c.Dims[i+1] > 1 {
			c.add(sim.Warning, "unless the overlap is meant, compute it in 64 bits, which gives "+c.showChangedStride(i, packed),
				"%s is %d bytes, which is what a packed stride of %d becomes when it wraps in 32 bits", c.strideEntry(i), stride, packed)
		}
	}
}

// specString gives the map outermost first and in elements.
func (m *Map) specString() string {
	s := fmt.Sprintf("%v, shape %s", m.Type, outermostFirst(m.Dims))
	if size := uint64(m.Type.Size()); size > 0 {
		strides := []string{"1"}
		for _, stride := range m.StridesBytes {
			text := fmt.Sprint(stride / size)
			if stride%size != 0 {
				text = fmt.Sprintf("%d/%d", stride, size)
			}
			strides = append(strides, text)
		}
		s += ", strides " + outermostFirst(strides)
	}
	if m.Im2col == nil {
		s += ", box " + outermostFirst(m.Box)
	}
	if m.ElementStrides != nil {
		s += ", element_strides " + outermostFirst(m.ElementStrides)
	}
	return s
}

func (m *Map) copyFacts() *CopyFacts {
	const sharedAlignBytes = 128
	size := m.Type.Size()
	f := &CopyFacts{
		ExpectBytes: m.BoxBytes(), FootprintBytes: m.FootprintBytes(), Rows: m.rows(), PitchBytes: m.PitchBytes(),
		AlignBytes: sharedAlignBytes, PeriodBytes: m.Swizzle.PeriodBytes(), InnerMultiple: granuleBytes / size,
	}
	f.Layout = fmt.Sprintf("Sw<%d,4,3> o smem_ptr[%db](unset) o (%d,%d):(%d,1)", m.Swizzle, 8*size, f.Rows, m.rowElements(), f.PitchBytes/size)
	return f
}

// locate finds where an element lands in shared memory. If at is nil, it takes the start of row 4, the first row that
// every swizzle moves, or of the last row if the box has fewer.
func (m *Map) locate(at []uint64) (*Landing, error) {
	if at == nil {
		at = make([]uint64, len(m.Dims))
		if rank := len(at); rank > 1 {
			step := uint64(m.elementStride(1))
			at[rank-2] = min(4, (min(m.Dims[1], uint64(m.Box[1]))-1)/step) * step
		}
	}
	l := &Landing{Coordinates: at, Box: make([]uint64, len(at))}
	plain, scale := uint64(0), uint64(m.Type.Size())
	for k, x := range slices.Backward(at) {
		i := len(at) - 1 - k
		if len(at) != len(m.Dims) || x >= m.Dims[i] {
			return nil, fmt.Errorf("element [%s] lies outside the shape %s; coordinates go outermost first", list(at), outermostFirst(m.Dims))
		}
		within := x % uint64(m.Box[i])
		l.Box[k] = x - within
		if i == 0 {
			l.GlobalBytes, plain, scale = x*scale, within*scale, uint64(m.PitchBytes())
			continue
		}
		step := uint64(m.elementStride(i))
		l.GlobalBytes, l.Skipped = l.GlobalBytes+x*m.StridesBytes[i-1], l.Skipped || within%step != 0
		plain, scale = plain+within/step*scale, scale*uint64(m.steps(i))
	}
	if !l.Skipped {
		l.PlainBytes, l.SharedBytes = uint32(plain), m.Swizzle.Apply(uint32(plain))
		l.Bank = int(l.SharedBytes / smem.BankBytes % smem.Banks)
	}
	return l, nil
}
