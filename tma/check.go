package tma

import (
	"errors"
	"fmt"
	"math/bits"
	"strings"

	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/smem"
)

// The encoder's limits.
const (
	addressLimit     = 1 << 57 // undocumented; measured by meta-pytorch/ptxv
	maxDim           = 1 << 32
	strideLimit      = 1 << 40
	maxBox           = 256
	maxElementStride = 8
	maxPixels        = 1024
)

// Check gives an error for each rule of the encoder that the map breaks, with the nearest legal
// values in Fix. If it breaks none, Check gives warnings and notes on what may surprise its author.
func (m *Map) Check() []sim.Finding {
	c := checker{Map: m}
	c.rules()
	if len(c.findings) == 0 {
		c.advise()
	}
	return c.findings
}

// validate joins the broken rules into an error.
func (m *Map) validate() error {
	c := checker{Map: m}
	c.rules()
	var errs []error
	for _, f := range c.findings {
		errs = append(errs, fmt.Errorf("%s; %s", f.Message, f.Fix))
	}
	return errors.Join(errs...)
}

type checker struct {
	*Map
	findings []sim.Finding
}

func (c *checker) add(severity sim.Severity, fix, format string, args ...any) {
	c.findings = append(c.findings, *finding(sim.TensorMap, severity, fix, format, args...))
}

func (c *checker) fail(fix, format string, args ...any) { c.add(sim.Error, fix, format, args...) }

func finding(code sim.Code, severity sim.Severity, fix, format string, args ...any) *sim.Finding {
	return &sim.Finding{Code: code, Severity: severity, Message: fmt.Sprintf(format, args...), Fix: fix, Count: 1}
}

func (c *checker) rules() {
	c.enums()
	c.address()
	if !c.rank() || !c.lengths() {
		return
	}
	c.dims()
	c.strides()
	if c.Im2col != nil {
		c.im2col()
	} else {
		c.box()
	}
	c.row()
	c.elementStrides()
}

func (c *checker) enums() {
	c.enum("tensorDataType", uint8(c.Type), dataTypeNames, "the packed types 13 to 15 need Blackwell")
	c.enum("interleave", uint8(c.Interleave), interleaveNames, "")
	c.enum("swizzle", uint8(c.Swizzle), "none 32B 64B 128B", "the 128B_ATOM modes 4 to 6 need Blackwell")
	c.enum("l2Promotion", uint8(c.L2Promotion), l2PromotionNames, "")
	c.enum("oobFill", uint8(c.OOBFill), oobFillNames, "")
	if c.OOBFill == FillNaN && c.Type.Size() > 0 && !c.Type.Element().IsFloat() {
		c.fail("use oobFill 0 (zero)", "NaN fill needs a floating-point type of 16 bits or more, but the map's type is %v", c.Type)
	}
	if c.Interleave == Interleave32B && c.Swizzle != smem.Swizzle32B {
		c.fail("use swizzle 32B", "interleave 32B needs swizzle 32B, but swizzle is %v", c.Swizzle)
	}
}

func (c *checker) enum(name string, value uint8, names, remark string) {
	if int(value) <= strings.Count(names, " ") {
		return
	}
	choices := strings.Fields(names)
	for i, choice := range choices {
		choices[i] = fmt.Sprintf("%d (%s)", i, choice)
	}
	if remark != "" {
		remark = " (" + remark + ")"
	}
	c.fail("use "+oneOf(choices), "%s is %d, but sm_90 has only 0 to %d%s", name, value, len(choices)-1, remark)
}

// alignment returns what the address and the strides must be multiples of. If that is not the usual 16 bytes, reason is
// a phrase for the message that says why.
func (c *checker) alignment() (bytes uint64, reason string) {
	if c.Interleave == Interleave32B {
		return 32, " with interleave 32B"
	}
	return granuleBytes, ""
}

func (c *checker) address() {
	align, reason := c.alignment()
	switch rest := c.Address % align; {
	case c.Address >= addressLimit:
		c.fail("pass a device pointer", "globalAddress %#x is not below 2^57", c.Address)
	case rest != 0:
		c.fail(fmt.Sprintf("start the tensor at %#x or %#x, or copy it to an aligned buffer", c.Address-rest, c.Address-rest+align),
			"globalAddress %#x must be a multiple of %d%s, but the remainder is %d", c.Address, align, reason, rest)
	}
}

// rank checks the rank, and reports whether it is sound enough for the arrays to be checked too.
func (c *checker) rank() bool {
	const pad = "add dimensions of extent 1"
	switch rank := len(c.Dims); {
	case rank > maxRank:
		c.fail("merge contiguous dimensions, or move the outer ones into the address", "the rank is %d, above the limit of %d", rank, maxRank)
	case rank == 0:
		c.fail("give 1 to 5 dimensions", "the rank is 0")
	case rank < 3 && c.Im2col != nil:
		c.fail(pad, "the rank is %d, but an im2col map needs 3 to 5: channels, 1 to 3 spatial dimensions, and images", rank)
	case rank < 3 && c.Interleave != InterleaveNone:
		c.fail(pad+", or use no interleave", "the rank is %d, but an interleaved map needs at least 3", rank)
		return true
	default:
		return true
	}
	return false
}

