//go:build !amd64 && !arm64

package hostcache

import "unsafe"

func prefetch(unsafe.Pointer, uintptr) {}
