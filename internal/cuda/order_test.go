package cuda_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hopsim/hopsim/sim"
)

// twoStreams has a buffer that work in two streams will update.
type twoStreams struct {
	*rig
	buffer, first, second uint64
}

func newTwoStreams(t *testing.T, flags int) twoStreams {
	r := newRig(t)
	s := twoStreams{r, r.Get("cudaMalloc", 128), r.Get("cudaStreamCreateWithFlags", flags), r.Get("cudaStreamCreateWithFlags", flags)}
	s.Must("cudaMemset", s.buffer, 0, 128)
	s.Must("cudaDeviceSynchronize")
	return s
}

func (s twoStreams) add(call string, stream uint64) {
	s.Must(call, s.kernel("add"), one, dim3{32, 1, 1}, s.Arguments(s.buffer, uint32(1)), 0, stream)
}

func (s twoStreams) races() []sim.Finding {
	all := s.observer.copyRaces
	for _, l := range s.observer.launches {
		all = append(all, l.Result.Findings...)
	}
	return all
}

// The expected answers are those of "Stream synchronization behavior" and "API synchronization behavior" in the manual.
func TestWhatOrdersTwoStreams(t *testing.T) {
	const blocking, nonBlocking = 0, 1
	recorded := func(s twoStreams, stream uint64) uint64 {
		event := s.Get("cudaEventCreate")
		s.Must("cudaEventRecord", event, stream)
		return event
	}
	copyBack := func(s twoStreams) { s.word(s.Get("cudaMalloc", 4)) }
	for name, c := range map[string]struct {
		flags   int
		between func(twoStreams)
		ordered bool
	}{
		"nothing":                  {blocking, func(twoStreams) {}, false},
		"a wait for the device":    {nonBlocking, func(s twoStreams) { s.Must("cudaDeviceSynchronize") }, true},
		"a wait for the first":     {nonBlocking, func(s twoStreams) { s.Must("cudaStreamSynchronize", s.first) }, true},
		"a wait for the second":    {nonBlocking, func(s twoStreams) { s.Must("cudaStreamSynchronize", s.second) }, false},
		"an event of the first":    {nonBlocking, func(s twoStreams) { s.Must("cudaStreamWaitEvent", s.second, recorded(s, s.first), 0) }, true},
		"an event of another":      {nonBlocking, func(s twoStreams) { s.Must("cudaStreamWaitEvent", s.second, recorded(s, 0), 0) }, false},
		"an event never recorded":  {nonBlocking, func(s twoStreams) { s.Must("cudaStreamWaitEvent", s.second, s.Get("cudaEventCreate"), 0) }, false},
		"a query of an event":      {nonBlocking, func(s twoStreams) { s.Must("cudaEventQuery", recorded(s, s.first)) }, true},
		"a free":                   {nonBlocking, func(s twoStreams) { s.Must("cudaFree", s.Get("cudaMalloc", 4)) }, true},
		"the end of the first":     {nonBlocking, func(s twoStreams) { s.Must("cudaStreamDestroy", s.first) }, false},
		"a copy, blocking streams": {blocking, copyBack, true},
		"a copy, non-blocking":     {nonBlocking, copyBack, false},
		"a copy to pageable memory in the first": {nonBlocking, func(s twoStreams) {
			s.Must("cudaMemcpyAsync", new(uint32), s.buffer, 4, deviceToHost, s.first)
		}, true},
	} {
		t.Run(name, func(t *testing.T) {
			s := newTwoStreams(t, c.flags)
			s.add("cudaLaunchKernel", s.first)
			c.between(s)
			s.add("cudaLaunchKernel", s.second)
			if c.ordered {
				assert.Empty(t, s.races())
				return
			}
			require.NotEmpty(t, s.races())
			assert.Contains(t, s.races()[0].Message, "in stream 2, and nothing orders that with add in stream 1")
		})
	}
}

func TestTheDefaultStreamOfAThreadIsNotOrderedWithOthers(t *testing.T) {
	for call, races := range map[string]bool{"cudaLaunchKernel": false, "cudaLaunchKernel_ptsz": true} {
		s := newTwoStreams(t, 0)
		s.add(call, s.first)
		s.add(call, 0)
		assert.Equal(t, races, len(s.races()) > 0, call)
	}
}

func TestCopiesRaceByTheirBytes(t *testing.T) {
	s := newTwoStreams(t, 1)
	// The kernel updates the first 16 bytes.
	s.Must("cudaLaunchKernel", s.kernel("add"), one, dim3{4, 1, 1}, s.Arguments(s.buffer, uint32(1)), 0, s.first)
	s.Must("cudaMemset2DAsync", s.buffer+16, 32, 7, 16, 3, s.second)
	assert.Empty(t, s.races())
	s.Must("cudaMemcpyAsync", s.Get("cudaMallocHost", 8), s.buffer+12, 8, deviceToHost, s.second)
	require.Len(t, s.races(), 1)
	assert.Contains(t, s.races()[0].Message, "cudaMemcpyAsync reads byte 12 of")
}
