// Package tape carries what a warp has done from the first phase of a launch, which computes values and has no clock,
// to the second, which has a clock and no values. sm90/twophase.go describes the whole. It is not for users.
package tape

import (
	"bytes"
	"unsafe"

	"github.com/hopsim/hopsim/sim"
)

// Entry is one word of a tape: a kind, a number below 2^24, and the index of a site or an instruction.
// Some kinds are followed by further words, which are plain numbers.
type Entry uint64

// Kind says what an entry stands for. Those below Compute are the machine's own.
type Kind uint8

// The machine plays these too. The index of one that takes slots or stalls is its site.
const (
	// Compute and Hold are the calls of those names on a warp, with their number of cycles.
	Compute Kind = 32 + iota
	Hold
	// Yield pauses the warp if it is too far ahead for an operation. Its number is an sm90.Reach.
	Yield
	// YieldAndCompute is a Yield within the SM, and then a Compute of at most 32 slots.
	YieldAndCompute
	// Loaded gives a register the time of the last load, unless it has a later one. Stall waits for a register.
	Loaded
	Stall
	// FrontEnd is the first kind that a front end may use as it likes.
	FrontEnd
)

// Registers is how many there are for Loaded and Stall.
const Registers = 16

// MaxNumber is the largest number that an entry holds.
const MaxNumber = 1<<24 - 1

// NewEntry packs an entry.
func NewEntry(kind Kind, number uint32, index int32) Entry {
	return Entry(kind) | Entry(number&MaxNumber)<<8 | Entry(uint32(index))<<32
}

// Kind, Number and Index unpack it.
func (e Entry) Kind() Kind     { return Kind(e) }
func (e Entry) Number() uint32 { return uint32(e) >> 8 }
func (e Entry) Index() int32   { return int32(e >> 32) }

// Equal is slices.Equal, at the speed of bytes.Equal.
func Equal(a, b []Entry) bool {
	bytesOf := func(s []Entry) []byte {
		return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(s))), len(s)*int(unsafe.Sizeof(Entry(0))))
	}
	return bytes.Equal(bytesOf(a), bytesOf(b))
}

// Writer is the tape of one warp.
type Writer struct {
	Entries []Entry
	// TurnEntries is how much the warp may write before it lets others have a turn.
	TurnEntries int
	// Covered says that the tape accounts for the warp's next operation. One that is issued without it ends the first phase,
	// so nothing can be left out of the time.
	Covered bool
	// GiveUp ends the first phase, so that the launch runs in lockstep. The reason is for tests.
	GiveUp func(reason string)
	// wordEnd is the length that Entries had after its last further word.
	wordEnd int
}

// Put appends an entry.
func (t *Writer) Put(kind Kind, number uint32, index int32) {
	t.Entries = append(t.Entries, NewEntry(kind, number, index))
}

// PutWord appends a further word of the last entry.
func (t *Writer) PutWord(word uint64) {
	t.Entries = append(t.Entries, Entry(word))
	t.wordEnd = len(t.Entries)
}

// Last gives the entry that the tape ends in, to change, or nil if it ends in none.
func (t *Writer) Last() *Entry {
	if len(t.Entries) == 0 || len(t.Entries) == t.wordEnd {
		return nil
	}
	return &t.Entries[len(t.Entries)-1]
}

// User is the code of a warp that can write a tape. It is given one before its first step.
type User interface{ UseTape(t *Writer) }

// Player is a front end's part in timing a warp, of type W, from its tape.
type Player[W any] interface {
	// Play carries out its entries at the start of a tape. The result of the machine's last operation is ready at a cycle.
	// It returns how many words it has used up, and whether the warp must let the chip go on before the rest.
	Play(w W, entries []Entry, ready sim.Cycles) (used int, pause bool)
	// Settled reports whether all that the player remembers is over by a cycle, so that a new one would do as well.
	Settled(now sim.Cycles) bool
	// Reset makes it as new.
	Reset()
	// Fetch has the host fetch its state. It changes nothing.
	Fetch()
}

// Repeatable is a Program that cannot tell by itself whether it may run in two phases, as one that is written in Go cannot.
type Repeatable interface {
	// PromiseRepeatable says that a warp's code affects nothing but the machine, so that a launch may be begun twice.
	PromiseRepeatable()
}
