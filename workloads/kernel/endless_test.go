package kernel_test

import (
	"context"
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hopsim/hopsim/internal/spin"
	"github.com/hopsim/hopsim/sim/dtype"
	"github.com/hopsim/hopsim/sm90"
	"github.com/hopsim/hopsim/workloads/kernel"
)

// iteration is the body of a loop, in a kernel that has a buffer of loopBufferBytes.
type iteration func(w *kernel.Warp, buffer uint64, i int)

const loopBufferBytes = 4 << 30

// runLoop runs some iterations in each warp, until the launch ends or a note names the loop.
func runLoop(t testing.TB, ctas, threads, iterations int, body iteration) (note string, err error) {
	gpu := must(sm90.NewDevice(must(sm90.LoadPreset("h100-sxm"))))
	buffer := must(gpu.Memory().Alloc("buffer", loopBufferBytes, nil))
	program := kernel.New(func(w *kernel.Warp) {
		for i := range iterations {
			body(w, buffer.Address, i)
		}
	})
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	ctx = spin.WithListener(ctx, func(doubt string) { note = doubt; stop() })
	_, err = gpu.Run(ctx, sm90.Launch{Program: program, Grid: sm90.Dim3{ctas}, Block: sm90.Dim3{threads}, SharedBytes: 16384}, sm90.Options{})
	return note, err
}

// reduceAt adds shared memory to a part of the buffer. It counts for about 200,000 units of work.
func reduceAt(w *kernel.Warp, address uint64) {
	w.Elect(func() {
		w.Bulk(sm90.Bulk{Kind: sm90.BulkStore, Reduce: dtype.Add, Type: dtype.U64, Shared: sm90.SharedBase, Global: address, Bytes: 16384})
		w.Commit(sm90.BulkGroup)
		w.WaitGroup(sm90.BulkGroup, 0)
	})
}

func TestALoopGoesOnWhileItComesToNewPlaces(t *testing.T) {
	stay := func(w *kernel.Warp, buffer uint64, i int) { reduceAt(w, buffer+uint64(i%4)*16) }
	move := func(w *kernel.Warp, buffer uint64, i int) { reduceAt(w, buffer+uint64(i)*16) }

	note, err := runLoop(t, 1, 32, 13_000, stay)
	assert.Empty(t, note)
	assert.ErrorContains(t, err, "work without progress")

	note, err = runLoop(t, 1, 32, 13_000, move)
	assert.Empty(t, note)
	assert.NoError(t, err)

	note, err = runLoop(t, 1, 32, 1<<30, move)
	assert.Regexp(t, `endless_test.go:\d+: note: warp 0 of CTA 0 is still running here`, note)
	assert.ErrorIs(t, err, context.Canceled)
}

// BenchmarkEndlessLoops times how long a full chip runs until its loop is stopped or named.
func BenchmarkEndlessLoops(b *testing.B) {
	const ctas, threads = 528, 512
	own := func(w *kernel.Warp, buffer uint64, stride, offset int) kernel.Ref {
		return kernel.Global(4, func(lane int) uint64 {
			return buffer + uint64((w.CTA()[0]*threads+w.Thread(lane))*stride+offset)%loopBufferBytes
		})
	}
	bodies := map[string]iteration{
		"compute": func(w *kernel.Warp, _ uint64, _ int) { w.Compute(1) },
		"barrier": func(w *kernel.Warp, _ uint64, _ int) { w.SyncThreads() },
		"store":   func(w *kernel.Warp, buffer uint64, _ int) { w.Store(own(w, buffer, 4, 0), new(kernel.Value)) },
		"atomic": func(w *kernel.Warp, buffer uint64, _ int) {
			w.Atomic(dtype.Add, dtype.U32, own(w, buffer, 4, 0), new(kernel.Value))
		},
		"reduce": func(w *kernel.Warp, buffer uint64, _ int) { reduceAt(w, buffer) },
		"fresh": func(w *kernel.Warp, buffer uint64, i int) {
			w.Load(new(kernel.Value), own(w, buffer, 32, i*ctas*threads*32))
		},
	}
	for _, name := range slices.Sorted(maps.Keys(bodies)) {
		b.Run(name, func(b *testing.B) {
			var note string
			var err error
			for b.Loop() {
				note, err = runLoop(b, ctas, threads, 1<<30, bodies[name])
			}
			require.Error(b, err)
			if note != "" {
				b.ReportMetric(1, "notes")
			}
		})
	}
}
