package loader

import (
	"encoding/binary"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hopsim/hopsim/internal/launchrule"
	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/sm90"
	"github.com/hopsim/hopsim/sm90/gmem"
)

// rig is a module on a device, with a buffer for its kernels' output.
type rig struct {
	*Instance
	t         *testing.T
	device    *sm90.Device
	out       *gmem.Buffer
	allocated []string
}

func newRig(t testing.TB, text string) *rig {
	m, err := Parse("k.ptx", []byte(".version 8.8 .target sm_90a .address_size 64\n"+text))
	require.NoError(t, err)
	preset, err := sm90.LoadPreset("h100-sxm")
	require.NoError(t, err)
	r := &rig{}
	r.t, _ = t.(*testing.T)
	r.device, err = sm90.NewDevice(preset)
	require.NoError(t, err)
	r.out, err = r.device.Memory().Alloc("out", 1024, nil)
	require.NoError(t, err)
	r.Instance = m.Instantiate(preset, func(name string, bytes int64) (*gmem.Buffer, error) {
		r.allocated = append(r.allocated, name)
		return r.device.Memory().Alloc(name, bytes, nil)
	}, nil)
	return r
}

func (r *rig) kernel(name string) *Kernel {
	e, err := r.module.Entry(name)
	require.NoError(r.t, err)
	k, err := r.Kernel(e, nil)
	require.NoError(r.t, err)
	return k
}

func u64(x uint64) []byte { return binary.LittleEndian.AppendUint64(nil, x) }

// run passes the output buffer as the first argument, and gives its first n words afterwards.
func (r *rig) run(name string, c Config, n int) []uint64 {
	c.Args = append([][]byte{u64(r.out.Address)}, c.Args...)
	launch, err := r.kernel(name).Bind(c)
	require.NoError(r.t, err)
	result, err := r.device.Run(r.t.Context(), launch, sm90.Options{})
	require.NoError(r.t, err)
	require.Empty(r.t, result.Findings)
	data, words := make([]byte, 8*n), make([]uint64, n)
	r.out.Read(data, 0)
	_, err = binary.Decode(data, binary.LittleEndian, words)
	require.NoError(r.t, err)
	return words
}

// entry wraps a body in a kernel whose first parameter is in %out.
func entry(name, params, body string) string {
	return ".entry " + name + "(.param .u64 out" + params + ") {\n.reg .b64 %out, %d<9>; .reg .b32 %r<9>; .reg .pred %p;\n" +
		"ld.param.u64 %out, [out];\n" + body + "\n}\n"
}

func TestEachBindGivesItsOwnShapeAndArguments(t *testing.T) {
	// The thread with tid.y == 1 and tid.x == 0 reports.
	r := newRig(t, entry("k", ", .param .s8 small, .param .u64 big", `
		mov.u32 %r0, %tid.x; mov.u32 %r1, %tid.y; mad.lo.u32 %r0, %r0, 64, %r1; setp.ne.u32 %p, %r0, 1; @%p exit;
		ld.param.s8 %d0, [small]; ld.param.u64 %d1, [big]; st.global.v2.u64 [%out], {%d0, %d1};
		mov.u32 %r2, %laneid; mov.u32 %r3, %nctaid.x; mov.u32 %r4, %dynamic_smem_size; mov.u32 %r5, %cluster_nctarank;
		st.global.v4.u32 [%out+16], {%r2, 0, %r3, 0}; st.global.v4.u32 [%out+32], {%r4, 0, %r5, 0};`))
	assert.Equal(t, []uint64{1<<64 - 2, 7, 4, 1, 0, 1}, r.run("k", Config{Block: sm90.Dim3{4, 2}, Args: [][]byte{{0xfe}, u64(7)}}, 6))
	assert.Equal(t, []uint64{3, 9, 5, 6, 48, 2}, r.run("k", Config{
		Grid: sm90.Dim3{6}, Block: sm90.Dim3{5, 3}, Cluster: sm90.Dim3{2}, DynamicSharedBytes: 48, Args: [][]byte{{3}, u64(9)},
	}, 6))
	assert.Same(t, r.kernel("k"), r.kernel("k"))
	assert.Equal(t, []string{"the parameters"}, r.allocated)
}

func TestVariablesPersistAndAreShared(t *testing.T) {
	body := `ld.const.u64 %d0, [step]; ld.global.u64 %d1, [where]; atom.add.u64 %d2, [%d1], %d0; st.global.u64 [%out], %d2;`
	r := newRig(t, ".global .u64 count = 100; .global .u64 where = generic(count); .const .u64 step = 1; .global .u64 unused;\n"+
		entry("a", "", body)+entry("b", "", body))
	step, err := r.Variable("step")
	require.NoError(t, err)
	assert.Equal(t, []uint64{100}, r.run("a", Config{}, 1))
	step.Write(0, u64(20))
	assert.Equal(t, []uint64{101}, r.run("b", Config{}, 1))
	assert.Equal(t, []uint64{121}, r.run("a", Config{}, 1))
	assert.Equal(t, []string{"step", "the parameters", "where", "count", "the parameters"}, r.allocated)
	_, err = r.Variable("missing")
	assert.ErrorContains(t, err, "no .global or .const variable missing")
}

