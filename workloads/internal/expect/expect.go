// Package expect compares a buffer with the values that it should hold, and says where and by how much they differ.
// It is not for users.
package expect

import (
	"fmt"
	"iter"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/hopsim/hopsim/sim/dtype"
	"github.com/hopsim/hopsim/workloads/npy"
)

// Buffer is what a kernel left in memory.
type Buffer struct {
	Name  string
	Type  dtype.Type
	Shape []int64
	// Runs yields the elements in row-major order, some whole ones at a time.
	Runs iter.Seq[[]byte]
}

// Tolerance lets an element differ by Absolute plus Relative times the expected value, as numpy.isclose does.
type Tolerance struct{ Relative, Absolute float64 }

// CheckShape refuses a file whose elements do not pair off with a buffer's. Either may be flat, and axes of 1 do not count.
func CheckShape(buffer, file []int64) error {
	long := func(shape []int64) []int64 {
		return slices.DeleteFunc(slices.Clone(shape), func(extent int64) bool { return extent == 1 })
	}
	a, b := long(buffer), long(file)
	if elements(a) != elements(b) || len(a) > 1 && len(b) > 1 && !slices.Equal(a, b) {
		return fmt.Errorf("it has the shape %v, and the buffer has %v", file, buffer)
	}
	return nil
}

func elements(shape []int64) int64 {
	n := int64(1)
	for _, extent := range shape {
		n *= extent
	}
	return n
}

// Compare counts the elements that are right, and describes the others. The file has passed CheckShape. It holds values of
// any type or, where NumPy lacks the buffer's type, their bits as integers.
func Compare(b Buffer, file *npy.Array, within Tolerance) (right, total int64, detail string) {
	_ = file.As(b.Type) // A file that cannot be of the buffer's type keeps its own.
	d := differences{Buffer: b, fileType: file.Type}
	if len(file.Shape) > len(b.Shape) {
		d.Shape = file.Shape
	}
	for run := range b.Runs {
		for ; len(run) > 0; run = run[b.Type.Size():] {
			e := element{index: total, got: b.Type.Load(run), want: file.Type.Load(file.Data[total*int64(file.Type.Size()):])}
			if !d.isRight(&e, within) {
				d.add(e)
			}
			total++
		}
	}
	return total - d.wrong, total, d.describe(total)
}

// element has the bits of both sides, and how far apart their values are.
type element struct {
	index     int64
	got, want uint64
	distance  float64
}

// differences sums up the wrong elements.
type differences struct {
	Buffer
	fileType dtype.Type

	wrong, zeros, notFinite int64
	first, farthest         element
	// relative is the largest distance over the expected value, where that is not 0.
	relative float64
	// low and high are the corners of the box round them.
	low, high, scratch []int64
}

// isRight fills in an element's distance, unless it is exactly right.
func (d *differences) isRight(e *element, within Tolerance) bool {
	if d.Type == d.fileType && e.got == e.want {
		return true
	}
	got, want := d.Type.Float(e.got), d.fileType.Float(e.want)
	e.distance = math.Abs(got - want)
	switch {
	case math.IsNaN(got) || math.IsNaN(want):
		return math.IsNaN(got) && math.IsNaN(want)
	case d.Type.IsFloat() && got == d.Type.Float(d.Type.FromFloat(want)):
		// The buffer's type can come no closer.
		return true
	case math.IsInf(got, 0) || math.IsInf(want, 0):
		return got == want
	case !d.Type.IsFloat() && !d.fileType.IsFloat() && math.Abs(want) >= 1<<53:
		// A float64 would round away a small difference.
		e.distance, _ = new(big.Int).Sub(integer(d.Type, e.got), integer(d.fileType, e.want)).Float64()
		e.distance = math.Abs(e.distance)
	}
	return e.distance <= within.Absolute+within.Relative*math.Abs(want)
}

func integer(t dtype.Type, bits uint64) *big.Int {
	if t.IsSigned() {
		return big.NewInt(t.Int(bits))
	}
	return new(big.Int).SetUint64(bits)
}

func (d *differences) add(e element) {
	at := d.coordinates(e.index)
	if d.wrong == 0 {
		d.first, d.low, d.high = e, slices.Clone(at), slices.Clone(at)
	}
	d.wrong++
	for axis, x := range at {
		d.low[axis], d.high[axis] = min(d.low[axis], x), max(d.high[axis], x)
	}
	if e.got == 0 {
		d.zeros++
	}
	if math.IsNaN(e.distance) || math.IsInf(e.distance, 0) {
		d.notFinite++
		return
	}
	if e.distance > d.farthest.distance {
		d.farthest = e
	}
	if want := math.Abs(d.fileType.Float(e.want)); want != 0 {
		d.relative = max(d.relative, e.distance/want)
	}
}

// coordinates are valid until the next call.
func (d *differences) coordinates(index int64) []int64 {
	d.scratch = append(d.scratch[:0], d.Shape...)
	for axis, extent := range slices.Backward(d.Shape) {
		d.scratch[axis], index = index%extent, index/extent
	}
	return d.scratch
}

func (d *differences) describe(total int64) string {
	if d.wrong == 0 {
		return ""
	}
	text := d.show(d.first) + "."
	if d.wrong > 1 {
		ranges := make([]string, len(d.low))
		for axis := range ranges {
			ranges[axis] = fmt.Sprintf("%d:%d", d.low[axis], d.high[axis]+1)
		}
		text = fmt.Sprintf("%d of %d elements differ, all within %s[%s]. The first: %s", d.wrong, total, d.Name, strings.Join(ranges, ", "), text)
	}
	if d.farthest.distance > 0 {
		if d.farthest.index != d.first.index {
			text += " The farthest: " + d.show(d.farthest) + "."
		}
		text += fmt.Sprintf(" The largest difference is %.3g", d.farthest.distance)
		if d.relative > 0 {
			text += fmt.Sprintf(", and the largest relative one %.3g", d.relative)
		}
		text += "."
	}
	if d.wrong > 1 && d.notFinite > 0 {
		text += fmt.Sprintf(" In %d of them, one side is NaN or infinite.", d.notFinite)
	}
	if d.wrong > 1 && d.zeros == d.wrong {
		text += " All of them are 0, as if they were never written."
	}
	return text
}

func (d *differences) show(e element) string {
	at := strings.ReplaceAll(fmt.Sprint(d.coordinates(e.index)), " ", ", ")
	return fmt.Sprintf("%s%s is %s and should be %s", d.Name, at, value(d.Type, e.got), value(d.fileType, e.want))
}

// value has enough digits to tell an element from its neighbours.
func value(t dtype.Type, bits uint64) string {
	if !t.IsFloat() {
		return integer(t, bits).String()
	}
	return strconv.FormatFloat(t.Float(bits), 'g', -1, max(8*t.Size(), 32))
}
