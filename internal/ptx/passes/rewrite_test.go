package passes_test

import (
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hopsim/hopsim/sm90"
	"github.com/hopsim/hopsim/workloads/ptx"
)

const (
	registers, rowBytes = 6, 128
	outputBytes         = sm90.WarpSize * (4*registers + rowBytes)
)

// run executes some instructions in one warp. Each lane has a row of shared memory of its own at %a, and registers
// %r0 to %r5, which start with different values. It gives what all those hold at the end.
func run(t *testing.T, body string) (*sm90.Result, []byte) {
	var before, after string
	for i := range rowBytes / 4 {
		before += fmt.Sprintf("mad.lo.u32 %%x, %%t, 1000, %d; st.volatile.shared.b32 [%%row+%d], %%x;", i, 4*i)
		after += fmt.Sprintf("ld.volatile.shared.b32 %%x, [%%row+%d]; st.global.b32 [%%out+%[1]d], %%x;", 4*i)
	}
	for i := range registers {
		before += fmt.Sprintf("mad.lo.u32 %%r%d, %%t, 77, %[1]d;", i)
		after += fmt.Sprintf("st.global.b32 [%%out+%d], %%r%d;", rowBytes+4*i, i)
	}
	module, err := ptx.Parse("k.ptx", fmt.Appendf(nil, `.version 8.8 .target sm_90a .address_size 64
		.entry k(.param .u64 out) { .shared .align 16 .b8 s[%d];
		.reg .b32 %%t, %%x, %%i, %%a, %%b, %%row, %%r<%d>, %%once<64>; .reg .b16 %%h<4>; .reg .b64 %%out, %%d; .reg .pred %%p, %%more;
		mov.u32 %%t, %%tid.x; setp.lt.u32 %%p, %%t, 11; mov.u32 %%x, s; mad.lo.u32 %%row, %%t, %d, %%x; mov.u32 %%a, %%row;
		ld.param.u64 %%out, [out]; mad.wide.u32 %%out, %%t, %d, %%out; %s
		%s
		%s ret; }`, sm90.WarpSize*rowBytes, registers, rowBytes, outputBytes/sm90.WarpSize, before, body, after))
	require.NoError(t, err)
	entry, err := module.Entry("")
	require.NoError(t, err)
	preset, err := sm90.LoadPreset("h100-sxm")
	require.NoError(t, err)
	preset.GPCSMs, preset.ClusterSMs, preset.L2MiB = []int{2, 2}, []int{2, 2}, 1
	device, err := sm90.NewDevice(preset)
	require.NoError(t, err)
	out, err := device.Memory().Alloc("out", outputBytes, nil)
	require.NoError(t, err)
	launch, err := entry.Load(device, preset, ptx.Config{Block: sm90.Dim3{sm90.WarpSize}, Args: [][]byte{binary.LittleEndian.AppendUint64(nil, out.Address)}})
	require.NoError(t, err)
	r, err := device.Run(t.Context(), launch, sm90.Options{})
	require.NoError(t, err)
	data := make([]byte, outputBytes)
	out.Read(data, 0)
	// What the lines before and after do is not counted.
	r.Shared.Load.Requests -= rowBytes / 4
	r.Shared.Store.Requests -= rowBytes / 4
	return r, data
}

