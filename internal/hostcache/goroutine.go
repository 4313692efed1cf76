package hostcache

import "unsafe"

// Goroutine is where a suspended goroutine's state lies. A stack may move, and then fetching it is useless but does no harm.
type Goroutine struct {
	// descriptor is the runtime's record of it. Its stack is in use from innermost up to outermost.
	descriptor, innermost, outermost uintptr
}

// frameAddress gives an address in its caller's frame.
func frameAddress() uintptr {
	var local byte
	return uintptr(unsafe.Pointer(&local))
}

// Begin is called by the goroutine, in the outermost function that it will return to.
func (g *Goroutine) Begin() { g.descriptor, g.outermost = descriptor(), frameAddress() }

// Suspend is called by the goroutine, just before it switches to another.
func (g *Goroutine) Suspend() { g.innermost = frameAddress() }

// Fetch starts to fetch what the goroutine needs to go on.
func (g *Goroutine) Fetch() {
	const descriptorBytes, switchBytes, mostStackBytes = 256, 128, 3072
	if g.innermost != 0 {
		prefetch(g.descriptor, descriptorBytes)
		prefetch(g.innermost-switchBytes, switchBytes+min(g.outermost-g.innermost, mostStackBytes))
	}
}

// FetchFunc starts to fetch the closure of a function value.
func FetchFunc[F any](f *F) { prefetch(*(*uintptr)(unsafe.Pointer(f)), 1) }

// FetchFirst starts to fetch the first bytes of a value.
func FetchFirst[T any](p *T, bytes uintptr) { prefetch(uintptr(unsafe.Pointer(p)), bytes) }
