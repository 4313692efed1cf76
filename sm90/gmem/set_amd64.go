package gmem

import "golang.org/x/sys/cpu"

func (s *set) promote(tag entry, victimWay int) (evicted entry, age int) {
	if cpu.X86.HasAVX2 {
		return promoteAVX2(s, tag, victimWay)
	}
	return s.promotePortable(tag, victimWay)
}

// promoteAVX2 is promotePortable, with no branch that depends on the way.
//
//go:noescape
func promoteAVX2(s *set, tag entry, victimWay int) (evicted entry, age int)
