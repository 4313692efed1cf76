package syntax

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/hopsim/hopsim/sim"
)

const head = ".version 8.8\n.target sm_90a, debug\n.address_size 64\n"

func kernel(body string) string { return head + ".entry k() {\n" + body + "\n}\n" }

func parse(t *testing.T, src string) *Module {
	t.Helper()
	m, err := Parse("t.ptx", []byte(src))
	require.NoError(t, err)
	return m
}

const scopes = head + `.visible .entry k(.param .u64 .ptr .global .align 1 a, .param .align 64 .b8 m[128])
.maxntid 128, 1, 1 .explicitcluster
{
	.reg .b32 %r<2000000000>; .reg .v2 .f32 v; .reg .pred p;
	bra DONE;
	{ .reg .pred p, q; WAIT: setp.eq.u32 p|q, %r17, %tid.x; @!p bra WAIT; bra DONE; DONE: }
	{.reg .pred p;WAIT:@p bra.uni WAIT;}
	ld .global.L1::evict_last /* ; */
		.v2.f32 v, [ %r1 + -8 ];
	cp.async.bulk.tensor.2d [m+4, {%r1, 3}], v.y, _;
	T: .branchtargets DONE, LAST;
	brx.idx %r1, T;
DONE:	@p ret;
LAST:
}`

func TestScopesAndOperands(t *testing.T) {
	f := parse(t, scopes).Functions[0]
	assert.Equal(t, &Variable{Name: "a", Space: "param", Type: "u64", Bytes: 8, Align: 8, Pointer: true, Line: 4}, f.Params[0])
	assert.Equal(t, map[string][]int{"maxntid": {128, 1, 1}, "explicitcluster": {}}, f.Directives)
	assert.Equal(t, []Register{{"p", "pred"}, {"q", "pred"}, {"%r17", "b32"}, {"p", "pred"}, {"v.x", "f32"}, {"v.y", "f32"}, {"%r1", "b32"}, {"p", "pred"}}, f.Registers)
	for from, to := range map[int]int{0: 8, 2: 1, 3: 4, 4: 4} {
		assert.Equal(t, Operand{Kind: Label, Target: to}, f.Body[from].Operands[0], f.Body[from].Text)
	}
	reg := func(i int) Operand { return Operand{Kind: Reg, Register: i} }
	assert.Equal(t, []Operand{{Kind: Pair, Elements: []Operand{reg(0), reg(1)}}, reg(2), {Kind: Special, Name: "tid.x"}}, f.Body[1].Operands)
	assert.Equal(t, &Operand{Kind: Reg, Negated: true}, f.Body[2].Guard)
	assert.Equal(t, Instruction{
		Opcode: "ld", Modifiers: []string{"global", "L1::evict_last", "v2", "f32"}, Line: 11,
		Text:     "ld .global.L1::evict_last .v2.f32 v, [ %r1 + -8 ]",
		Operands: []Operand{{Kind: Vector, Elements: []Operand{reg(4), reg(5)}}, {Kind: Address, Offset: -8, Elements: []Operand{reg(6)}}},
	}, f.Body[5])
	coordinates := Operand{Kind: Vector, Elements: []Operand{reg(6), {Kind: Int, Bits: 3}}}
	assert.Equal(t, []Operand{{Kind: Address, Offset: 4, Elements: []Operand{{Kind: Var, Variable: f.Params[1]}, coordinates}}, reg(5), {Kind: Sink}}, f.Body[6].Operands)
	assert.Equal(t, Operand{Kind: Labels, Elements: []Operand{{Kind: Label, Target: 8}, {Kind: Label, Target: 9}}}, f.Body[7].Operands[1])
}

func TestConstantExpressions(t *testing.T) {
	for text, want := range map[string]int64{
		"1+2*3": 7, "(1+2)*3": 9, "010 + 0b11 + 0xfU": 26, "-7/2": -3, "-8>>1": -4, "(.u64)-8>>62": 3, "1<<2+1": 8, "7 % 4": 3,
		"-1<0": 1, "-1<0U": 0, "2>=2 && !0": 1, "1==2 ? 5 : WARP_SZ": 32, "~0&6^3|8": 13, "1.5>1.0": 1, "0x1e+1": 31, "2!=2": 0,
	} {
		assert.Equal(t, Operand{Kind: Int, Bits: uint64(want)}, parse(t, kernel("op "+text+";")).Functions[0].Body[0].Operands[0], text)
	}
	assert.Equal(t, []Operand{
		{Kind: Float32, Bits: 0xBF800000}, {Kind: Float64, Bits: 1}, {Kind: Float64, Bits: math.Float64bits(0.5)}, {Kind: Float64, Bits: math.Float64bits(0.03)},
	}, parse(t, kernel("op -0f3F800000, 0d0000000000000001, .5, 1.5e-2*2.0;")).Functions[0].Body[0].Operands)
}

