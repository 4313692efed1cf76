package analytic

import "slices"

// An access is what one lane asks for.
type access struct {
	lane    int
	address int64
	bytes   int64
}

// A request is one instruction of one warp: the lanes that take part, in order.
type request []access

type sectorCounts struct{ requests, sectors int64 }

type bankCounts struct{ requests, wavefronts, ideal int64 }

// A flow sums the requests or copied rows that go one way, each counted by
// itself, as if no cache held anything.
type flow struct {
	bytes, sectors, fetches int64
	// lines is approximate, since a tile's place is known only within a fetch.
	lines int64
	// partial is an upper bound on the sectors that a request covers only in part.
	partial int64
}

// add counts the request r once for each tile in at, moved by that tile's residue, and returns the total of their
// sectors. It sorts r by address.
func (f *flow) add(r request, at *residues) (sectors int64) {
	r.sort()
	var bytes int64
	for _, a := range r {
		bytes += a.bytes
	}
	for residue, count := range at {
		if count == 0 {
			continue
		}
		n := r.blocks(int64(residue), sectorBytes)
		sectors += count * n
		f.bytes += count * bytes
		f.fetches += count * r.blocks(int64(residue), fetchBytes)
		f.lines += count * r.blocks(int64(residue), lineBytes)
		f.partial += count * min(n, max(0, n*sectorBytes-bytes))
	}
	f.sectors += sectors
	return sectors
}

// sort orders the accesses by address.
func (r request) sort() {
	byAddress := func(a, b access) int { return int(a.address - b.address) }
	if !slices.IsSortedFunc(r, byAddress) {
		slices.SortFunc(r, byAddress)
	}
}

// blocks counts the aligned blocks, of a power of two bytes, that a sorted
// request touches when it is moved by shift.
func (r request) blocks(shift, unit int64) int64 {
	var bytes, covered int64
	for _, a := range r {
		if a.bytes > 0 {
			start, end := (a.address+shift)&-unit, (a.address+shift+a.bytes+unit-1)&-unit
			bytes += max(0, end-max(start, covered))
			covered = max(covered, end)
		}
	}
	return bytes / unit
}

// wavefronts counts the wavefronts of a shared access. Lanes are served in groups that move 128 bytes, and a group takes as
// many wavefronts as its fullest bank has distinct words.
func (r request) wavefronts(load bool) (wavefronts, ideal int64) {
	width := max(r[0].bytes, 4)
	groupLanes := int(bankRow / width)
	if load && width > 4 && (r.pairsUp(1) || r.pairsUp(2)) {
		groupLanes *= 2
	}
	// Accesses are aligned to their width, so two use the same banks or none in common.
	for len(r) > 0 {
		var rowsOf [bankRow / 4][warpLanes]int32
		var depth [bankRow / 4]int
		deepest := 0
		for end := (r[0].lane/groupLanes + 1) * groupLanes; len(r) > 0 && r[0].lane < end; r = r[1:] {
			bank, row := r[0].address%bankRow/4, int32(r[0].address/bankRow)
			if !slices.Contains(rowsOf[bank][:depth[bank]], row) {
				rowsOf[bank][depth[bank]] = row
				depth[bank]++
				deepest = max(deepest, depth[bank])
			}
		}
		wavefronts, ideal = wavefronts+int64(deepest), ideal+1
	}
	return wavefronts, ideal
}

// pairsUp reports whether no two lanes that differ by XOR with k ask for different addresses.
func (r request) pairsUp(k int) bool {
	for i, a := range r {
		for _, b := range r[i+1 : min(i+4, len(r))] {
			if a.lane^b.lane == k && a.address != b.address {
				return false
			}
		}
	}
	return true
}

// swizzled moves an offset into a stage as the PTX ISA's swizzle tables do:
// within its span, a chunk's position is XORed with its 128-byte line's number.
func swizzled(offset, span int64) int64 {
	if span == 0 {
		return offset
	}
	line := offset / bankRow & (span/chunkBytes - 1)
	return offset ^ line*chunkBytes
}
