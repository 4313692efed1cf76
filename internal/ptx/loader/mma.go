package loader

import (
	"fmt"
	"slices"

	"github.com/hopsim/hopsim/sim/dtype"
	"github.com/hopsim/hopsim/sm90"
)

// product is an instruction's part in the work of the tensor cores.
type product uint8

const (
	noProduct product = iota
	// syncProduct and asyncProduct write accumulators. The first sources are the old values, one for each destination.
	syncProduct
	asyncProduct
	// issuedProduct is the issue of a wgmma. Its sources are two descriptors, and then any registers of A.
	issuedProduct
)

func (c *compiler) decodeTensorCore() {
	switch {
	case c.in.Opcode == "wmma":
		c.fail("wmma is not implemented, because PTX does not say how its fragments are loaded; mma.sync and wgmma are")
	case c.mods.has("sp", "sp::ordered_metadata"):
		c.fail("the sparse forms are not implemented")
	case c.mods.has("b1", "s4", "u4"):
		c.fail("products of 1-bit and 4-bit integers are not implemented")
	default:
		c.need("sync")
		c.need("aligned")
		if c.in.Opcode == "mma" {
			c.decodeMMA()
		} else {
			c.decodeWgmma()
		}
	}
}

// takeProduct takes the shape and the types of D, A and B, and reports whether the machine has that product.
func (c *compiler) takeProduct() (p sm90.Product, ok bool) {
	c.mods = slices.DeleteFunc(c.mods, func(mod string) bool {
		var m, n, k int
		_, err := fmt.Sscanf(mod, "m%dn%dk%d", &m, &n, &k)
		if err == nil {
			p.M, p.N, p.K = m, n, k
		}
		return err == nil
	})
	p.D, p.A, p.B, p.Saturate = c.productType(), c.productType(), c.productType(), c.mods.has("satfinite")
	if err := p.Check(); err != nil {
		c.fail("%v", err)
	}
	return p, c.err == nil
}

func (c *compiler) productType() dtype.Type {
	t, _ := dtype.Parse(c.need("f32", "f16", "bf16", "tf32", "f64", "e4m3", "e5m2", "s32", "s8", "u8")) // Each is a name of a type.
	return t
}

// fragment gives the registers of a vector operand that holds elements of type t.
func (c *compiler) fragment(i, n int, t dtype.Type, written bool) []reg {
	literals := "b32"
	if t == dtype.F64 {
		literals = "f64"
	}
	return c.parts(c.operand(i), n, literals, written)
}

func (c *compiler) decodeMMA() {
	p, ok := c.takeProduct()
	if !ok {
		return
	}
	if c.mods.take("row", "col") != "row" || c.mods.take("row", "col") != "col" {
		c.fail("its layout must be .row.col")
	}
	if c.productType() != p.D {
		c.fail("C and D must have the same type")
	}
	c.mods.take("rn")
	c.operands(4, 4)
	na, nb, nd := p.Registers()
	src := slices.Concat(c.fragment(3, nd, p.D, false), c.fragment(1, na, p.A, false), c.fragment(2, nb, p.B, false))
	c.emit(instr{product: syncProduct, dst: c.fragment(0, nd, p.D, true), src: src, meets: mnemonic(c.in), run: func(w *warp, in *instr, active lanes) {
		if !w.converge(active) {
			return
		}
		// D may be any of the other operands, so the sum is made in a copy of C.
		copies := w.copyFragment(in.src)
		ready := w.m.MMA(in.op(active), &p, w.sourcesReady(in), copies[nd:nd+na], copies[nd+na:], copies[:nd])
		w.owed = max(w.owed, w.sourcesReady(in))
		for i, r := range in.dst {
			*w.overwrite(r, active, ready) = *copies[i]
		}
	}})
}

// fragments is scratch for the operands of products.
type fragments struct {
	// copies has room for the largest mma.sync, which is m16n8k16 of f64.
	copies         [16][sm90.WarpSize]uint64
	copied, result sm90.Fragment
}

// copyFragment gives copies of some registers, which last until the next call.
func (w *warp) copyFragment(regs []reg) sm90.Fragment {
	f := &w.p.fragments
	f.copied = f.copied[:0]
	for i, r := range regs {
		f.copies[i] = *w.get(r).lanes(&w.p.scratch[0])
		f.copied = append(f.copied, &f.copies[i])
	}
	return f.copied
}

// prepareProducts readies code that uses the tensor cores, and reports whether their results are inert.
func prepareProducts(code []instr, registers int) bool {
	if !slices.ContainsFunc(code, func(in instr) bool { return in.product != noProduct }) {
		return false
	}
	guardAccumulators(code, registers)
	return productsAreInert(code, registers)
}
