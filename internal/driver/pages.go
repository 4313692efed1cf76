package driver

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"sort"

	"github.com/hopsim/hopsim/internal/touched"
)

// Between launches an allocation keeps its contents in pages that are never changed. The chip's memory asks for a page
// when a kernel first touches it, and works on a copy. So the driver learns which pages a launch depended on and which
// it changed, with no cost on each access, and it can hold on to a launch's input for the price of a pointer.

// pageBytes is the size of gmem's pages.
const pageBytes = 64 << 10

// footprint is the pages that one launch touched.
type footprint struct {
	// number is unique on the device, and is not 0.
	number uint64
	pages  []pageUse
	// hostErr is the first failure to read the program's memory.
	hostErr error
}

// pageUse is a page before a launch, and after it if the launch changed it.
type pageUse struct {
	allocation    *Allocation
	index         int64
	before, after []byte
}

// fill is the allocation's gmem.Fill.
func (a *Allocation) fill(dst []byte, offset int64) {
	index := offset / pageBytes
	if f := a.device.watching; f != nil {
		a.note(f, index)
	}
	switch {
	case a.kept != nil && a.kept[index] != nil:
		copy(dst, a.kept[index][offset%pageBytes:])
	case a.initial != nil:
		a.initial(dst, offset)
	}
}

func (a *Allocation) pages() int64 { return (a.Bytes + pageBytes - 1) / pageBytes }

// note adds a page to a footprint, once.
func (a *Allocation) note(f *footprint, index int64) {
	if a.notedIn == nil {
		a.notedIn = make([]uint64, a.pages())
	}
	if a.notedIn[index] != f.number {
		a.notedIn[index] = f.number
		page, err := a.currentPage(index)
		f.pages, f.hostErr = append(f.pages, pageUse{allocation: a, index: index, before: page}), cmp.Or(f.hostErr, err)
	}
}

// currentPage gives a page as it is between launches, from the program if the allocation is a mirror.
func (a *Allocation) currentPage(index int64) ([]byte, error) {
	page := a.keptPage(index)
	if a.HostAddress == 0 {
		return page, nil
	}
	fetched := a.device.scratchPage[:len(page)]
	address := a.HostAddress + uint64(index*pageBytes)
	if err := a.device.Host.Read(fetched, address); err != nil {
		return page, fmt.Errorf("the host memory at %#x, which holds %s, can no longer be read: %w", address, a.Name, err)
	}
	if !bytes.Equal(fetched, page) {
		page = slices.Clone(fetched)
		a.keep(index, page)
	}
	return page, nil
}

// keptPage gives what is kept of a page, or else its initial contents.
func (a *Allocation) keptPage(index int64) []byte {
	if a.kept != nil && a.kept[index] != nil {
		return a.kept[index]
	}
	size := min(pageBytes, a.Bytes-index*pageBytes)
	if a.initial == nil {
		return a.device.zeroPage[:size]
	}
	page := make([]byte, size)
	a.initial(page, index*pageBytes)
	a.keep(index, page)
	return page
}

func (a *Allocation) keep(index int64, page []byte) {
	if a.kept == nil {
		a.kept = make([][]byte, a.pages())
	}
	a.kept[index] = page
}

// keepPages takes over the pages that the chip's memory has made. One that has not changed keeps its identity.
func (d *Device) keepPages() {
	for p := range d.Chip.Memory().TakePages() {
		a, index := d.allocations[p.Buffer], p.Offset/pageBytes
		if !bytes.Equal(p.Bytes, a.keptPage(index)) {
			a.keep(index, p.Bytes)
		}
	}
}

// watch calls run, and gives the pages that it touched. The changes are in the allocations, but not yet in the program.
func (d *Device) watch(run func()) *footprint {
	f := &footprint{number: d.launches}
	d.watching = f
	run()
	d.watching = nil
	d.keepPages()
	for i := range f.pages {
		p := &f.pages[i]
		if now := p.allocation.keptPage(p.index); &now[0] != &p.before[0] {
			p.after = now
		}
	}
	return f
}

// stillHolds reports whether every page has the contents that it had before the launch.
func (f *footprint) stillHolds() bool {
	for i := range f.pages {
		p := &f.pages[i]
		if p.allocation.freed {
			return false
		}
		now, err := p.allocation.currentPage(p.index)
		if err != nil || !bytes.Equal(now, p.before) {
			return false
		}
		p.before = now // Equal is quick for two that are one.
	}
	return true
}

// apply gives the pages the contents that the launch left, in the program too.
func (f *footprint) apply() error {
	for _, p := range f.pages {
		if p.after == nil {
			continue
		}
		a := p.allocation
		a.keep(p.index, p.after)
		if a.HostAddress != 0 {
			if err := a.device.Host.Update(a.HostAddress+uint64(p.index*pageBytes), p.before, p.after); err != nil {
				return err
			}
		}
	}
	return nil
}

// unchangedLines gives a function that says whether a cache line holds the same bytes after the launch as before.
func (f *footprint) unchangedLines() func(address uint64) bool {
	changed := slices.DeleteFunc(slices.Clone(f.pages), func(p pageUse) bool { return p.after == nil })
	slices.SortFunc(changed, func(a, b pageUse) int { return cmp.Compare(a.address(), b.address()) })
	return func(address uint64) bool {
		i := sort.Search(len(changed), func(i int) bool { return changed[i].address() > address }) - 1
		if i < 0 || address-changed[i].address() >= uint64(len(changed[i].after)) {
			return true
		}
		p, offset := changed[i], int(address-changed[i].address())
		end := min(offset+touched.LineBytes, len(p.after))
		return bytes.Equal(p.before[offset:end], p.after[offset:end])
	}
}

func (p pageUse) address() uint64 { return p.allocation.Address + uint64(p.index*pageBytes) }

// allocations lists those that the launch touched, in the order in which it first did.
func (f *footprint) allocations() (list []*Allocation) {
	seen := map[*Allocation]bool{}
	for _, p := range f.pages {
		if !seen[p.allocation] {
			seen[p.allocation], list = true, append(list, p.allocation)
		}
	}
	return list
}
