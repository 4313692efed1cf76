package cuda

import (
	"cmp"
	"slices"
	"strings"

	"github.com/hopsim/hopsim/internal/driver"
)

const (
	// chunkBytes is how much of a copy moves at a time. Each costs a message to the program.
	chunkBytes = 1 << 20
	// maxSpanBytes is more than any program has.
	maxSpanBytes = 1 << 48
)

// rows is one side of a copy or a fill.
type rows struct {
	address, pitchBytes, sliceBytes uint64
	// in is the allocation that holds them, once resolve has found one.
	in *allocation
}

// resolve finds where some rows lie. They must lie in an allocation if onDevice is set, and then wholly.
func (p *Process) resolve(r *rows, e extent, side string, onDevice bool) error {
	pieces := []uint64{e.Bytes, product(e.Rows-1, r.pitchBytes), product(e.Slices-1, r.sliceBytes)}
	if slices.Max(pieces) > maxSpanBytes || product(product(e.Bytes, e.Rows), e.Slices) > maxSpanBytes {
		return reject(invalidValue, "the %s is larger than any memory", side)
	}
	span := pieces[0] + pieces[1] + pieces[2]
	r.in = p.find(r.address)
	switch {
	case r.in != nil && r.in.kind == registered:
		// Memory past the registered part is still the host's.
	case r.in != nil && !r.in.Holds(r.address, int(span)):
		return reject(invalidValue, "the %s, %d bytes at byte %d of %s, runs past its %d bytes", side, span, r.address-r.in.Address, r.in.Name, r.in.Bytes)
	case r.in == nil && (onDevice || r.address >= deviceBase && r.address < firstHandle):
		return reject(invalidValue, "the %s, %#x, is not in any allocation of the device; it may be a host pointer, or have been freed", side, r.address)
	}
	return nil
}

// start is the address of a row, counted through all slices.
func (r rows) start(e extent, row uint64) uint64 {
	return r.address + row%e.Rows*r.pitchBytes + row/e.Rows*r.sliceBytes
}

// checkPitch keeps rows and slices from overlapping.
func (r rows) checkPitch(e extent, side string, c code) error {
	switch {
	case e.Bytes > r.pitchBytes && (r.pitchBytes != 0 || e.Rows > 1):
		return reject(c, "the width of %d bytes is more than the %s's pitch of %d", e.Bytes, side, r.pitchBytes)
	case e.Slices > 1 && product(e.Rows, max(r.pitchBytes, e.Bytes)) > r.sliceBytes:
		return reject(invalidValue, "the height of %d rows is more than the %s has in a slice", e.Rows, side)
	}
	return nil
}

// eachRun calls move for each part of a chunk that is contiguous in these rows. The chunk holds their bytes without
// the padding, from an offset on.
func (r rows) eachRun(e extent, offset uint64, chunk []byte, move func(address uint64, run []byte) error) error {
	// Rows with nothing between them are one, which saves a message to the program for each.
	if e.Rows == 1 || r.pitchBytes == e.Bytes {
		e.Bytes, e.Rows = e.Bytes*e.Rows, 1
	}
	if e.Rows == 1 && r.sliceBytes == e.Bytes {
		e.Bytes, e.Slices = e.Bytes*e.Slices, 1
	}
	for len(chunk) > 0 {
		row, column := offset/e.Bytes, offset%e.Bytes
		n := min(uint64(len(chunk)), e.Bytes-column)
		if err := move(r.start(e, row)+column, chunk[:n]); err != nil {
			return err
		}
		chunk, offset = chunk[n:], offset+n
	}
	return nil
}

// hostAddress gives where the byte at an address of these rows lies in the program, or false if it lies in the device.
func (r rows) hostAddress(address uint64) (uint64, bool) {
	if r.in == nil {
		return address, true
	}
	return r.in.HostAddress + address - r.in.Address, r.in.HostAddress != 0
}

func (p *Process) read(from rows, e extent, offset uint64, chunk []byte) error {
	return from.eachRun(e, offset, chunk, func(address uint64, run []byte) error {
		if at, inProgram := from.hostAddress(address); inProgram {
			return p.readHost(run, at)
		}
		from.in.Read(run, int64(address-from.in.Address))
		return p.hostMemory.Reserve(0)
	})
}

func (p *Process) write(to rows, e extent, offset uint64, chunk []byte) error {
	return to.eachRun(e, offset, chunk, func(address uint64, run []byte) error {
		if at, inProgram := to.hostAddress(address); inProgram {
			return p.writeHost(at, run)
		}
		to.in.Write(int64(address-to.in.Address), run)
		return p.hostMemory.Reserve(0)
	})
}

