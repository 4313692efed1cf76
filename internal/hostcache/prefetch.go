//go:build amd64 || arm64

package hostcache

func prefetch(p, bytes uintptr)

func prefetchThree(a, b, c uintptr)

func prefetchToWrite(p, bytes uintptr)

// descriptor gives the address of the running goroutine's record in the runtime.
func descriptor() uintptr
