// Package smem models a CTA's shared memory without a clock: its bytes, the swizzles that TMA and wgmma apply to
// addresses, and the number of wavefronts that a warp's access takes.
//
// Users may call it without a simulated GPU: [Count] and [Explain] judge one access, and [NewSurvey] does the work of
// `hopsim banks`.
package smem

import "github.com/hopsim/hopsim/internal/hostvector"

// Shared memory is interleaved over Banks banks in words of BankBytes.
const (
	Banks     = 32
	BankBytes = 4
)

// rowBytes is one word of each bank.
const rowBytes = Banks * BankBytes

// chunkBytes is the unit that a swizzle keeps whole.
const chunkBytes = 16

// Memory is a CTA's shared bytes, indexed by absolute shared address.
// Its methods panic, as slicing does, if a swizzled address lies outside it.
type Memory []byte

// Write stores src as the run that starts at the unswizzled address addr.
func (m Memory) Write(addr uint32, s Swizzle, src []byte) {
	if s == SwizzleNone {
		copy(m[addr:int(addr)+len(src):len(m)], src)
		return
	}
	if whole := len(src) &^ (rowBytes - 1); addr%rowBytes == 0 && whole > 0 {
		swizzleRows(m[addr:int(addr)+whole:len(m)], src, addr, s)
		addr, src = addr+uint32(whole), src[whole:]
	}
	for len(src) > 0 {
		for ; addr%chunkBytes == 0 && len(src) >= chunkBytes; addr, src = addr+chunkBytes, src[chunkBytes:] {
			chunk := [chunkBytes]byte(src)
			*(*[chunkBytes]byte)(m[s.Apply(addr):]) = chunk
		}
		if part := m.part(addr, s, len(src)); len(part) > 0 {
			copy(part, src)
			addr, src = addr+uint32(len(part)), src[len(part):]
		}
	}
}

// Read fills dst from the run that starts at the unswizzled address addr.
func (m Memory) Read(dst []byte, addr uint32, s Swizzle) {
	if s == SwizzleNone {
		copy(dst, m[addr:int(addr)+len(dst):len(m)])
		return
	}
	if whole := len(dst) &^ (rowBytes - 1); addr%rowBytes == 0 && whole > 0 {
		swizzleRows(dst[:whole], m[addr:int(addr)+whole:len(m)], addr, s)
		addr, dst = addr+uint32(whole), dst[whole:]
	}
	for len(dst) > 0 {
		for ; addr%chunkBytes == 0 && len(dst) >= chunkBytes; addr, dst = addr+chunkBytes, dst[chunkBytes:] {
			chunk := [chunkBytes]byte(m[s.Apply(addr):])
			*(*[chunkBytes]byte)(dst) = chunk
		}
		n := copy(dst, m.part(addr, s, len(dst)))
		addr, dst = addr+uint32(n), dst[n:]
	}
}

// swizzleRows fills dst with aligned rows of 128 bytes, of which the first is at an address in shared memory. Within such a
// row a swizzle XORs every address with the same bits, so it is its own reverse.
func swizzleRows(dst, src []byte, addr uint32, s Swizzle) {
	for row := 0; row+rowBytes <= len(dst); row, addr = row+rowBytes, addr+rowBytes {
		hostvector.FlipChunks((*[rowBytes]byte)(dst[row:row+rowBytes]), (*[rowBytes]byte)(src[row:row+rowBytes]), s.Apply(addr)^addr)
	}
}

// part gives the bytes from addr to the end of its chunk, at most n of them.
func (m Memory) part(addr uint32, s Swizzle, n int) []byte {
	if n == 0 {
		return nil
	}
	return m[s.Apply(addr):len(m):len(m)][:min(n, int(chunkBytes-addr%chunkBytes))]
}