const initialisers = head + `.func f();
.global .attribute(.managed) .u16 rows[][3] = {{1}, {2, -1}};
.const .f32 half[4] = {0.5, 0f3F800000};
.extern .shared .align 16 .b8 dynamic[];
.global .u64 table[] = {generic(rows)+2, f, 7};
.global .u8 packed[3] = {0xFF00(generic(half)+4), 0xFF00(0x1234), 9};`

func TestInitialisers(t *testing.T) {
	m := parse(t, initialisers)
	rows, half, dynamic, table, packed := m.Variables[0], m.Variables[1], m.Variables[2], m.Variables[3], m.Variables[4]
	assert.Equal(t, []int64{12, 16, 0, 24, 3}, []int64{rows.Bytes, half.Bytes, dynamic.Bytes, table.Bytes, packed.Bytes})
	assert.Equal(t, []byte{1, 0, 0, 0, 0, 0, 2, 0, 255, 255}, rows.Init)
	assert.Equal(t, []byte{0, 0, 0, 0x3F, 0, 0, 0x80, 0x3F}, half.Init)
	assert.True(t, dynamic.Extern && dynamic.Array)
	assert.Equal(t, []Relocation{{Bytes: 8, Variable: rows, Addend: 2}, {Offset: 8, Bytes: 8, Function: m.Functions[0]}}, table.Relocations)
	assert.Equal(t, []Relocation{{Bytes: 1, Shift: 8, Variable: half, Addend: 4}}, packed.Relocations)
	assert.Equal(t, []byte{0, 0x12, 9}, packed.Init)
}

const calls = head + `.weak .func (.param .b32 r) f(.param .b32 x);
.func (.param .b32 r) g(.param .b32 x);
.entry k { .reg .b64 %rd<2>;
	{ .param .b32 in; .param .b32 out;
	proto : .callprototype (.param .b32 _) _ (.param .b32 _);
	both: .calltargets f, g;
	call.uni (out), g, (in); call (out), %rd1, (in), proto; call %rd1, (), both; }
}
.func (.param .b32 r) f(.param .b32 x) { .pragma "nounroll"; ret; }
.func (.reg .u32 y) h(.reg .u32 x) .noreturn { mov.u32 y, x; }
.alias g, f;`

func TestCalls(t *testing.T) {
	m := parse(t, calls)
	require.Len(t, m.Functions, 4)
	f, g, k, h := m.Functions[0], m.Functions[1], m.Functions[2], m.Functions[3]
	assert.True(t, f.Defined && g.Defined)
	assert.Equal(t, "ret", g.Body[0].Opcode)
	assert.Same(t, g, k.Body[0].Operands[1].Function)
	assert.Same(t, k.Variables[0], k.Body[0].Operands[2].Elements[0].Variable)
	assert.Equal(t, Callees, k.Body[1].Operands[3].Kind)
	assert.Same(t, f, k.Body[2].Operands[2].Elements[0].Function)
	assert.Equal(t, h.Params[0].Register, h.Body[0].Operands[1].Register)
}

const lineTables = head + `.entry k() {
	a;
	.loc 1 10 0
	.loc 1 19 5
	.loc 2 30 37, function_name $L__info_string1+4, inlined_at 1 19 5
	.loc 3 49 5, function_name $L__info_string2, inlined_at 2 30 37
	b;
	.loc 1 0 5
	c;
	.loc 3 7 1 // lib.h:7:1 @[ gone.py:191:40 @[ k.cu:11 ] ]
	d;
}
.file 1 "/src/k.cu", 1700000000, 512
.file 2 "C:\\new\\caf\303\251.h"
.file 3 "inc" "lib.h"
.section .debug_str { $L__info_string1: .b8 1,2 // {lambda}
}
.section .debug_macinfo { }`

func TestFrames(t *testing.T) {
	f := parse(t, lineTables).Functions[0]
	at := func(file string, line int) sim.Frame { return sim.Frame{File: file, Line: line} }
	assert.Equal(t, at("/src/k.cu", 10), f.Source)
	assert.Empty(t, f.Body[0].Frames)
	assert.Equal(t, []sim.Frame{at("inc/lib.h", 49), at(`C:\new\café.h`, 30), at("/src/k.cu", 19)}, f.Body[1].Frames)
	assert.Equal(t, f.Body[1].Frames, f.Body[2].Frames)
	assert.Equal(t, []sim.Frame{at("inc/lib.h", 7), at("gone.py", 191), at("/src/k.cu", 11)}, f.Body[3].Frames)
}

