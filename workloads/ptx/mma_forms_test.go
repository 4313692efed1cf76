package ptx_test

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/sim/dtype"
	"github.com/hopsim/hopsim/sm90"
	"github.com/hopsim/hopsim/workloads/ptx"
)

// These tests run single instructions. Where each element lies is taken from the CuTe layouts in the PTX ISA's
// "Canonical Layouts" and in CUTLASS's mma_traits.

const (
	imageBytes = 32 << 10
	// imageBase is the shared address of a bench's image, which is the only variable.
	imageBase = sm90.SharedBase
	// A thread's registers: D, then A, then B.
	firstA, firstB, benchRegisters = 128, 136, 140
)

// bench is a kernel that loads its registers and shared memory, runs some PTX, and stores the registers again.
type bench struct {
	threads          int
	image, registers []byte
	options          sm90.Options
	// stage copies the image; it is fenced and followed by a barrier unless set.
	stage, fence string
	wide         bool
}

func newBench(threads int) *bench {
	return &bench{
		threads: threads, image: make([]byte, imageBytes), registers: make([]byte, threads*benchRegisters*8),
		stage: "ld.global.v2.b64 {%x, %y}, [%from]; st.shared.v2.b64 [%to], {%x, %y};", fence: "fence.proxy.async; bar.sync 0;",
	}
}

// element gives the bytes of a thread's i-th element of the fragment that starts at a register.
func (b *bench) element(thread, first, i int, t dtype.Type) []byte {
	each := max(4/t.Size(), 1)
	return b.registers[(thread*benchRegisters+first+i/each)*8+i%each*t.Size():]
}

func (b *bench) run(t *testing.T, body string) (*sm90.Result, error) {
	bits, loads, stores := map[bool]int{false: 32, true: 64}[b.wide], "", ""
	for i := range benchRegisters {
		if name := fmt.Sprint("%r", i); strings.Contains(body, name+",") || strings.Contains(body, name+"}") {
			loads += fmt.Sprintf("ld.global.b%d %s, [%%own+%d];", bits, name, 8*i)
			stores += fmt.Sprintf("st.global.b%d [%%own+%d], %s;", bits, 8*i, name)
		}
	}
	if strings.Contains(body, "wgmma") {
		loads += "wgmma.fence.sync.aligned;"
	}
	module, err := ptx.Parse("bench.ptx", fmt.Appendf(nil, `.version 8.8
		.target sm_90a
		.address_size 64
		.entry bench(.param .u64 source, .param .u64 registers) {
		.shared .align 1024 .b8 image[%d]; .reg .b%d %%r<%d>; .reg .b32 %%t, %%to, %%s; .reg .b64 %%from, %%own, %%x, %%y; .reg .pred %%p, %%more;
		mov.u32 %%t, %%tid.x; ld.param.u64 %%from, [source]; ld.param.u64 %%own, [registers];
		mad.wide.u32 %%own, %%t, %d, %%own; mad.wide.u32 %%from, %%t, 16, %%from; mov.u32 %%to, image; mad.lo.u32 %%to, %%t, 16, %%to;
		copy: %s add.u64 %%from, %%from, %d; add.u32 %%to, %%to, %[6]d; setp.lt.u32 %%more, %%to, %d; @%%more bra copy;
		%s %s
		%s
		%s ret; }`, len(b.image), bits, benchRegisters, 8*benchRegisters, b.stage, 16*b.threads, imageBase+len(b.image), b.fence, loads, body, stores))
	require.NoError(t, err)
	entry, err := module.Entry("")
	require.NoError(t, err)
	preset, err := sm90.LoadPreset("h100-sxm")
	require.NoError(t, err)
	device, err := sm90.NewDevice(preset)
	require.NoError(t, err)
	config := ptx.Config{Block: sm90.Dim3{b.threads}}
	for _, data := range [][]byte{b.image, b.registers} {
		buffer, err := device.Memory().Alloc("buffer", int64(len(data)), nil)
		require.NoError(t, err)
		buffer.Write(0, data)
		defer buffer.Read(data, 0)
		config.Args = append(config.Args, binary.LittleEndian.AppendUint64(nil, buffer.Address))
	}
	launch, err := entry.Load(device, preset, config)
	if err != nil {
		return nil, err
	}
	return device.Run(t.Context(), launch, b.options)
}

