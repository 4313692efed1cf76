package execute

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"math"
	"regexp"
	"slices"

	"github.com/hopsim/hopsim/internal/driver"
	"github.com/hopsim/hopsim/internal/ptx/loader"
	"github.com/hopsim/hopsim/sim/dtype"
	"github.com/hopsim/hopsim/sm90"
	"github.com/hopsim/hopsim/tma"
	"github.com/hopsim/hopsim/workloads/spec"
)

// Capture is a launch as a spec, with the memory that it started from.
//
// Each buffer keeps its address, so that the pointers inside data and descriptors stay right without being found.
// Those among the arguments are written as names all the same, for whoever edits the spec.
type Capture struct {
	// spec lacks its files until it is saved.
	spec *spec.Spec
	ptx  []byte
	// images has one for each of the spec's buffers.
	images []driver.Image
}

// shapeOf gives a launch's spec without its memory and arguments.
func shapeOf(o *driver.Outcome, gpu string) *spec.Spec {
	s := &spec.Spec{
		Kind: spec.PTX, GPU: gpu, PTX: o.Kernel.Module.Name, Entry: o.Kernel.Entry.Name,
		Grid: slices.Clone(o.Grid[:]), Block: slices.Clone(o.Block[:]), Shared: new(o.DynamicSharedBytes), Registers: o.Kernel.Registers(o.Block),
		Stack: o.Kernel.StackBytes, FMACycles: o.Kernel.Machine.FMACycles, Source: o.Kernel.Module.OwnFiles,
	}
	if o.Cluster != (sm90.Dim3{}) {
		s.Cluster = []int{max(o.Cluster[0], 1), max(o.Cluster[1], 1), max(o.Cluster[2], 1)}
	}
	return s
}

func capture(o *driver.Outcome, gpu string) (*Capture, error) {
	images, err := o.Input()
	if err != nil {
		return nil, err
	}
	c := &Capture{spec: shapeOf(o, gpu), ptx: o.Kernel.Module.PTX}
	uses := o.Kernel.Entry.ParamUses()
	for _, image := range images {
		if image.Bytes > 0 {
			c.addBuffer(image, elementType(image, o, uses))
		}
	}
	for i, param := range o.Kernel.Entry.Params {
		c.spec.Args = append(c.spec.Args, c.argument(o.Args[i], param, uses[i], o.Kernel.ParamName(i)))
	}
	return c, nil
}

// elementType guesses what a buffer holds from the parameters that point to it. It changes only how the file is read.
func elementType(image driver.Image, o *driver.Outcome, uses []loader.ParamUse) dtype.Type {
	for _, p := range o.Pointers {
		t := uses[p.Param].Type
		if m, isMap := tensorMapIn(o.Args[p.Param]); isMap {
			t = m.Type.Element()
		}
		if p.To.Address == image.Address && t != 0 && image.Bytes%int64(t.Size()) == 0 {
			return t
		}
	}
	return dtype.U8
}

func (c *Capture) addBuffer(image driver.Image, t dtype.Type) {
	c.images = append(c.images, image)
	c.spec.Buffers = append(c.spec.Buffers, spec.Buffer{
		Name: c.freeName(cmp.Or(image.Name, "buffer")), Address: int64(image.Address), Variable: image.Variable,
		Tensor: spec.Tensor{DType: t, Shape: []int64{image.Bytes / int64(t.Size())}},
	})
}

// freeName makes a name that a spec allows, and that no buffer or tensor map has yet.
func (c *Capture) freeName(wanted string) string {
	base := fileName(wanted)
	if !regexp.MustCompile(`^[A-Za-z_]`).MatchString(base) {
		base = "_" + base
	}
	name := base
	for n := 2; c.hasName(name); n++ {
		name = fmt.Sprint(base, "_", n)
	}
	return name
}

func (c *Capture) hasName(name string) bool {
	return slices.ContainsFunc(c.spec.Buffers, func(b spec.Buffer) bool { return b.Name == name }) ||
		slices.ContainsFunc(c.spec.TensorMaps, func(m spec.TensorMap) bool { return m.Name == name })
}

// fileName keeps of a name what any file system takes.
func fileName(name string) string {
	return fmt.Sprintf("%.60s", regexp.MustCompile(`[^A-Za-z0-9_-]+`).ReplaceAllString(name, "_"))
}