func TestAFunctionAddressPassesBetweenKernels(t *testing.T) {
	kernels := entry("store", "", "mov.u64 %d0, triple; st.global.u64 [%out+8], %d0;") + entry("use", "", `
		ld.global.u64 %d0, [%out+8]; proto: .callprototype (.reg .b64 _) _ (.reg .b64 _);
		call (%d1), %d0, (5), proto; st.global.u64 [%out], %d1;`)
	r := newRig(t, ".func (.reg .b64 y) triple(.reg .b64 x) { mul.lo.u64 y, x, 3; }\n"+kernels)
	r.run("store", Config{}, 0)
	assert.Equal(t, []uint64{15}, r.run("use", Config{}, 1))

	// A callee that cannot run stops only the launches that call it.
	r = newRig(t, ".func (.reg .b64 y) triple(.reg .b64 x) { frobnicate.u64 y, x; }\n"+kernels)
	r.run("store", Config{}, 0)
	launch, err := r.kernel("use").Bind(Config{Args: [][]byte{u64(r.out.Address)}})
	require.NoError(t, err)
	_, err = r.device.Run(t.Context(), launch, sm90.Options{})
	assert.ErrorContains(t, err, "a pointer to triple")
	assert.ErrorContains(t, err, "frobnicate.u64: it is not implemented")
}

func TestClocksIncludeTheOffset(t *testing.T) {
	r := newRig(t, entry("k", "", `mov.u64 %d0, %clock64; mov.u64 %d1, %globaltimer; st.global.v2.u64 [%out], {%d0, %d1};`)+entry("plain", "", ""))
	const offset = 1 << 50
	got := r.run("k", Config{ClockOffset: offset}, 2)
	assert.InDelta(t, offset, got[0], 1e4)
	assert.InDelta(t, offset*1000/r.preset.ClockMHz, got[1], 1e4)
	assert.True(t, r.kernel("k").RecordsTime)
	assert.False(t, r.kernel("plain").RecordsTime)
}

func TestWhatTheDriverIsTold(t *testing.T) {
	r := newRig(t, `.file 1 "k.cu"
		.entry _ZN3ops5scaleIfLi4EEEvPT_(.param .u8 a, .param .align 16 .b8 b[20], .param .u64 c) .maxntid 64 {
			.shared .b8 flag[3]; .shared .align 8 .b8 tile[64]; .local .align 4 .b8 stack[40]; .reg .b32 %r;
			.loc 1 12 0
			mov.u32 %r, flag; mov.u32 %r, tile; mov.u32 %r, %envreg1;
		}`)
	k := r.kernel("")
	e := k.Entry
	assert.Equal(t, "ops::scale<float, 4>", e.DemangledName())
	assert.Equal(t, "void ops::scale<float, 4>(float*)", e.Signature())
	assert.Equal(t, []int{0, 16, 40}, []int{e.Params[0].Offset, e.Params[1].Offset, e.Params[2].Offset})
	assert.Equal(t, 8+64, e.StaticSharedBytes())
	assert.Equal(t, sim.Frame{File: "k.cu", Line: 12}, e.Source)
	assert.Equal(t, 48, k.compiled.code.FrameBytes)
	assert.True(t, k.UsesGridSync)
	assert.Empty(t, r.allocated)

	args := [][]byte{{0}, make([]byte, 20), u64(0)}
	for key, c := range map[string]Config{"block": {Block: sm90.Dim3{65}}, "shared": {DynamicSharedBytes: sm90.MaxSharedBytes - 64}} {
		c.Args = args
		_, err := k.Bind(c)
		var broken *launchrule.Error
		require.ErrorAs(t, err, &broken)
		assert.Equal(t, key, broken.Key)
	}
	_, err := k.Bind(Config{Args: args})
	require.NoError(t, err)
	assert.Equal(t, []string{"the parameters", "the grid's barrier"}, r.allocated)
}

// BenchmarkBind changes the block each time, which is the dearest case.
func BenchmarkBind(b *testing.B) {
	r := newRig(b, entry("k", "", "mov.u32 %r0, %tid.x; mov.u32 %r1, %ntid.x; st.global.v2.u32 [%out], {%r0, %r1};"))
	k, err := r.Kernel(r.module.Entries()[0], nil)
	require.NoError(b, err)
	c := Config{Args: [][]byte{u64(0)}}
	for b.Loop() {
		c.Block[0] = 384 - max(c.Block[0], 128) // 256 and 128 by turns
		_, err = k.Bind(c)
	}
	require.NoError(b, err)
}