func vectorOf(first, n int) string {
	var names []string
	for i := range n {
		names = append(names, fmt.Sprint("%r", first+i))
	}
	return "{" + strings.Join(names, ",") + "}"
}

// cute is a flat layout: pairs of a size and a stride, leftmost fastest.
type cute [][2]int

func (l cute) at(index int) (offset int) {
	for _, mode := range l {
		offset, index = offset+index%mode[0]*mode[1], index/mode[0]
	}
	return offset
}

// smallMatrix holds integers that every type represents, column by column.
func smallMatrix(random *rand.Rand, size int, t dtype.Type) []float64 {
	m := make([]float64, size)
	for i := range m {
		m[i] = float64(random.IntN(8))
		if t != dtype.U8 {
			m[i] -= 4
		}
	}
	return m
}

// scatter puts a matrix in registers by a layout of (thread, value).
func (b *bench) scatter(m []float64, layout cute, first int, t dtype.Type) {
	for i := range m {
		t.Store(b.element(i%b.threads, first, i/b.threads, t), t.FromFloat(m[layout.at(i)]))
	}
}

// requireSum holds D to c + sign * a * transpose(bt).
func (b *bench) requireSum(t *testing.T, p sm90.Product, layout cute, a, bt, c []float64, sign float64) {
	for i := range c {
		at := layout.at(i)
		want := c[at]
		for k := range p.K {
			want += sign * a[at%p.M+k*p.M] * bt[at/p.M+k*p.N]
		}
		if got := p.D.Float(p.D.Load(b.element(i%b.threads, 0, i/b.threads, p.D))); got != want {
			require.FailNow(t, "wrong sum", "d[%d][%d] is %v, not %v", at%p.M, at/p.M, got, want)
		}
	}
}

func ptxType(t dtype.Type) string { return strings.Replace(t.String(), "i", "s", 1) }

func TestMMAShapes(t *testing.T) {
	// Each layout gives an index in a column-major matrix.
	a16 := func(each, pieces int) cute {
		return cute{{4, 16 * each}, {8, 1}, {each, 16}, {2, 8}, {pieces, 64 * each}}
	}
	rows8 := func(each, pieces int) cute { return cute{{4, 8 * each}, {8, 1}, {each, 8}, {pieces, 32 * each}} }
	for _, x := range []struct {
		m, k    int
		a, b, d dtype.Type
	}{
		{16, 8, dtype.F16, dtype.F16, dtype.F32}, {16, 8, dtype.F16, dtype.F16, dtype.F16}, {16, 16, dtype.F16, dtype.F16, dtype.F32},
		{16, 16, dtype.F16, dtype.F16, dtype.F16}, {16, 8, dtype.BF16, dtype.BF16, dtype.F32}, {16, 16, dtype.BF16, dtype.BF16, dtype.F32},
		{16, 4, dtype.TF32, dtype.TF32, dtype.F32}, {16, 8, dtype.TF32, dtype.TF32, dtype.F32},
		{8, 16, dtype.I8, dtype.I8, dtype.I32}, {16, 16, dtype.U8, dtype.I8, dtype.I32}, {16, 32, dtype.I8, dtype.U8, dtype.I32},
		{16, 32, dtype.E4M3, dtype.E5M2, dtype.F32}, {16, 16, dtype.E5M2, dtype.E4M3, dtype.F16},
		{8, 4, dtype.F64, dtype.F64, dtype.F64}, {16, 4, dtype.F64, dtype.F64, dtype.F64}, {16, 16, dtype.F64, dtype.F64, dtype.F64},
	} {
		name := fmt.Sprintf("mma.sync.aligned.m%dn8k%d.row.col.%s.%s.%s.%[3]s", x.m, x.k, ptxType(x.d), ptxType(x.a), ptxType(x.b))
		t.Run(name, func(t *testing.T) {
			bn, random, each := newBench(32), rand.New(rand.NewPCG(1, 2)), max(4/x.a.Size(), 1)
			bn.wide, bn.image = x.a == dtype.F64, bn.image[:512]
			pieces, layoutOfA := x.k/(4*each), a16
			if x.m == 8 {
				layoutOfA = rows8
			}
			a, b, c := smallMatrix(random, x.m*x.k, x.a), smallMatrix(random, 8*x.k, x.b), smallMatrix(random, x.m*8, x.d)
			bn.scatter(a, layoutOfA(each, pieces), firstA, x.a)
			bn.scatter(b, rows8(each, pieces), firstB, x.b)
			bn.scatter(c, layoutOfA(2, 1), 0, x.d)
			d := vectorOf(0, x.m*min(x.d.Size(), 4)/16)
			r, err := bn.run(t, fmt.Sprintf("%s %s, %s, %s, %[2]s;", name, d, vectorOf(firstA, pieces*x.m/8), vectorOf(firstB, pieces)))
			require.NoError(t, err)
			require.Empty(t, r.Findings)
			bn.requireSum(t, sm90.Product{M: x.m, N: 8, K: x.k, D: x.d}, layoutOfA(2, 1), a, b, c, 1)
		})
	}
}

