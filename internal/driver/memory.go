package driver

import (
	"slices"

	"github.com/hopsim/hopsim/sm90/gmem"
)

// Allocation is device memory with exact bounds.
type Allocation struct {
	*gmem.Buffer
	// HostAddress is where the contents lie in the program, if they do. See Mirror.
	HostAddress uint64

	device  *Device
	initial gmem.Fill
	// kept holds the contents between launches, in pages that are never changed, so that they can be shared.
	// A page that it lacks has its initial contents.
	kept  [][]byte
	freed bool
	// sinceLaunch is the number of the first launch after the last Resume, or 0.
	sinceLaunch uint64
	// notedIn is, for each page, the last footprint that noted it.
	notedIn []uint64
}

// Alloc allocates memory. A nil fill leaves it zero.
func (d *Device) Alloc(name string, bytes int64, fill gmem.Fill) (*Allocation, error) {
	return d.AllocAt(name, 0, bytes, fill)
}

// AllocAt is Alloc at a chosen address, or anywhere if that is 0.
func (d *Device) AllocAt(name string, address uint64, bytes int64, fill gmem.Fill) (*Allocation, error) {
	a := &Allocation{device: d, initial: fill}
	var err error
	if address == 0 {
		a.Buffer, err = d.Chip.Memory().Alloc(name, bytes, a.fill)
	} else {
		a.Buffer, err = d.Chip.Memory().AllocAt(name, address, bytes, a.fill)
	}
	if err != nil {
		return nil, err
	}
	d.allocations[a.Buffer] = a
	d.usedBytes += bytes
	return a, nil
}

// MarkUnwritten says that a new allocation holds nothing that a kernel may rely on, as one from cudaMalloc does.
func (a *Allocation) MarkUnwritten() {
	if a.device.CheckOrder && a.Bytes > 0 {
		a.device.unwritten.Allocate(a.Address, a.Bytes)
	}
}

// Free ends an allocation. A kernel that touches its addresses is then told that they were freed.
func (d *Device) Free(a *Allocation) {
	d.Suspend(a)
	a.kept, a.notedIn = nil, nil
	d.results.forget(a)
	d.unwritten.Forget(a.Address)
}

// Suspend is Free for an allocator that caches: Resume brings the allocation back, and the results of the launches
// that used it can then be reused.
func (d *Device) Suspend(a *Allocation) {
	if a.freed {
		return
	}
	d.keepPages()
	d.Chip.Memory().Free(a.Buffer)
	delete(d.allocations, a.Buffer)
	d.usedBytes -= a.Bytes
	a.freed = true
	d.rememberFreed(a)
}

// Resume undoes Suspend. It fails if the addresses have been given out again since. The allocation then stands for
// other memory, so later work does not race there with earlier work.
func (d *Device) Resume(a *Allocation) error {
	if !a.freed {
		return nil
	}
	b, err := d.Chip.Memory().AllocAt(a.Name, a.Address, a.Bytes, a.fill)
	if err != nil {
		return err
	}
	a.Buffer, a.freed, d.allocations[b] = b, false, a
	a.sinceLaunch = d.launches + 1
	d.usedBytes += a.Bytes
	return nil
}

// UsedBytes is the size of all allocations together.
func (d *Device) UsedBytes() int64 { return d.usedBytes }

// Find gives the allocation that an address lies in, or just past the end of. It gives nil if there is none.
func (d *Device) Find(address uint64) *Allocation {
	b := d.Chip.Memory().Nearest(address)
	if b == nil || address-b.Address > uint64(b.Bytes) {
		return nil
	}
	return d.allocations[b]
}

// Mirror makes the program's memory at an address the allocation's contents. Each launch then reads the pages that it
// touches from there, and writes back the bytes that it changed. The host must use that memory, not Read and Write.
func (a *Allocation) Mirror(hostAddress uint64) {
	a.device.keepPages()
	a.HostAddress = hostAddress
}

// Set fills a range with a pattern of 1, 2 or 4 bytes. The offset must be a multiple of the pattern's size.
func (a *Allocation) Set(offset, bytes int64, pattern []byte) {
	page := slices.Repeat(pattern, int(min(bytes, pageBytes))/len(pattern))
	if bytes >= pageBytes {
		a.device.keepPages()
	}
	for end := offset + bytes; offset < end; {
		n := min(end-offset, pageBytes-offset%pageBytes)
		if n == pageBytes {
			// Whole pages share one, so a large fill costs neither time nor memory.
			a.keep(offset/pageBytes, page)
		} else {
			a.Write(offset, page[:n])
		}
		offset += n
	}
}
