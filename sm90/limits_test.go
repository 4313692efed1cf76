package sm90_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/hopsim/hopsim/sm90"
)

func TestEndlessGoKernelIsStopped(t *testing.T) {
	r, text := newRig(t), strings.Repeat("x", 1<<16)
	printing := func(times int) func(*warp) {
		return func(w *warp) {
			for range times {
				r.warps[[2]int{}].Print(text)
				w.SyncThreads()
			}
		}
	}
	_, err := r.try(printing(1 << 30))
	assert.ErrorContains(t, err, "work without progress")
	r.options.MaxInstructions = 1 << 20
	r.clean(printing(2000))
}

func TestShortDataIsAnError(t *testing.T) {
	a, short := &sm90.Access{Op: sm90.Op{Lanes: 1 << 31}, Space: sm90.Shared, WidthBytes: 4, Addresses: sm90.Addresses{Base: tile}}, make([]byte, 124)
	for _, access := range []func(*sm90.Warp){
		func(w *sm90.Warp) { w.Load(a, short) },
		func(w *sm90.Warp) { w.Store(a, short) },
		func(w *sm90.Warp) { w.StoreAsync(a, short, bar, 0, 0) },
	} {
		r := newRig(t)
		r.launch.Program = scripted(access)
		_, err := r.Run(t.Context(), r.launch, r.options)
		assert.ErrorContains(t, err, "but has 124")
	}
}