// place puts a matrix in the image by a canonical layout, and gives its descriptor. The swizzle has spans of
// 2^mode chunks, and its pattern begins baseOffset rows of 128 bytes past a boundary.
func (b *bench) place(m []float64, rows int, t dtype.Type, start, mode, baseOffset int, mnMajor bool) uint64 {
	T, span := 16/t.Size(), 1<<mode
	// The offsets leave gaps, so that the two cannot be mistaken for each other.
	lbo, sbo := 24*T, 8*span*T
	var mn, k cute
	switch {
	case mode == 0 && mnMajor:
		sbo = 40 * T
		mn, k = cute{{T, 1}, {32, sbo}}, cute{{8, T}, {2, lbo}}
	case mode == 0:
		sbo = 40 * T
		mn, k = cute{{8, T}, {32, sbo}}, cute{{T, 1}, {2, lbo}}
	case mnMajor:
		lbo = 3 * sbo
		mn, k = cute{{T, 1}, {span, T}, {32, lbo}}, cute{{8, span * T}, {2, sbo}}
	default:
		mn, k = cute{{8, span * T}, {32, sbo}}, cute{{T, 1}, {2, T}}
	}
	start += 128 * baseOffset
	for i, x := range m {
		offset := (mn.at(i%rows) + k.at(i/rows)) * t.Size()
		t.Store(b.image[start+(offset^offset>>7%span<<4):], t.FromFloat(x))
	}
	return uint64((imageBase+start)>>4|lbo/T<<16|sbo/T<<32|baseOffset<<49) | uint64((4-mode)%4)<<62
}

