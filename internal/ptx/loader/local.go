package loader

import (
	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/sm90"
)

// maxLocalBytes is the most local memory that a thread can have.
const maxLocalBytes = 512 << 10

// localMemory is the local memory of a warp's threads. It takes L1's latency, but none of its room or bandwidth.
type localMemory struct {
	// bytes grows as it is used.
	bytes [sm90.WarpSize][]byte
	// calls holds each thread's recursive calls. Each has a frame of its own, above the first.
	calls [sm90.WarpSize][]recursiveCall
}

// privateDepth is the latency of local and constant memory, in dependent simple instructions.
const privateDepth = 8

func (m *localMemory) reset() {
	for l := range m.bytes {
		m.bytes[l], m.calls[l] = m.bytes[l][:0], m.calls[l][:0]
	}
}

func (w *warp) locals() *localMemory {
	if w.local == nil {
		w.local = new(localMemory)
	}
	return w.local
}

// frameBase is the local address of a thread's innermost frame.
func (w *warp) frameBase(lane int) uint64 {
	return uint64(len(w.locals().calls[lane]) * w.p.frameBytes)
}

// localAt gives bytes of a thread's local memory, or nil if they lie outside its frames.
func (w *warp) localAt(lane int, address uint64, bytes int) []byte {
	from, memory := int(uint32(address)), &w.locals().bytes[lane]
	if from+bytes > int(w.frameBase(lane))+w.p.frameBytes {
		return nil
	}
	if missing := from + bytes - len(*memory); missing > 0 {
		*memory = append(*memory, make([]byte, missing)...)
	}
	return (*memory)[from : from+bytes]
}

// runLocalAddress turns an offset in the frame into a local address.
func runLocalAddress(w *warp, in *instr, active lanes) {
	offset := w.get(in.src[0]).base
	w.setEach(in.dst[0], active, 0, func(l int) uint64 { return w.frameBase(l) + offset })
}

// accessPrivate loads or stores local memory, or loads constants or parameters, and gives the time of the result.
func (w *warp) accessPrivate(in *instr, a *sm90.Access, sp space, data []byte, store bool) sm90.Token {
	for l := range a.Lanes.All() {
		address, part := a.At(l), data[l*a.WidthBytes:][:a.WidthBytes]
		name, memory := "constant", []byte(nil)
		if sp == local || sp == param && address < 1<<32 {
			name, memory = "local", w.localAt(l, address, len(part))
		} else if b := w.m.Memory().Find(address, len(part)); b != nil && !store {
			memory = b.From(int64(address - b.Address))
		}
		switch {
		case memory == nil:
			w.trap(in, l, sim.OutOfBounds, "an access of %d bytes at %s address %#x lies outside every variable", len(part), name, address)
		case address&uint64(len(part)-1) != 0:
			w.trap(in, l, sim.Misaligned, "an access of %d bytes at %s address %#x is not aligned to its size", len(part), name, address)
		case store:
			copy(memory, part)
		default:
			copy(part, memory)
		}
	}
	if sp == param {
		return w.compute(in, 1, 1)
	}
	return w.compute(in, 1, privateDepth)
}
