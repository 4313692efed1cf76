// Package driver is a simulated GPU as a host program sees it: allocations that come and go, modules whose variables
// persist, launches, and a clock. Specs, the calibration and hopsim exec all run through it. It is not for users.
//
// Work is done when it is asked for, so streams run one after another. A Device is for one goroutine at a time.
package driver

import (
	"context"

	"github.com/hopsim/hopsim/internal/touched"
	"github.com/hopsim/hopsim/sm90"
	"github.com/hopsim/hopsim/sm90/gmem"
)

// Device is one GPU.
type Device struct {
	Preset *sm90.Preset
	// Chip is the machine, for a caller that makes its own sm90.Launch.
	Chip *sm90.Device
	// Host is the program's memory. It is nil where there is no program.
	Host Host
	// CheckOrder has Launch and Queue judge work against the work that it may overlap, and Launch tell the machine which
	// memory nothing has written. Strict adds the races in which either order gives the same bytes.
	CheckOrder, Strict bool

	allocations map[*gmem.Buffer]*Allocation
	usedBytes   int64
	freed       []freedRange

	unwritten touched.Unwritten

	order    order
	compared map[[2]*touched.Accesses][]touched.Overlap

	elapsedNs float64
	launches  uint64

	// watching is set while the pages that are touched are being noted.
	watching *footprint
	results  resultCache
	// zeroPage is never written. scratchPage holds a page of the program's while it is compared.
	zeroPage, scratchPage [pageBytes]byte
	// flushDue is set when work that was not simulated has pushed everything out of L2.
	flushDue bool
}

// Host is the memory of the program that drives a device.
type Host interface {
	// Read fails unless all of the bytes can be read.
	Read(dst []byte, address uint64) error
	// Update stores the bytes of after that differ from those of before, and leaves the others alone.
	Update(address uint64, before, after []byte) error
	// Regions lists what is mapped.
	Regions() []Region
}

// Region is a range of a program's addresses.
type Region struct {
	Start, End uint64
	// Name is the path of a file, a word such as [stack], or empty.
	Name string
}

// New returns a GPU with empty memory and cold caches.
func New(p *sm90.Preset) (*Device, error) {
	chip, err := sm90.NewDevice(p)
	if err != nil {
		return nil, err
	}
	return &Device{
		Preset: p, Chip: chip, allocations: map[*gmem.Buffer]*Allocation{},
		order: newOrder(), compared: map[[2]*touched.Accesses][]touched.Overlap{},
	}, nil
}

// Run simulates a launch, and advances the clock by its time and the cost of launching.
func (d *Device) Run(ctx context.Context, l sm90.Launch, o sm90.Options) (*sm90.Result, error) {
	if d.flushDue {
		d.Chip.FlushL2()
		d.flushDue = false
	}
	r, err := d.Chip.Run(ctx, l, o)
	if err == nil {
		d.spend(r.Time.Seconds * 1e9)
	}
	return r, err
}
