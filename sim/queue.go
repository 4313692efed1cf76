package sim

import (
	"container/heap"
	"math/bits"

	"github.com/hopsim/hopsim/internal/hostcache"
)

const wheelCycles = 1 << 14

// Queue yields events by time, and those of one cycle in the order they were pushed. The zero value is empty, at cycle 0.
//
// It is a timing wheel: one list for each of the next wheelCycles cycles, and a heap for the rare event beyond.
type Queue[T any] struct {
	now     Cycles
	inWheel int
	// slots has an index in lists for each cycle that is occupied.
	slots    [wheelCycles]int32
	occupied [wheelCycles / 64]uint64
	lists    [][]T
	// free has the lists that no cycle has, and popped counts the events that have left the list of now.
	free     []int32
	popped   int
	far      farEvents[T]
	farCount uint64
}

// Len is the number of pending events.
func (q *Queue[T]) Len() int { return q.inWheel + len(q.far) }

// Push adds an event. A time in the past means the cycle of the last event popped.
func (q *Queue[T]) Push(at Cycles, event T) {
	if at-q.now >= wheelCycles {
		q.farCount++
		heap.Push(&q.far, farEvent[T]{at, q.farCount, event})
		return
	}
	at = max(at, q.now)
	if !q.isOccupied(at) {
		q.occupy(at)
	}
	list := q.listAt(at)
	*list = append(*list, event)
	q.inWheel++
}

func slotOf(at Cycles) Cycles { return at & (wheelCycles - 1) }

func (q *Queue[T]) isOccupied(at Cycles) bool {
	return q.occupied[slotOf(at)/64]>>(slotOf(at)%64)&1 != 0
}

func (q *Queue[T]) listAt(at Cycles) *[]T { return &q.lists[q.slots[slotOf(at)]] }

// occupy gives a cycle an empty list.
func (q *Queue[T]) occupy(at Cycles) {
	if len(q.free) == 0 {
		q.free, q.lists = append(q.free, int32(len(q.lists))), append(q.lists, nil)
	}
	last := len(q.free) - 1
	q.slots[slotOf(at)], q.free = q.free[last], q.free[:last]
	q.occupied[slotOf(at)/64] |= 1 << (slotOf(at) % 64)
}

// Pop removes the next event. The queue must not be empty.
func (q *Queue[T]) Pop() (Cycles, T) {
	if !q.isOccupied(q.now) {
		q.advance()
		q.fetchLists()
	}
	list := q.listAt(q.now)
	event := (*list)[q.popped]
	var none T
	(*list)[q.popped] = none
	q.popped++
	q.inWheel--
	if q.popped == len(*list) {
		q.vacate()
	}
	return q.now, event
}

// vacate takes back the list of now. Only so many lists keep room for a crowd, which all might otherwise come to have.
func (q *Queue[T]) vacate() {
	const roomyLists, roomyEvents, keptEvents = 2048, 1024, 256
	index := q.slots[slotOf(q.now)]
	list := &q.lists[index]
	*list, q.popped, q.free = (*list)[:0], 0, append(q.free, index)
	if room := cap(*list); room > roomyEvents || room > keptEvents && index >= roomyLists {
		*list = nil
	}
	q.occupied[slotOf(q.now)/64] &^= 1 << (slotOf(q.now) % 64)
}

// soon has a bit for each of the 64 cycles from now on that is occupied.
func (q *Queue[T]) soon() uint64 {
	word, bit := slotOf(q.now)/64, slotOf(q.now)%64
	return q.occupied[word]>>bit | q.occupied[(word+1)%Cycles(len(q.occupied))]<<(64-bit)
}

func (q *Queue[T]) firstListOf(cycles uint64) *[]T {
	return q.listAt(q.now + Cycles(bits.TrailingZeros64(cycles)))
}

// fetchLists has the host fetch the lists of some of the next cycles, before Peek comes to them.
func (q *Queue[T]) fetchLists() {
	const skipped = 3
	cycles := q.soon()
	for range skipped {
		cycles &= cycles - 1
	}
	if later := cycles & (cycles - 1); later != 0 {
		hostcache.FetchSlice(*q.firstListOf(cycles))
		hostcache.Fetch(q.firstListOf(later))
	}
}

// Peek gives as many of the next events as some scratch space has room for, and leaves them in the queue. Past those of the
// next 64 cycles, it gives what the scratch space held. The result is valid until the queue changes.
func (q *Queue[T]) Peek(scratch []T) []T {
	if q.isOccupied(q.now) {
		if rest := (*q.listAt(q.now))[q.popped:]; len(rest) >= len(scratch) {
			return rest[:len(scratch)]
		}
	}
	n := 0
	for cycles, first := q.soon(), q.popped; cycles != 0 && n < len(scratch); cycles, first = cycles&(cycles-1), 0 {
		list := *q.firstListOf(cycles)
		for ; first < len(list) && n < len(scratch); first, n = first+1, n+1 {
			scratch[n] = list[first]
		}
	}
	return scratch
}

// advance moves to the next cycle that has an event, and takes in the far events that now fit the wheel.
func (q *Queue[T]) advance() {
	if q.inWheel == 0 {
		q.now = q.far[0].at
	} else {
		for {
			index := q.now & (wheelCycles - 1)
			if word := q.occupied[index/64] >> (index % 64); word != 0 {
				q.now += Cycles(bits.TrailingZeros64(word))
				break
			}
			q.now += 64 - index%64
		}
	}
	for len(q.far) > 0 && q.far[0].at-q.now < wheelCycles {
		e := heap.Pop(&q.far).(farEvent[T])
		q.Push(e.at, e.event)
	}
}

type farEvent[T any] struct {
	at    Cycles
	order uint64
	event T
}

type farEvents[T any] []farEvent[T]

func (h farEvents[T]) Len() int      { return len(h) }
func (h farEvents[T]) Swap(i, j int) { h[i], h[j] = h[j], h[i] }
func (h farEvents[T]) Less(i, j int) bool {
	return h[i].at < h[j].at || h[i].at == h[j].at && h[i].order < h[j].order
}
func (h *farEvents[T]) Push(e any) { *h = append(*h, e.(farEvent[T])) }
func (h *farEvents[T]) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}