func TestWgmmaForms(t *testing.T) {
	types := [][3]dtype.Type{
		{dtype.F16, dtype.F16, dtype.F32}, {dtype.TF32, dtype.TF32, dtype.F32}, {dtype.BF16, dtype.BF16, dtype.F32}, {dtype.E4M3, dtype.E5M2, dtype.F32},
		{dtype.F16, dtype.F16, dtype.F16}, {dtype.U8, dtype.I8, dtype.I32}, {dtype.E5M2, dtype.E4M3, dtype.F16},
	}
	random := rand.New(rand.NewPCG(3, 4))
	for i := range 64 {
		x := types[i%len(types)]
		p := sm90.Product{M: 64, N: 8 + i%32*8, K: 32 / x[0].Size(), A: x[0], B: x[1], D: x[2]}
		if p.D == dtype.I32 && p.N > 32 {
			p.N = p.N / 16 * 16
		}
		coin := func() int { return random.IntN(2) }
		modeA, modeB, inRegisters, keeps, sign, transposeA, transposeB := random.IntN(4), i/7%4, coin()*coin() == 1, coin(), 1, 0, 0
		immediates := fmt.Sprint(keeps)
		if p.A.IsFloat() {
			signA, signB := 1-2*coin(), 1-2*coin()
			sign, immediates = signA*signB, fmt.Sprintf("%s, %d, %d", immediates, signA, signB)
		}
		if p.A.Size() == 2 {
			transposeA, transposeB = coin(), i/28%2
			if !inRegisters {
				immediates += fmt.Sprint(", ", transposeA)
			}
			immediates += fmt.Sprint(", ", transposeB)
		}
		name := fmt.Sprintf("m64n%dk%d.%s.%s.%s", p.N, p.K, ptxType(p.D), ptxType(p.A), ptxType(p.B))
		t.Run(name, func(t *testing.T) {
			bn, each := newBench(128), 4/p.A.Size()
			bn.image, bn.options.NoHazards = make([]byte, 44<<10), true
			a, b, c := smallMatrix(random, 64*p.K, p.A), smallMatrix(random, p.N*p.K, p.B), smallMatrix(random, 64*p.N, p.D)
			operandA := vectorOf(firstA, 4)
			if inRegisters {
				bn.scatter(a, cute{{4, 64 * each}, {8, 1}, {4, 16}, {each, 64}, {2, 8}, {2, 256 * each}}, firstA, p.A)
			} else {
				operandA = fmt.Sprintf("%#x", bn.place(a, 64, p.A, 0, modeA, random.IntN(1<<modeA), transposeA == 1))
			}
			layoutOfD := cute{{4, 128}, {8, 1}, {4, 16}, {2, 64}, {2, 8}, {p.N / 8, 512}}
			bn.scatter(c, layoutOfD, 0, p.D)
			r, err := bn.run(t, fmt.Sprintf("wgmma.fence.sync.aligned; wgmma.mma_async.sync.aligned.%s %s, %s, %#x, %s;"+commitAndWait,
				name, vectorOf(0, p.N*p.D.Size()/8), operandA, bn.place(b, p.N, p.B, 10<<10, modeB, random.IntN(1<<modeB), transposeB == 1), immediates))
			require.NoError(t, err)
			require.Empty(t, r.Findings)
			if keeps == 0 {
				clear(c)
			}
			bn.requireSum(t, p, layoutOfD, a, b, c, float64(sign))
		})
	}
}

const (
	commitGroup   = " wgmma.commit_group.sync.aligned; "
	commitAndWait = commitGroup + "wgmma.wait_group.sync.aligned 0; "
	// tileAtBase describes 64 rows of 128 bytes at the start of the image.
	tileAtBase = "0x4000004000010040"
	smallWgmma = "wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16 {%r0,%r1,%r2,%r3}, " + tileAtBase + ", " + tileAtBase + ", 1, 1, 1, 0, 0;"
)

func TestMMAsAtTheEdgesOfTheirTypes(t *testing.T) {
	for name, x := range map[string]struct{ ab, c, want uint32 }{
		"m16n8k16.row.col.s32.s8.s8.s32":           {0x01010101, math.MaxInt32 - 1, 1<<31 + 14},
		"m16n8k16.row.col.satfinite.s32.s8.s8.s32": {0x01010101, math.MaxInt32 - 1, math.MaxInt32},
		"m16n8k16.row.col.s32.u8.u8.s32":           {0xffffffff, 0, 16 * 255 * 255},
		// The low 13 bits are dropped, and not rounded, so each factor is 1.
		"m16n8k4.row.col.f32.tf32.tf32.f32": {0x3f801fff, 0, math.Float32bits(4)},
		// Infinity minus infinity is the canonical NaN.
		"m16n8k8.row.col.f32.f16.f16.f32": {0x7c007c00, 0xff800000, 0x7fffffff},
	} {
		bn := newBench(32)
		for i := range len(bn.registers) / 8 {
			binary.LittleEndian.PutUint32(bn.registers[8*i:], x.ab)
			if i%benchRegisters < firstA {
				binary.LittleEndian.PutUint32(bn.registers[8*i:], x.c)
			}
		}
		_, err := bn.run(t, fmt.Sprintf("mma.sync.aligned.%s %s, %s, %s, %[2]s;", name, vectorOf(0, 4), vectorOf(firstA, 2), vectorOf(firstB, 1)))
		require.NoError(t, err)
		assert.Equal(t, x.want, binary.LittleEndian.Uint32(bn.registers), name)
	}
}

