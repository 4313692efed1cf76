package tma

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/smem"
)

// maxSharedBytes is the most shared memory that a CTA can have on sm_90.
const maxSharedBytes = 227 << 10

// advise reports what the encoder accepts but the author may not intend.
func (c *checker) advise() {
	if c.Interleave != InterleaveNone {
		c.add(sim.Note, "", "the map encodes, but NVIDIA does not publish how an interleaved map is addressed, so its copies are not simulated")
		return
	}
	c.adviseSteps()
	c.adviseBox()
	c.adviseTensor()
	if c.RoundsOnLoad() {
		c.add(sim.Note, "use type f32 to copy all 32 bits", "a load of type %v rounds each element to 10 fraction bits", c.Type)
	}
}

func (c *checker) adviseSteps() {
	ignored := func(i int, why string) {
		if step := c.elementStride(i); step != 1 {
			c.add(sim.Warning, "use "+showChanged(elementStridesArray(), c.ElementStrides, i, 1),
				"%s is %d and is taken as 1: %s", elementStridesArray().entry(i, len(c.Dims)), step, why)
		}
	}
	ignored(0, "without interleave, TMA cannot step along the innermost dimension")
	if c.Im2col != nil {
		ignored(len(c.Dims)-1, "a step between the images of an im2col walk is not documented")
	}
}

func (c *checker) adviseBox() {
	if bytes := c.FootprintBytes(); bytes > maxSharedBytes {
		c.add(sim.Warning, "use a smaller box", "a box spans %d bytes of shared memory, but a CTA has at most %d", bytes, maxSharedBytes)
	}
	if row, pitch := c.rowBytes(), c.PitchBytes(); row < pitch {
		c.add(sim.Note, fmt.Sprintf("allocate %d bytes, or use %s", c.FootprintBytes(), c.showChangedRow(uint32(pitch/c.Type.Size()))),
			"rows of %d bytes are padded to the %d-byte span of the swizzle: a box spans %d bytes of shared memory, but a load completes %d",
			row, pitch, c.FootprintBytes(), c.BoxBytes())
	}
	if c.Im2col != nil {
		return
	}
	for i, extent := range c.Box {
		if uint64(extent) > c.Dims[i] {
			c.add(sim.Note, "", "%s is %d, but the tensor's extent there is %d: loads fill the excess and count its bytes, and stores drop it",
				boxArray().entry(i, len(c.Box)), extent, c.Dims[i])
		}
	}
}

func (c *checker) adviseTensor() {
	if c.Address == 0 {
		// The driver's manual asks only for alignment. The version is from CUTLASS's grouped GEMMs, which avoid null for
		// this reason (sm90_mma_array_tma_gmma_ss_warpspecialized.hpp).
		c.add(sim.Warning, "if the address is set later, encode the map with any aligned device pointer",
			"globalAddress is null: drivers older than CUDA 12.6 refuse that, and with a newer one the map needs an address before its first copy")
	}
	if c.Swizzle != smem.SwizzleNone && c.Address%128 != 0 {
		c.add(sim.Note, "", "globalAddress %#x meets the driver's 16-byte alignment, but the CUDA Programming Guide asks for 128 with a swizzle", c.Address)
	}
	if row := c.Dims[0] * uint64(c.Type.Size()); row%granuleBytes != 0 {
		c.findings = append(c.findings, *finding(sim.StoreOverrun, sim.Note, "",
			"the tensor's rows are %d bytes and stores clip in units of %d, so a store at the edge also writes the %d bytes after each row",
			row, granuleBytes, -row%granuleBytes))
	}
	c.adviseOverlap()
}

// adviseOverlap notes dimensions that share bytes, as they do when a stride is given in elements. It takes them in the
// order of their strides, because a view that only permutes a tensor, as attention's do, is ordinary.
func (c *checker) adviseOverlap() {
	var byStride []int
	for i := range c.StridesBytes {
		if c.Dims[i+1] > 1 {
			byStride = append(byStride, i)
		}
	}
	slices.SortStableFunc(byStride, func(i, j int) int { return cmp.Compare(c.StridesBytes[i], c.StridesBytes[j]) })
	spanBytes := saturatingProduct(c.Dims[0], uint64(c.Type.Size()))
	for _, i := range byStride {
		stride := c.StridesBytes[i]
		if stride < spanBytes {
			c.add(sim.Note, "", "%s is %d bytes, less than the %d that the dimensions inside it span: the encoder accepts such an overlapping view",
				c.strideEntry(i), stride, spanBytes)
		}
		spanBytes = max(spanBytes, saturatingProduct(c.Dims[i+1], stride))
	}
}
