package standin

import (
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hopsim/hopsim/internal/driver"
)

// These methods make a Link a cuda.Program, which documents them.

func (l *Link) Read(dst []byte, address uint64) error {
	for piece := range slices.Chunk(dst, windowBytes) {
		if _, err := l.ask(opRead, address, uint64(len(piece)), 0); err != nil {
			return err
		}
		address += uint64(copy(piece, l.window))
	}
	return nil
}

// ReadEach takes a kernel's arguments, which fit the window: there are at most 32 KiB of them.
func (l *Link) ReadEach(dsts [][]byte, addresses []uint64) error {
	// The commands and answers of one batch must fit their pipes.
	const batch = 64
	for first := 0; first < len(dsts); first += batch {
		pieces, offset := dsts[first:min(first+batch, len(dsts))], 0
		for i, dst := range pieces {
			l.queue(opRead, addresses[first+i], uint64(len(dst)), uint64(offset))
			offset += len(dst)
		}
		if _, err := l.flush(len(pieces)); err != nil || offset > windowBytes {
			return badAddress
		}
		offset = 0
		for _, dst := range pieces {
			offset += copy(dst, l.window[offset:])
		}
	}
	return nil
}

func (l *Link) Write(address uint64, src []byte) error {
	for piece := range slices.Chunk(src, windowBytes) {
		copy(l.window, piece)
		if _, err := l.ask(opWrite, address, uint64(len(piece))); err != nil {
			return err
		}
		address += uint64(len(piece))
	}
	return nil
}

func (l *Link) Update(address uint64, before, after []byte) error {
	copy(l.window[copy(l.window, before):], after)
	_, err := l.ask(opUpdate, address, uint64(len(before)))
	return err
}

func (l *Link) Put(address, value uint64, bytes int) { l.queue(opPut, address, uint64(bytes), value) }

func (l *Link) Map(address uint64, bytes int64) error {
	_, err := l.ask(opMap, address, uint64(bytes))
	return err
}

// If one of the next three fails, the process has ended or has closed its output, and nothing can be done about it.

func (l *Link) Unmap(address uint64, bytes int64) { _, _ = l.ask(opUnmap, address, uint64(bytes)) }

func (l *Link) NewString(text string) uint64 {
	address, _ := l.ask(opNewString, 0, uint64(copy(l.window, text)))
	return address
}

func (l *Link) Print(text string) {
	for text != "" {
		n := copy(l.window, text)
		_, _ = l.ask(opPrint, 0, uint64(n))
		text = text[n:]
	}
}

func (l *Link) Function(index int) uint64 {
	var address [8]byte
	_ = l.Read(address[:], l.functions+8*uint64(index))
	return binary.LittleEndian.Uint64(address[:])
}

func (l *Link) Path(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return fmt.Sprintf("/proc/%d/cwd/%s", l.PID, name)
}

func (l *Link) Name() string { return l.name }

func nameOf(pid uint64) string {
	path, err := os.Readlink(fmt.Sprintf("/proc/%d/exe", pid))
	if err != nil {
		return "program"
	}
	return filepath.Base(strings.TrimSuffix(path, " (deleted)"))
}

func (l *Link) Regions() (regions []driver.Region) {
	// A process that has ended has none.
	maps, _ := os.ReadFile(fmt.Sprintf("/proc/%d/maps", l.PID))
	for line := range strings.Lines(string(maps)) {
		// The fields are the range, permissions, offset, device, inode and name.
		var r driver.Region
		if _, err := fmt.Sscanf(line, "%x-%x", &r.Start, &r.End); err == nil {
			r.Name = strings.TrimSuffix(strings.Join(strings.Fields(line)[5:], " "), " (deleted)")
			regions = append(regions, r)
		}
	}
	return regions
}
