package alu_test

import (
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hopsim/hopsim/internal/ptx/alu"
)

func decode(text string, sources int) (alu.Op, error) {
	words := strings.Split(text, ".")
	return alu.Decode(words[0], words[1:], 1+sources)
}

func widthOf(t string) int {
	switch {
	case t == "pred":
		return 1
	case t == "e4m3x2" || t == "e5m2x2" || strings.HasSuffix(t, "16"):
		return 16
	case strings.HasSuffix(t, "64"):
		return 64
	case strings.HasSuffix(t, "8"):
		return 8
	}
	return 32
}

func low(bits int) uint64 { return math.MaxUint64 >> (64 - bits) }

// compile makes an instruction a function of one lane, whose results are cut to their types. It puts noise above
// each source's type, and uses the first source's register as the destination too.
func compile(t *testing.T, text string, sources int) func(in ...uint64) [2]uint64 {
	t.Helper()
	op, err := decode(text, sources)
	require.NoError(t, err, text)
	noise := rand.New(rand.NewPCG(1, 2))
	o := alu.Operands{Src: [5]*alu.Vector{{}, {}, {}, {}, {}}}
	o.Dst = [2]*alu.Vector{o.Src[0], {}}
	srcs, dsts := append(op.Srcs, "pred"), append(op.Dsts, "pred")
	return func(in ...uint64) (out [2]uint64) {
		for i, x := range in {
			mask := low(widthOf(srcs[i]))
			o.Src[i][1] = x&mask | noise.Uint64()&^mask
		}
		o.Dst[0][2] = 7
		op.Eval(&o, 2)
		if o.Dst[0][2] != 7 {
			t.Fatalf("%s wrote past its lanes", text)
		}
		return [2]uint64{o.Dst[0][1] & low(widthOf(dsts[0])), o.Dst[1][1] & 1}
	}
}

func f(x float32) uint64 { return uint64(math.Float32bits(x)) }
func d(x float64) uint64 { return math.Float64bits(x) }

type u = []uint64

