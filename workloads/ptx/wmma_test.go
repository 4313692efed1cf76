package ptx_test

import (
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hopsim/hopsim/internal/ptx/ptxastest"
	"github.com/hopsim/hopsim/sim/dtype"
	"github.com/hopsim/hopsim/sm90"
	"github.com/hopsim/hopsim/workloads/ptx"
)

// wmmaCase is D = A B + C by one warp. Each matrix has a quarter of one buffer, and padding after each row in memory.
type wmmaCase struct {
	m, n, k                    int
	input, sum, layouts, space string
}

const wmmaQuarterBytes, wmmaStride = 8192, 48

func (c wmmaCase) name() string {
	return fmt.Sprintf("m%dn%dk%d_%s_%s_%s_%s", c.m, c.n, c.k, c.input, c.sum, c.layouts, c.space)
}

func (c wmmaCase) types() (input, sum dtype.Type) {
	input, _ = dtype.Parse(c.input)
	sum, _ = dtype.Parse(c.sum)
	return input, sum
}

func (c wmmaCase) entry() string {
	input, sum := c.types()
	shape, bits := fmt.Sprintf("m%dn%dk%d", c.m, c.n, c.k), 8*max(input.Size(), 4)
	operand := func(name string, elements int, t dtype.Type) string {
		count := elements * t.Size() * 8 / bits / sm90.WarpSize
		if t == dtype.F16 && name != "c" {
			count = 8
		}
		var names []string
		for i := range count {
			names = append(names, fmt.Sprint(name, i))
		}
		return "{" + strings.Join(names, ",") + "}"
	}
	a, b, d := operand("a", c.m*c.k, input), operand("b", c.k*c.n, input), operand("c", c.m*c.n, sum)
	layout := func(i int) string { return map[byte]string{'r': "row", 'c': "col"}[c.layouts[i]] }
	types := c.sum + "." + c.input + "." + c.input + "." + c.sum
	if input == dtype.F16 {
		types = c.sum + "." + c.sum
	}
	text := fmt.Sprintf(".entry %s(.param .u64 buffer) { .reg .b%d a<8>, b<8>, c<8>; .reg .b64 p, s, g, x; .reg .b32 i; .reg .pred more;"+
		".shared .align 128 .b8 tiles[%d]; ld.param.u64 p, [buffer];\n", c.name(), bits, 4*wmmaQuarterBytes)
	// copyAll moves the buffer between global and shared memory, with accesses that the counts leave out.
	copyAll := func(label, move string) string {
		return fmt.Sprintf("mov.u32 i, %%tid.x; %s: .pragma \"nounroll\"; mov.u64 s, tiles; mad.wide.u32 s, i, 8, s; ld.param.u64 g, [buffer]; mad.wide.u32 g, i, 8, g; %s"+
			"add.u32 i, i, 32; setp.lt.u32 more, i, %d; @more bra %[1]s;\n", label, move, 4*wmmaQuarterBytes/8)
	}
	if c.space == "shared" {
		text += copyAll("IN", "ld.global.b64 x, [g]; st.shared.b64 [s], x;") + "mov.u64 p, tiles;\n"
	}
	for i, access := range []string{"load.a.L.%s.%s.A %s, [p+%d], %d", "load.b.L.%s.%s.A %s, [p+%d], %d", "load.c.L.%s.%s.D %s, [p+%d], %d", "store.d.L.%s.%s.D [p+%[4]d], %[3]s, %[5]d"} {
		if i == 3 {
			text += fmt.Sprintf("wmma.mma.sync.aligned.%s.%s.%s.%s %s, %s, %s, %[5]s;\n", layout(0), layout(1), shape, types, d, a, b)
		}
		access = strings.NewReplacer(".L.", ".sync.aligned."+layout(i)+".", ".A ", "."+c.input+" ", ".D ", "."+c.sum+" ").Replace(access)
		text += fmt.Sprintf("wmma."+access+";\n", shape, c.space, []string{a, b, d, d}[i], i*wmmaQuarterBytes, wmmaStride)
	}
	if c.space == "shared" {
		text += copyAll("OUT", "ld.shared.b64 x, [s]; st.global.b64 [g], x;")
	}
	return text + "ret; }\n"
}

