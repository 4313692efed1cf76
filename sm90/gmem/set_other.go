//go:build !amd64

package gmem

func (s *set) promote(tag entry, victimWay int) (evicted entry, age int) {
	return s.promotePortable(tag, victimWay)
}
