// Package cubin reads what nvcc packs for the driver: a fatbin's PTX and machine code, and the resources that the
// machine code uses. It is not for users.
//
// NVIDIA documents neither format. The fields that are read here were found by comparing the output of
// nvcc 12.9 and 13.2 with what cuobjdump says of it.
package cubin

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
)

const (
	fatbinMagic = 0xba55ed50
	// HeaderBytes is how much of an image FatbinBytes needs.
	HeaderBytes = 16
	// MaxBytes bounds a fatbin, and each part of it once unpacked.
	MaxBytes = 1 << 30
)

// partHeader starts each part of a fatbin. More may follow it, up to HeaderBytes.
type partHeader struct {
	Kind, _      uint16
	HeaderBytes  uint32
	PaddedBytes  uint64
	PackedBytes  uint32
	_            [2]uint32
	Architecture uint32 // 90 for sm_90
	_            [2]uint32
	Flags, _     uint64
	PlainBytes   uint64
}

const (
	kindPTX   = 1
	kindCubin = 2

	flagLZ4  = 1 << 13
	flagZstd = 1 << 15
	// flagSpecific marks code for one architecture alone, such as sm_90a.
	flagSpecific = 1 << 20
)

type part struct {
	partHeader
	data []byte
}

// Code is what a Hopper GPU would take from a fatbin.
type Code struct {
	// PTX is that of the newest target that Hopper runs, and Cubin the machine code for Hopper. Either may be nil.
	PTX, Cubin []byte
	// Targets names all that the fatbin holds, as nvcc does: sm_80, compute_90a.
	Targets []string
}

// FatbinBytes gives the whole size of the fatbin that starts with header, or false if it is no fatbin.
func FatbinBytes(header []byte) (uint64, bool) {
	if len(header) < HeaderBytes || binary.LittleEndian.Uint32(header) != fatbinMagic {
		return 0, false
	}
	return HeaderBytes + min(binary.LittleEndian.Uint64(header[8:]), MaxBytes), true
}

// Unpack chooses and decompresses the code for Hopper.
func Unpack(fatbin []byte) (code Code, err error) {
	parts, err := split(fatbin)
	if err != nil {
		return code, err
	}
	var ptx, machine *part
	for _, p := range parts {
		if !slices.Contains(code.Targets, p.target()) {
			code.Targets = append(code.Targets, p.target())
		}
		switch {
		case p.Kind == kindPTX && p.Architecture <= 90 && p.beats(ptx):
			ptx = &p
		case p.Kind == kindCubin && p.Architecture == 90 && p.beats(machine):
			machine = &p
		}
	}
	if machine != nil {
		code.Cubin, err = machine.plain()
	}
	if ptx != nil && err == nil {
		code.PTX, err = ptx.plain()
		code.PTX, _, _ = bytes.Cut(code.PTX, []byte{0})
	}
	return code, err
}

func split(fatbin []byte) (parts []part, err error) {
	size, ok := FatbinBytes(fatbin)
	if !ok || size > uint64(len(fatbin)) {
		return nil, errors.New("the fatbin is cut short, or is none")
	}
	for rest := fatbin[HeaderBytes:size]; len(rest) > 0; {
		var p part
		least, err := binary.Decode(rest, binary.LittleEndian, &p.partHeader)
		start, left := uint64(p.HeaderBytes), uint64(len(rest))
		if err != nil || start < uint64(least) || start > left || p.PaddedBytes > left-start {
			return nil, errors.New("the fatbin is damaged: one of its parts runs past its end")
		}
		p.data, rest = rest[start:start+p.PaddedBytes], rest[start+p.PaddedBytes:]
		parts = append(parts, p)
	}
	return parts, nil
}

func (p *part) beats(other *part) bool {
	return other == nil || p.Architecture > other.Architecture ||
		p.Architecture == other.Architecture && p.Flags&flagSpecific != 0
}

func (p *part) target() string {
	prefix, suffix := "lto", ""
	switch p.Kind {
	case kindPTX:
		prefix = "compute"
	case kindCubin:
		prefix = "sm"
	}
	if p.Flags&flagSpecific != 0 {
		suffix = "a"
	}
	return fmt.Sprintf("%s_%d%s", prefix, p.Architecture, suffix)
}

func (p *part) plain() (plain []byte, err error) {
	if p.Flags&(flagLZ4|flagZstd) == 0 {
		return p.data, nil
	}
	if p.PlainBytes > MaxBytes || int(p.PackedBytes) > len(p.data) {
		return nil, fmt.Errorf("the fatbin's %s is damaged, or unpacks to more than %d MiB", p.target(), MaxBytes>>20)
	}
	packed := p.data[:p.PackedBytes]
	if p.Flags&flagZstd != 0 {
		plain, err = unzstd(packed, p.PlainBytes)
	} else {
		plain, err = unlz4(packed, p.PlainBytes)
	}
	if err != nil {
		return nil, fmt.Errorf("the fatbin's %s does not unpack: %w", p.target(), err)
	}
	return plain, nil
}

func unlz4(packed []byte, plainBytes uint64) ([]byte, error) {
	plain := make([]byte, plainBytes)
	n, err := lz4.UncompressBlock(packed, plain)
	return plain[:n], err
}

func unzstd(packed []byte, plainBytes uint64) ([]byte, error) {
	decoder, err := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxMemory(MaxBytes))
	if err != nil {
		return nil, err
	}
	defer decoder.Close()
	return decoder.DecodeAll(packed, make([]byte, 0, plainBytes))
}
