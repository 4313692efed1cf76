package smem

import (
	"fmt"
	"math/bits"
)

// Op is the kind of a warp's access to shared memory.
type Op uint8

// The kinds of access.
const (
	Load Op = iota
	Store
	Atomic
	LoadMatrix
	StoreMatrix
)

// String gives "load", "store", "atomic", "ldmatrix" or "stmatrix".
func (op Op) String() string {
	if op > StoreMatrix {
		return fmt.Sprintf("Op(%d)", uint8(op))
	}
	return [...]string{"load", "store", "atomic", "ldmatrix", "stmatrix"}[op]
}

// MarshalText gives the operation's name.
func (op Op) MarshalText() ([]byte, error) { return []byte(op.String()), nil }

// UnmarshalText reads an operation's name, so that a stored result can be read back.
func (op *Op) UnmarshalText(text []byte) error {
	for known := Load; known <= StoreMatrix; known++ {
		if known.String() == string(text) {
			*op = known
			return nil
		}
	}
	return fmt.Errorf("%q is not a kind of shared access", text)
}

// Cost is what one warp instruction takes. A wavefront moves at most one word per bank.
type Cost struct {
	Wavefronts int
	// Ideal is what the same lanes would take if no two words shared a bank.
	Ideal int
}

// Conflicts is the number of wavefronts beyond the ideal.
func (c Cost) Conflicts() int { return c.Wavefronts - c.Ideal }

// Count gives the cost of an access of 1, 2, 4, 8 or 16 bytes by each of lanes, at naturally
// aligned addresses. For ldmatrix and stmatrix, lanes are the 8, 16 or 32 that supply the
// addresses of 16-byte rows.
//
// The warp is served in groups: all lanes for up to 4 bytes, halves for 8, quarters for 16.
// A load's groups are twice as large if every lane has the address of lane l^1, or every lane
// that of lane l^2, where that lane is active. A group takes as many wavefronts as its fullest
// bank has distinct words. Atomics on one word take turns, so for them lanes count, not words.
func Count(op Op, widthBytes int, lanes Lanes, addr *[32]uint32) Cost {
	shift := unitShift(op, widthBytes)
	if shift == 2 && lanes != 0 {
		return Cost{wavefronts(op, lanes, addr), 1}
	}
	size := groupSize(op, shift, lanes, addr)
	var cost Cost
	for first := 0; first < 32; first += size {
		if group := lanes & laneRange(first, size); group != 0 {
			cost.Wavefronts += wavefronts(op, group, addr)
			cost.Ideal++
		}
	}
	return cost
}

// CountStrided is [Count] with lane l at base + l*stride. It has closed forms for the common strides, and so is faster.
func CountStrided(op Op, widthBytes int, lanes Lanes, base uint32, stride int32) Cost {
	if widthBytes == BankBytes && stride == BankBytes && lanes == AllLanes && op <= Store {
		// This is by far the commonest: a word from each bank.
		return Cost{1, 1}
	}
	shift := unitShift(op, widthBytes)
	size := 128 >> shift
	// Past 2^26, lanes could wrap around to the same address.
	wholeUnits := stride != 0 && stride&(1<<shift-1) == 0 && -1<<26 < stride && stride < 1<<26
	switch {
	case wholeUnits && lanes == AllLanes:
		ways := min(1<<bits.TrailingZeros32(uint32(stride>>shift)), size)
		groups := 1 << (shift - 2)
		return Cost{groups * ways, groups}
	case wholeUnits && stride>>shift&1 != 0:
		if op == Load && shift > 2 && (lanes&(lanes>>1)&0x55555555 == 0 || lanes&(lanes>>2)&0x33333333 == 0) {
			break // The groups merge, and may then collide.
		}
		return conflictFree(lanes, size)
	case op == Atomic:
	case shift == 2 && -BankBytes <= stride && stride <= BankBytes:
		return conflictFree(lanes, size)
	case stride == 0 && op == Load:
		return conflictFree(lanes, 2*size)
	case stride == 0:
		return conflictFree(lanes, size)
	}
	var addr [32]uint32
	for l := range addr {
		addr[l] = base + uint32(l)*uint32(stride)
	}
	return Count(op, widthBytes, lanes, &addr)
}

