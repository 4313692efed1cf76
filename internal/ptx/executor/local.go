package executor

import (
	"github.com/hopsim/hopsim/internal/ptx/ir"
	"github.com/hopsim/hopsim/internal/undefined"
	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/sm90"
)

// privateDepth is the latency of local and constant memory, in dependent simple instructions.
const privateDepth = 8

// localMemory is the local memory of a warp's threads. It takes L1's latency, but none of its room or bandwidth.
type localMemory struct {
	frameBytes int
	// bytes grows as it is used.
	bytes [sm90.WarpSize][]byte
	// undefined has the bytes that were given undefined bits. Those that were never written count as defined.
	undefined map[localByte]undefined.Byte
	// calls holds each thread's recursive calls. Each has a frame of its own, above the first.
	calls [sm90.WarpSize][]recursiveCall
}

type localByte struct {
	lane    int
	address uint32
}

// locals gives the warp's local memory, which most warps never need.
func (w *warp) locals() *localMemory {
	if w.local == nil {
		w.local = &localMemory{frameBytes: w.p.ir.FrameBytes, undefined: map[localByte]undefined.Byte{}}
	}
	return w.local
}

func (m *localMemory) reset() {
	clear(m.undefined)
	for l := range m.bytes {
		m.bytes[l], m.calls[l] = m.bytes[l][:0], m.calls[l][:0]
	}
}

// frameBase is the local address of a thread's innermost frame.
func (m *localMemory) frameBase(lane int) uint64 { return uint64(len(m.calls[lane]) * m.frameBytes) }

// at gives bytes of a thread's local memory, or nil if they lie outside its frames.
func (m *localMemory) at(lane int, address uint64, bytes int) []byte {
	from, memory := int(uint32(address)), &m.bytes[lane]
	if from+bytes > int(m.frameBase(lane))+m.frameBytes {
		return nil
	}
	if missing := from + bytes - len(*memory); missing > 0 {
		*memory = append(*memory, make([]byte, missing)...)
	}
	return (*memory)[from : from+bytes]
}

func (m *localMemory) copy(lane int, to, from uint64, bytes int64) {
	data := m.at(lane, from, int(bytes))
	copy(m.at(lane, to, int(bytes)), data)
	for i := uint32(0); i < uint32(bytes) && len(m.undefined) > 0; i++ {
		m.describe(localByte{lane, uint32(to) + i}, m.undefined[localByte{lane, uint32(from) + i}])
	}
}

func (m *localMemory) describe(at localByte, b undefined.Byte) {
	if b.Bits == 0 {
		delete(m.undefined, at)
	} else {
		m.undefined[at] = b
	}
}

// follow passes undefined bits between the data of a lane's access and its local memory.
func (m *localMemory) follow(t *undefined.Tracker, store bool, lane int, address uint64, bytes int) {
	if len(m.undefined) == 0 && !t.Stored.Lanes.Has(lane) {
		return
	}
	stored := t.Stored.Lane(lane)
	for i := range bytes {
		if at := (localByte{lane, uint32(address) + uint32(i)}); store {
			m.describe(at, stored[i])
		} else {
			t.Loaded.Set(lane, i, m.undefined[at])
		}
	}
}

func runLocalAddress(w *warp, s *step, active lanes) {
	offset, local := w.regs.Get(s.Src[0]).Base, w.locals()
	w.setEach(s, active, 0, func(l int) uint64 { return local.frameBase(l) + offset })
}

// accessPrivate loads or stores local memory, or loads constants or parameters, and gives the time of the result.
func accessPrivate(w *warp, s *step, a *sm90.Access, space ir.Space, data []byte) sim.Cycles {
	store := s.Op == ir.Store
	for l := range a.Lanes.All() {
		address, part := a.At(l), data[l*a.WidthBytes:][:a.WidthBytes]
		name, memory := "constant", []byte(nil)
		if space == ir.Local || space == ir.Param && address < 1<<32 {
			name, memory = "local", w.locals().at(l, address, len(part))
			w.local.follow(w.p.tracker, store, l, address, len(part))
		} else if b := w.m.Memory().Find(address, len(part)); b != nil && !store {
			memory = b.From(int64(address - b.Address))
		}
		switch {
		case memory == nil:
			w.fault(s, l, sim.OutOfBounds, "an access of %d bytes at %s address %#x lies outside every variable", len(part), name, address)
		case address&uint64(len(part)-1) != 0:
			w.fault(s, l, sim.Misaligned, "an access of %d bytes at %s address %#x is not aligned to its size", len(part), name, address)
		case store:
			copy(memory, part)
		default:
			copy(part, memory)
		}
	}
	if space == ir.Param {
		return w.chargeOne(s, 1)
	}
	return w.chargeOne(s, privateDepth)
}
