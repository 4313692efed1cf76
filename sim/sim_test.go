package sim_test

import (
	"container/heap"
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hopsim/hopsim/sim"
)

type event struct {
	at sim.Cycles
	id int
}

// plainHeap orders events by time, then by id.
type plainHeap []event

func (h plainHeap) Len() int      { return len(h) }
func (h plainHeap) Swap(i, j int) { h[i], h[j] = h[j], h[i] }
func (h plainHeap) Less(i, j int) bool {
	return h[i].at < h[j].at || h[i].at == h[j].at && h[i].id < h[j].id
}
func (h *plainHeap) Push(e any) { *h = append(*h, e.(event)) }
func (h *plainHeap) Pop() (e any) {
	e, *h = (*h)[len(*h)-1], (*h)[:len(*h)-1]
	return e
}

func TestQueueAgreesWithAPlainHeap(t *testing.T) {
	for seed := range uint64(200) {
		rng := rand.New(rand.NewPCG(seed, 1))
		var q sim.Queue[int]
		var want plainHeap
		var now sim.Cycles
		for id := 0; id < 1000 || len(want) > 0; id++ {
			if id < 1000 && (len(want) == 0 || rng.IntN(100) < 55) {
				// Past, present, near, at the wheel's edge, far, and on round cycles that near and far events share.
				at := []sim.Cycles{
					now - 5, now, now + sim.Cycles(rng.Int64N(200)), now + 1<<14 - 2 + sim.Cycles(rng.Int64N(4)),
					now + sim.Cycles(rng.Int64N(1<<33)), (now/10_000 + 1 + sim.Cycles(rng.Int64N(4))) * 10_000,
				}[rng.IntN(6)]
				q.Push(at, id)
				heap.Push(&want, event{max(at, now), id})
				continue
			}
			var got event
			got.at, got.id = q.Pop()
			if next := heap.Pop(&want); next != got || q.Len() != len(want) {
				t.Fatalf("seed %d: got %v with %d left, want %v with %d", seed, got, q.Len(), next, len(want))
			}
			now = got.at
		}
	}
}

func BenchmarkQueue(b *testing.B) {
	rng := rand.New(rand.NewPCG(1, 1))
	var q sim.Queue[int]
	for i := range 50_000 {
		q.Push(sim.Cycles(rng.Int64N(2000)), i)
	}
	b.ReportAllocs()
	for b.Loop() {
		now, e := q.Pop()
		q.Push(now+sim.Cycles(rng.Int64N(2000)), e)
	}
}

func TestResourceServesInTurnAndKeepsFractions(t *testing.T) {
	var r sim.Resource
	for _, want := range []sim.Cycles{10, 11, 13, 14} {
		assert.Equal(t, want, r.Use(10, sim.WorkOf(1.5)))
	}
	assert.EqualValues(t, 16, r.Free())
	assert.EqualValues(t, 100, r.Use(100, sim.Cycle), "idle time is not saved up")
	assert.Equal(t, 7.0, r.Busy())
}

func TestFindingsFoldAndSort(t *testing.T) {
	var fs sim.Findings
	require.NotNil(t, fs.List())
	line := func(n int) sim.Site { return sim.Site{File: "k.cu", Line: n} }
	for _, f := range []sim.Finding{
		{Code: sim.TensorMap, Severity: sim.Note, Message: "a"},
		{Code: sim.TensorMap, Severity: sim.Note, Message: "b"},
		{Code: sim.SwizzleBase, Severity: sim.Warning, Message: "c"},
		{Code: sim.Misaligned, Message: "d", Site: line(1)},
		{Code: sim.Misaligned, Severity: sim.Error, Message: "repeat", Site: line(1), Count: 5},
		{Code: sim.Misaligned, Message: "e", Site: line(2)},
		{Code: sim.Misaligned, Message: "f", Site: line(2), Related: []sim.Related{{Site: line(9)}}},
	} {
		fs.Add(f)
	}
	var got []string
	for _, f := range fs.List() {
		got = append(got, fmt.Sprint(f.Message, f.Count))
	}
	assert.Equal(t, []string{"d6", "e1", "f1", "c1", "a1", "b1"}, got)
}

func TestPeekLeavesTheNextEventsInTheQueue(t *testing.T) {
	var q sim.Queue[string]
	q.Push(5, "first")
	q.Push(7, "third")
	q.Push(5, "second")
	q.Push(7, "fourth")
	q.Push(9, "fifth")
	q.Pop()
	q.Push(100, "too far")
	assert.Equal(t, []string{"second"}, q.Peek(make([]string, 1)))
	assert.Equal(t, []string{"second", "third"}, q.Peek(make([]string, 2)))
	assert.Equal(t, []string{"second", "third", "fourth", "fifth", ""}, q.Peek(make([]string, 5)))
	assert.Equal(t, 5, q.Len())
}
