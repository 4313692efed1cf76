package driver

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hopsim/hopsim/internal/touched"
	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/sm90"
)

// kernel gives an entry with a pointer %p and a number %n. %first is true in the threads of warp 0, and %leader in thread 0.
func kernel(name, body string) string {
	return fmt.Sprintf(`.visible .entry %s(.param .u64 p, .param .u32 n) {
  .shared .align 8 .b64 bar; .shared .align 16 .b8 tile[16];
  .reg .u64 %%p, %%state; .reg .u32 %%n, %%r; .reg .pred %%first, %%leader, %%done;
  ld.param.u64 %%p, [p]; ld.param.u32 %%n, [n];
  mov.u32 %%r, %%tid.x; setp.lt.u32 %%first, %%r, 32; setp.eq.u32 %%leader, %%r, 0;
  %s
  ret;
}`, name, body)
}

const (
	store   = "st.global.u32 [%p], %n;"
	load    = "ld.global.u32 %r, [%p];"
	wait    = "griddepcontrol.wait;"
	trigger = "griddepcontrol.launch_dependents;"
)

func codes(findings []sim.Finding) (list []sim.Code) {
	for _, f := range findings {
		list = append(list, f.Code)
	}
	return list
}

func TestWhatRacesBetweenTwoStreams(t *testing.T) {
	const add = "red.global.add.u32 [%p], 1;"
	for _, c := range []struct {
		name, first, second string
		races               bool
	}{
		{"read after write", store, load, true},
		{"write after read", load, store, true},
		{"two values", store, store, true},
		{"one value twice", store, "st.global.u32 [%p], 1;", false},
		{"a write that changes nothing", "st.global.u32 [%p], 0;", load, false},
		{"two reads", load, load, false},
		{"neighbouring bytes", "st.global.u8 [%p+1], %n;", "st.global.u8 [%p+2], %n;", false},
		{"one byte of a word", "st.global.u8 [%p+3], %n;", load, true},
		{"two atomics", add, add, false},
		{"a read of a sum", add, load, true},
		{"a flag", store + "st.release.gpu.global.u32 [%p+4], 1;", "ld.acquire.gpu.global.u32 %r, [%p+4];" + load, false},
		{"a bulk store", `st.shared.v4.u32 [tile], {%n, %n, %n, %n}; fence.proxy.async;
			cp.async.bulk.global.shared::cta.bulk_group [%p], [tile], 16; cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;`,
			"ld.global.u32 %r, [%p+12];", true},
		{"cp.async", store, "cp.async.ca.shared.global [tile], [%p], 4; cp.async.wait_all;", true},
	} {
		t.Run(c.name, func(t *testing.T) {
			r := newRig(t, kernel("first", c.first), kernel("second", c.second))
			a := r.alloc(64)
			r.launchAs(Launch{Stream: r.NewStream("stream 1", true)}, "first", a.Address, uint32(1))
			result := r.launchAs(Launch{Stream: r.NewStream("stream 2", true)}, "second", a.Address, uint32(2)).Result
			findings := result.Findings
			leftOut := c.name == "a flag" || c.name == "one value twice" || c.name == "a write that changes nothing"
			assert.Equal(t, leftOut, len(result.NotChecked) > 0, result.NotChecked)
			if !c.races {
				assert.Empty(t, findings)
				return
			}
			require.Equal(t, []sim.Code{sim.Race}, codes(findings))
			assert.Regexp(t, `^second \w+ byte \d+ of arg0 in stream 2, and nothing orders that with first in stream 1`, findings[0].Message)
			assert.NotEqual(t, findings[0].Line, findings[0].Related[0].Line)
		})
	}
}

// TestStreamsOrderWorkAsAGraphDoes holds the clocks to the reachability of a graph with an edge for each rule of CUDA's.
func TestStreamsOrderWorkAsAGraphDoes(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	r := newRig(t)
	raced, ordered := 0, 0
	for range 300 {
		r.SynchronizeAll()
		a := r.alloc(4)
		// Stream 0 is the default one, and streams 1 and 2 are blocking.
		streams := []*Stream{r.DefaultStream(), r.NewStream("1", true), r.NewStream("2", true), r.NewStream("3", false)}
		// Each set has the writes that come before a place.
		type set uint64
		var before [4]set
		var host, all, eventBefore set
		event := Moment{}
		reach := func(s int) set {
			for other := range 3 {
				if s == 0 || other == 0 && s < 3 {
					before[s] |= before[other]
				}
			}
			return before[s]
		}
		for step := range 30 {
			switch s := random.IntN(4); random.IntN(8) {
			case 0, 1:
				event, eventBefore = r.Record(streams[s]), reach(s)
			case 2, 3:
				r.Wait(streams[s], event)
				before[s] |= eventBefore
			case 4:
				r.Synchronize(event)
				host |= eventBefore
			case 5:
				r.Synchronize(r.Record(streams[s]))
				host |= reach(s)
			default:
				findings := r.Queue(streams[s], "cudaMemsetAsync", []Range{{In: a, Address: a.Address, RowBytes: 4, Rows: 1, Written: true}})
				want := all&^(reach(s)|host) != 0
				require.Equal(t, want, len(findings) > 0)
				before[s], all = before[s]|1<<step, all|1<<step
				if want {
					raced++
				} else {
					ordered++
				}
			}
		}
		for _, s := range streams[1:] {
			r.DestroyStream(s)
		}
	}
	assert.Greater(t, min(raced, ordered), 500)
}