func TestWgmmaFindings(t *testing.T) {
	const (
		cpAsync   = "cp.async.cg.shared.global [%to], [%from], 16; cp.async.wait_all;"
		overwrite = " setp.eq.u32 %p, %t, 100; @%p st.shared.b32 [image], %t; "
		// Warp 0 reads a word that a thread of warp 3 then writes.
		peek = " setp.eq.u32 %p, %t, 0; @%p ld.shared.b32 %s, [image]; "
	)
	for name, x := range map[string]struct {
		threads            int
		stage, fence, body string
		strict             bool
		want               string
	}{
		"a wait frees the tile":          {body: smallWgmma + commitAndWait + overwrite},
		"a fence after the barrier":      {fence: "bar.sync 0; fence.proxy.async;", body: smallWgmma + commitAndWait},
		"no fence":                       {fence: "bar.sync 0;", body: smallWgmma + commitAndWait, want: "error proxy-fence"},
		"no fence and no commit":         {fence: "bar.sync 0;", body: strings.ReplaceAll(smallWgmma, "{%r0,%r1,%r2,%r3}", "{_,_,_,_}"), want: "error proxy-fence"},
		"another warpgroup's writes":     {threads: 256, fence: "fence.proxy.async;", body: smallWgmma + commitAndWait, want: "error race"},
		"cp.async with no fence":         {stage: cpAsync, fence: "bar.sync 0;", body: smallWgmma + commitAndWait},
		"the same, strictly":             {stage: cpAsync, fence: "bar.sync 0;", body: smallWgmma + commitAndWait, strict: true, want: "warning proxy-fence"},
		"a barrier is no wait":           {body: smallWgmma + commitGroup + "bar.sync 0;" + overwrite + commitAndWait, want: "error race"},
		"a wait that leaves it pending":  {body: smallWgmma + commitGroup + "wgmma.wait_group.sync.aligned 1;" + overwrite + commitAndWait, want: "error race"},
		"an empty group counts":          {body: smallWgmma + commitGroup + commitGroup + "wgmma.wait_group.sync.aligned 1;" + overwrite},
		"a wait without a commit":        {body: smallWgmma + "wgmma.wait_group.sync.aligned 0;" + overwrite + commitAndWait, want: "error race"},
		"a read before the issue":        {body: peek + smallWgmma + commitAndWait + overwrite},
		"a read after the issue":         {body: smallWgmma + peek + commitAndWait + overwrite, want: "error race"},
		"a move of an accumulator":       {body: smallWgmma + "mov.b32 %s, %r0;" + commitAndWait + "add.f32 %r1, %s, %s;"},
		"a use of one":                   {body: smallWgmma + "mov.b32 %s, %r0; add.f32 %s, %s, %s;" + commitAndWait, want: "warning race"},
		"two warps":                      {threads: 64, body: smallWgmma + commitAndWait, want: "error warp-sync the block has no warp 2"},
		"a warp that skips it":           {body: "setp.lt.u32 %p, %t, 96; @%p " + smallWgmma + commitAndWait, want: "error warp-sync warp 3 has exited"},
		"lanes that have exited":         {body: "setp.eq.u32 %p, %t, 5; @%p exit; " + smallWgmma + commitAndWait, want: "error warp-sync the whole warp"},
		"descriptors that differ":        {body: "shr.u32 %s, %t, 5; mad.wide.u32 %x, %s, 2, " + tileAtBase + ";" + strings.Replace(smallWgmma, tileAtBase, "%x", 1), want: "error trap another wgmma"},
		"a stride in bytes, not chunks":  {body: strings.Replace(smallWgmma, tileAtBase, "0x4000040000010040", 1), want: "error out-of-bounds reads A"},
		"descriptors that lanes compute": {body: "mad.wide.u32 %x, %t, 2, " + tileAtBase + ";" + strings.Replace(smallWgmma, tileAtBase, "%x", 1), want: "error trap differ from lane 0"},
	} {
		t.Run(name, func(t *testing.T) {
			bn := newBench(map[bool]int{true: 128, false: x.threads}[x.threads == 0])
			bn.options.Strict, bn.image = x.strict, bn.image[:8<<10]
			if x.stage != "" {
				bn.stage = x.stage
			}
			if x.fence != "" {
				bn.fence = x.fence
			}
			r, err := bn.run(t, strings.ReplaceAll(x.body, ";", ";\n"))
			require.NoError(t, err)
			if x.want == "" {
				assert.Empty(t, r.Findings)
				return
			}
			require.NotEmpty(t, r.Findings)
			f, want := r.Findings[0], append(strings.SplitN(x.want, " ", 3), "")
			assert.Equal(t, []any{sim.Severity(want[0]), sim.Code(want[1])}, []any{f.Severity, f.Code}, f.Message)
			assert.Contains(t, f.Message, want[2])
		})
	}
}