func conflictFree(lanes Lanes, groupSize int) Cost {
	groups := 0
	for first := 0; first < 32; first += groupSize {
		if lanes&laneRange(first, groupSize) != 0 {
			groups++
		}
	}
	return Cost{groups, groups}
}

func laneRange(first, n int) Lanes { return AllLanes >> ((32 - n) & 31) << (first & 31) }

// unitShift is log2 of the bytes that one lane occupies in the banks: its width, but at least a word. Accesses are
// aligned, so two lanes use either the same banks or none in common, and it is enough to count each at its first bank.
func unitShift(op Op, widthBytes int) uint {
	switch {
	case widthBytes > 8 || op == LoadMatrix || op == StoreMatrix:
		return 4
	case widthBytes > 4:
		return 3
	}
	return 2
}

// groupSize is the number of consecutive lanes that are served together.
func groupSize(op Op, shift uint, lanes Lanes, addr *[32]uint32) int {
	if op == Load && shift > 2 && (paired(1, lanes, addr) || paired(2, lanes, addr)) {
		return 256 >> shift
	}
	return 128 >> shift
}

// paired reports whether each lane's partner l^k is inactive or has the same address.
func paired(k int, lanes Lanes, addr *[32]uint32) bool {
	for l := range lanes.All() {
		if lanes.Has(l^k) && addr[l&31] != addr[(l^k)&31] {
			return false
		}
	}
	return true
}

// wavefronts is the cost of a group that is not empty. Two quick tests recognise most groups that take one wavefront,
// before the full count.
func wavefronts(op Op, group Lanes, addr *[32]uint32) int {
	first, n := group.First(), group.Count()
	if group == laneRange(first, n) {
		if run := addr[first : first+n]; op != Atomic && oneRow(run) || ownBanks(run) {
			return 1
		}
	}
	return bankDepth(op, group, addr)
}

// ownBanks reports whether no two addresses lie in the same bank.
func ownBanks(addrs []uint32) bool {
	var banks uint32
	rest := addrs
	for ; len(rest) >= 8; rest = rest[8:] {
		banks |= bankBit(rest[0]) | bankBit(rest[1]) | bankBit(rest[2]) | bankBit(rest[3]) |
			(bankBit(rest[4]) | bankBit(rest[5]) | bankBit(rest[6]) | bankBit(rest[7]))
	}
	for _, a := range rest {
		banks |= bankBit(a)
	}
	return bits.OnesCount32(banks) == len(addrs)
}

func bankOf(addr uint32) uint32  { return addr / BankBytes % Banks }
func bankBit(addr uint32) uint32 { return 1 << bankOf(addr) }

// oneRow reports whether the addresses lie in one aligned row of the banks, as those of
// a broadcast do. It looks at the last one first, which settles most other patterns at once.
func oneRow(addrs []uint32) bool {
	first := addrs[0]
	spread := first ^ addrs[len(addrs)-1]
	if spread >= rowBytes {
		return false
	}
	for ; len(addrs) >= 4; addrs = addrs[4:] {
		spread |= (addrs[0] ^ first) | (addrs[1] ^ first) | (addrs[2] ^ first) | (addrs[3] ^ first)
	}
	for _, a := range addrs {
		spread |= a ^ first
	}
	return spread < rowBytes
}

// bankDepth is the number of wavefronts that the group's most contended bank needs.
func bankDepth(op Op, group Lanes, addr *[32]uint32) int {
	var (
		rows   [Banks]uint64 // a hash set of the rows seen in each bank, to spare most searches
		takers [Banks]Lanes  // one lane for each wavefront that a bank needs
		most   int
	)
lanes:
	for ; group != 0; group &= group - 1 {
		l := group.First() & 31
		word := addr[l] / BankBytes
		bank, row := word%Banks, uint64(1)<<((word>>5^word>>11)&63)
		if rows[bank]&row != 0 && op != Atomic {
			for rest := takers[bank]; rest != 0; rest &= rest - 1 {
				if addr[rest.First()&31]/BankBytes == word {
					continue lanes
				}
			}
		}
		rows[bank] |= row
		takers[bank] |= 1 << l
		most = max(most, takers[bank].Count())
	}
	return most
}
