// Package hostcache asks the host's processor to fetch memory before it is needed. It changes no result, and is not for users.
//
// A full chip has thousands of warps, which take turns. Their state and the tags of L2 are far larger than the host's
// nearer caches, so without this much of a run is spent waiting for one miss after another.
package hostcache

import "unsafe"

// Fetch starts to fetch all of a value.
func Fetch[T any](p *T) { prefetch(uintptr(unsafe.Pointer(p)), unsafe.Sizeof(*p)) }

// FetchThree starts to fetch the first 128 bytes of two values, and the first byte of a third. It makes one call
// where Fetch would make three.
func FetchThree[A, B any](a, b *A, c *B) {
	prefetchThree(uintptr(unsafe.Pointer(a)), uintptr(unsafe.Pointer(b)), uintptr(unsafe.Pointer(c)))
}

// FetchBytes starts to fetch all of some bytes.
func FetchBytes(b []byte) {
	if len(b) > 0 {
		prefetch(uintptr(unsafe.Pointer(&b[0])), uintptr(len(b)))
	}
}

// FetchSlice starts to fetch a slice's elements, or the first of them if they are many.
func FetchSlice[T any](s []T) {
	const mostBytes = 1024
	if len(s) > 0 {
		prefetch(uintptr(unsafe.Pointer(&s[0])), min(uintptr(len(s))*unsafe.Sizeof(s[0]), mostBytes))
	}
}

// FetchRoom starts to fetch the place where a slice's next elements will go, so many from a distance past its end.
// It is for a list that another core has read, which must give its copy up.
func FetchRoom[T any](s []T, distance, count int) {
	if first := len(s) + distance; first+count <= cap(s) && count > 0 {
		room := s[first : first+count]
		prefetchToWrite(uintptr(unsafe.Pointer(&room[0])), uintptr(count)*unsafe.Sizeof(room[0]))
	}
}
