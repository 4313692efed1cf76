package ir

import (
	"encoding/binary"
	"strconv"
	"strings"
)

// Space is a state space. Constants and a kernel's parameters have global addresses; a function's parameters are local.
type Space uint8

// The state spaces.
const (
	Generic Space = iota
	Global
	Shared
	Local
	Const
	Param
)

// Where shared and local memory appear among generic addresses.
const (
	sharedWindow = 0x7e00_0000_0000
	localWindow  = 0x7d00_0000_0000
)

// Window is what must be added to an address in the space to make it generic.
func (s Space) Window() uint64 {
	switch s {
	case Shared:
		return sharedWindow
	case Local:
		return localWindow
	}
	return 0
}

// SpaceAt is the space that a generic address lies in. A window takes in what lies just below it, so that a negative
// index is reported in the right space.
func SpaceAt(address uint64) Space {
	switch (address + 1<<31) >> 32 {
	case sharedWindow >> 32:
		return Shared
	case localWindow >> 32:
		return Local
	}
	return Global
}

// Memories is a set of the state spaces that other threads can see.
type Memories uint8

// The members of a Memories, and the full set.
const (
	GlobalMemory Memories = 1 << iota
	SharedMemory
	AllMemories = GlobalMemory | SharedMemory
)

// Memories gives those that an access to the space may touch.
func (s Space) Memories() Memories {
	switch s {
	case Generic:
		return AllMemories
	case Global:
		return GlobalMemory
	case Shared:
		return SharedMemory
	}
	return 0
}

// TypeBytes is the size of a PTX type, such as "f16x2". A predicate counts as one byte.
func TypeBytes(t string) int {
	digits, packed := strings.CutSuffix(strings.TrimLeft(t, "bfsu"), "x2")
	bits, _ := strconv.Atoi(digits)
	if packed {
		bits *= 2
	}
	return max(bits/8, 1)
}

// Element is how one register lies in memory.
type Element struct {
	Bytes  int
	Signed bool
}

// ElementOf gives the Element of a PTX type. A .b128 takes two registers.
func ElementOf(t string) Element { return Element{Bytes: min(TypeBytes(t), 8), Signed: t[0] == 's'} }

// Read gives the element at the start of b, extended to 64 bits.
func (e Element) Read(b []byte) uint64 {
	var x uint64
	switch e.Bytes {
	case 1:
		x = uint64(b[0])
	case 2:
		x = uint64(binary.LittleEndian.Uint16(b))
	case 4:
		x = uint64(binary.LittleEndian.Uint32(b))
	default:
		return binary.LittleEndian.Uint64(b)
	}
	return e.Extend(x)
}

// Extend takes the element's bits of x, and extends them to 64.
func (e Element) Extend(x uint64) uint64 {
	spare := uint(64-8*e.Bytes) % 64
	if e.Signed {
		return uint64(int64(x<<spare) >> spare)
	}
	return x << spare >> spare
}

// Write puts the element's bits of x at the start of b.
func (e Element) Write(b []byte, x uint64) {
	switch e.Bytes {
	case 1:
		b[0] = byte(x)
	case 2:
		binary.LittleEndian.PutUint16(b, uint16(x))
	case 4:
		binary.LittleEndian.PutUint32(b, uint32(x))
	default:
		binary.LittleEndian.PutUint64(b, x)
	}
}
