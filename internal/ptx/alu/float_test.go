package alu_test

import (
	"math"
	"math/big"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/x448/float16"

	"github.com/hopsim/hopsim/internal/ptx/alu"
)

// format is a binary floating-point format, read here without the code under test.
type format struct {
	name               string
	exponent, fraction int
}

func (f format) value(bits uint64) *big.Float {
	fraction, exponent := bits&low(f.fraction), int(bits>>f.fraction&low(f.exponent))
	if exponent > 0 {
		fraction |= 1 << f.fraction
	}
	x := new(big.Float).SetPrec(4400).SetUint64(fraction)
	x.SetMantExp(x, max(exponent, 1)-int(low(f.exponent-1))-f.fraction)
	if bits>>(f.exponent+f.fraction)&1 == 1 {
		x.Neg(x)
	}
	return x
}

// round finds x's neighbours by bisection, and picks one.
func (f format) round(x *big.Float, mode string) uint64 {
	abs, below, infinity := new(big.Float).Abs(x), uint64(0), low(f.exponent)<<f.fraction
	for step := uint64(1) << (f.exponent + f.fraction - 1); step > 0; step /= 2 {
		if below+step < infinity && f.value(below+step).Cmp(abs) <= 0 {
			below += step
		}
	}
	middle := f.value(below)
	inexact := middle.Cmp(abs) != 0
	side := abs.Cmp(middle.SetMantExp(middle.Add(middle, f.value(below+1)), -1))
	if mode == "rn" && (side > 0 || side == 0 && below&1 == 1) ||
		inexact && (mode == "rp" && x.Sign() > 0 || mode == "rm" && x.Sign() < 0) {
		below++
	}
	if x.Signbit() {
		below |= 1 << (f.exponent + f.fraction)
	}
	return below
}

// draw gives a finite value other than zero. Its exponent is often near 0 or an end of the range, and its
// fraction is often short, so that sums cancel, underflow, overflow and tie.
func (f format) draw(r *rand.Rand) uint64 {
	top := low(f.exponent)
	exponent := u{r.Uint64N(top), r.Uint64N(3), top - 1, top/2 + r.Uint64N(3), top / 2}[r.IntN(5)]
	fraction := r.Uint64() << r.IntN(f.fraction) & low(f.fraction)
	return r.Uint64N(2)<<(f.exponent+f.fraction) | max(exponent<<f.fraction|fraction, 1)
}

func formats() []format {
	return []format{{"f64", 11, 52}, {"f32", 8, 23}, {"f16", 5, 10}, {"bf16", 8, 7}}
}

func TestRoundingAgainstBig(t *testing.T) {
	r := rand.New(rand.NewPCG(9, 10))
	for _, f := range formats() {
		for _, mode := range strings.Fields("rn rz rm rp") {
			for range 150 {
				in := u{f.draw(r), f.draw(r), f.draw(r)}
				a, b, c := f.value(in[0]), f.value(in[1]), f.value(in[2])
				check := func(opcode, types string, exact *big.Float, in ...uint64) {
					if text := opcode + "." + mode + "." + types; exact.Sign() != 0 {
						require.Equal(t, f.round(exact, mode), compile(t, text, len(in))(in...)[0], "%s %#x", text, in)
					}
				}
				z := func() *big.Float { return new(big.Float) }
				if mode == "rn" || f.fraction > 10 {
					check("add", f.name, z().Add(a, b), in[:2]...)
					check("sub", f.name, z().Sub(a, b), in[:2]...)
					check("mul", f.name, z().Mul(a, b), in[:2]...)
					check("fma", f.name, z().Add(z().Mul(a, b), c), in...)
				}
				if f.fraction > 10 {
					check("div", f.name, z().Quo(a, b), in[:2]...)
					check("rcp", f.name, z().Quo(big.NewFloat(1), a), in[0])
					check("sqrt", f.name, z().SetPrec(300).Set(z().Sqrt(z().Abs(a))), in[0]&low(f.exponent+f.fraction))
				}
				if wide := formats()[0]; f != wide {
					bits := math.Float64bits(r.NormFloat64())
					check("cvt", f.name+".f64", wide.value(bits), bits)
				}
				for _, source := range strings.Fields("s32 u64 s64") {
					bits := edgy(r)
					check("cvt", f.name+"."+source, z().SetInt(valueOf(source, bits)), bits)
				}
			}
		}
	}
}

func TestEveryHalfAgainstFloat16(t *testing.T) {
	widen, narrow := compile(t, "cvt.f32.f16", 1), compile(t, "cvt.rn.f16.f32", 1)
	for bits := range uint64(1 << 16) {
		if half := float16.Frombits(uint16(bits)); half.IsFinite() {
			wide := f(half.Float32())
			require.Equal(t, wide, widen(bits)[0])
			for _, near := range (u{wide + 0xFFF, wide + 0x1000, wide + 0x1001}) {
				require.Equal(t, uint64(float16.Fromfloat32(math.Float32frombits(uint32(near)))), narrow(near)[0])
			}
		}
	}
}

func TestIntegerConversionsFillTheRegister(t *testing.T) {
	r, names := rand.New(rand.NewPCG(11, 12)), strings.Fields("u8 s8 u16 s16 u32 s32 u64 s64")
	for _, dst := range names {
		least, most := big.NewInt(0), valueOf(dst, math.MaxUint64)
		if dst[0] == 's' {
			least, most = valueOf(dst, 1<<(widthOf(dst)-1)), valueOf(dst, low(widthOf(dst)-1))
		}
		for _, src := range names {
			var in, out alu.Vector
			for i := range in {
				in[i] = edgy(r)
			}
			run := func(text string) {
				op, err := decode(text+dst+"."+src, 1)
				require.NoError(t, err)
				op.Eval(&alu.Operands{Dst: [2]*alu.Vector{&out}, Src: [5]*alu.Vector{&in}}, len(in))
			}
			for i, bits := range in {
				x := valueOf(src, bits)
				run("cvt.")
				require.Equal(t, wrapped(valueOf(dst, wrapped(x, 64)), 64), out[i], "%s.%s %#x", dst, src, bits)
				if x.Cmp(least) < 0 {
					run("cvt.sat.")
					require.Equal(t, wrapped(least, 64), out[i])
				} else if x.Cmp(most) > 0 {
					run("cvt.sat.")
					require.Equal(t, wrapped(most, 64), out[i])
				}
			}
		}
	}
}
