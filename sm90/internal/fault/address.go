package fault

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/sm90/gmem"
	"github.com/hopsim/hopsim/sm90/internal/names"
	"github.com/hopsim/hopsim/sm90/internal/record"
)

// Access is one thread's access, whose address is bad.
type Access struct {
	// Thread names the thread, and What the access, as in "global load".
	Thread, What string
}

// Misaligned words an access at a place that is not a multiple of its alignment.
func (a Access) Misaligned(place string, address uint64, alignment int) sim.Finding {
	return sim.Finding{
		Code: sim.Misaligned,
		Message: fmt.Sprintf("%s: a %s at %s must be aligned to %d bytes, but is %d past a boundary",
			a.Thread, a.What, place, alignment, address%uint64(alignment)),
		Fix: fmt.Sprintf("align the buffer and keep its offsets and row pitch multiples of %d bytes", alignment),
	}
}

// PlaceIn names an address by a buffer.
func PlaceIn(b *gmem.Buffer, address uint64) string { return names.Global(b.Name, b.Address, address) }

// NoSuchRank words a shared access to a CTA that the cluster lacks.
func (a Access) NoSuchRank(rank, ranks int) sim.Finding {
	return sim.Finding{
		Code:    sim.OutOfBounds,
		Message: fmt.Sprintf("%s: a %s names rank %d, but the cluster has ranks 0 to %d", a.Thread, a.What, rank, ranks-1),
		Fix:     "check the rank given to mapa, and the cluster size of the launch",
	}
}

// OutsideShared words an access at an offset from the CTA's first shared byte, of which it has sharedBytes.
func (a Access) OutsideShared(offset int64, bytes, sharedBytes int) sim.Finding {
	return sim.Finding{
		Code: sim.OutOfBounds,
		Message: fmt.Sprintf("%s: a %s of %d bytes at byte %d of shared memory lies outside the CTA's %d bytes",
			a.Thread, a.What, bytes, offset, sharedBytes),
		Fix: "check the index, and that the launch asks for enough dynamic shared memory",
	}
}

// OutsideGlobal words an access that misses every buffer, with a guess at what was meant. The log remembers how far
// each line overruns a buffer, and adds that to the line's finding at the end.
func (l *Log) OutsideGlobal(site record.SiteID, a Access, address uint64, bytes int) sim.Finding {
	f := sim.Finding{Code: sim.OutOfBounds, Fix: "guard the access, or check the sizes and strides that it is computed from"}
	f.Message = fmt.Sprintf("%s: a %s of %d bytes ", a.Thread, a.What, bytes)
	if l.ExplainAddress != nil {
		if what, fix := l.ExplainAddress(address); what != "" {
			f.Message += fmt.Sprintf("at %#x %s", address, what)
			f.Fix = fix
			return f
		}
	}
	const nearBytes = 1 << 30
	if b, meant := unwrap(l.Memory, address, bytes); b != nil {
		f.Message += fmt.Sprintf("at %#x lies outside every buffer; it looks as if a 32-bit index wrapped on the way to %s", address, PlaceIn(b, meant))
		f.Fix = "compute the offset in 64 bits"
	} else if b := bufferWithin(l.Memory, address, nearBytes); b != nil {
		f.Message += fmt.Sprintf("at %s lies outside its %d bytes", PlaceIn(b, address), b.Bytes)
		l.noteOverrun(site, b, int64(address-b.Address), bytes)
	} else if address < nearBytes {
		f.Message += fmt.Sprintf("at %#x goes through a null pointer", address)
		f.Fix = "pass a buffer for this pointer"
	} else {
		f.Message += fmt.Sprintf("at %#x lies outside every buffer", address)
	}
	return f
}

// bufferWithin gives the buffer nearest to an address, if it is within a distance, or else nil.
func bufferWithin(memory *gmem.Memory, address, distanceBytes uint64) *gmem.Buffer {
	if b := memory.Nearest(address); b != nil && address-b.Address+distanceBytes < uint64(b.Bytes)+2*distanceBytes {
		return b
	}
	return nil
}

// unwrap looks for the address that was meant, had an index of some element size not wrapped at 32 bits.
func unwrap(memory *gmem.Memory, address uint64, bytes int) (*gmem.Buffer, uint64) {
	// Just off the edge of a buffer of over 4 GiB, an overrun is the likelier cause.
	const edgeBytes = 1 << 20
	if bufferWithin(memory, address, edgeBytes) != nil {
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

// overrun gathers all of one source line's accesses that miss one buffer.
type overrun struct {
	line   sim.Frame
	buffer *gmem.Buffer
	// widthBytes is the size of each access, or 1 if they differ or are not elements of the buffer.
	widthBytes int64
	// sides has the least and the greatest offset of a byte before the buffer, and then of one after it.
	sides [2]struct{ first, last int64 }
}

func (l *Log) noteOverrun(site record.SiteID, b *gmem.Buffer, offset int64, bytes int) {
	line, width := lineOf(l.Names.Site(site)), int64(bytes)
	i := slices.IndexFunc(l.overruns, func(o overrun) bool { return o.line == line && o.buffer == b })
	if i < 0 {
		o := overrun{line: line, buffer: b, widthBytes: width}
		o.sides[0].first, o.sides[0].last = math.MaxInt64, math.MinInt64
		o.sides[1] = o.sides[0]
		i, l.overruns = len(l.overruns), append(l.overruns, o)
	}
	o := &l.overruns[i]
	if width != o.widthBytes || width == 0 || width > 16 || offset%width != 0 || b.Bytes%width != 0 {
		o.widthBytes = 1
	}
	for side, r := range [2][2]int64{{offset, min(offset+width, 0)}, {max(offset, b.Bytes), offset + width}} {
		if to := &o.sides[side]; r[0] < r[1] {
			to.first, to.last = min(to.first, r[0]), max(to.last, r[1]-1)
		}
	}
}

func (o overrun) String() string {
	var ranges []string
	for _, side := range o.sides {
		if side.first <= side.last {
			ranges = append(ranges, fmt.Sprintf("%d..%d", side.first/o.widthBytes, (side.last+1)/o.widthBytes-1))
		}
	}
	unit := "bytes"
	if o.widthBytes > 1 {
		unit = fmt.Sprintf("%d-byte elements", o.widthBytes)
	}
	return fmt.Sprintf("over all repeats, this line reaches %s %s of %s, which has 0..%d",
		unit, strings.Join(ranges, " and "), o.buffer.Name, o.buffer.Bytes/o.widthBytes-1)
}
