// Package hostmemory holds the process to one budget of memory, so that a run which needs more is refused before the
// Go runtime or the system ends it. It is not for users.
//
// It measures the heap and keeps no accounts, so every kind of storage counts: pages, local memory, registers, shadows,
// snapshots and whatever is in flight. It can refuse a run, and changes no result.
package hostmemory

import (
	"fmt"
	"math"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// DefaultBytes is the budget unless GOMEMLIMIT or debug.SetMemoryLimit gives another.
const DefaultBytes = 20 << 30

// stepBytes is how far the heap may grow before a Watcher looks at the limits again.
const stepBytes = 16 << 20

// Error is the refusal of a run that would pass the budget, or a limit of the host's.
type Error struct {
	heldBytes, wantedBytes int64
	limit                  limit
}

func (e *Error) Error() string {
	need := "and needs more"
	if e.wantedBytes > stepBytes {
		need = "and needs another " + Size(e.wantedBytes)
	}
	return fmt.Sprintf("out of memory: hopsim holds %s %s, which is too much for %s", Size(e.heldBytes), need, fmt.Sprintf(e.limit.wording, Size(e.limit.bytes)))
}

// Size words a number of bytes.
func Size(bytes int64) string {
	if bytes < 1<<30 {
		return fmt.Sprintf("%d MiB", bytes>>20)
	}
	return fmt.Sprintf("%.3g GiB", float64(bytes)/(1<<30))
}

// limit is one bound on the memory of the process.
type limit struct {
	// wording names it, with a verb for its size.
	wording string
	bytes   int64
	// roomBytes is how much more the heap can hold under it.
	roomBytes int64
}

// heap divides the memory that the Go runtime has mapped.
type heap struct {
	// usedBytes includes garbage and the runtime's own tables.
	usedBytes int64
	// freeBytes can be used again and is still resident. ReleasedBytes can too, and takes only addresses.
	freeBytes, releasedBytes int64
}

func readHeap() heap {
	samples := []metrics.Sample{
		{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/free:bytes"}, {Name: "/memory/classes/heap/released:bytes"},
	}
	metrics.Read(samples)
	total, free, released := int64(samples[0].Value.Uint64()), int64(samples[1].Value.Uint64()), int64(samples[2].Value.Uint64())
	return heap{usedBytes: total - free - released, freeBytes: free, releasedBytes: released}
}

func budgetBytes() int64 {
	if set := debug.SetMemoryLimit(-1); set != math.MaxInt64 {
		return set
	}
	return DefaultBytes
}

// RaiseDefault makes the budget at least so large, unless the user has set one.
func RaiseDefault(bytes int64) {
	if bytes > DefaultBytes && debug.SetMemoryLimit(-1) == math.MaxInt64 {
		debug.SetMemoryLimit(bytes)
	}
}

// tightest gives the limit that leaves the least room.
func (h heap) tightest() limit {
	budget := budgetBytes()
	least := limit{"its budget of %s (GOMEMLIMIT sets another)", budget, budget - h.usedBytes}
	for _, l := range hostLimits(h) {
		if l.roomBytes < least.roomBytes {
			least = l
		}
	}
	return least
}

// marginBytes is kept free for what is allocated between two looks, such as a table that doubles.
func (h heap) marginBytes() int64 { return 3*stepBytes + h.usedBytes/8 }

// RoomBytes is how much more the process may take.
func RoomBytes() int64 {
	h := readHeap()
	return max(h.tightest().roomBytes-h.marginBytes(), 0)
}

// Reserve returns an *Error unless the process may take so many more bytes.
func Reserve(bytes int64) error {
	if RoomBytes() > bytes {
		return nil
	}
	runtime.GC()
	// Ask for some slack, or a run near the limit would do little but collect garbage.
	h := readHeap()
	if least := h.tightest(); least.roomBytes-h.marginBytes()-h.usedBytes/16 <= bytes {
		return &Error{heldBytes: h.usedBytes, wantedBytes: bytes, limit: least}
	}
	return nil
}

// Watcher is for work that allocates as it goes. The zero value is ready.
type Watcher struct {
	// approvedBytes is the size of the heap when the limits were last looked at.
	approvedBytes int64
}

// Reserve is the function of that name, but takes only microseconds unless the heap has grown. Call it at least once
// for every few MiB that are allocated.
func (w *Watcher) Reserve(bytes int64) error {
	used := readHeap().usedBytes
	w.approvedBytes = min(w.approvedBytes, used)
	if used+bytes < w.approvedBytes+stepBytes {
		return nil
	}
	if err := Reserve(bytes); err != nil {
		return err
	}
	w.approvedBytes = used
	return nil
}