func (e extent) empty() bool { return e.Bytes == 0 || e.Rows == 0 || e.Slices == 0 }

func (e extent) totalBytes() int64 { return int64(e.Bytes * e.Rows * e.Slices) }

// copy moves rows between any two kinds of memory. After a fault the device does no more work.
func (p *Process) copy(to, from rows, e extent, d direction) error {
	switch {
	case d > inferred:
		return invalidDirection
	case e.empty() || p.fault != success:
		return nil
	}
	badPitch := p.either(invalidPitch, invalidValue)
	if err := cmp.Or(to.checkPitch(e, "destination", badPitch), from.checkPitch(e, "source", badPitch)); err != nil {
		return err
	}
	if err := p.resolve(&to, e, "destination", d == hostToDevice || d == deviceToDevice); err != nil {
		return err
	}
	if err := p.resolve(&from, e, "source", d == deviceToHost || d == deviceToDevice); err != nil {
		return err
	}
	total := uint64(e.totalBytes())
	buffer := make([]byte, min(total, chunkBytes))
	for done := uint64(0); done < total; done += chunkBytes {
		chunk := buffer[:min(total-done, chunkBytes)]
		if err := cmp.Or(p.ctx.Err(), p.read(from, e, done, chunk)); err != nil {
			return err
		}
		if err := p.write(to, e, done, chunk); err != nil {
			return err
		}
	}
	sidesOnDevice := int64(bit(!to.in.onHost()) + bit(!from.in.onHost()))
	p.device.Spend(driver.Transfer{HBMBytes: sidesOnDevice * e.totalBytes(), LinkBytes: sidesOnDevice % 2 * e.totalBytes()})
	// By "API synchronization behavior" in the runtime's manual, the host never waits for a copy within the device, and
	// may wait for any copy into pageable memory.
	hostWaits := sidesOnDevice == 0 || to.in == nil || sidesOnDevice == 1 && !p.isAsync()
	p.enqueue(slices.Concat(from.ranges(e, false), to.ranges(e, true)), hostWaits)
	return nil
}

func (p *Process) isAsync() bool { return strings.Contains(p.call.Name, "Async") }

// ranges gives the bytes of these rows, unless they are in pageable memory, which no kernel can reach.
func (r rows) ranges(e extent, written bool) (all []driver.Range) {
	if r.in == nil {
		return nil
	}
	for slice := range e.Slices {
		all = append(all, driver.Range{
			In: r.in.Allocation, Address: r.address + slice*r.sliceBytes, Written: written,
			RowBytes: int64(e.Bytes), Rows: int64(e.Rows), PitchBytes: int64(r.pitchBytes),
		})
	}
	return all
}

// enqueue puts a copy or a fill in the call's stream.
func (p *Process) enqueue(ranges []driver.Range, hostWaits bool) {
	queue := p.queueOf(p.streamHandle)
	if races := p.device.Queue(queue, p.calledAs(), ranges); len(races) > 0 {
		p.observer.CopyRaced(p.calledAs(), races)
	}
	if hostWaits {
		p.device.Synchronize(p.device.Record(queue))
	}
}

// set fills rows with a pattern of 1, 2 or 4 bytes.
func (p *Process) set(to rows, e extent, pattern []byte) error {
	size := uint64(len(pattern))
	switch {
	case e.empty() || p.fault != success:
		return nil
	case to.address%size != 0 || to.pitchBytes%size != 0:
		return reject(invalidValue, "the destination must be aligned to the value's %d bytes", size)
	}
	if err := cmp.Or(to.checkPitch(e, "destination", invalidValue), p.resolve(&to, e, "destination", true)); err != nil {
		return err
	}
	if to.in.onHost() {
		p.device.Spend(driver.Transfer{LinkBytes: e.totalBytes()})
	} else {
		p.device.Spend(driver.Transfer{HBMBytes: e.totalBytes()})
	}
	p.enqueue(to.ranges(e, true), to.in.addressable() && !p.isAsync())
	if to.in.HostAddress == 0 {
		for row := range e.Rows * e.Slices {
			to.in.Set(int64(to.start(e, row)-to.in.Address), int64(e.Bytes), pattern)
			if err := p.hostMemory.Reserve(0); err != nil {
				return err
			}
		}
		return nil
	}
	total := uint64(e.totalBytes())
	buffer := slices.Repeat(pattern, int(min(total, chunkBytes)/size))
	for done := uint64(0); done < total; done += chunkBytes {
		if err := p.write(to, e, done, buffer[:min(total-done, chunkBytes)]); err != nil {
			return err
		}
	}
	return nil
}