// locate finds the buffer that an address lies in or just past.
func (c *Capture) locate(address uint64) (name string, offset uint64, ok bool) {
	for i, image := range c.images {
		if offset := address - image.Address; offset <= uint64(image.Bytes) {
			return c.spec.Buffers[i].Name, offset, true
		}
	}
	return "", 0, false
}

// pointer writes eight bytes as name or name+bytes, if they point into a buffer.
func (c *Capture) pointer(data []byte) (spec.Arg, bool) {
	if len(data) < 8 {
		return spec.Arg{}, false
	}
	name, offset, ok := c.locate(binary.LittleEndian.Uint64(data))
	if offset > 0 {
		name += fmt.Sprint("+", offset)
	}
	return spec.Arg{Value: name}, ok
}

func (c *Capture) argument(data []byte, param loader.Param, use loader.ParamUse, name string) spec.Arg {
	if arg, ok := c.pointer(data); ok && len(data) == 8 && param.Type != "f64" {
		return arg
	}
	if m, ok := c.tensorMap(data); ok {
		m.Name = c.freeName(name + "_map")
		c.spec.TensorMaps = append(c.spec.TensorMaps, m)
		return spec.Arg{Value: m.Name}
	}
	if param.Array || len(data) > 8 {
		return c.structure(data)
	}
	t, _ := dtype.Parse(fmt.Sprint("i", 8*len(data)))
	if float, err := dtype.Parse(param.Type); err == nil && float.IsFloat() {
		use.Type, use.Pointer = float, false
	}
	if !use.Pointer && use.Type.IsFloat() && use.Type.Size() == len(data) {
		// A float is written as one only if it reads back as the same bits.
		if x := use.Type.Float(use.Type.Load(data)); x != 0 && !math.IsNaN(x) && !math.IsInf(x, 0) && use.Type.FromFloat(x) == use.Type.Load(data) {
			return spec.Arg{Type: use.Type.String(), Value: x}
		}
	}
	unused := 64 - 8*len(data)
	return spec.Arg{Type: t.String(), Value: int64(t.Load(data)) << unused >> unused}
}

// structure writes a struct as its pointers, and the bytes between them as arrays.
func (c *Capture) structure(data []byte) (s spec.Arg) {
	element := dtype.U32
	if len(data)%element.Size() != 0 {
		element = dtype.U8
	}
	for offset := 0; offset < len(data); {
		if arg, ok := c.pointer(data[offset:]); ok && offset%8 == 0 && len(data)%8 == 0 {
			s.Fields, offset = append(s.Fields, arg), offset+8
			continue
		}
		if n := len(s.Fields); n == 0 || s.Fields[n-1].Type == "" {
			s.Fields = append(s.Fields, spec.Arg{Type: element.String()})
		}
		array := &s.Fields[len(s.Fields)-1]
		array.Fields, offset = append(array.Fields, spec.Arg{Value: int64(element.Load(data[offset:]))}), offset+element.Size()
	}
	return s
}

// tensorMapIn decodes an argument that is exactly what the encoder gave.
func tensorMapIn(data []byte) (m tma.Map, ok bool) {
	if len(data) != 128 {
		return m, false
	}
	m, err := tma.Decode([128]byte(data))
	if err != nil {
		return m, false
	}
	encoded, err := m.Encode()
	return m, err == nil && encoded == [128]byte(data)
}

// tensorMap writes a plain tiled map in a spec's own terms, so that its box and swizzle can be varied.
func (c *Capture) tensorMap(data []byte) (spec.TensorMap, bool) {
	m, ok := tensorMapIn(data)
	if !ok || m.Im2col != nil || m.Interleave != tma.InterleaveNone || m.ElementStrides != nil || tma.TypeFor(m.Type.Element()) != m.Type {
		return spec.TensorMap{}, false
	}
	buffer, offset, ok := c.locate(m.Address)
	size := uint64(m.Type.Size())
	out := spec.TensorMap{
		Buffer: buffer, DType: m.Type.Element(), Offset: int64(offset / size), Swizzle: m.Swizzle, OOBFill: m.OOBFill, L2Promotion: m.L2Promotion,
	}
	strides := append([]uint64{size}, m.StridesBytes...)
	for i := len(m.Dims) - 1; i >= 0; i-- {
		out.Shape, out.Strides, out.Box = append(out.Shape, int64(m.Dims[i])), append(out.Strides, int64(strides[i]/size)), append(out.Box, int(m.Box[i]))
	}
	return out, ok
}
