package loader

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hopsim/hopsim/sim/dtype"
	"github.com/hopsim/hopsim/sm90"
)

func parseEntries(t *testing.T, text string) *Module {
	m, err := Parse("k.ptx", []byte(".version 8.8 .target sm_90a .address_size 64\n"+text))
	require.NoError(t, err)
	return m
}

func TestTargets(t *testing.T) {
	for header, want := range map[string]string{
		"sm_52 .address_size 64": "", "sm_90, debug .address_size 64": "", "sm_90": "32-bit", "sm_90 .address_size 32": "32-bit",
		"sm_100a .address_size 64": "sm_100a is Blackwell", "sm_120f .address_size 64": "sm_120f is Blackwell",
	} {
		_, err := Parse("k.ptx", []byte(".version 8.8 .target "+header))
		if want == "" {
			assert.NoError(t, err)
		} else {
			assert.ErrorContains(t, err, want)
		}
	}
}

func TestFindingAnEntry(t *testing.T) {
	const four, eight, plain = "_ZN3ops5scaleIfLi4EEEvPT_", "_ZN3ops5scaleIfLi8EEEvPT_", "_ZN3ops4fillEPfi"
	m := parseEntries(t, ".entry "+four+"(){} .entry "+eight+"(){} .entry "+plain+"() .reqntid 32, 4 {}")
	for name, want := range map[string]string{four: four, "scale<float,8>": eight, "ops::scale<float, 4>": four, "fill": plain, "ops::fill(float*, int)": plain} {
		e, err := m.Entry(name)
		require.NoError(t, err, name)
		assert.Equal(t, want, e.Name)
	}
	for name, want := range map[string]string{"": "has 3 entries", "scale": "2 entries called scale", "ill": "ops::fill(float*, int)"} {
		_, err := m.Entry(name)
		assert.ErrorContains(t, err, want)
	}
	assert.Equal(t, sm90.Dim3{32, 4, 1}, m.Entries()[2].RequiredBlock)
}

func TestParamUses(t *testing.T) {
	m := parseEntries(t, `.entry k(.param .u64 n, .param .u64 out, .param .u64 in, .param .b32 a, .param .align 64 .b8 m[128]) {
		.reg .b64 %d<9>; .reg .b32 %r<4>; .reg .b16 %h;
		ld.param.u64 %d0, [n]; ld.param.u64 %d1, [out]; ld.param.u64 %d2, [in]; ld.param.b32 %r0, [a];
		cvta.to.global.u64 %d3, %d1; add.s64 %d4, %d0, %d3;
		ld.b16 %h, [%d2+2]; cvt.f32.bf16 %r1, %h; mul.f32 %r2, %r1, %r0; st.global.b32 [%d4], %r2;
		mov.b64 %d5, m; cvta.param.u64 %d6, %d5;
		cp.async.bulk.tensor.3d.shared::cluster.global [%r3], [%d6, {%r3, %r3, %r3}], [%r3];
	}
	.entry _Z1fPKdSt4pairIifEm(.param .u64 p, .param .b8 pair[8], .param .u64 n) {}`)
	assert.Equal(t, []ParamUse{
		{}, {Pointer: true, Written: true, Type: dtype.F32}, {Pointer: true, Guessed: true, Read: true, Type: dtype.BF16},
		{Type: dtype.F32}, {Read: true, TensorRank: 3},
	}, m.Entries()[0].ParamUses())
	assert.Equal(t, []ParamUse{{Pointer: true, Type: dtype.F64}, {}, {}}, m.Entries()[1].ParamUses())
}
