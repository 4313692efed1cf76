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

// Shared is the layout of a kernel's shared memory: the static variables in the order of the text, then dynamic shared
// memory, then the scratch of cooperative groups. On the chip that scratch lies in the system's kilobyte.
type Shared struct {
	// Addresses has every shared variable. Those that are extern all lie at the start of dynamic shared memory.
	Addresses   map[*syntax.Variable]uint64
	StaticBytes int64

	static         []sm90.Variable
	dynamicNames   []string
	dynamicAddress int64
	usesScratch    bool
}

func layOutShared(variables []*syntax.Variable, usesScratch bool) Shared {
	shared := slices.DeleteFunc(slices.Clone(variables), func(v *syntax.Variable) bool { return v.Space != "shared" })
	slices.SortStableFunc(shared, func(a, b *syntax.Variable) int { return cmp.Compare(a.Line, b.Line) })
	s := Shared{Addresses: map[*syntax.Variable]uint64{}, usesScratch: usesScratch}
	end, dynamicAlign := int64(sm90.SharedBase), 16
	for _, v := range shared {
		if v.Extern {
			dynamicAlign = max(dynamicAlign, v.Align)
			continue
		}
		address := AlignUp(end, v.Align)
		s.Addresses[v], end = uint64(address), address+v.Bytes
		s.static = append(s.static, sm90.Variable{Name: VariableName(v.Name), Address: uint32(address), Bytes: int(v.Bytes)})
	}
	s.StaticBytes, s.dynamicAddress = end-sm90.SharedBase, AlignUp(end, dynamicAlign)
	for _, v := range shared {
		if !v.Extern {
			continue
		}
		s.Addresses[v] = uint64(s.dynamicAddress)
		if name := VariableName(v.Name); len(s.dynamicNames) == 0 || name != s.dynamicNames[0] {
			s.dynamicNames = append(s.dynamicNames, name)
		}
	}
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
	names := s.dynamicNames
	if len(names) == 0 && dynamicBytes > 0 {
		names = []string{"dynamic"}
	}
	m := SharedMemory{Variables: slices.Clone(s.static), UserBytes: s.StaticBytes, HasDynamic: len(names) > 0}
	for _, name := range names {
		m.Variables = append(m.Variables, sm90.Variable{Name: name, Address: uint32(s.dynamicAddress), Bytes: dynamicBytes})
		m.UserBytes = s.dynamicAddress + int64(dynamicBytes) - sm90.SharedBase
	}
	m.Bytes = m.UserBytes
	if s.usesScratch {
		address := AlignUp(sm90.SharedBase+m.UserBytes, 16)
		m.Variables = append(m.Variables, sm90.Variable{Name: "cooperative groups' scratch", Address: uint32(address), Bytes: scratchBytes})
		m.ScratchAddress, m.Bytes = uint64(address), address+scratchBytes-sm90.SharedBase
	}
	return m
}
