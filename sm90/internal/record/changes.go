package record

// Changes has a bit for each byte of a write, which is set if the write changes that byte.
type Changes []byte

// ChangesLength is the length of the Changes of a write of some bytes.
func ChangesLength(writtenBytes int) int { return (writtenBytes + 7) / 8 }

// Any reports whether the write changes any of some of its bytes.
func (c Changes) Any(first, count int) bool {
	for at, end := uint(first), uint(first+count); at < end; at = at&^7 + 8 {
		if c[at/8]>>(at%8)&(1<<min(end-at, 8)-1) != 0 {
			return true
		}
	}
	return false
}
