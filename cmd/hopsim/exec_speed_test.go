//go:build linux

package main

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// BenchmarkExec gives the wall time of a call as the program sees it, without the time that hopsim takes to start.
// A launch is of one warp that stores a word for each thread, with cudaGetLastError and cudaDeviceSynchronize after it.
func BenchmarkExec(b *testing.B) {
	f := newCUDAFolder(b)
	f.nvcc(b, "overhead.cu -o overhead")
	// The first run builds the stand-ins.
	f.run(b, exitOK, "hopsim exec ./overhead launch 1")
	for _, what := range []string{"launch", "launch-managed", "launch-reused", "to-device", "to-new-memory", "to-host", "to-device-2d", "to-host-2d"} {
		b.Run(what, func(b *testing.B) {
			stdout, _ := f.run(b, exitOK, fmt.Sprint("hopsim exec ./overhead ", what, " ", b.N))
			ns, err := strconv.ParseFloat(strings.TrimSpace(stdout), 64)
			require.NoError(b, err)
			b.ReportMetric(ns, "ns/op")
			if strings.HasPrefix(what, "to-") {
				const copiedBytes = 64 << 20
				b.ReportMetric(copiedBytes/ns, "GB/s")
			}
		})
	}
}