func randomBody(random *rand.Rand) (lines []string) {
	reg := func() string { return fmt.Sprint("%r", random.IntN(registers)) }
	lines = append(lines, "add.u32 %b, %a, 16; mov.u32 %i, 0;")
	loops := random.IntN(2) == 0
	if loops {
		lines = append(lines, "LOOP:")
	}
	for once := 0; len(lines) < 30; once += 2 {
		guard, base := []string{"", "", "", "@%p ", "@!%p "}[random.IntN(5)], []string{"%a", "%a", "%b"}[random.IntN(3)]
		at := func(width int) string { return fmt.Sprintf("[%s+%d]", base, width*random.IntN(16/width)) }
		// Runs of one kind are what can be merged.
		kind := random.IntN(10)
		for range 1 + random.IntN(4) {
			lines = append(lines, guard+[]string{
				"ld.shared.b32 " + reg() + ", " + at(4) + ";",
				"ld.shared.s32 " + reg() + ", " + at(4) + ";",
				fmt.Sprintf("ld.shared.b32 %%once%d, %s; %sxor.b32 %s, %%r0, %%once%[1]d;", once, at(4), guard, reg()),
				"st.shared.b32 " + at(4) + ", " + reg() + ";",
				"st.shared.b32 " + at(4) + ", " + reg() + "; add.u32 " + reg() + ", " + reg() + ", 3;",
				"ld.shared.v2.b32 {%r1, %r4}, " + at(8) + ";",
				"st.shared.v2.b32 " + at(8) + ", {" + reg() + ", " + reg() + "};",
				"ld.shared.s16 %h0, " + at(2) + "; " + guard + "cvt.s32.s16 " + reg() + ", %h0;",
				"st.shared.b16 " + at(2) + ", " + reg() + ";",
				"ld.shared.s32 %d, " + at(4) + "; " + guard + "mov.b64 {%r2, %r3}, %d;",
			}[kind])
		}
	}
	if loops {
		lines = append(lines, fmt.Sprintf("add.u32 %%a, %%a, %d; add.u32 %%i, %%i, 1; setp.lt.s32 %%more, %%i, %d; @%%more bra LOOP;", 8<<random.IntN(2), 1+random.IntN(4)))
	}
	return lines
}

// Volatile accesses are neither merged nor moved, and a loop with nounroll is left alone, so those give the right answer.
func TestMergingAndUnrollingChangeNoResult(t *testing.T) {
	var requests, plainRequests int64
	for seed := range uint64(150) {
		body := strings.Join(randomBody(rand.New(rand.NewPCG(seed, 3))), "\n")
		r, got := run(t, body)
		plain, want := run(t, strings.NewReplacer(".shared", ".volatile.shared", "LOOP:", `LOOP: .pragma "nounroll";`).Replace(body))
		require.Empty(t, r.Findings, "seed %d:\n%s", seed, body)
		require.Equal(t, want, got, "seed %d:\n%s", seed, body)
		requests, plainRequests = requests+r.Shared.Load.Requests+r.Shared.Store.Requests, plainRequests+plain.Shared.Load.Requests+plain.Shared.Store.Requests
	}
	assert.Less(t, requests, plainRequests*19/20)
}

