//go:build !linux

package hostmemory

func hostLimits(heap) []limit { return nil }