const banner = "\nFatbin elf code:\n================\narch = sm_90\n\nFatbin ptx code:\n================\narch = sm_90\ncompressed\n"

func TestFilesAsSaved(t *testing.T) {
	for _, src := range []string{scopes, lineTables} {
		utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(src)
		require.NoError(t, err)
		for _, saved := range []string{"\uFEFF" + src, strings.ReplaceAll(src, "\n", "\r\n"), utf16, src + "\x00"} {
			assert.Equal(t, parse(t, src), parse(t, saved))
		}
	}
	assert.Equal(t, 14, parse(t, banner+kernel("ret;")+"\nFatbin elf code:\n====").Functions[0].Body[0].Line)
	assert.Len(t, parse(t, banner+head+strings.ReplaceAll(banner, "sm_90", "sm_90a")+kernel("")).Functions, 1)
}

func faults() map[string]string {
	return map[string]string{
		"":                            "1:1: the file is empty",
		"\x7fELF\x02":                 "1:1: this is a cubin",
		"// k\n#include <cuda.h>":     "2:1: this is not PTX",
		banner + head + banner + head: "holds 2 modules",
		kernel("add %r1, 1;"):         `5:5: "%r1" is not declared`,
		kernel(".reg .b32 %r<2>; ld %r1, [%r2];"):   `5:27: "%r2" is not declared`,
		kernel("{ L: } bra L;"):                     `"L" is not declared`,
		kernel("L: L: ret;"):                        "defined twice",
		kernel("T: .branchtargets T;"):              "not the label of an instruction",
		kernel("op 1\nret;"):                        `6:1: expected ";", found "ret"`,
		kernel("op 1/0;"):                           "division by zero",
		kernel("op 99999999999999999999;"):          "at most 64 bits",
		kernel(".loc 4 1 1"):                        "5:1: no .file",
		kernel(strings.Repeat("{", 300)):            "limit of 200 levels",
		kernel("op " + strings.Repeat("(-", 300)):   "limit of 200 levels",
		head + ".entry k() { ret;":                  "4:12: this brace is never closed",
		head + ".global .u8 a[1] = {1, 2};":         "too many values",
		head + ".global .u64 a[1<<30][1<<30];":      "limit of 1024 GiB",
		head + ".const .u8 a[][1<<30] = {{1},{1}};": "limit of 64 MiB",
	}
}

func TestErrors(t *testing.T) {
	for src, want := range faults() {
		_, err := Parse("t.ptx", []byte(src))
		assert.ErrorContains(t, err, want)
	}
}

// FuzzParse holds that any text gives either an error with a place, or a module whose indices are in range.
func FuzzParse(f *testing.F) {
	for _, src := range []string{scopes, initialisers, calls, lineTables, banner + scopes, kernel("op 1<2 ? (.s64)~3 % 2 : -0x1U, 1e+3/.5;")} {
		f.Add([]byte(src))
	}
	for src := range faults() {
		f.Add([]byte(src))
	}
	f.Fuzz(func(t *testing.T, src []byte) {
		m, err := Parse("t.ptx", src)
		if err != nil {
			var line, column int
			_, scanErr := fmt.Sscanf(err.Error(), "t.ptx:%d:%d:", &line, &column)
			require.NoError(t, scanErr, err)
			return
		}
		for _, v := range m.Variables {
			require.LessOrEqual(t, int64(len(v.Init)), v.Bytes)
		}
		for _, function := range m.Functions {
			for _, in := range function.Body {
				requireResolved(t, function, in.Operands)
			}
		}
	})
}

func requireResolved(t *testing.T, f *Function, operands []Operand) {
	for _, o := range operands {
		if o.Kind == Reg && o.Register >= len(f.Registers) || o.Target > len(f.Body) || o.Kind == Var && o.Variable == nil || o.Kind == Func && o.Function == nil {
			t.Fatalf("%+v is not resolved", o)
		}
		requireResolved(t, f, o.Elements)
	}
}

func BenchmarkParse(b *testing.B) {
	const lines = "\t.loc\t1 16 7\n\tld.global.nc.v2.f32 \t{%r1, %r22}, [%r333+16];\n\t// begin inline asm\n\tmad.lo.s32 \t%r4444, %r1, %r22, 128;\n"
	src := []byte(kernel(".reg .b32 %r<5000>;\n"+strings.Repeat(lines, 10_000)) + `.file 1 "k.cu"`)
	b.SetBytes(int64(len(src)))
	for b.Loop() {
		_, err := Parse("t.ptx", src)
		require.NoError(b, err)
	}
}