// run checks the product, and gives the warp's loads and stores for the matrices.
func (c wmmaCase) run(t *testing.T, module *ptx.Module) (loads, stores int64) {
	input, sum := c.types()
	memory, random := make([]byte, 4*wmmaQuarterBytes+8), rand.New(rand.NewPCG(1, 2))
	at := func(matrix, row, column int, t dtype.Type) []byte {
		if c.layouts[matrix] == 'c' {
			row, column = column, row
		}
		return memory[matrix*wmmaQuarterBytes+(row*wmmaStride+column)*t.Size():]
	}
	put := func(matrix, row, column int, t dtype.Type) float64 {
		x := float64(random.IntN(9) - 4)
		copy(at(matrix, row, column, t), binary.LittleEndian.AppendUint64(nil, t.FromFloat(x))[:t.Size()])
		return x
	}
	var a, b, want [32][32]float64
	for i := range c.m * c.k {
		a[i/c.k][i%c.k] = put(0, i/c.k, i%c.k, input)
	}
	for i := range c.k * c.n {
		b[i/c.n][i%c.n] = put(1, i/c.n, i%c.n, input)
	}
	for i := range c.m * c.n {
		want[i/c.n][i%c.n] = put(2, i/c.n, i%c.n, sum)
		for k := range c.k {
			want[i/c.n][i%c.n] += a[i/c.n][k] * b[k][i%c.n]
		}
	}

	preset, err := sm90.LoadPreset("h100-sxm")
	require.NoError(t, err)
	device, err := sm90.NewDevice(preset)
	require.NoError(t, err)
	buffer, err := device.Memory().Alloc("buffer", int64(len(memory)), nil)
	require.NoError(t, err)
	buffer.Write(0, memory)
	entry, err := module.Entry(c.name())
	require.NoError(t, err)
	launch, err := entry.Load(device, preset, ptx.Config{Block: sm90.Dim3{32}, Args: [][]byte{binary.LittleEndian.AppendUint64(nil, buffer.Address)}})
	require.NoError(t, err)
	r, err := device.Run(t.Context(), launch, sm90.Options{Strict: true})
	require.NoError(t, err)
	require.Empty(t, r.Findings, c.name())
	buffer.Read(memory, 0)
	for i := range c.m * c.n {
		bits := binary.LittleEndian.Uint64(at(3, i/c.n, i%c.n, sum)) << (64 - 8*sum.Size()) >> (64 - 8*sum.Size())
		require.Equal(t, want[i/c.n][i%c.n], sum.Float(bits), "%s, element %d", c.name(), i)
	}
	for _, s := range r.Sites {
		if strings.HasPrefix(s.Text, "wmma") {
			loads, stores = loads+s.Shared.Load.Requests+s.Global.Load.Requests, stores+s.Shared.Store.Requests+s.Global.Store.Requests
		}
	}
	return loads, stores
}

func TestWmmaMultipliesWithTheAccessesThatPtxasMakes(t *testing.T) {
	forms := []wmmaCase{{m: 16, n: 16, k: 8, input: "tf32", sum: "f32"}, {m: 8, n: 8, k: 4, input: "f64", sum: "f64"}}
	for _, m := range []int{8, 16, 32} {
		for _, types := range [][2]string{{"f16", "f16"}, {"f16", "f32"}, {"bf16", "f32"}, {"s8", "s32"}} {
			forms = append(forms, wmmaCase{m: m, n: 256 / m, k: 16, input: types[0], sum: types[1]})
		}
	}
	var cases []wmmaCase
	text := ".version 8.8\n.target sm_90a\n.address_size 64\n"
	for _, c := range forms {
		for _, c.space = range []string{"global", "shared"} {
			for _, c.layouts = range []string{"rcrc", "crcr"} {
				cases, text = append(cases, c), text+c.entry()
			}
		}
	}
	want := ptxastest.Stored(t, "testdata/mma/wmma.txt", func() (table string) {
		cubin, messages := ptxastest.Assemble(t, text)
		require.NotEmpty(t, cubin, messages)
		code := ptxastest.Disassemble(t, cubin)
		for _, c := range cases {
			_, own, _ := strings.Cut(code, "\n.text."+c.name()+":")
			own, _, _ = strings.Cut(own, ".section")
			count := func(pattern string) int { return len(regexp.MustCompile(pattern).FindAllString(own, -1)) }
			loads, stores := count(` LDG\b`), count(` STG\b`)
			if c.space == "shared" {
				// One of each is in a loop that copies.
				loads, stores = count(` LDSM?\b`)-1, count(` STS\b`)-1
			}
			table += fmt.Sprintln(c.name(), loads, "loads", stores, "stores")
		}
		return table
	})
	module, err := ptx.Parse("wmma.ptx", []byte(text))
	require.NoError(t, err)
	got := ""
	for _, c := range cases {
		loads, stores := c.run(t, module)
		got += fmt.Sprintln(c.name(), loads, "loads", stores, "stores")
	}
	require.Equal(t, want, got)
}
