package touched

import (
	"cmp"
	"maps"
	"math/bits"
	"slices"
)

// Overlap is bytes that two pieces of work both accessed, and that at least one of them wrote.
type Overlap struct {
	Earlier, Later Access
	// Address is that of the lowest such byte.
	Address uint64
	// Harmless is set if either order gives the same bytes, because the write that matters changed nothing.
	Harmless bool
}

// Overlaps gives one overlap for each pair of accesses that has any, by address.
func Overlaps(earlier, later *Accesses) []Overlap {
	type pair struct {
		earlier, later Access
		harmless       bool
	}
	found := map[pair]Overlap{}
	for address, second := range later.blocks {
		first := earlier.blocks[address]
		if first == nil {
			continue
		}
		for i := range first.sets {
			for j := range second.sets {
				x, y := &first.sets[i], &second.sets[j]
				if !(x.Kind | y.Kind).Has(Write) {
					continue
				}
				// A later write that changes nothing stores what the earlier work left or saw.
				unchanged := first.unchanged
				if y.Kind.Has(Write) {
					unchanged = second.unchanged
				}
				for _, harmless := range []bool{false, true} {
					among := ^unchanged
					if harmless {
						among = unchanged
					}
					offset, shared := firstShared(&x.byteSet, &y.byteSet, among)
					key := pair{x.Access, y.Access, harmless}
					if old, known := found[key]; shared && (!known || address+offset < old.Address) {
						found[key] = Overlap{x.Access, y.Access, address + offset, harmless}
					}
				}
			}
		}
	}
	return slices.SortedFunc(maps.Values(found), func(a, b Overlap) int {
		return cmp.Or(cmp.Compare(a.Address, b.Address), a.Later.compare(b.Later), a.Earlier.compare(b.Earlier))
	})
}

func (a Access) compare(b Access) int {
	return cmp.Or(cmp.Compare(a.Site, b.Site), cmp.Compare(a.Kind, b.Kind))
}

// firstShared gives the offset of the lowest byte, in some lines, that two sets both have.
func firstShared(x, y *byteSet, lines uint32) (offset uint64, shared bool) {
	for lines &= (x.whole | x.partial) & (y.whole | y.partial); lines != 0; lines &= lines - 1 {
		line := bits.TrailingZeros32(lines)
		if both := x.line(line).and(y.line(line)); both != (Mask{}) {
			return uint64(line*LineBytes + both.first()), true
		}
	}
	return 0, false
}
