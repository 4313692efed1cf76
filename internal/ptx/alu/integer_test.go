package alu_test

import (
	"math/big"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// edgy draws bits that are often small, or near a power of two of either sign.
func edgy(r *rand.Rand) uint64 {
	switch r.IntN(4) {
	case 0:
		return r.Uint64N(70)
	case 1:
		return 1<<(r.IntN(8)*8+7) + r.Uint64N(3) - 1
	case 2:
		return -r.Uint64N(4)
	}
	return r.Uint64()
}

func valueOf(t string, bits uint64) *big.Int {
	x, width := new(big.Int).SetUint64(bits&low(widthOf(t))), widthOf(t)
	if t[0] == 's' && x.Bit(width-1) == 1 {
		x.Sub(x, new(big.Int).Lsh(big.NewInt(1), uint(width)))
	}
	return x
}

func wrapped(x *big.Int, width int) uint64 {
	return new(big.Int).And(x, new(big.Int).SetUint64(low(width))).Uint64()
}

func TestIntegersAgainstBig(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	for _, name := range strings.Fields("u16 s16 u32 s32 u64 s64") {
		width := widthOf(name)
		for range 200 {
			in := u{edgy(r), edgy(r), edgy(r)}
			a, b, c := valueOf(name, in[0]), valueOf(name, in[1]), valueOf(name, in[2])
			check := func(text string, sources int, want *big.Int, width int) {
				require.Equal(t, wrapped(want, width), compile(t, text, sources)(in[:sources]...)[0], "%s %#x", text, in)
			}
			z := func() *big.Int { return new(big.Int) }
			product, count := z().Mul(a, b), uint(min(uint32(in[1]), 64))
			check("add."+name, 2, z().Add(a, b), width)
			check("sub."+name, 2, z().Sub(a, b), width)
			check("mad.lo."+name, 3, z().Add(product, c), width)
			check("mul.hi."+name, 2, z().Rsh(product, uint(width)), width)
			check("mad.hi."+name, 3, z().Add(z().Rsh(product, uint(width)), c), width)
			check("sad."+name, 3, z().Add(z().Abs(z().Sub(a, b)), c), width)
			check("shr."+name, 2, z().Rsh(a, count), width)
			check("shl.b"+name[1:], 2, z().Lsh(a, count), width)
			if width < 64 {
				check("mul.wide."+name, 2, product, 2*width)
				check("mad.wide."+name, 3, z().Add(product, z().SetUint64(in[2])), 2*width)
			}
			if b.Sign() != 0 {
				check("div."+name, 2, z().Quo(a, b), width)
				check("rem."+name, 2, z().Rem(a, b), width)
			}
			if name[0] == 's' {
				check("abs."+name, 1, z().Abs(a), width)
				check("neg."+name, 1, z().Neg(a), width)
			}
			order, least, most := a.Cmp(b), a, b
			if order > 0 {
				least, most = b, a
			}
			check("min."+name, 2, least, width)
			check("max."+name, 2, most, width)
			for operator, holds := range map[string]bool{
				"eq": order == 0, "ne": order != 0, "lt": order < 0, "le": order <= 0, "gt": order > 0, "ge": order >= 0,
			} {
				got := compile(t, "setp."+operator+"."+name, 2)(in[:2]...)
				require.Equal(t, [2]bool{holds, !holds}, [2]bool{got[0] == 1, got[1] == 1}, "%s %s %#x", operator, name, in)
			}
		}
	}
}

func TestCarryChains(t *testing.T) {
	r := rand.New(rand.NewPCG(5, 6))
	for _, opcode := range []string{"add", "sub"} {
		first, second := compile(t, opcode+".cc.u32", 2), compile(t, opcode+"c.u32", 2)
		for range 500 {
			a, b := edgy(r), edgy(r)
			lo := first(a, b)
			want := map[string]uint64{"add": a + b, "sub": a - b}[opcode]
			require.Equal(t, want, second(a>>32, b>>32, lo[1])[0]<<32|lo[0])
		}
	}
	first, second := compile(t, "mad.lo.cc.u64", 3), compile(t, "madc.hi.cc.u64", 3)
	for range 500 {
		a, b, c := edgy(r), edgy(r), edgy(r)
		want := new(big.Int).Mul(valueOf("u64", a), valueOf("u64", b))
		want.Add(want, valueOf("u64", c)).Add(want, new(big.Int).Lsh(valueOf("u64", c), 64))
		lo := first(a, b, c)
		require.Equal(t, wrapped(want, 64), lo[0])
		require.Equal(t, [2]uint64{wrapped(want.Rsh(want, 64), 64), uint64(want.Bit(64))}, second(a, b, c, lo[1]))
	}
}

func TestBitFieldsBitByBit(t *testing.T) {
	r := rand.New(rand.NewPCG(7, 8))
	for _, name := range strings.Fields("u32 s32 u64 s64") {
		bfe, bfi, msb := compile(t, "bfe."+name, 3), compile(t, "bfi.b"+name[1:], 4), uint64(widthOf(name)-1)
		for range 2000 {
			a, b, position, length := r.Uint64(), r.Uint64(), edgy(r), edgy(r)
			at, n := position&255, length&255
			field, merged := uint64(0), b&low(widthOf(name))
			for i := range msb + 1 {
				if i < n && at+i <= msb {
					field |= a >> (at + i) & 1 << i
					merged = merged&^(1<<(at+i)) | a>>i&1<<(at+i)
				} else if name[0] == 's' && n > 0 {
					field |= a >> min(at+n-1, msb) & 1 << i
				}
			}
			require.Equal(t, field, bfe(a, position, length)[0])
			require.Equal(t, merged, bfi(a, b, position, length)[0])
		}
	}
}
