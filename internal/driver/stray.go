package driver

import (
	"fmt"
	"slices"
)

const (
	// maxFreedRanges is how many freed allocations are remembered, at the least.
	maxFreedRanges = 4096
	// nearBytes is how far off an allocation an access may go and still find a mapped page on the chip,
	// whose pages are 2 MiB.
	nearBytes = 1 << 20
	// Addresses are explained in blocks, since a wrong pointer makes millions of accesses.
	strayBlockBytes = 4096
	maxStrayBlocks  = 1 << 16
)

type freedRange struct {
	address uint64
	bytes   int64
}

func (d *Device) rememberFreed(a *Allocation) {
	if len(d.freed) == 2*maxFreedRanges {
		d.freed = slices.Delete(d.freed, 0, maxFreedRanges)
	}
	d.freed = append(d.freed, freedRange{a.Address, a.Bytes})
}

// strays explains the accesses of one launch that miss every allocation.
type strays struct {
	device *Device
	known  map[uint64]explanation
	// regions is the program's, once one has been needed.
	regions []Region
	// wild is set by an access that would find no page on the chip.
	wild bool
}

type explanation struct{ what, fix string }

// explain is a hostside.Options.ExplainAddress.
func (s *strays) explain(address uint64) (what, fix string) {
	block := address / strayBlockBytes
	e, ok := s.known[block]
	if !ok {
		if s.known == nil || len(s.known) >= maxStrayBlocks {
			s.known = map[uint64]explanation{}
		}
		e = s.lookUp(block * strayBlockBytes)
		s.known[block] = e
	}
	return e.what, e.fix
}

// lookUp takes the start of a block. No block holds parts of two allocations.
func (s *strays) lookUp(address uint64) explanation {
	d := s.device
	if d.Find(address) != nil {
		return explanation{}
	}
	for _, f := range slices.Backward(d.freed) {
		if address-f.address < uint64(f.bytes) {
			s.wild = true
			return explanation{
				fmt.Sprintf("uses freed memory: the allocation of %d bytes at %#x", f.bytes, f.address),
				"free it only after the last launch that uses it, and look for an old copy of the pointer",
			}
		}
	}
	if b := d.Chip.Memory().Nearest(address); b != nil && address-b.Address+nearBytes < uint64(b.Bytes)+2*nearBytes {
		return explanation{}
	}
	s.wild = true
	if s.regions == nil && d.Host != nil {
		s.regions = d.Host.Regions()
	}
	for _, r := range s.regions {
		if r.Start <= address && address < r.End {
			return explanation{
				"goes through a host pointer" + placeOf(r) + ", which the GPU cannot reach",
				"copy the data to memory from cudaMalloc, or allocate it with cudaMallocManaged or cudaMallocHost",
			}
		}
	}
	return explanation{}
}

func placeOf(r Region) string {
	switch r.Name {
	case "[stack]":
		return " into the program's stack"
	case "[heap]":
		return " into the program's heap"
	}
	return ""
}