// The expected counts are those of ptxas 12.9's machine code for the same accesses.
func TestWhichAccessesAreMerged(t *testing.T) {
	each := func(format string, offsets ...int) (text string) {
		for i, offset := range offsets {
			text += strings.NewReplacer("#", fmt.Sprint(i%4), "@@", fmt.Sprint(offset)).Replace(format)
		}
		return text
	}
	const load, store = "ld.shared.b32 %r#, [%a+@@];", "st.shared.b32 [%a+@@], %r#;"
	const loadAtB = "ld.shared.b32 %r#, [%b+@@];"
	const loop = "mov.u32 %i, 0; L: PRAGMA ld.shared.b32 %x, [%a]; add.u32 %r0, %r0, %x; add.u32 %a, %a, 4; add.u32 %i, %i, 1; setp.ne.s32 %more, %i, 16; @%more bra L;"
	for name, c := range map[string]struct {
		body                string
		requests, prevented int64
	}{
		"four words":               {body: each(load, 12, 8, 4, 0), requests: 1},
		"three of four":            {body: each(load, 0, 4, 12), requests: 1},
		"two with a gap":           {body: each(load, 0, 8), requests: 2},
		"two across a boundary":    {body: each(load, 4, 8), requests: 2},
		"one word twice":           {body: each(load, 0, 0), requests: 1},
		"a store between":          {body: each(load, 0) + each(store, 64) + each(load, 4), requests: 3},
		"a barrier between":        {body: each(load, 0) + "bar.warp.sync -1;" + each(load, 4), requests: 2},
		"aligned to eight":         {body: "mov.u32 %x, s; mad.lo.u32 %b, %t, 8, %x; bar.warp.sync -1;" + each(loadAtB, 0, 4, 8, 12), requests: 2},
		"a padding of one word":    {body: "mov.u32 %x, s; mad.lo.u32 %b, %t, 20, %x; bar.warp.sync -1;" + each(loadAtB, 0, 4, 8, 12), requests: 4, prevented: 4},
		"a stencil":                {body: "mov.u32 %x, s; mad.lo.u32 %b, %t, 4, %x; bar.warp.sync -1;" + each(loadAtB, 0, 4, 8), requests: 3},
		"bytes":                    {body: each("ld.shared.u8 %r#, [%a+@@];", 0, 1, 2, 3), requests: 4},
		"eight halves":             {body: each("ld.shared.b16 %h#, [%a+@@];", 0, 2, 4, 6, 8, 10, 12, 14), requests: 2},
		"halves that are widened":  {body: each("ld.shared.u16 %r#, [%a+@@];", 0, 2), requests: 2},
		"four stores":              {body: each(store, 0, 4, 8, 12), requests: 1},
		"three stores":             {body: each(store, 0, 4, 8), requests: 2},
		"stores around a load":     {body: each(store, 0) + each(load, 64) + each(store, 4), requests: 3},
		"guarded stores":           {body: each("@%p "+store, 0, 4), requests: 2},
		"a loop of sixteen rounds": {body: strings.Replace(loop, "PRAGMA", "", 1), requests: 4},
		"the same with nounroll":   {body: strings.Replace(loop, "PRAGMA", `.pragma "nounroll";`, 1), requests: 16},
	} {
		r, _ := run(t, c.body)
		var prevented int64
		for _, s := range r.Sites {
			prevented += s.Merging.Prevented
		}
		assert.Equal(t, []int64{c.requests, c.prevented}, []int64{r.Shared.Load.Requests + r.Shared.Store.Requests, prevented}, name)
	}
}

func TestAMergedAccessRacesOnlyOnItsOwnBytesAndLines(t *testing.T) {
	// The next lane's row is 128 bytes on.
	const loads = "\nld.shared.b32 %r0, [%a];\nld.shared.b32 %r1, [%a+4];\nld.shared.b32 %r2, [%a+8];\nbar.warp.sync -1;"
	r, _ := run(t, "bar.warp.sync -1; @%p st.shared.b32 [%a+140], 1;"+loads)
	assert.Empty(t, r.Findings)
	assert.Equal(t, int64(1), r.Shared.Load.Requests)
	r, _ = run(t, "bar.warp.sync -1; @%p st.shared.b32 [%a+136], 1;"+loads)
	require.Len(t, r.Findings, 1)
	assert.Contains(t, r.Findings[0].Text, "[%a+8]")
}

// 4097 squared is 2^24 + 2^13 + 1, of which an f32 loses the 1. The cases follow ptxas 12.9.
func TestWhichProductsAreFused(t *testing.T) {
	const (
		start   = "mov.f32 %r1, 0f45800800; mov.f32 %r2, 0f4B801000;"
		product = "mul.f32 %once0, %r1, %r1;"
		one     = 0x3f800000
	)
	for body, want := range map[string]uint32{
		product + "sub.f32 %r0, %once0, %r2;":                              one,
		product + "sub.f32 %r0, %r2, %once0;":                              1<<31 | one,
		product + "neg.f32 %once1, %once0; add.f32 %r0, %once1, %r2;":      1<<31 | one,
		product + "sub.f32 %r0, %once0, %r2; add.f32 %r3, %once0, %r1;":    one,
		product + "mul.f32 %once1, %r1, %r1; sub.f32 %r0, %once0, %once1;": one,
		product + "sub.rn.f32 %r0, %once0, %r2;":                           0,
		product + "sub.ftz.f32 %r0, %once0, %r2;":                          0,
		product + "sub.f32 %r0, %once0, %r2; mov.f32 %r3, %once0;":         0,
		"mul.rn.f32 %once0, %r1, %r1; sub.f32 %r0, %once0, %r2;":           0,
	} {
		_, data := run(t, start+body)
		assert.Equal(t, want, binary.LittleEndian.Uint32(data[rowBytes:]), body)
	}
}
