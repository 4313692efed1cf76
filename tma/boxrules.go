package tma

import (
	"fmt"

	"github.com/hopsim/hopsim/smem"
)

// box checks the outer dimensions of a tiled box.
func (c *checker) box() {
	for i := 1; i < len(c.Box); i++ {
		switch extent := c.Box[i]; {
		case extent == 0:
			c.fail("use "+showChanged(boxArray(), c.Box, i, 1), "%s is 0, but must be at least 1", boxArray().entry(i, len(c.Box)))
		case extent > maxBox:
			copies, each := split(extent, maxBox, 1)
			c.fail(fmt.Sprintf("use %d copies of %s", copies, showChanged(boxArray(), c.Box, i, each)),
				"%s is %d, above the limit of %d", boxArray().entry(i, len(c.Box)), extent, maxBox)
		}
	}
}

// split covers total with the fewest equal parts of at most limit, each a multiple of unit.
func split(total, limit, unit uint32) (parts, each uint32) {
	parts = (total-1)/limit + 1
	return parts, ((total-1)/parts/unit + 1) * unit
}

// row checks the innermost dimension of a box: boxDim[0] or channelsPerPixel.
func (c *checker) row() {
	elements, size, bytes := c.rowElements(), uint32(c.Type.Size()), c.rowBytes()
	unit, limit, span := uint32(1), uint32(maxBox), 0
	if size > 0 && c.Interleave == InterleaveNone {
		unit = granuleBytes / size
		span = c.Swizzle.SpanBytes()
		if span > 0 {
			limit = uint32(span) / size
		}
	}
	if elements == 0 {
		c.fail("use "+c.showChangedRow(unit), "%s is 0, but must be at least 1", c.rowEntry())
		return
	}
	if elements <= limit && elements%unit == 0 {
		return
	}

	copies, each := split(elements, limit, unit)
	fix := "use " + c.showChangedRow(each)
	if copies > 1 {
		fix = fmt.Sprintf("use %d copies of %s", copies, c.showChangedRow(each))
	} else if each > unit {
		fix += " or " + c.showChangedRow(each-unit)
	}
	if elements > maxBox {
		c.fail(fix, "%s is %d, above the limit of %d", c.rowEntry(), elements, maxBox)
	}
	if elements%unit != 0 {
		c.fail(fix, "%s is %d elements of %v, or %d bytes, and must be a multiple of %d bytes, but the remainder is %d",
			c.rowEntry(), elements, c.Type, bytes, granuleBytes, bytes%granuleBytes)
	}
	if span > 0 && bytes > span {
		c.fail(fix+c.widerRows(), "%s is %d elements of %v, or %d bytes, which exceeds the %d-byte span of swizzle %v",
			c.rowEntry(), elements, c.Type, bytes, span, c.Swizzle)
	}
}

// widerRows lists the other ways to copy a row that exceeds the swizzle span.
func (c *checker) widerRows() string {
	var ways string
	if c.Im2col == nil && len(c.Dims) < maxRank {
		ways = ", or an extra dimension that counts the spans"
	}
	for s := c.Swizzle + 1; s <= smem.Swizzle128B; s++ {
		if c.rowBytes() <= s.SpanBytes() {
			ways += fmt.Sprintf(", or swizzle %v", s)
			break
		}
	}
	if c.rowElements() <= maxBox {
		ways += ", or no swizzle"
	}
	return ways
}

// cornerBits is the width of each im2col corner and offset: the spatial dimensions share 16 bits.
func cornerBits(rank int) int { return 16 / (rank - 2) }

func spatialName(i int) string { return "WHD"[i-1 : i] }

func (c *checker) im2col() {
	switch pixels := c.Im2col.Pixels; {
	case pixels == 0:
		c.fail("use pixelsPerColumn 1", "pixelsPerColumn is 0, but must be at least 1")
	case pixels > maxPixels:
		copies, each := split(pixels, maxPixels, 1)
		c.fail(fmt.Sprintf("use %d copies of pixelsPerColumn %d", copies, each), "pixelsPerColumn is %d, above the limit of %d", pixels, maxPixels)
	}
	c.corner(array{"pixelBoxLowerCorner", "lower"}, c.Im2col.Lower)
	c.corner(array{"pixelBoxUpperCorner", "upper"}, c.Im2col.Upper)
	for i := 1; i < len(c.Dims)-1; i++ {
		if lo, hi := c.walkRange(i); lo > hi && 1 <= c.Dims[i] && c.Dims[i] <= maxDim {
			c.fail(fmt.Sprintf("lower the lower corner or raise the upper corner of %s by %d in all", spatialName(i), lo-hi),
				"the im2col walk is empty in %s: it runs from the lower corner, %d, to extent - 1 + upper corner, %d", spatialName(i), lo, hi)
		}
	}
}

func (c *checker) corner(a array, corner []int32) {
	limit := int32(1) << (cornerBits(len(c.Dims)) - 1)
	for i, v := range corner {
		if legal := min(max(v, -limit), limit-1); v != legal {
			c.fail("use "+showChanged(a, corner, i, legal), "%s is %d, but at rank %d must be %d to %d",
				a.entry(i, len(corner)), v, len(c.Dims), -limit, limit-1)
		}
	}
}
