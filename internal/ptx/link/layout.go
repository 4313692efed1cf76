package link

import (
	"cmp"
	"slices"

	"github.com/hopsim/hopsim/internal/ptx/syntax"
	"github.com/hopsim/hopsim/sm90"
)

// AlignUp rounds n up to a multiple of alignment.
func AlignUp(n int64, alignment int) int64 {
	return (n + int64(alignment) - 1) / int64(alignment) * int64(alignment)
}

// Params is the layout of a kernel's parameters.
type Params struct {
	// Offsets has an element for each parameter.
	Offsets []int64
	Bytes   int64
}

// LayOutParams puts each parameter of an entry at its alignment.
func LayOutParams(entry *syntax.Function) Params {
	var p Params
	for _, v := range entry.Params {
		offset := AlignUp(p.Bytes, min(v.Align, 256))
		p.Offsets, p.Bytes = append(p.Offsets, offset), offset+v.Bytes
	}
	return p
}

// Shared is the layout of a kernel's shared memory: static variables, then dynamic shared memory, then the scratch of
// cooperative groups. On the chip that scratch lies in the system's kilobyte.
type Shared struct {
	// Addresses has every shared variable.
	Addresses map[*syntax.Variable]uint64
	// StaticBytes includes the padding before dynamic shared memory.
	StaticBytes int64

	static, dynamic []sm90.Variable
	usesScratch     bool
}

// layOutShared follows ptxas. The kernel's own variables come first, then the module's, then those of the functions
// that it calls, each in the order of the text. Every extern array of the module pads the end to its alignment,
// whether this kernel uses it or not, and lies where that leaves the end.
func (m *Module) layOutShared(entry *syntax.Function, reached []*syntax.Variable, usesScratch bool) Shared {
	ofCallees := slices.SortedStableFunc(slices.Values(reached), func(a, b *syntax.Variable) int { return cmp.Compare(a.Line, b.Line) })
	ordered := slices.DeleteFunc(slices.Concat(entry.Variables, m.shared, ofCallees), func(v *syntax.Variable) bool { return v.Space != "shared" })
	s := Shared{Addresses: map[*syntax.Variable]uint64{}, usesScratch: usesScratch}
	unplaced := map[*syntax.Variable]bool{}
	for _, v := range reached {
		unplaced[v] = true
	}
	end := int64(sm90.SharedBase)
	for _, v := range ordered {
		if !v.Extern && unplaced[v] {
			address := AlignUp(end, v.Align)
			s.Addresses[v], end, unplaced[v] = uint64(address), address+v.Bytes, false
			s.static = append(s.static, sm90.Variable{Name: VariableName(v.Name), Address: uint32(address), Bytes: int(v.Bytes)})
		}
	}
	for _, v := range ordered {
		if !v.Extern {
			continue
		}
		end = AlignUp(end, max(v.Align, 16))
		if unplaced[v] {
			s.Addresses[v], unplaced[v] = uint64(end), false
			if named := (sm90.Variable{Name: VariableName(v.Name), Address: uint32(end)}); !slices.Contains(s.dynamic, named) {
				s.dynamic = append(s.dynamic, named)
			}
		}
	}
	s.StaticBytes = end - sm90.SharedBase
	return s
}

// SharedMemory is the shared memory of one launch.
type SharedMemory struct {
	Variables []sm90.Variable
	// UserBytes covers the static and dynamic parts, and Bytes the scratch too.
	UserBytes, Bytes int64
	// HasDynamic is set if the kernel names dynamic shared memory, or the launch asks for some.
	HasDynamic     bool
	ScratchAddress uint64
}

// WithDynamic completes the layout for a launch.
func (s *Shared) WithDynamic(dynamicBytes int) SharedMemory {
	const scratchBytes = 768
	dynamic, start := s.dynamic, AlignUp(sm90.SharedBase+s.StaticBytes, 16)
	if len(dynamic) == 0 && dynamicBytes > 0 {
		dynamic = []sm90.Variable{{Name: "dynamic", Address: uint32(start)}}
	}
	m := SharedMemory{Variables: slices.Clone(s.static), UserBytes: s.StaticBytes, HasDynamic: len(dynamic) > 0}
	for _, v := range dynamic {
		v.Bytes, v.Dynamic = dynamicBytes, true
		m.Variables, m.UserBytes = append(m.Variables, v), start+int64(dynamicBytes)-sm90.SharedBase
	}
	m.Bytes = m.UserBytes
	if s.usesScratch {
		address := AlignUp(sm90.SharedBase+m.UserBytes, 16)
		m.Variables = append(m.Variables, sm90.Variable{Name: "cooperative groups' scratch", Address: uint32(address), Bytes: scratchBytes})
		m.ScratchAddress, m.Bytes = uint64(address), address+scratchBytes-sm90.SharedBase
	}
	return m
}
