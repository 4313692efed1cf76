package smem

import (
	"cmp"
	"fmt"
	"math/bits"
	"slices"
	"strings"

	"github.com/hopsim/hopsim/internal/intmath"
	"github.com/hopsim/hopsim/smem/cexpr"
)

// Remedy is another arrangement of an array, with what all of the array's accesses would then cost.
type Remedy struct {
	Array string `json:"array,omitempty"`
	// Kind is "padding", "swizzle", or "plain" for dropping the swizzle that was given.
	Kind string `json:"kind"`
	Totals
	ExtraBytes int64 `json:"extra_bytes"`
	// Index is the new place of element i, in C.
	Index string `json:"index"`
	// Source is the same change made to the declaration or the subscripts, if it can be.
	Source string `json:"source,omitempty"`
	// A padding adds PadElements after every RowElements.
	RowElements int `json:"row,omitempty"`
	PadElements int `json:"pad,omitempty"`
	// Swizzle is CuTe's name for a swizzle, on element offsets, and TMA the mode that has the same pattern.
	Swizzle string  `json:"swizzle,omitempty"`
	TMA     Swizzle `json:"tma,omitempty"`
}

// rowBits is log2 of rowBytes.
const rowBits = 7

// remedySearch tries arrangements of one array.
type remedySearch struct {
	array      *cexpr.Array
	surveys    []AccessSurvey
	wavefronts int64 // without any remedy

	// unit is the run of bytes that must stay whole and aligned.
	unit uint32
	// bytes is the array's size, as declared or as far as it is used.
	bytes int64
	// varying has the address bits that differ within some request.
	varying uint32
}

func (s *remedySearch) run(o SurveyOptions) []Remedy {
	s.measure()
	if plain, ok := s.try(func(a uint32) uint32 { return a }, s.wavefronts); ok && plain.Conflicts == 0 {
		return []Remedy{{Array: s.array.Name, Kind: "plain", Totals: plain, Index: "i"}}
	}
	remedies := slices.DeleteFunc([]Remedy{s.padding(o.RowElements), s.swizzle()}, func(r Remedy) bool { return r.Kind == "" })
	slices.SortStableFunc(remedies, func(a, b Remedy) int {
		return cmp.Or(cmp.Compare(a.Wavefronts, b.Wavefronts), cmp.Compare(a.ExtraBytes, b.ExtraBytes))
	})
	return remedies
}

// measure sets unit, bytes and varying from the array's accesses.
func (s *remedySearch) measure() {
	s.unit = uint32(s.array.ElementBytes)
	lowest, highest := int64(1)<<32, int64(0)
	for _, access := range s.array.Accesses {
		s.unit = max(s.unit, uint32(access.WidthBytes))
		for _, r := range access.Requests {
			for l := range Lanes(r.Lanes).All() {
				at := int64(int32(r.Addr[l]))
				lowest, highest = min(lowest, at), max(highest, at+int64(access.WidthBytes))
				s.varying |= r.Addr[l] ^ r.Addr[Lanes(r.Lanes).First()]
			}
		}
	}
	s.bytes = highest - lowest
	if s.array.Extents != nil {
		s.bytes = int64(s.array.ElementBytes) * intmath.Product(s.array.Extents)
	}
}

// try counts every request with its addresses moved by place, and reports whether they take fewer wavefronts than
// limit.
func (s *remedySearch) try(place func(uint32) uint32, limit int64) (t Totals, better bool) {
	for i, access := range s.array.Accesses {
		for k := range access.Requests {
			r := &access.Requests[k]
			addr := movedAddresses(r, place)
			t.add(Count(s.surveys[i].Op, access.WidthBytes, Lanes(r.Lanes), &addr), r.Times)
			if t.Wavefronts >= limit {
				return t, false
			}
		}
	}
	return t, true
}

// declaredRow is the number of elements in a row, or 0 if the array is not declared with rows.
func (s *remedySearch) declaredRow() int {
	if rank := len(s.array.Extents); rank > 1 {
		return int(s.array.Extents[rank-1])
	}
	return 0
}

// rowsToPad returns the row lengths, in bytes, after which padding is worth trying. If the array is not declared with
// rows and the user stated none, it guesses: 128 bytes, and the distances between lanes that collide.
func (s *remedySearch) rowsToPad(stated int) []uint32 {
	if row := cmp.Or(s.declaredRow(), stated); row > 0 {
		return []uint32{uint32(row * s.array.ElementBytes)}
	}
	rows := []uint32{rowBytes}
	for _, a := range s.surveys {
		for _, c := range a.Worst.Collisions[:min(1, len(a.Worst.Collisions))] {
			var at []uint32
			for _, l := range a.Worst.Lanes {
				if c.Lanes.Has(l.Lane) {
					at = append(at, l.Address&^(rowBytes-1))
				}
			}
			slices.Sort(at)
			at = slices.Compact(at)
			if len(at) > 1 {
				rows = append(rows, at[1]-at[0])
			}
		}
	}
	slices.Sort(rows)
	return slices.Compact(rows)
}

