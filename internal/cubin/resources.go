package cubin

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"strings"
)

// Resources is what ptxas gave each thread of a kernel.
type Resources struct {
	Registers int
	// StackBytes is local memory: arrays, spills and the frames of calls.
	StackBytes int
	// FMACycles is what an f32 FMA of three registers takes on average, given the banks of its registers. It is 0 if there is none.
	FMACycles float64
}

// The section .nv.info is a list of records: a format, an attribute and a 16-bit value. In one format that value is
// the size of a payload, which for these attributes is a function's symbol and a number.
const (
	formatSized = 4

	attributeStack     = 0x12 // EIATTR_MIN_STACK_SIZE
	attributeRegisters = 0x2f // EIATTR_REGCOUNT
)

const maxRegisters = 255

// Is reports whether an image starts as a cubin does.
func Is(image []byte) bool { return bytes.HasPrefix(image, []byte(elf.ELFMAG)) }

// ReadKernel gives the resources of one kernel in a file.
func ReadKernel(path, name string) (Resources, error) {
	info, err := os.Stat(path)
	if err != nil {
		return Resources{}, err
	}
	if !info.Mode().IsRegular() || info.Size() > MaxBytes {
		return Resources{}, fmt.Errorf("%s is no regular file of at most %d MiB", path, MaxBytes>>20)
	}
	image, err := os.ReadFile(path)
	if err != nil {
		return Resources{}, err
	}
	if !Is(image) {
		return Resources{}, fmt.Errorf("%s is no cubin; make one with nvcc -arch=sm_90a -cubin, or with ptxas", path)
	}
	all, err := Read(image)
	if err == nil && all[name].Registers == 0 {
		err = fmt.Errorf("%s has no kernel %s; build it from the same source as the PTX", path, name)
	}
	return all[name], err
}

// Read gives the resources of each function of a cubin, by its mangled name.
func Read(cubin []byte) (map[string]Resources, error) {
	// CUDA 12 puts its own version where ELF's belongs, which package elf refuses.
	const versionOffset = 20
	cubin = bytes.Clone(cubin)
	if len(cubin) >= versionOffset+4 {
		binary.LittleEndian.PutUint32(cubin[versionOffset:], uint32(elf.EV_CURRENT))
	}
	file, err := elf.NewFile(bytes.NewReader(cubin))
	if err != nil {
		return nil, fmt.Errorf("the cubin is damaged, or is none: %w", err)
	}
	if file.Machine != elf.EM_CUDA {
		return nil, fmt.Errorf("the machine code is for %v, and is no cubin", file.Machine)
	}
	functions := map[string]Resources{}
	section := file.Section(".nv.info")
	if section == nil {
		return functions, nil
	}
	symbols, symbolsErr := file.Symbols()
	records, recordsErr := section.Data()
	if err := errors.Join(symbolsErr, recordsErr); err != nil {
		return nil, fmt.Errorf("the cubin is damaged: %w", err)
	}
	for len(records) >= 4 {
		format, attribute, size := records[0], records[1], int(binary.LittleEndian.Uint16(records[2:]))
		records = records[4:]
		if format != formatSized {
			continue
		}
		if size > len(records) {
			return nil, errors.New("the cubin is damaged: a record of .nv.info runs past its end")
		}
		payload := records[:size]
		records = records[size:]
		if size != 8 || attribute != attributeStack && attribute != attributeRegisters {
			continue
		}
		// Symbols leaves out symbol 0.
		symbol, value := int(binary.LittleEndian.Uint32(payload))-1, int(int32(binary.LittleEndian.Uint32(payload[4:])))
		if symbol < 0 || symbol >= len(symbols) {
			return nil, errors.New("the cubin is damaged: .nv.info names a symbol that it lacks")
		}
		r := functions[symbols[symbol].Name]
		if attribute == attributeRegisters && (value < 0 || value > maxRegisters) {
			return nil, fmt.Errorf("the cubin is damaged: it gives a thread %d registers", value)
		}
		if attribute == attributeRegisters {
			r.Registers = value
		} else {
			r.StackBytes = max(value, 0) // Recursion makes it unknown, and negative.
		}
		functions[symbols[symbol].Name] = r
	}
	return functions, readCode(file, functions)
}

// readCode fills in what the functions' instructions show.
func readCode(file *elf.File, functions map[string]Resources) error {
	for _, section := range file.Sections {
		name, isCode := strings.CutPrefix(section.Name, ".text.")
		r, known := functions[name]
		if !isCode || !known {
			continue
		}
		code, err := section.Data()
		if err != nil {
			return fmt.Errorf("the cubin is damaged: %w", err)
		}
		r.FMACycles = fmaCycles(code)
		functions[name] = r
	}
	return nil
}
