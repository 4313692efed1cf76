// Package cudatest lets a test make the calls of a CUDA program, with no C and no second process.
package cudatest

import (
	"errors"
	"maps"
	"slices"

	"github.com/hopsim/hopsim/internal/driver"
)

const (
	heapStart, heapBytes = 0x5555_0000_0000, 8 << 20
	// FirstFunction is the address of the driver's first function. Each of the others has the next.
	FirstFunction = 0x7000_0000
)

// Program is a cuda.Program whose memory is Go's.
type Program struct {
	// Output is what has been printed, and Messages counts the reads and writes of its memory.
	Output   string
	Messages int

	regions map[uint64][]byte
	// used is how much of the heap has been given out.
	used uint64
}

// NewProgram returns a program that has a heap and no other memory.
func NewProgram() *Program {
	return &Program{regions: map[uint64][]byte{heapStart: make([]byte, heapBytes)}}
}

// Place copies bytes to the heap, and gives their address, which is a multiple of 64.
func (p *Program) Place(data []byte) uint64 {
	address := heapStart + p.used
	p.used += uint64(len(data))/64*64 + 64
	copy(p.Bytes(address, len(data)), data)
	return address
}

// Bytes gives the live bytes at an address, or nil if any is not mapped.
func (p *Program) Bytes(address uint64, count int) []byte {
	for start, region := range p.regions {
		if offset := address - start; offset < uint64(len(region)) && offset+uint64(count) <= uint64(len(region)) {
			return region[offset:][:count]
		}
	}
	return nil
}

// access counts a message, and calls use if the bytes are mapped.
func (p *Program) access(address uint64, count int, use func(live []byte)) error {
	p.Messages++
	live := p.Bytes(address, count)
	if live == nil && count > 0 {
		return errors.New("bad address")
	}
	use(live)
	return nil
}

// The other methods are those of cuda.Program, which documents them.

func (p *Program) Read(dst []byte, address uint64) error {
	return p.access(address, len(dst), func(live []byte) { copy(dst, live) })
}

func (p *Program) ReadEach(dsts [][]byte, addresses []uint64) (err error) {
	for i, dst := range dsts {
		err = errors.Join(err, p.Read(dst, addresses[i]))
	}
	return err
}

func (p *Program) Write(address uint64, src []byte) error {
	return p.access(address, len(src), func(live []byte) { copy(live, src) })
}

func (p *Program) Update(address uint64, before, after []byte) error {
	return p.access(address, len(after), func(live []byte) {
		for i := range live {
			if before[i] != after[i] {
				live[i] = after[i]
			}
		}
	})
}

func (p *Program) Put(address, value uint64, bytes int) {
	live := p.Bytes(address, bytes)
	for i := range bytes {
		live[i] = byte(value >> (8 * i))
	}
}

func (p *Program) Map(address uint64, bytes int64) error {
	p.regions[address] = make([]byte, bytes)
	return nil
}

func (p *Program) Unmap(address uint64, _ int64) { delete(p.regions, address) }
func (p *Program) NewString(text string) uint64  { return p.Place(append([]byte(text), 0)) }
func (p *Program) Print(text string)             { p.Output += text }
func (p *Program) Function(index int) uint64     { return FirstFunction + uint64(index) }
func (p *Program) Path(name string) string       { return name }
func (p *Program) Name() string                  { return "program" }

func (p *Program) Regions() (regions []driver.Region) {
	for _, start := range slices.Sorted(maps.Keys(p.regions)) {
		regions = append(regions, driver.Region{Start: start, End: start + uint64(len(p.regions[start]))})
	}
	return regions
}