func TestWgmmaRates(t *testing.T) {
	// The cycles of one more wgmma: its FLOPs at 4096 a cycle of 1830 MHz for f16, or its bytes at 128 a cycle of 1980 MHz.
	const slower = 1980.0 / 1700
	for _, x := range []struct {
		form, a, immediates string
		n                   int
		cycles              float64
	}{
		{"k16.f32.f16.f16", tileAtBase, ", 1, 1, 0, 0", 256, 128 * slower},
		{"k8.f32.tf32.tf32", tileAtBase, ", 1, 1", 256, 128 * slower},
		{"k32.s32.s8.s8", tileAtBase, "", 128, 64 * slower},
		{"k16.f32.f16.f16", tileAtBase, ", 1, 1, 0, 0", 32, (64 + 32) * 32 / 128 * slower},
		{"k16.f32.f16.f16", vectorOf(firstA, 4), ", 1, 1, 0", 32, 16 * slower},
	} {
		one := fmt.Sprintf("wgmma.mma_async.sync.aligned.m64n%d%s %s, %s, %s, 1%s;", x.n, x.form, vectorOf(0, x.n/2), x.a, tileAtBase, x.immediates)
		var cycles [2]float64
		for i := range cycles {
			bn := newBench(128)
			bn.options = sm90.Options{Sample: true, NoHazards: true}
			r, err := bn.run(t, "bar.sync 0;"+strings.Repeat(one, 100+100*i)+commitAndWait)
			require.NoError(t, err)
			cycles[i] = float64(r.Time.Cycles)
		}
		assert.InEpsilon(t, x.cycles, (cycles[1]-cycles[0])/100, 0.03, "n%d%s", x.n, x.form)
	}
}

func TestSamplingComputesMMAsThatControlDependsOn(t *testing.T) {
	for use, skipped := range map[string]bool{
		"mov.b32 %s, 0; again: setp.ne.u32 %p, %s, 0; @%p bra again; mov.b32 %s, %r0; mov.b32 %r1, %s;":                                                     true,
		"mov.b32 %s, 0; again: setp.ne.u32 %p, %s, 0; mov.b32 %s, %r0; @%p bra again;":                                                                      false,
		"add.f32 %r0, %r0, %r1; setp.gt.f32 %p, %r0, 0.0; selp.b32 %r1, %r0, %r2, %p;":                                                                      true,
		"setp.gt.f32 %p, %r0, 0.0; @%p bra over; mov.b32 %r1, 0; over:":                                                                                     false,
		"cvt.rzi.u32.f32 %s, %r0; ld.shared.b32 %r1, [%s+1024];":                                                                                            false,
		"st.shared.b32 [image], %r0; ld.shared.b32 %s, [image]; setp.ne.u32 %p, %s, 0; @%p st.shared.b32 [%s], 0;":                                          false,
		"st.shared.b32 [image], %r0; ld.shared.b32 %s, [image+4]; setp.ne.u32 %p, %s, 0; @%p exit;":                                                         true,
		"st.shared.b32 [image], %r0; ld.shared.b32 %s, [image]; st.shared.b32 [image+4], %s; ld.shared.b32 %s, [image+4]; setp.ne.u32 %p, %s, 0; @%p exit;": false,
		".local .b32 own[2]; st.local.b32 [own], %r0; ld.local.b32 %s, [own+4]; setp.ne.u32 %p, %s, 0; @%p exit;":                                           true,
		".local .b32 own[2]; st.local.b32 [own], %r0; ld.local.b32 %s, [own]; setp.ne.u32 %p, %s, 0; @%p exit;":                                             false,
	} {
		bn := newBench(128)
		bn.options = sm90.Options{Sample: true, NoHazards: true}
		r, err := bn.run(t, smallWgmma+commitAndWait+use)
		require.NoError(t, err)
		assert.Equal(t, skipped, r.Tensor.Skipped, use)
		assert.Equal(t, skipped, !strings.Contains(r.Tensor.KeptBecause, " at bench.ptx:"), use)
	}
}

