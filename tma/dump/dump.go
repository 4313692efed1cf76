package dump

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// Limits on a log.
const (
	MaxBytes       = 16 << 20
	MaxDescriptors = 1000 // different ones
)

// Descriptor is one call of the encoder, in the driver's form and with the driver's numbers for enums.
type Descriptor struct {
	Library string
	// Line is where the first such dump starts, and Count is how often the log has it. Dumps whose addresses differ
	// count as the same if the addresses are aligned alike.
	Line, Count int

	Type, Interleave, Swizzle, L2Promotion, OOBFill uint8
	// Address is NoAddress if the log has none.
	Address             uint64
	Dims, StridesBytes  []uint64
	Box, ElementStrides []uint32
	// Lower and Upper are set for an im2col map, whose Box is then its channels and its pixels.
	Lower, Upper []int32

	// MapAddress is where the descriptor itself lay, or 0.
	MapAddress uint64
	// InnerStrideBytes is the stride that some libraries print for dimension 0, and do not pass on; or 0.
	InnerStrideBytes uint64
	// HostMemory is set if the log says that Address is not device memory.
	HostMemory bool
	// Result is the CUresult that the log gives, or 0.
	Result int
	// Assumed lists what the log leaves out, and what stands in for it.
	Assumed []string
}

// NoAddress stands in for the address of a tensor whose own is not known. It meets every rule.
const NoAddress = 0x7f0000000000

// Parse returns the different descriptors in a log, in order. cut has the line of each dump that is incomplete because
// the log starts or ends in the middle of it. A dump that could be read in two ways is an error.
func Parse(log string) (list []Descriptor, cut []int, err error) {
	if len(log) > MaxBytes {
		return nil, nil, fmt.Errorf("the log is longer than the limit of %d MiB; keep the part with the dump", MaxBytes>>20)
	}
	// Remove terminal colours, and the literal \n by which a Python exception shows a line end. Neither changes the
	// line numbers.
	log = strings.ReplaceAll(regexp.MustCompile("\x1b\\[[0-9;]*m").ReplaceAllString(log, ""), `\n`, " ")
	log = strings.ReplaceAll(log, "\u00a0", " ")
	blocks := scan(log)
	seen := map[string]int{}
	for i, b := range blocks {
		if err := b.checkWhole(i == 0, i == len(blocks)-1); err != nil {
			return nil, nil, err
		}
		if len(blocks) > 1 && (!b.hasHead() || !b.hasTail()) {
			cut = append(cut, b.line)
			continue
		}
		d, err := b.descriptor()
		if err != nil {
			return nil, nil, fmt.Errorf("the %s dump at line %d: %w", b.library(), b.line, err)
		}
		key := d.identity()
		if _, ok := seen[key]; !ok {
			seen[key], list = len(list), append(list, d)
		}
		list[seen[key]].Count++
		if len(list) > MaxDescriptors {
			return nil, nil, fmt.Errorf("the log has more than the limit of %d different descriptors; keep the last ones", MaxDescriptors)
		}
	}
	switch {
	case len(list) > 0:
		return list, cut, nil
	case len(cut) > 0:
		return nil, nil, errors.New("the log has the end of one dump and the start of another, but none whole")
	case strings.Contains(log, "blockSize=["):
		return nil, nil, errors.New("the log has only the end of a Triton dump; paste it from the line with elemType")
	case slices.ContainsFunc([]string{"TMA descriptor", tritonPhrase, "cuTensorMapEncode"}, func(s string) bool { return strings.Contains(log, s) }):
		return nil, nil, errors.New("the log speaks of a TMA descriptor, but its arguments are not there; they go to standard error, near the message")
	}
	return nil, nil, errors.New("found no descriptor dump of CUTLASS, Triton, TileLang, FlashInfer, DeepGEMM or ThunderKittens")
}

// identity is the same for two dumps of one descriptor by different processes of a job, whose addresses differ.
func (d Descriptor) identity() string {
	d.Line, d.MapAddress = 0, d.MapAddress%64
	if d.Address != 0 && d.Address < 1<<57 {
		d.Address = NoAddress + d.Address%128
	}
	return fmt.Sprint(d)
}
