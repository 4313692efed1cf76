package lower

import (
	"cmp"
	"regexp"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hopsim/hopsim/internal/ptx/ir"
	"github.com/hopsim/hopsim/internal/ptx/link"
	"github.com/hopsim/hopsim/internal/ptx/syntax"
)

// lowerText lowers the last function of a module.
func lowerText(t *testing.T, text string, o Options) (*ir.Program, error) {
	tree, err := syntax.Parse("k.ptx", []byte(".version 8.8 .target sm_90a .address_size 64\n"+text))
	require.NoError(t, err)
	return Kernel(link.NewModule("k.ptx", tree).Kernel(tree.Functions[len(tree.Functions)-1]), o)
}

// assertListing compares a program with one whose registers are named a, b, c and so on, in order of appearance.
func assertListing(t *testing.T, text string, want ...string) {
	t.Helper()
	p, err := lowerText(t, text, Options{})
	require.NoError(t, err)
	names := map[string]string{}
	var got []string
	for pc := range p.Code {
		got = append(got, regexp.MustCompile(`\br\d+`).ReplaceAllStringFunc(p.Format(&p.Code[pc]), func(r string) string {
			names[r] = cmp.Or(names[r], string(rune('a'+len(names))))
			return names[r]
		}))
	}
	assert.Equal(t, want, got)
}

func TestWhatALaunchDecidesStaysSymbolic(t *testing.T) {
	assertListing(t, `.global .u32 table[8]; .shared .align 4 .b8 tile[64];
		.entry k(.param .u8 flag, .param .align 8 .b8 pair[8]) { .reg .b32 %r<4>; .reg .b64 %d;
			ld.param.v2.u32 {%r0, %r1}, [pair]; mov.u64 %d, pair;
			add.u32 %r2, %ntid.y, %tid.y; ld.global.u32 %r3, [table+4]; st.shared.u32 [tile+8], %r3;
		}`,
		"a = move params[8:12]", "b = move params[12:16]", "c = move &params+8",
		"d = %tid.y", "e = add.u32 %ntid.y, d", "f = load.global.4B+4 &table+0", "store.shared.4B+8 1024, f", "exit")
}

func TestAGuardedCallIsInlinedBehindABranch(t *testing.T) {
	assertListing(t, `.func (.reg .b32 y) twice(.reg .b32 x) { shl.b32 y, x, 1; ret; }
		.entry k() { .reg .b32 %r; .reg .pred %p; @%p call (%r), twice, (21); }`,
		"@!a branch ->5", "b = move 21", "c = shl.b32 b, 1", "branch ->4", "d = move c", "exit")
}

func TestSomeInstructionsBecomeTwo(t *testing.T) {
	assertListing(t, `.entry k() { .reg .b32 %r; .reg .pred %p;
			cp.async.wait_all; bar.red.popc.u32 %r, 2, 64, !%p; mbarrier.inval.shared.b64 [%r+8];
		}`,
		"commit_group", "wait_group", "a = not b", "barrier_sync 2, 64, a", "c = barrier_result", "d = offset c, 8", "invalidate_mbarrier d", "exit")
}

func TestTheCarryFlagIsAnOperand(t *testing.T) {
	assertListing(t, `.entry k() { .reg .b32 %r<2>; add.cc.u32 %r0, %r0, 1; addc.u32 %r1, %r1, 0; }`,
		"a, b = add.cc.u32 a, 1", "c = addc.u32 c, 0, b", "exit")
}

func TestSetmaxnregNeedsAKnownCount(t *testing.T) {
	for known, want := range map[bool]ir.Opcode{true: ir.SetRegisters, false: ir.Nop} {
		p, err := lowerText(t, ".entry k() { setmaxnreg.dec.sync.aligned.u32 40; }", Options{RegistersKnown: known})
		require.NoError(t, err)
		assert.Equal(t, want, p.Code[0].Op)
	}
}

func TestRegistersKeepTheirWidths(t *testing.T) {
	p, err := lowerText(t, `.entry k() { .reg .b128 %q; .reg .b16 %h; .reg .b64 %d; .reg .pred %p;
		ld.global.b128 %q, [%d]; setp.eq.b16 %p, %h, 0; }`, Options{})
	require.NoError(t, err)
	var widths []uint8
	for _, r := range slices.Concat(p.Code[0].Dst, p.Code[1].Dst, p.Code[1].Src[:1]) {
		widths = append(widths, p.Registers[r].Bits)
	}
	assert.Equal(t, []uint8{64, 64, 1, 16}, widths)
}

func TestEveryRefusalIsListed(t *testing.T) {
	_, err := lowerText(t, `.entry k() { .reg .b32 %r; .reg .b64 %d;
		tcgen05.fence::before_thread_sync;
		ld.global.shiny.u32 %r, [%d];
		tcgen05.fence::before_thread_sync;
		mov.u32 %r, %pm0; }`, Options{})
	assert.EqualError(t, err, `k uses instructions that hopsim cannot run:
  k.ptx:3: tcgen05.fence::before_thread_sync: it is a Blackwell instruction, and hopsim models Hopper; also at line 5
  k.ptx:4: ld.global.shiny.u32: the modifier .shiny is not implemented here
  k.ptx:6: mov.u32: %pm0 is not implemented: PTX gives it no defined value`)
}

// nvcc gives an asm statement the line of its last operand that needed code.
func TestAnAsmStatementIsQuotedByItsInstructions(t *testing.T) {
	const source = `void k() {
asm volatile("fence.proxy.async; // (\n"
             "cp.async.bulk.commit_group;\n\t"
             "cp.async.bulk.wait_group 0;"
             :: "r"(f(x)) : "memory");
int fence = 1;
}`
	p, err := lowerText(t, `.file 1 "k.cu"
		.entry k() { .reg .b32 %r;
		.loc 1 5 0
		add.u32 %r, %r, 1; fence.proxy.async; cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;
		.loc 1 6 0
		fence.proxy.async;
		}`, Options{Source: func(string) []byte { return []byte(source) }})
	require.NoError(t, err)
	var lines []int
	for _, in := range p.Code[:5] {
		lines = append(lines, p.Sites[in.Site].Line)
	}
	assert.Equal(t, []int{5, 2, 3, 4, 6}, lines)
}
