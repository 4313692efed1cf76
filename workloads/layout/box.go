package layout

import (
	"errors"
	"fmt"
	"slices"

	"github.com/hopsim/hopsim/smem"
)

// Box is the largest part of a shared layout that one TMA copy can write, when each top-level mode is one dimension of
// the global tensor.
type Box struct {
	// Shape has an extent for each top-level mode.
	Shape []int64 `json:"shape"`
	// Dims is the encoder's boxDim: innermost first, and without the modes in which the box has an extent of 1.
	Dims  []int64 `json:"box_dim"`
	Bytes int64   `json:"bytes"`
	// Copies is how many such boxes fill the layout.
	Copies int64 `json:"copies"`
}

// TMA's rules for a box, from cuTensorMapEncodeTiled and cp.async.bulk.tensor.
const (
	maxBoxRank      = 5
	maxBoxExtent    = 256
	rowUnitBytes    = 16
	boxAlignBytes   = 128
	maxSharedBytes  = 227 << 10
	maxElementBytes = 8
)

func (d *Description) describeBox(m *Mapping) {
	if d.TMA == nil || m.ElementBits == 0 || m.notShared {
		return
	}
	box, err := largestBox(m, *d.TMA)
	if err != nil {
		d.note("no TMA box writes this layout: %v", err)
	}
	d.Box = box
	if last := len(d.Shape) - 1; box != nil && last >= 2 && box.Shape[last] > 1 && m.Layout.Mode(last).At(1) >= m.Layout.Cosize()/d.Shape[last] {
		d.note("if the last mode counts stages, and is no dimension of the global tensor, the box is %s", tupleString(box.Shape[:last]))
	}
}

// largestBox follows CuTe's construct_tma_gbasis: it takes modes in the order of their strides while the offsets stay
// dense, and takes from each only the run that starts at its coordinate 0.
func largestBox(m *Mapping, swizzle smem.Swizzle) (*Box, error) {
	size := int64(m.ElementBits / 8)
	if size < 1 || size > maxElementBytes {
		return nil, fmt.Errorf("its elements have %d bits, and TMA's have 8 to 64", m.ElementBits)
	}
	if m.Layout.Cosize() > maxSharedBytes/size {
		return nil, fmt.Errorf("it spans more than the %d bytes of shared memory that a CTA can have", maxSharedBytes)
	}
	var runs [][]Layout // for each top-level mode, the leaves that the box has not taken
	for _, mode := range m.Layout.topModes() {
		runs = append(runs, fuse(mode.appendLeaves(nil)))
	}
	box := &Box{Shape: slices.Repeat([]int64{1}, len(runs)), Bytes: size, Copies: m.Layout.Size()}
	spanBytes, pitchBytes := int64(swizzle.SpanBytes()), size
	for len(box.Dims) < maxBoxRank {
		i := slices.IndexFunc(runs, func(leaves []Layout) bool { return leaves[0].Size() > 1 && leaves[0].step*size == pitchBytes })
		if i < 0 || box.Shape[i] > 1 {
			break
		}
		whole, limit, isRow := runs[i][0].Size(), int64(maxBoxExtent), len(box.Dims) == 0
		if isRow && spanBytes > 0 {
			limit = spanBytes / size
		}
		extent := largestPart(whole, limit, pitchBytes)
		if extent == 1 && isRow {
			return nil, fmt.Errorf("its rows of %d elements cannot be cut into boxes of at most %d that start at multiples of %d bytes", whole, limit, boxAlignBytes)
		} else if extent == 1 {
			break
		}
		box.Shape[i], box.Dims, box.Bytes, box.Copies = extent, append(box.Dims, extent), box.Bytes*extent, box.Copies/extent
		pitchBytes *= extent
		runs[i][0] = leaf(whole/extent, pitchBytes/size)
		if isRow {
			pitchBytes = max(pitchBytes, spanBytes) // TMA pads each row to the swizzle's span.
		}
		if extent < whole {
			break
		}
	}
	if len(box.Dims) == 0 {
		return nil, errors.New("no mode starts with a stride of 1")
	}
	if row := box.Dims[0] * size; row%rowUnitBytes != 0 {
		return nil, fmt.Errorf("its rows would have %d bytes, which is not a multiple of %d", row, rowUnitBytes)
	}
	if err := checkStarts(m, slices.Concat(runs...), pitchBytes); err != nil {
		return nil, err
	}
	return box, nil
}

// largestPart cuts a run into equal parts of at most limit, each of which starts where a copy can. If none do, it gives 1.
func largestPart(whole, limit, pitchBytes int64) int64 {
	if whole <= limit {
		return whole
	}
	for part := limit; part > 1; part-- {
		if whole%part == 0 && part*pitchBytes%boxAlignBytes == 0 {
			return part
		}
	}
	return 1
}

// checkStarts checks the place of each copy. rest are the leaves that step from one box to another.
func checkStarts(m *Mapping, rest []Layout, footprintBytes int64) error {
	size := int64(m.ElementBits / 8)
	if past := (m.address + m.Offset%boxAlignBytes*size) % boxAlignBytes; past != 0 {
		return fmt.Errorf("it does not start at a multiple of %d bytes", boxAlignBytes)
	}
	for _, mode := range rest {
		switch bytes := magnitude(mode.step) * size; {
		case mode.Size() == 1:
		case bytes < footprintBytes:
			return fmt.Errorf("copies that span %d bytes would lie %d apart, and overlap", footprintBytes, bytes)
		case bytes%boxAlignBytes != 0:
			return fmt.Errorf("copies would lie %d bytes apart, but each must start at a multiple of %d", bytes, boxAlignBytes)
		}
	}
	return nil
}
