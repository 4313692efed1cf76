//go:build amd64 || arm64

package hostcache

import "unsafe"

//go:noescape
func prefetch(p unsafe.Pointer, bytes uintptr)
