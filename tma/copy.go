package tma

import (
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/hopsim/hopsim/sim"
)

// CheckBox gives the error that the chip would fault with on a copy of b, or nil.
// The caller fills in the finding's Site.
func (m *Map) CheckBox(b Box) *sim.Finding {
	size := int64(m.Type.Size())
	start := int64(b.Coords[0]) * size
	if rest := start & (granuleBytes - 1); rest != 0 && m.Interleave == InterleaveNone {
		below := (start - rest) / size
		return finding(sim.Misaligned, sim.Error,
			fmt.Sprintf("make the innermost coordinate a multiple of %d: the nearest legal coordinates are %d and %d", granuleBytes/size, below, below+granuleBytes/size),
			"the box at %s starts at byte %d of its row, but TMA needs a multiple of %d and the remainder is %d: the chip reports an illegal instruction",
			m.position(b), start, granuleBytes, rest)
	}
	if b.Store && slices.Min(b.Coords[:len(m.Dims)]) < 0 {
		return finding(sim.OutOfBounds, sim.Error, "start the box at 0 or above, and check for a 32-bit index that wrapped",
			"a TMA store at %s has a negative coordinate, which only a load may have: the chip reports an illegal instruction", m.position(b))
	}
	if m.Im2col != nil {
		return m.checkWalk(b)
	}
	return nil
}

func (m *Map) checkWalk(b Box) *sim.Finding {
	rank, c := len(m.Dims), m.Im2col
	for i := 1; i < rank-1; i++ {
		lo, hi := m.walkRange(i)
		at, offset, maxOffset := int64(b.Coords[i]), int(b.Offsets[i-1]), 1<<cornerBits(rank)-1
		switch {
		case b.Store && offset != 0:
			return finding(sim.Trap, sim.Error, "use .im2col_no_offs", "an im2col store takes no offsets, but its %s offset is %d", spatialName(i), offset)
		case b.Store && (c.Lower[i-1] < 0 || c.Upper[i-1] > 0):
			return finding(sim.OutOfBounds, sim.Error, "store through a map whose lower corner is 0 or above and whose upper corner is 0 or below",
				"an im2col store must walk within the tensor, but in %s it covers %d to %d of an extent of %d: the chip reports an illegal instruction",
				spatialName(i), lo, hi, m.Dims[i])
		case offset > maxOffset:
			return finding(sim.OutOfBounds, sim.Error, "use a smaller filter or dilation, or a map of lower rank",
				"the im2col offset in %s is %d, but at rank %d must be 0 to %d", spatialName(i), offset, rank, maxOffset)
		case at < lo || at > hi:
			return finding(sim.OutOfBounds, sim.Error, fmt.Sprintf("the nearest legal coordinate is %d; a filter tap belongs in the offsets", min(max(at, lo), hi)),
				"the im2col box at %s starts at %d in %s, outside the map's walk of %d to %d", m.position(b), at, spatialName(i), lo, hi)
		}
	}
	return nil
}

func (m *Map) position(b Box) string {
	coords := slices.Clone(b.Coords[:len(m.Dims)]) // a copy, so that b stays on the stack
	return fmt.Sprintf("%s (outermost first: %s)", braces(coords), outermostFirst(coords))
}

// nanFill is the halfword that NaN fill repeats in every type. PTX does not give it;
// Knarf04/warplens measured it on a B200.
const nanFill = 0x7FF7

// Fill writes what a load gives for a run outside the tensor.
func (m *Map) Fill(dst []byte) {
	if m.OOBFill == FillZero {
		clear(dst)
		return
	}
	for ; len(dst) >= 2; dst = dst[2:] {
		binary.LittleEndian.PutUint16(dst, nanFill)
	}
}

// RoundsOnLoad reports whether a load passes its elements through [RoundTF32].
func (m *Map) RoundsOnLoad() bool { return m.Type == TypeTF32 || m.Type == TypeTF32FTZ }

// RoundTF32 rounds each f32 in b to tf32, to nearest even, and leaves infinities and NaNs as they are.
func RoundTF32(b []byte) {
	const exponent, dropped = 0xFF << 23, 1<<13 - 1
	for ; len(b) >= 4; b = b[4:] {
		if u := binary.LittleEndian.Uint32(b); u&exponent != exponent {
			binary.LittleEndian.PutUint32(b, (u+dropped/2+u>>13&1)&^dropped)
		}
	}
}
