package ir

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hopsim/hopsim/sm90"
)

func TestEveryOpcodeHasItsOwnName(t *testing.T) {
	named := map[string]Opcode{}
	for op := range Opcodes {
		require.NotEmpty(t, op.String(), "opcode %d is not described", op)
		require.NotContains(t, named, op.String())
		named[op.String()] = op
	}
}

func TestTraitsOfLoadsAndStores(t *testing.T) {
	for name, c := range map[string]struct {
		op   Opcode
		form Access
		want Traits
	}{
		"ld.shared":    {Load, Access{Space: Shared}, Traits{Class: Memory, Reach: sm90.WithinSM, Loads: SharedMemory, Follows: SharedMemory}},
		"ld.global.nc": {Load, Access{Space: Global, ReadOnly: true}, Traits{Class: Memory, Reach: sm90.ToGlobal, Loads: GlobalMemory}},
		"ld.local":     {Load, Access{Space: Local}, Traits{Class: Memory, Reach: sm90.ToGlobal, LoadsLocal: true}},
		// A generic store may turn out to be local.
		"st": {Store, Access{}, Traits{Class: Memory, Reach: sm90.ToGlobal, Stores: AllMemories}},
		"st.release.global": {
			Store, Access{Space: Global, Order: Order{Semantics: sm90.Release}},
			Traits{Class: Ordered, Reach: sm90.Synchronizing, Stores: GlobalMemory, Visible: true},
		},
	} {
		assert.Equal(t, c.want, (&Instr{Op: c.op, Form: &c.form}).Traits(), name)
	}
}

func TestOnlyPlainIntegerArithmeticHasItsOwnOpcode(t *testing.T) {
	for name, want := range map[string]Opcode{
		"add.s32": Add, "add.sat.s32": Compute, "add.f32": Compute, "add.s16x2": Compute, "mul.lo.u64": MulLow, "mul.hi.u32": Compute,
		"mul.wide.s16": MulWide, "or.pred": Or, "xor.b32": Compute, "setp.le.u32": Compare, "setp.le.f32": Compute,
	} {
		words := strings.Split(name, ".")
		op, _, err := NewArith(words[0], words[1:], 3)
		require.NoError(t, err, name)
		assert.Equal(t, want, op, name)
	}
}

func TestSpecialRegistersMatchTheirNames(t *testing.T) {
	for text, want := range map[string]Special{
		"ntid.y": {NTid, 1}, "gridid": {Name: GridID}, "envreg2": {Name: WorkspaceLow}, "ctaid.z": {CTAID, 2}, "smid": {Name: SMID},
		"tid.x": {Name: Tid}, "lanemask_ge": {Name: LaneMaskGe}, "clock": {Name: Clock}, "globaltimer_hi": {Name: GlobalTimerHigh},
	} {
		got, ok := ParseSpecial(text)
		require.True(t, ok, text)
		assert.Equal(t, want, got)
		assert.Equal(t, "%"+text, got.String())
	}
	for _, text := range []string{"pm0", "tid.w", "tid.xy"} {
		_, ok := ParseSpecial(text)
		assert.False(t, ok, text)
	}
}

func TestRewriteKeepsBranchesOnTheirTargets(t *testing.T) {
	p := &Program{Code: []Instr{
		{Op: IndexedBranch, Src: []Reg{0}, Targets: []int32{1, 2, 3}}, {Op: Sleep}, {Op: Nop}, {Op: Exit},
	}}
	p.Rewrite(func(code []Instr, _ int, in Instr) []Instr {
		switch in.Op {
		case Sleep:
			return append(code, in, in, in)
		case Nop:
			return code
		}
		return append(code, in)
	})
	assert.Equal(t, "0: indexed_branch r0 ->1 ->4 ->4\n1: sleep\n2: sleep\n3: sleep\n4: exit\n", p.String())
}

func TestBlocks(t *testing.T) {
	p := &Program{Code: []Instr{
		{Op: Nop}, {Op: Branch, Guard: Guard{Present: true}, Targets: []int32{3}},
		{Op: Trap},
		{Op: Nop}, {Op: Exit},
	}}
	assert.Equal(t, []Block{{0, 2, []int32{2, 1}}, {2, 3, nil}, {3, 5, nil}}, p.Blocks())
}
