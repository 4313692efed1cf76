// Package npy reads and writes NumPy's .npy files, format versions 1.0 to 3.0. Users may call it to prepare a kernel's
// input, or to read what `hopsim run --dump` wrote.
package npy

import (
	"fmt"
	"io"
	"slices"

	"github.com/hopsim/hopsim/sim/dtype"
)

// Limits on the files that are read.
const (
	MaxBytes       = 8 << 30 // of data, in Read
	MaxHeaderBytes = 1 << 16
	MaxRank        = 64 // NumPy's own limit
)

// Array is the contents of a .npy file.
type Array struct {
	// Type is the element type. Booleans read as U8, and raw bytes (NumPy's void)
	// as the unsigned type of their size.
	Type dtype.Type
	// Shape is outermost first, and empty for a scalar.
	Shape []int64
	// Data is row-major and little-endian, whatever the file's order.
	Data []byte

	untyped bool // the file gave only the elements' size
}

// ReadHeader reads the type and shape, and leaves Data nil.
func ReadHeader(r io.Reader) (*Array, error) {
	h, err := readHeader(r)
	if err != nil {
		return nil, err
	}
	return &h.Array, nil
}

// Read reads one array. Its memory grows with the bytes that arrive, not with
// the size that the header claims.
func Read(r io.Reader) (*Array, error) {
	h, err := readHeader(r)
	if err != nil {
		return nil, err
	}
	if h.dataBytes > MaxBytes {
		return nil, fmt.Errorf("the array of shape %v holds %d bytes; the limit is %d GiB", h.Shape, h.dataBytes, MaxBytes>>30)
	}
	h.Data, err = io.ReadAll(io.LimitReader(r, h.dataBytes))
	if err != nil {
		return nil, err
	}
	if int64(len(h.Data)) < h.dataBytes {
		return nil, fmt.Errorf("the .npy file is truncated: shape %v of %s needs %d bytes of data, but there are %d",
			h.Shape, h.Type, h.dataBytes, len(h.Data))
	}
	if h.bigEndian {
		for element := range slices.Chunk(h.Data, h.Type.Size()) {
			slices.Reverse(element)
		}
	}
	if h.fortranOrder && len(h.Shape) > 1 {
		h.Data = toRowMajor(h.Data, h.Shape, int64(h.Type.Size()))
	}
	return &h.Array, nil
}

// toRowMajor reorders column-major data.
func toRowMajor(src []byte, shape []int64, size int64) []byte {
	strides := make([]int64, len(shape))
	stride := size
	for i, extent := range shape {
		strides[i], stride = stride, stride*extent
	}
	dst := make([]byte, 0, len(src))
	coord := make([]int64, len(shape))
	for at := int64(0); len(dst) < len(src); {
		dst = append(dst, src[at:at+size]...)
		for i := len(shape) - 1; i >= 0; i-- {
			at += strides[i]
			coord[i]++
			if coord[i] < shape[i] {
				break
			}
			at, coord[i] = at-shape[i]*strides[i], 0
		}
	}
	return dst
}

// As relabels the array as type t without changing a bit. It allows that only
// where the file had no way to say t: integers of the same size stand for
// bf16, e4m3, e5m2 and tf32, f32 for tf32, and raw bytes for any type.
func (a *Array) As(t dtype.Type) error {
	stored := storedAs(t)
	rawBits := a.Type.Size() == t.Size() && (a.untyped || stored != t && !a.Type.IsFloat())
	switch {
	case a.Type == t || a.Type == stored || rawBits:
		a.Type = t
		return nil
	case stored != t && !stored.IsFloat():
		return fmt.Errorf("the file holds %s, not %s: NumPy has no %[2]s, so save the raw bits as %s, or set dtype to %[1]s", a.Type, t, stored)
	}
	return fmt.Errorf("the file holds %s, not %s: convert it with astype, or set dtype to %[1]s", a.Type, t)
}

// storedAs is the NumPy type that carries t in a file.
func storedAs(t dtype.Type) dtype.Type {
	switch t {
	case dtype.BF16:
		return dtype.U16
	case dtype.E4M3, dtype.E5M2:
		return dtype.U8
	case dtype.TF32:
		return dtype.F32
	}
	return t
}