// The expected values are worked from the PTX ISA's pseudocode, tables and examples.
func TestCornerCases(t *testing.T) {
	const nan, inf, minus0, ones = 0x7FFFFFFF, 0x7F800000, 0x80000000, 0xFFFFFFFF
	for _, c := range []struct {
		text string
		in   u
		want uint64
	}{
		{"add.sat.s32", u{0x7FFFFFFF, 1}, 0x7FFFFFFF},
		{"sub.s32.sat", u{minus0, 1}, minus0},
		{"add.u16x2", u{0x0001FFFF, 0x00010002}, 0x00020001},
		{"mad.hi.sat.s32", u{1 << 30, 1 << 30, 0x7FFFFFF0}, 0x7FFFFFFF},
		{"mul24.hi.u32", u{ones, 0x800000}, 0x7FFFFF80},
		{"mad24.lo.s32", u{0xFFFFFF, 3, 10}, 7},
		{"div.s32", u{5, 0}, ones},
		{"rem.u32", u{5, 0}, ones},
		{"min.relu.s16x2", u{0xFFFF0005, 0x00020003}, 3},
		{"max.u16x2", u{0xFFFF0005, 0x00020007}, 0xFFFF0007},
		{"dp4a.u32.s32", u{0xFF010203, 0xFF020202, 300}, 57},
		{"dp2a.hi.s32.u32", u{0xFFFF0002, 0x0380FFFF, 1}, 254},
		{"popc.b32", u{0xF00F}, 8},
		{"clz.b64", u{0}, 64},
		{"bfind.s32", u{ones}, ones},
		{"bfind.shiftamt.u32", u{0x100}, 23},
		{"brev.b32", u{6}, 0x60000000},
		{"fns.b32", u{0xAAAAAAAA, 3, 1}, 3},
		{"fns.b32", u{0xAAAAAAAA, 2, ones}, 1},
		{"fns.b32", u{0xAAAAAAAA, 2, 3}, 7},
		{"fns.b32", u{0xAAAAAAAA, 2, 0}, ones},
		{"szext.wrap.u32", u{ones, 32}, 0},
		{"szext.clamp.s32", u{0x1F4, 5}, 0xFFFFFFF4},
		{"bmsk.wrap.b32", u{1, 2}, 6},
		{"bmsk.clamp.b32", u{28, 40}, 0xF0000000},
		{"cnot.b16", u{0}, 1},
		{"xor.pred", u{1, 1}, 0},
		{"lop3.b32", u{0xF0, 0xCC, 0xAA, 0x1A}, 0x1A},
		{"shf.l.wrap.b32", u{0x80000001, 0x80000001, 33}, 3},
		{"shf.r.clamp.b32", u{1, 2, 99}, 2},
		{"prmt.b32", u{0x33221180, 0x77665544, 0x7481}, 0x7744FF11},
		{"prmt.b32.f4e", u{0x33221100, 0x77665544, 3}, 0x66554433},
		{"prmt.b32.b4e", u{0x33221100, 0x77665544, 1}, 0x66770011},
		{"prmt.b32.rc8", u{0x33221100, 0x77665544, 6}, 0x22222222},
		{"prmt.b32.ecl", u{0x33221100, 0x77665544, 1}, 0x33221111},
		{"prmt.b32.ecr", u{0x33221100, 0x77665544, 2}, 0x22221100},
		{"prmt.b32.rc16", u{0x33221100, 0x77665544, 1}, 0x33223322},
		{"vabsdiff4.u32.u32.u32.add", u{0x00FF0510, 0x01001005, 1000}, 1278},
		{"vadd2.s32.s32.s32.sat", u{0x7FFF8000, 0x0001FFFF, 9}, 0x7FFF8000},
		{"vavrg4.s32.s32.s32", u{0x01FF, 0x02FE, 0}, 0x02FE},
		{"vset4.s32.u32.lt", u{0xFF01, 0x0001, 0}, 0x0100},
		{"vshl.u32.u32.u32.clamp.add", u{3, 4, 1}, 49},
		{"vsub.u32.u32.u32.sat.max", u{3, 4, 2}, 2},

		{"add.f32", u{inf, inf | minus0}, nan},
		{"add.ftz.f32", u{1, 0x00800000}, 0x00800000},
		{"mul.ftz.f32", u{0x80800000, f(0.5)}, minus0},
		{"add.sat.f32", u{nan, 0}, 0},
		{"add.rm.f32", u{0, 0}, 0},
		{"sub.rm.f64", u{d(1), d(1)}, 1 << 63},
		{"mul.f64", u{0, d(math.Inf(1))}, 0xFFF8 << 48},
		{"fma.rn.f32", u{f(1 + 0x1p-12), f(1 + 0x1p-12), f(0x1p-80)}, f(1 + 0x1p-11 + 0x1p-23)},
		{"fma.rn.relu.f16x2", u{0xBC003C00, 0x40004000, 0}, 0x4000},
		{"fma.rn.oob.f16x2", u{0x7FF77E00, 0x3C003C00, 0}, 0x7FFF},
		{"min.f32", u{0, minus0}, minus0},
		{"max.f32", u{minus0, 0}, 0},
		{"max.f32", u{nan, f(-2)}, f(-2)},
		{"min.f32", u{f(-3), f(-2)}, f(-3)},
		{"min.f64", u{d(2), d(math.NaN())}, d(2)},
		{"max.NaN.f32", u{0x7FC00000, inf}, nan},
		{"max.xorsign.abs.bf16", u{0xC000, 0x3F80}, 0xC000},
		{"neg.f16x2", u{0x3C008000}, 0xBC000000},
		{"abs.ftz.f32", u{minus0 | 1}, 0},
		{"copysign.f32", u{f(-1), f(3)}, f(-3)},
		{"testp.normal.f32", u{0}, 1},
		{"testp.subnormal.f64", u{1}, 1},
		{"testp.finite.f32", u{inf}, 0},
		{"div.approx.f32", u{f(8), f(-0x1p127)}, minus0},
		{"div.full.f32", u{f(0x1p127), f(0x1p127)}, f(1)},
		{"rcp.approx.ftz.f64", u{d(4) | 1}, d(0.25)},
		{"rsqrt.approx.ftz.f64", u{d(-1)}, nan << 32},
		{"rsqrt.approx.f32", u{minus0}, inf | minus0},
		{"ex2.approx.ftz.f32", u{f(-130)}, 0},
		{"ex2.approx.f16x2", u{0x4000FC00}, 0x44000000},
		{"lg2.approx.f32", u{f(1024)}, f(10)},
		{"cos.approx.f32", u{0}, f(1)},
		{"sin.approx.f32", u{inf}, nan},
		{"tanh.approx.bf16", u{0xFF80}, 0xBF80},

		{"setp.ne.f32", u{nan, 0}, 0},
		{"setp.ltu.f32", u{nan, 0}, 1},
		{"setp.eq.ftz.f32", u{1, minus0}, 1},
		{"setp.num.f64", u{0, d(1)}, 1},
		{"set.lt.xor.f32.s32", u{ones, 0, 0}, f(1)},
		{"set.gt.u32.f16x2", u{0x3C000000, 0x00003C00}, 0xFFFF0000},
		{"set.eq.bf16x2.bf16x2", u{0x3F800000, 0x8000}, 0x3F80},
		{"selp.b16", u{1, 2, 0}, 2},
		{"slct.u32.f32", u{1, 2, minus0}, 1},
		{"slct.u32.f32", u{1, 2, nan}, 2},

		{"cvt.rni.s32.f32", u{f(2.5)}, 2},
		{"cvt.rmi.s8.f32", u{f(-1e9)}, 0x80},
		{"cvt.rpi.ftz.s32.f32", u{1}, 0},
		{"cvt.rzi.s32.f32", u{nan}, 0},
		{"cvt.rzi.s32.f64", u{d(math.NaN())}, minus0},
		{"cvt.rzi.u64.f32", u{nan}, 1 << 63},
		{"cvt.rmi.f32.f32", u{f(-0.5)}, f(-1)},
		{"cvt.sat.f32.f32", u{f(7)}, f(1)},
		{"cvt.rna.tf32.f32", u{0x3F801000}, 0x3F802000},
		{"cvt.rn.tf32.f32", u{0x3F801000}, 0x3F800000},
		{"cvt.rna.satfinite.tf32.f32", u{inf}, 0x7F7FE000},
		{"cvt.rn.relu.bf16x2.f32", u{f(1), f(-1)}, 0x3F800000},
		{"cvt.rn.satfinite.f16.f32", u{inf | minus0}, 0xFBFF},
		{"cvt.rn.satfinite.e4m3x2.f32", u{f(1000), nan}, 0x7E7F},
		{"cvt.rn.satfinite.e5m2x2.f16x2", u{0xFC003C00}, 0xFB3C},
		{"cvt.rn.f16x2.e4m3x2", u{0x7EB8}, 0x5F00BC00},
		{"cvt.f32.bf16", u{0x3FC0}, f(1.5)},
		{"cvt.pack.sat.u8.s32.b32", u{300, ones, 0xABCD1234}, 0x1234FF00},
		{"cvt.pack.sat.s16.s32", u{0xFFFF0000, 5}, 0x80000005},
	} {
		assert.Equal(t, c.want, compile(t, c.text, len(c.in))(c.in...)[0], "%s %#x", c.text, c.in)
	}
}