// lengths reports whether every array has as many entries as the rank calls for.
func (c *checker) lengths() bool {
	rank, before := len(c.Dims), len(c.findings)
	need := func(name string, have, want int, which string) {
		if have != want {
			c.fail("give one for each "+which, "%s has length %d, but a map of rank %d needs %d", name, have, rank, want)
		}
	}
	need("globalStrides", len(c.StridesBytes), rank-1, "dimension but the innermost, which is always dense")
	if c.Im2col != nil {
		need("pixelBoxLowerCorner", len(c.Im2col.Lower), rank-2, "spatial dimension")
		need("pixelBoxUpperCorner", len(c.Im2col.Upper), rank-2, "spatial dimension")
	} else {
		need("boxDim", len(c.Box), rank, "dimension")
	}
	if len(c.ElementStrides) > 0 {
		need("elementStrides", len(c.ElementStrides), rank, "dimension")
	}
	return len(c.findings) == before
}

func (c *checker) dims() {
	for i, dim := range c.Dims {
		if 1 <= dim && dim <= maxDim {
			continue
		}
		name := dimsArray().entry(i, len(c.Dims))
		switch {
		case dim == 0:
			c.fail("use "+showChanged(dimsArray(), c.Dims, i, 1)+", or skip the launch when the tensor is empty", "%s is 0, but must be at least 1", name)
		case int64(dim) == int64(int32(dim)):
			c.fail("compute it in 64 bits, which may give "+showChanged(dimsArray(), c.Dims, i, uint64(uint32(dim))),
				"%s is %d, above the limit of 2^32; it looks like an int32 that wrapped to %d", name, dim, int32(dim))
		default:
			c.fail("use at most "+showChanged(dimsArray(), c.Dims, i, maxDim)+", or split the dimension in two", "%s is %d, above the limit of 2^32", name, dim)
		}
	}
}

func (c *checker) strides() {
	align, reason := c.alignment()
	for i, stride := range c.StridesBytes {
		switch rest := stride % align; {
		case stride >= strideLimit:
			c.hugeStride(i, align)
		case rest != 0:
			fix := "pad the tensor to " + c.showChangedStride(i, min(stride-rest+align, strideLimit-align))
			if stride > rest {
				fix += fmt.Sprintf("; the legal stride below is %d bytes", stride-rest)
			}
			c.fail(fix, "%s is %d bytes and must be a multiple of %d%s, but the remainder is %d", c.strideEntry(i), stride, align, reason, rest)
		}
	}
}

func (c *checker) hugeStride(i int, align uint64) {
	stride := c.StridesBytes[i]
	fix, cause := "use at most "+c.showChangedStride(i, strideLimit-align), ""
	// A negative int32 that is widened and then scaled lands just below a large power of two:
	// 2^64, or 2^61 where bits were counted and divided by 8.
	width := bits.Len64(stride)
	below, size := uint64(1)<<width-stride, uint64(max(c.Type.Size(), 1))
	if width > 56 && below <= size<<31 {
		cause = fmt.Sprintf("; it looks like a negative stride, or an int32 that wrapped to -%d elements", below/size)
		fix = "compute strides in 64 bits, and keep them positive"
		if packed := c.packedStride(i); packed < strideLimit && packed%align == 0 {
			fix += "; a packed tensor has " + c.showChangedStride(i, packed)
		}
	}
	c.fail(fix, "%s is %d bytes, but must be below 2^40%s", c.strideEntry(i), stride, cause)
}

// packedStride is the smallest StridesBytes[i] at which dimension i+1 does not overlap the dimensions inside it, even
// if their strides are not in rising order.
func (c *checker) packedStride(i int) uint64 {
	extent := saturatingProduct(c.Dims[0], uint64(c.Type.Size()))
	for j, stride := range c.StridesBytes[:i] {
		extent = max(extent, saturatingProduct(c.Dims[j+1], stride))
	}
	return extent
}

func saturatingProduct(a, b uint64) uint64 {
	if hi, lo := bits.Mul64(a, b); hi == 0 {
		return lo
	}
	return ^uint64(0)
}

func (c *checker) elementStrides() {
	for i, step := range c.ElementStrides {
		if legal := min(max(step, 1), maxElementStride); step != legal {
			c.fail("use "+showChanged(elementStridesArray(), c.ElementStrides, i, legal),
				"%s is %d, but must be 1 to %d", elementStridesArray().entry(i, len(c.Dims)), step, maxElementStride)
		}
	}
}
