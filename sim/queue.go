package sim

import (
	"container/heap"
	"math/bits"
)

const wheelCycles = 1 << 14

// Queue yields events by time, and those of one cycle in the order they were pushed. The zero value is empty, at cycle 0.
//
// It is a timing wheel: one list for each of the next wheelCycles cycles, and a heap for the rare event beyond.
type Queue[T any] struct {
	now      Cycles
	inWheel  int
	slots    [wheelCycles]struct{ head, tail int32 }
	occupied [wheelCycles / 64]uint64
	nodes    []node[T] // index 0 ends a list
	free     int32
	far      farEvents[T]
	farCount uint64
}

type node[T any] struct {
	event T
	next  int32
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
	i := q.free
	if i == 0 {
		i = q.grow()
	}
	q.free = q.nodes[i].next
	q.nodes[i] = node[T]{event: event}
	index := max(at, q.now) & (wheelCycles - 1)
	slot := &q.slots[index]
	if slot.head == 0 {
		slot.head = i
		q.occupied[index/64] |= 1 << (index % 64)
	} else {
		q.nodes[slot.tail].next = i
	}
	slot.tail = i
	q.inWheel++
}

func (q *Queue[T]) grow() int32 {
	if len(q.nodes) == 0 {
		q.nodes = append(q.nodes, node[T]{})
	}
	q.nodes = append(q.nodes, node[T]{})
	return int32(len(q.nodes) - 1)
}

// Pop removes the next event. The queue must not be empty.
func (q *Queue[T]) Pop() (Cycles, T) {
	if q.slots[q.now&(wheelCycles-1)].head == 0 {
		q.advance()
	}
	index := q.now & (wheelCycles - 1)
	slot := &q.slots[index]
	i := slot.head
	n := q.nodes[i]
	slot.head = n.next
	if n.next == 0 {
		q.occupied[index/64] &^= 1 << (index % 64)
	}
	q.nodes[i], q.free = node[T]{next: q.free}, i
	q.inWheel--
	return q.now, n.event
}

// Next gives the next events in the storage of a slice, and leaves them in the queue. It takes whole cycles until it has at least n, or
// has looked some cycles ahead, and returns the last cycle that it took.
func (q *Queue[T]) Next(events []T, n int) ([]T, Cycles) {
	const farthest = 64
	at := q.now
	for events = events[:0]; ; at++ {
		for i := q.slots[at&(wheelCycles-1)].head; i != 0; i = q.nodes[i].next {
			events = append(events, q.nodes[i].event)
		}
		if len(events) >= n || len(events) == q.inWheel || at == q.now+farthest {
			return events, at
		}
	}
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
