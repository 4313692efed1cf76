package workloads

import (
	"bufio"
	"io"
	"iter"
	"slices"

	"github.com/hopsim/hopsim/internal/argument"
	"github.com/hopsim/hopsim/internal/driver"
	"github.com/hopsim/hopsim/sim/dtype"
	"github.com/hopsim/hopsim/sm90/gmem"
	"github.com/hopsim/hopsim/workloads/internal/builtin"
	"github.com/hopsim/hopsim/workloads/internal/reference"
	"github.com/hopsim/hopsim/workloads/npy"
	"github.com/hopsim/hopsim/workloads/spec"
)

// Buffer is a tensor in the simulated global memory. The buffers of one result are not safe for concurrent use.
type Buffer struct {
	Name  string
	DType dtype.Type
	// Shape is outermost first.
	Shape []int64

	array  builtin.Array
	memory *driver.Allocation
}

func arrayOf(t *spec.Tensor) builtin.Array {
	return builtin.Array{DType: t.DType, Shape: t.Shape, Strides: t.Strides}
}

// newBuffer allocates an array, anywhere if the address is 0. Its pages are filled when they are first touched.
func newBuffer(d *driver.Device, name string, address uint64, a builtin.Array, roomForTMA bool, fill gmem.Fill) (Buffer, error) {
	bytes := a.Span() * int64(a.DType.Size())
	if roomForTMA {
		bytes = (bytes + 15) &^ 15 // A TMA store writes the last row up to a multiple of 16 bytes.
	}
	memory, err := d.AllocAt(name, address, bytes, fill)
	return Buffer{Name: name, DType: a.DType, Shape: slices.Clone(a.Shape), array: a, memory: memory}, err
}

// Bytes returns a copy of the elements, row-major and little-endian, without the gaps that strides leave.
func (b Buffer) Bytes() []byte {
	data := make([]byte, 0, b.array.Elements()*int64(b.array.DType.Size()))
	for run := range b.runs() {
		data = append(data, run...)
	}
	return data
}

// WriteNPY writes the buffer as a NumPy file, without making a copy of it.
func (b Buffer) WriteNPY(w io.Writer) error {
	switch {
	case w == nil:
		return argument.Missing("writer")
	case b.memory == nil:
		return argument.Missing("buffer")
	}
	out := bufio.NewWriter(w)
	if err := npy.WriteHeader(out, b.array.DType, b.array.Shape); err != nil {
		return err
	}
	for run := range b.runs() {
		if _, err := out.Write(run); err != nil {
			return err
		}
	}
	return out.Flush()
}

// runs yields a copy of every element in row-major order, in pieces that are valid until the next. It makes no pages,
// so a buffer of any size takes no memory.
func (b Buffer) runs() iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		scratch := make([]byte, spanBytes)
		for offset, bytes := range b.spans() {
			b.memory.Peek(scratch[:bytes], offset)
			if !yield(scratch[:bytes]) {
				return
			}
		}
	}
}

const spanBytes = 64 << 10

// spans yields the offset and size of each contiguous piece, of at most spanBytes, in row-major order.
func (b Buffer) spans() iter.Seq2[int64, int64] {
	a, e := b.array, int64(b.array.DType.Size())
	outer, length := len(a.Shape), int64(1)
	for outer > 0 && a.Strides[outer-1] == length {
		outer--
		length *= a.Shape[outer]
	}
	return func(yield func(offset, bytes int64) bool) {
		for i := range a.Elements() / length {
			var offset int64
			for d := outer - 1; d >= 0; d-- {
				offset, i = offset+i%a.Shape[d]*a.Strides[d]*e, i/a.Shape[d]
			}
			for end := offset + length*e; offset < end; offset += spanBytes {
				if !yield(offset, min(spanBytes, end-offset)) {
					return
				}
			}
		}
	}
}

// write sets the elements, from their bytes in row-major order.
func (b Buffer) write(data []byte) {
	for offset, bytes := range b.spans() {
		b.memory.Write(offset, data[:bytes])
		data = data[bytes:]
	}
}

// clear zeroes the elements, and leaves the caches as they are.
func (b Buffer) clear() {
	zeros := make([]byte, spanBytes)
	for offset, bytes := range b.spans() {
		b.memory.Write(offset, zeros[:bytes])
	}
}

func (b Buffer) tensor() reference.Tensor {
	return reference.Tensor{Shape: b.array.Shape, Strides: b.array.Strides, Read: b.memory.Peek}
}