func TestResumedMemoryIsNew(t *testing.T) {
	r := newRig(t, kernel("fill", store))
	a := r.alloc(64)
	fill := func(value uint32) []sim.Finding {
		return r.launchAs(Launch{Stream: r.NewStream("a stream", false)}, "fill", a.Address, value).Result.Findings
	}
	assert.Empty(t, fill(1))
	r.Suspend(a)
	require.NoError(t, r.Resume(a))
	assert.Empty(t, fill(2))
	assert.Len(t, fill(3), 1)
}

func TestACopyRacesWithAKernel(t *testing.T) {
	r := newRig(t, kernel("fill", store))
	a := r.alloc(64)
	r.launchAs(Launch{Stream: r.NewStream("stream 1", false)}, "fill", a.Address+8, uint32(1))
	assert.Empty(t, r.Queue(r.DefaultStream(), "cudaMemcpy", []Range{{In: a, Address: a.Address, RowBytes: 8, Rows: 1}}))
	findings := r.Queue(r.DefaultStream(), "cudaMemcpy", []Range{{In: a, Address: a.Address, RowBytes: 9, Rows: 1}})
	require.Len(t, findings, 1)
	assert.Contains(t, findings[0].Message, "cudaMemcpy reads byte 8 of")
	assert.Equal(t, "test.ptx", findings[0].File, "a copy has no line, so the finding is at the kernel's")
}

func TestDependentLaunches(t *testing.T) {
	const (
		warp0Waits = "@%first griddepcontrol.wait;"
		initBar    = "@%leader mbarrier.init.shared.b64 [bar], 1; bar.sync 0;"
		passBar    = "again: mbarrier.try_wait.parity.shared.b64 %done, [bar], 0; @!%done bra again;"
		arrive     = "@%leader mbarrier.arrive.shared.b64 %state, [bar];"
	)
	for _, c := range []struct {
		name, first, second string
		early               bool
	}{
		{"a read before the wait", trigger + store, load + wait, true},
		{"no wait at all", store, load, true},
		{"a read after the wait", trigger + store, wait + load, false},
		{"an early read of other bytes", trigger + store, "ld.global.u32 %r, [%p+4];" + wait + load, false},
		{"an early write of what is still read", trigger + load, "@%leader " + store + wait, true},
		{"the same with no trigger", load, "@%leader " + store + wait, false},
		{"one warp waits", trigger + store, warp0Waits + load, true},
		{"then a barrier", trigger + store, warp0Waits + "bar.sync 0;" + load, false},
		{"a barrier too soon", trigger + store, "bar.sync 0;" + warp0Waits + load, true},
		{"then the cluster's barrier", trigger + store, warp0Waits + "barrier.cluster.arrive; barrier.cluster.wait;" + load, false},
		{"then an mbarrier", trigger + store, initBar + warp0Waits + arrive + passBar + load, false},
		{"an mbarrier too soon", trigger + store, initBar + arrive + warp0Waits + passBar + load, true},
	} {
		t.Run(c.name, func(t *testing.T) {
			r := newRig(t, kernel("first", c.first), kernel("second", c.second))
			a, twoWarps := r.alloc(64), sm90.Dim3{64, 1, 1}
			pair := func(between func(), dependent bool) []sim.Code {
				r.launch("first", a.Address, uint32(1))
				between()
				return codes(r.launchAs(Launch{Block: twoWarps, Dependent: dependent}, "second", a.Address, uint32(2)).Result.Findings)
			}
			// The later rounds are reused, and must be judged all the same.
			for range 4 {
				if c.early {
					assert.Equal(t, []sim.Code{sim.DependentLaunch}, pair(func() {}, true))
				} else {
					assert.Empty(t, pair(func() {}, true))
				}
			}
			assert.Empty(t, pair(func() {}, false), "an ordinary launch")
			assert.Empty(t, pair(r.SynchronizeAll, true), "the host has waited")
		})
	}
}

func TestADependentLaunchCanOverlapTwoKernels(t *testing.T) {
	for middle, early := range map[string]bool{trigger + wait: true, wait + trigger: false, wait: false} {
		r := newRig(t, kernel("first", trigger+store), kernel("middle", middle), kernel("last", load+wait))
		a := r.alloc(4)
		r.launch("first", a.Address, uint32(1))
		r.launchAs(Launch{Dependent: true, Grid: sm90.Dim3{3, 1, 1}}, "middle", a.Address, uint32(1))
		findings := r.launchAs(Launch{Dependent: true}, "last", a.Address, uint32(1)).Result.Findings
		assert.Equal(t, early, len(findings) > 0, middle)
	}
}

func TestKernelsAndCopiesWriteFreshMemory(t *testing.T) {
	r := newRig(t, kernel("fill", store))
	a := r.alloc(130)
	a.MarkUnwritten()
	all := touched.Mask{^uint32(0), ^uint32(0), ^uint32(0), ^uint32(0)}
	r.launch("fill", a.Address+4, uint32(0))
	r.Queue(r.DefaultStream(), "cudaMemset", []Range{{In: a, Address: a.Address + 32, RowBytes: 97, Rows: 1, Written: true}})
	assert.Equal(t, touched.Mask{0xffff_ff0f}, r.unwritten.Among(a.Address, all))
	assert.Equal(t, touched.Mask{0b10}, r.unwritten.Among(a.Address+128, all))
	r.Queue(r.DefaultStream(), "cudaMemset", []Range{
		{In: a, Address: a.Address, RowBytes: 32, Rows: 1, Written: true}, {In: a, Address: a.Address + 129, RowBytes: 1, Rows: 1, Written: true},
	})
	assert.True(t, r.unwritten.Empty())
}
