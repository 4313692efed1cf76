package analytic

import (
	"github.com/hopsim/hopsim/sm90"
	"github.com/hopsim/hopsim/workloads/spec"
)

type bounds struct{ min, max int64 }

// traffic is the bytes behind L1, which depend on what the caches happen to hold.
type traffic struct {
	l2Read, l2Written, dramRead, dramWritten bounds
}

// Buffers that span at most 1/roomyShare of L2 are assumed never to be evicted. The margin allows for each line being
// kept in both partitions, and for uneven use of the sets.
const roomyShare = 8

func (w *workload) traffic(c *counts, p *sm90.Preset) traffic {
	l2Bytes := int64(p.L2MiB * (1 << 20))
	distinct := w.distinctInputBytes(fetchBytes)
	t := traffic{
		l2Read:      bounds{w.distinctInputBytes(sectorBytes) * w.loaders, c.read.sectors * sectorBytes},
		l2Written:   bounds{c.written.sectors * sectorBytes, c.written.sectors * sectorBytes},
		dramRead:    bounds{distinct, (c.read.fetches + c.written.partial) * fetchBytes},
		dramWritten: bounds{max(0, c.written.bytes-l2Bytes), c.written.fetches * fetchBytes},
	}
	switch {
	case w.Method == spec.Bulk: // rows that travel together may share a sector
		t.l2Read.min, t.l2Written.min = c.read.bytes, c.written.bytes
	case w.bypassesL1():
		t.l2Read.min = (c.read.sectors - c.globalLoad.sectors) * sectorBytes
	}
	if w.Warmup > 0 {
		t.dramRead.min = max(0, distinct-l2Bytes)
		t.dramWritten.max += min(l2Bytes, t.dramWritten.max) // what the last launch left dirty
	}
	if inSpan, outSpan := w.spans(); inSpan+outSpan <= l2Bytes/roomyShare {
		t.dramRead.max, t.dramWritten.max = min(t.dramRead.max, inSpan), 0
		if w.Warmup > 0 {
			t.dramRead.max = 0
		}
	}
	return t
}

// spans gives the bytes from the start of each buffer to the end of its last fetch.
func (w *workload) spans() (in, out int64) {
	in, out = w.size, w.size+max(w.receivers-1, 0)*w.replicaStep
	for _, a := range w.axes {
		in += (a.In - 1) * a.inStep
		out += (a.Out - 1) * a.outStep
	}
	return roundUp(in, fetchBytes), roundUp(out, fetchBytes)
}

// distinctInputBytes is a floor on the bytes of the aligned blocks that a launch reads at least once.
func (w *workload) distinctInputBytes(blockBytes int64) int64 {
	touched := w.extents(func(a axis) int64 { return a.touched(0, a.Window, a.Dilation) })
	window := product(w.extents(func(a axis) int64 { return a.Window }))
	if w.Method == spec.Direct && w.Kind == spec.Stencil && int64(len(w.taps)) < window {
		if len(w.taps) == 0 {
			return 0
		}
		for i, a := range w.axes { // a window with holes reads at least what one tap does
			touched[i] = a.touched(w.taps[len(w.taps)/2].Offset[i], 1, 1)
		}
	}
	// The least gap between two elements limits how many share a block.
	elements, perBlock := min(1, product(touched)), int64(1)
	var reach int64
	for _, i := range w.disjointAxes() {
		a := w.axes[i]
		elements *= touched[i]
		perBlock = max(perBlock, ceilDiv(blockBytes, a.inStep-reach))
		reach += (a.In - 1) * a.inStep
	}
	return ceilDiv(elements, perBlock) * blockBytes
}

// touched counts the input coordinates that some output reads through a row of taps.
func (a axis) touched(firstTap, taps, dilation int64) int64 {
	// The coordinates that one tap reads are all equal modulo the stride, and later taps start higher. next has, for
	// each residue, the first coordinate that is not yet counted.
	next := map[int64]int64{}
	var count int64
	for k := range taps {
		lo := firstTap + k*dilation - a.Before
		residue := mod(lo, a.Stride)
		hi := min(lo+(a.Out-1)*a.Stride, a.In-1)
		lo = max(lo, residue, next[residue])
		if lo <= hi {
			n := (hi-lo)/a.Stride + 1
			count += n
			next[residue] = lo + n*a.Stride
		}
	}
	return count
}
