//go:build !amd64 && !arm64

package hostcache

func prefetch(_, _ uintptr) {}

func prefetchThree(_, _, _ uintptr) {}

func prefetchToWrite(_, _ uintptr) {}

func descriptor() uintptr { return 0 }
