package sm90

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/sm90/gmem"
)

func nameIn(b *gmem.Buffer, address uint64) string {
	return fmt.Sprintf("byte %d of %s", int64(address-b.Address), b.Name)
}

func (w *Warp) misaligned(lane int, what, place string, address uint64, alignment int) sim.Finding {
	return sim.Finding{
		Code: sim.Misaligned,
		Message: fmt.Sprintf("%s: a %s at %s must be aligned to %d bytes, but is %d past a boundary",
			w.Thread(lane), what, place, alignment, address%uint64(alignment)),
		Fix: fmt.Sprintf("align the buffer and keep its offsets and row pitch multiples of %d bytes", alignment),
	}
}

func (w *Warp) sharedOutOfBounds(lane int, what string, address uint32, bytes int) sim.Finding {
	f := sim.Finding{Code: sim.OutOfBounds}
	size := w.m.launch.SharedBytes
	// Ranks that no cluster has come from an index that went negative, not from mapa.
	if rank, ranks := w.RankOf(address), len(w.cta.cluster.ctas); rank >= ranks && rank < 2*MaxClusterSize {
		f.Message = fmt.Sprintf("%s: a %s names rank %d, but the cluster has ranks 0 to %d", w.Thread(lane), what, rank, ranks-1)
		f.Fix = "check the rank given to mapa, and the cluster size of the launch"
		return f
	} else if rank < ranks {
		address &= offsetMask
	}
	f.Message = fmt.Sprintf("%s: a %s of %d bytes at byte %d of shared memory lies outside the CTA's %d bytes",
		w.Thread(lane), what, bytes, int64(int32(address))-SharedBase, size)
	f.Fix = "check the index, and that the launch asks for enough dynamic shared memory"
	return f
}

func (w *Warp) globalOutOfBounds(lane int, what string, address uint64, bytes int) sim.Finding {
	f := sim.Finding{Code: sim.OutOfBounds, Fix: "guard the access, or check the sizes and strides that it is computed from"}
	f.Message = fmt.Sprintf("%s: a %s of %d bytes ", w.Thread(lane), what, bytes)
	if explain := w.m.options.ExplainAddress; explain != nil {
		if what, fix := explain(address); what != "" {
			f.Message += fmt.Sprintf("at %#x %s", address, what)
			f.Fix = fix
			return f
		}
	}
	const nearBytes = 1 << 30
	memory := &w.m.memory
	if b, meant := unwrap(memory, address, bytes); b != nil {
		f.Message += fmt.Sprintf("at %#x lies outside every buffer; it looks as if a 32-bit index wrapped on the way to %s", address, nameIn(b, meant))
		f.Fix = "compute the offset in 64 bits"
	} else if b := memory.Nearest(address); b != nil && address-b.Address+nearBytes < uint64(b.Bytes)+2*nearBytes {
		f.Message += fmt.Sprintf("at %s lies outside its %d bytes", nameIn(b, address), b.Bytes)
		w.m.noteStray(w.site, b, int64(address-b.Address), bytes)
	} else if address < nearBytes {
		f.Message += fmt.Sprintf("at %#x goes through a null pointer", address)
		f.Fix = "pass a buffer for this pointer"
	} else {
		f.Message += fmt.Sprintf("at %#x lies outside every buffer", address)
	}
	return f
}

// stray gathers all of one line's accesses that miss one buffer.
type stray struct {
	line   sim.Frame
	buffer *gmem.Buffer
	// widthBytes is the size of each access, or 1 if they differ or are no elements.
	widthBytes int64
	// The least and the greatest offset of a byte before the buffer, and after it.
	sides [2]struct{ first, last int64 }
}

func (m *machine) noteStray(site SiteID, b *gmem.Buffer, offset int64, bytes int) {
	line, width := frameOf(m.site(site)), int64(bytes)
	i := slices.IndexFunc(m.strays, func(s stray) bool { return s.line == line && s.buffer == b })
	if i < 0 {
		s := stray{line: line, buffer: b, widthBytes: width}
		s.sides[0].first, s.sides[0].last = math.MaxInt64, math.MinInt64
		s.sides[1] = s.sides[0]
		i, m.strays = len(m.strays), append(m.strays, s)
	}
	s := &m.strays[i]
	if width != s.widthBytes || width == 0 || width > 16 || offset%width != 0 || b.Bytes%width != 0 {
		s.widthBytes = 1
	}
	for side, r := range [2][2]int64{{offset, min(offset+width, 0)}, {max(offset, b.Bytes), offset + width}} {
		if to := &s.sides[side]; r[0] < r[1] {
			to.first, to.last = min(to.first, r[0]), max(to.last, r[1]-1)
		}
	}
}

func (s stray) String() string {
	var ranges []string
	for _, side := range s.sides {
		if side.first <= side.last {
			ranges = append(ranges, fmt.Sprintf("%d..%d", side.first/s.widthBytes, (side.last+1)/s.widthBytes-1))
		}
	}
	unit := "bytes"
	if s.widthBytes > 1 {
		unit = fmt.Sprintf("%d-byte elements", s.widthBytes)
	}
	return fmt.Sprintf("over all repeats, this line reaches %s %s of %s, which has 0..%d",
		unit, strings.Join(ranges, " and "), s.buffer.Name, s.buffer.Bytes/s.widthBytes-1)
}

// unwrap looks for the address that was meant, had an index of some element size not wrapped at 32 bits.
func unwrap(memory *gmem.Memory, address uint64, bytes int) (*gmem.Buffer, uint64) {
	// Just off the edge of a buffer of over 4 GiB, an overrun is the likelier story.
	const edgeBytes = 1 << 20
	if b := memory.Nearest(address); b != nil && address-b.Address+edgeBytes < uint64(b.Bytes)+2*edgeBytes {
		return nil, 0
	}
	for elementBytes := uint64(1); elementBytes <= 16; elementBytes *= 2 {
		for _, meant := range [...]uint64{address + elementBytes<<32, address - elementBytes<<32} {
			// A signed index wraps past 2^31 elements; a negative one that is taken for unsigned lands 2^32 too high.
			if b := memory.Find(meant, bytes); b != nil && (meant < address || meant-b.Address >= elementBytes<<31) {
				return b, meant
			}
		}
	}
	return nil, 0
}
