package sm90_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/sim/dtype"
	"github.com/hopsim/hopsim/sm90"
	"github.com/hopsim/hopsim/workloads/kernel"
)

// lateCopy arms phase 0 for one copy of 128 bytes, and issues a second copy after the first has ended that phase.
// Between the two it runs a step.
func lateCopy(r *rig, between func(*warp)) *sm90.Result {
	first := plainLoad(r.alloc(128))
	second := first
	second.Shared += 128
	return r.run(func(w *warp) {
		setUp(w, 1)
		w.Elect(func() {
			w.ArriveExpect(bar, 128)
			w.Bulk(first)
			w.Compute(5000)
			between(w)
			w.Bulk(second)
			w.Compute(5000)
			w.Wait(bar, 0)
		})
	})
}

func findingsOf(result *sm90.Result, code sim.Code) (list []sim.Finding) {
	for _, f := range result.Findings {
		if f.Code == code {
			list = append(list, f)
		}
	}
	return list
}

func TestHazardChecksCannotChangeALedger(t *testing.T) {
	for name, c := range map[string]struct {
		between func(*warp)
		want    string
		// early is whether the checker must find that the second copy can count for either phase.
		early bool
	}{
		"the issuer cannot know that the phase is over": {func(*warp) {}, "phase 0 of full in CTA 0 expects 128 bytes but is sent 256", false},
		"it has waited for the phase":                   {func(w *warp) { w.Wait(bar, 0) }, "phase 1 of full in CTA 0 expects 0 bytes but is sent 128", false},
		"it has waited for something else": {func(w *warp) {
			w.InitBarrier(bar2, 1)
			w.Wait(bar2, 1)
		}, "phase 1 of full in CTA 0 expects 0 bytes but is sent 128", true},
	} {
		var results [2]*sm90.Result
		for i, r := range []*rig{newRig(t), newRig(t).prying()} {
			results[i] = lateCopy(r, c.between)
		}
		checked, unchecked := results[0], results[1]
		mismatches := findingsOf(unchecked, sim.TxMismatch)
		require.Len(t, mismatches, 1, name)
		assert.Contains(t, mismatches[0].Message, c.want, name)
		assert.Equal(t, mismatches, findingsOf(checked, sim.TxMismatch), name)
		assert.Equal(t, c.early, len(findingsOf(checked, sim.MissedPhase)) > 0, name)

		checked.Findings, checked.Hazards, checked.NotChecked = unchecked.Findings, unchecked.Hazards, unchecked.NotChecked
		assert.Equal(t, unchecked, checked, name)
	}
}

// The checker compares a cp.async with the one before it, whether or not that has landed.
func TestCpAsyncsOfOneValueDoNotRace(t *testing.T) {
	for _, delay := range []int{0, 5000} {
		for sourceStride, races := range map[int]bool{0: false, 128: true} {
			r := newRig(t).shape(1, 64)
			source := r.put(pattern(256))
			result := r.run(func(w *warp) {
				w.Compute(delay * w.Index())
				w.CopyAsync(every(tile, 4), kernel.Global(4, every(source.Address+uint64(sourceStride*w.Index()), 4)), nil)
				waitForCpAsync(w)
			})
			assert.Equal(t, races, len(findingsOf(result, sim.Race)) > 0, "delay %d, sources %d bytes apart", delay, sourceStride)
		}
	}
}

// If any observer kept a pointer to a record, the compiler would move every record to the heap.
func TestRecordsAreNotAllocated(t *testing.T) {
	r := newRig(t).prying()
	global := kernel.Global(4, every(r.alloc(128).Address, 4))
	shared := kernel.Shared(4, every(tile, 4))
	allocations := func(rounds int) float64 {
		return testing.AllocsPerRun(1, func() {
			r.clean(func(w *warp) {
				var v kernel.Value
				w.Label("all")
				for range rounds {
					w.Load(&v, global)
					w.Store(shared, &v)
					w.Atomic(dtype.Add, dtype.U32, shared, &v)
					w.Fence(sm90.AsyncFence)
					w.SyncThreads()
				}
			})
		})
	}
	assert.Less(t, allocations(1010)-allocations(10), 500.0)
}
