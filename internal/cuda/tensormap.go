package cuda

import (
	"cmp"
	"math"

	"github.com/hopsim/hopsim/smem"
	"github.com/hopsim/hopsim/tma"
)

const (
	tensorMapAlign = 64
	maxRank        = 5
)

func (p *Process) tensorMapCalls() table {
	return table{
		"cuTensorMapEncodeTiled": func(out uint64, dataType, rank uint32, address, dims, strides, box, steps uint64, interleave, swizzle, l2, fill uint32) error {
			m, err := p.loadMap(dataType, rank, address, dims, strides, steps, [4]uint32{interleave, swizzle, l2, fill})
			if err != nil {
				return err
			}
			m.Box = make([]uint32, rank)
			if err := p.load(box, m.Box); err != nil {
				return err
			}
			return p.encodeMap(out, m)
		},
		"cuTensorMapEncodeIm2col": func(out uint64, dataType, rank uint32, address, dims, strides, lower, upper uint64, channels, pixels uint32,
			steps uint64, interleave, swizzle, l2, fill uint32) error {
			m, err := p.loadMap(dataType, rank, address, dims, strides, steps, [4]uint32{interleave, swizzle, l2, fill})
			if err != nil {
				return err
			}
			spatial := max(rank, 2) - 2
			m.Im2col = &tma.Im2col{Lower: make([]int32, spatial), Upper: make([]int32, spatial), Channels: channels, Pixels: pixels}
			if err := cmp.Or(p.load(lower, m.Im2col.Lower), p.load(upper, m.Im2col.Upper)); err != nil {
				return err
			}
			return p.encodeMap(out, m)
		},
		"cuTensorMapReplaceAddress": p.replaceMapAddress,
	}
}

// loadMap reads the arguments that the two encoders share. The modes are interleave, swizzle, L2 promotion and fill.
func (p *Process) loadMap(dataType, rank uint32, address, dims, strides, steps uint64, modes [4]uint32) (*tma.Map, error) {
	if rank < 1 || rank > maxRank {
		return nil, reject(invalidValue, "tensorRank is %d; it must be 1 to %d", rank, maxRank)
	}
	// A number that is too large must stay illegal.
	narrow := func(value uint32) uint8 { return uint8(min(value, math.MaxUint8)) }
	m := &tma.Map{
		Type: tma.DataType(narrow(dataType)), Address: address,
		Dims: make([]uint64, rank), StridesBytes: make([]uint64, rank-1), ElementStrides: make([]uint32, rank),
		Interleave: tma.Interleave(narrow(modes[0])), Swizzle: smem.Swizzle(narrow(modes[1])),
		L2Promotion: tma.L2Promotion(narrow(modes[2])), OOBFill: tma.OOBFill(narrow(modes[3])),
	}
	return m, cmp.Or(p.load(dims, m.Dims), p.load(strides, m.StridesBytes), p.load(steps, m.ElementStrides))
}

func (p *Process) encodeMap(out uint64, m *tma.Map) error {
	if out%tensorMapAlign != 0 {
		return reject(invalidValue, "the CUtensorMap at %#x must be aligned to %d bytes", out, tensorMapAlign)
	}
	descriptor, err := m.Encode()
	if err != nil {
		return reject(invalidValue, "%v\nThe map is %v", err, m)
	}
	return p.writeHost(out, descriptor[:])
}

func (p *Process) replaceMapAddress(at, address uint64) error {
	var descriptor [128]byte
	if err := p.readHost(descriptor[:], at); err != nil {
		return err
	}
	m, err := tma.Decode(descriptor)
	if err != nil {
		return reject(invalidValue, "%v", err)
	}
	m.Address = address
	return p.encodeMap(at, &m)
}