func TestSamplingStartsAgainAtADependenceOnAStoredMMAResult(t *testing.T) {
	for from, kept := range map[string]bool{"source": false, "registers": true} {
		bn := newBench(128)
		bn.options = sm90.Options{Sample: true, NoHazards: true}
		r, err := bn.run(t, smallWgmma+commitAndWait+"st.global.b32 [%own], %r0; ld.param.u64 %from, ["+from+"];"+
			"ld.global.b32 %s, [%from]; setp.ne.u32 %p, %s, 0; @%p exit;")
		require.NoError(t, err)
		assert.Equal(t, kept, !r.Tensor.Skipped, from)
	}
}

func TestRefusedMMAs(t *testing.T) {
	for text, want := range map[string]string{
		strings.Replace(smallWgmma, "mma_async", "mma_async.sp", 1):  "sparse forms",
		strings.Replace(smallWgmma, "n8", "n12", 1):                  "no shape m64n12k16",
		strings.Replace(smallWgmma, "n8", "n16", 1):                  "4 elements where 8 are needed",
		strings.Replace(smallWgmma, "f16.f16", "f16.bf16", 1):        "no such form",
		strings.Replace(smallWgmma, "1, 1, 0, 0", "2, 1, 0, 0", 1):   "operand 5 must be 1 or -1",
		"mma.sync.aligned.m8n8k32.row.col.s32.s4.s4.s32 %r0, %r1;":   "4-bit",
		"mma.sync.aligned.m8n8k4.row.col.f32.f16.f16.f32 %r0, %r1;":  "Volta",
		"wmma.load.a.sync.aligned.row.m16n16k16.f16 {%r0}, [%from];": "8 are needed",
	} {
		_, err := newBench(128).run(t, text)
		assert.ErrorContains(t, err, want)
	}
}

func TestOnlyAtomHasCompareAndSwap(t *testing.T) {
	for _, text := range []string{
		"red.global.cas.b32 [%from], %r0, %r1;",
		"redux.sync.cas.b32 %r0, %r1, -1;",
		"red.async.relaxed.cluster.shared::cluster.mbarrier::complete_tx::bytes.cas.b32 [image], %r0, [image];",
		"cp.reduce.async.bulk.global.shared::cta.bulk_group.cas.b32 [%from], [image], 64;",
	} {
		_, err := newBench(32).run(t, text)
		assert.ErrorContains(t, err, "no .cas form", text)
	}
}

// For a whole warp with the same operands, ptxas 12.9 emits one UBLKCP for a store and a loop over the lanes for a reduction.
func TestAWarpMakesOneBulkStoreButManyReductions(t *testing.T) {
	for instruction, want := range map[string]int{
		"cp.async.bulk.global.shared::cta.bulk_group":                1,
		"cp.reduce.async.bulk.global.shared::cta.bulk_group.add.u32": 32,
	} {
		r, err := newBench(32).run(t, "ld.param.u64 %x, [source];"+instruction+" [%x], [image], 64; cp.async.bulk.commit_group; cp.async.bulk.wait_group.read 0;"+
			"setp.eq.u32 %p, %t, 9; bar.sync 0; @%p st.shared.b32 [image], 0;")
		require.NoError(t, err)
		assert.Empty(t, r.Findings)
		assert.EqualValues(t, want, r.TMA.Stores)
	}
}

func TestAKernelThatDividesItsRegistersStartsWithAllThatItMayHave(t *testing.T) {
	const divides = "setmaxnreg.dec.sync.aligned.u32 24;"
	for _, x := range []struct {
		directives, body string
		want             int
	}{
		{".maxntid 384", divides, 168}, {".maxntid 288", divides, 168}, {".maxntid 256 .minnctapersm 2", divides, 128},
		{".reqntid 256", divides, 255}, {".maxntid 384 .maxnreg 80", divides, 80},
	} {
		module, err := ptx.Parse("k.ptx", []byte(".version 8.8\n.target sm_90a\n.address_size 64\n.entry k() "+x.directives+" { .reg .b32 %r<4>; "+x.body+" ret; }"))
		require.NoError(t, err)
		entry, err := module.Entry("")
		require.NoError(t, err)
		assert.Equal(t, x.want, entry.LikelyRegisters(128), x)
	}
}