func TestSecondDestination(t *testing.T) {
	assert.Equal(t, [2]uint64{0, 0}, compile(t, "setp.lt.and.s32", 3)(1, 2, 0))
	assert.Equal(t, [2]uint64{0, 1}, compile(t, "setp.gt.or.f32", 3)(f(1), f(2), 0))
	assert.Equal(t, [2]uint64{1, 1}, compile(t, "setp.le.f16x2", 2)(0x3C00BC00, 0x3C000000))
	assert.Equal(t, [2]uint64{4, 1}, compile(t, "lop3.and.b32", 5)(6, 12, 5, 0x80, 1))
}

func TestRefusals(t *testing.T) {
	for text, want := range map[string]string{
		"add.f32x2":                   "sm_100",
		"add.f32.f16":                 "sm_100",
		"cvt.rn.satfinite.e2m1x2.f32": "sm_100",
		"cvt.rn.satfinite.tf32.f32":   "sm_100",
		"cvt.rn.e4m3x2.f32":           "needs .satfinite",
		"cvt.s32.f32":                 "needs .rni, .rzi, .rmi or .rpi",
		"add.ftz.f64":                 ".ftz does not apply",
		"add.rn.rz.f32":               ".rz does not apply",
		"add.fast.s32":                ".fast does not apply",
		"add.s32.s32":                 ".s32 does not apply",
		"mul.s32":                     "needs .lo, .hi or .wide",
		"mul.wide.s64":                "not .s64",
		"setp.lt.b32":                 "needs .eq or .ne",
		"and":                         "needs the type",
		"fma.rn.f32":                  "takes 4 operands, not 3",
	} {
		_, err := decode(text, 2)
		assert.ErrorContains(t, err, want, text)
		assert.NotErrorIs(t, err, alu.ErrUnknown, text)
	}
	_, err := decode("mov.b32", 1)
	assert.ErrorIs(t, err, alu.ErrUnknown)
}

func BenchmarkWarp(b *testing.B) {
	for _, c := range []struct {
		text    string
		sources int
	}{
		{"add.s32", 2}, {"mad.lo.s32", 3}, {"mul.wide.s32", 2}, {"shr.s32", 2}, {"setp.lt.s32", 2}, {"selp.b32", 3},
		{"cvt.s64.s32", 1}, {"add.f32", 2}, {"fma.rn.f32", 3}, {"max.f32", 2}, {"cvt.rn.f16.f32", 1},
		{"cvt.f32.f16", 1}, {"ex2.approx.ftz.f32", 1}, {"fma.rn.f16x2", 3}, {"fma.rn.f64", 3},
	} {
		op, err := decode(c.text, c.sources)
		require.NoError(b, err)
		var src alu.Vector
		for i := range src {
			src[i] = 0x3F803C01 + uint64(i)
		}
		o := alu.Operands{Dst: [2]*alu.Vector{{}, {}}, Src: [5]*alu.Vector{&src, &src, &src}}
		b.Run(c.text, func(b *testing.B) {
			for b.Loop() {
				op.Eval(&o, 32)
			}
		})
	}
}