// padding returns the padding with the fewest wavefronts, and of equals the one that adds the fewest bytes. Its Kind is
// empty if no padding helps.
func (s *remedySearch) padding(statedRow int) Remedy {
	best, size := Remedy{Totals: Totals{Wavefronts: s.wavefronts}}, uint32(s.array.ElementBytes)
	for _, row := range s.rowsToPad(statedRow) {
		for pad := s.unit; pad < rowBytes && row > 0 && row%s.unit == 0; pad += s.unit {
			extra, limit := intmath.CeilDiv(s.bytes, int64(row))*int64(pad), best.Wavefronts
			if extra < best.ExtraBytes {
				limit++ // A smaller padding wins a tie.
			}
			if t, ok := s.try(func(a uint32) uint32 { return a + a/row*pad }, limit); ok {
				best = Remedy{Array: s.array.Name, Kind: "padding", Totals: t, ExtraBytes: extra, RowElements: int(row / size), PadElements: int(pad / size)}
			}
		}
	}
	best.Index = strings.TrimSuffix(fmt.Sprintf("i + i / %d * %d", best.RowElements, best.PadElements), " * 1")
	if s.declaredRow() > 0 && !s.array.Flat {
		best.Source = s.array.Type + " " + s.array.Name
		for _, extent := range s.array.Extents[:len(s.array.Extents)-1] {
			best.Source += fmt.Sprintf("[%d]", extent)
		}
		best.Source += fmt.Sprintf("[%d]", best.RowElements+best.PadElements)
	}
	return best
}

// xorField is CuTe's Swizzle<width,base,shift> on byte addresses.
type xorField struct{ width, base, shift int }

// fields lists the swizzles to try: TMA's three first, and then the others, narrowest first. The first of equally good
// swizzles wins.
func (s *remedySearch) fields() []xorField {
	list := []xorField{{1, 4, 3}, {2, 4, 3}, {3, 4, 3}}
	for width := 1; width <= 5; width++ {
		for base := bits.TrailingZeros32(max(s.unit, BankBytes)); base+width <= rowBits; base++ {
			for shift := width; base+shift+width <= bits.Len32(s.varying); shift++ {
				list = append(list, xorField{width, base, shift})
			}
		}
	}
	return slices.DeleteFunc(list, func(f xorField) bool { return 1<<f.base < s.unit })
}

func (s *remedySearch) swizzle() Remedy {
	best := Remedy{Totals: Totals{Wavefronts: s.wavefronts}}
	for _, f := range s.fields() {
		mask := uint32(1<<f.width-1) << f.base
		if t, ok := s.try(func(a uint32) uint32 { return a ^ a>>f.shift&mask }, best.Wavefronts); ok {
			best = s.describe(f, t)
		}
	}
	return best
}

func (s *remedySearch) describe(f xorField, t Totals) Remedy {
	r := Remedy{Array: s.array.Name, Kind: "swizzle", Totals: t}
	if s.array.Extents != nil {
		r.ExtraBytes = -s.bytes & (1<<(f.base+f.width) - 1) // A swizzle permutes whole spans.
	}
	if f.base == 4 && f.shift == 3 {
		r.TMA = Swizzle(f.width)
	}
	base, ones := f.base-bits.TrailingZeros(uint(s.array.ElementBytes)), 1<<f.width-1
	r.Swizzle = fmt.Sprintf("Sw<%d,%d,%d>", f.width, base, f.shift)
	r.Index = fmt.Sprintf("i ^ ((i >> %d) & %d)", f.shift, ones<<base)

	row := uint(s.declaredRow())
	if columnBits := bits.TrailingZeros(row); len(s.array.Extents) == 2 && !s.array.Flat && row == 1<<columnBits &&
		base+f.width <= columnBits && base+f.shift >= columnBits {
		term := "r"
		if down := base + f.shift - columnBits; down > 0 {
			term = fmt.Sprintf("(r >> %d)", down)
		}
		term = fmt.Sprintf("(%s & %d)", term, ones)
		if base > 0 {
			term = fmt.Sprintf("(%s << %d)", term, base)
		}
		r.Source = fmt.Sprintf("%s[r][c ^ %s]", s.array.Name, term)
	}
	return r
}
