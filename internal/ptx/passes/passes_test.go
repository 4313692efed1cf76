package passes

import (
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hopsim/hopsim/internal/ptx/ir"
	"github.com/hopsim/hopsim/internal/ptx/link"
	"github.com/hopsim/hopsim/internal/ptx/lower"
	"github.com/hopsim/hopsim/internal/ptx/syntax"
)

// lowered gives the program for a kernel's body, which may use the parameter n and registers %r, %d, %f and %p.
func lowered(t *testing.T, body string) *ir.Program {
	tree, err := syntax.Parse("k.ptx", []byte(".version 8.8 .target sm_90a .address_size 64 .entry k(.param .u32 n) {"+
		".reg .b32 %r<9>; .reg .b64 %d<9>; .reg .f32 %f<9>; .reg .pred %p<9>;"+body+"}"))
	require.NoError(t, err)
	p, err := lower.Kernel(link.NewModule("k.ptx", tree).Kernel(tree.Functions[0]), lower.Options{})
	require.NoError(t, err)
	return p
}

// listing gives the code on one line, with every register as r.
func listing(p *ir.Program) string {
	var parts []string
	for pc := range p.Code {
		parts = append(parts, regexp.MustCompile(`\br\d+`).ReplaceAllString(p.Format(&p.Code[pc]), "r"))
	}
	return strings.Join(parts, "; ")
}

// linesWhere runs all passes, and gives the lines of the body, from 1, whose instructions have some fact.
func linesWhere(p *ir.Program, has func(in *ir.Instr) bool) (lines []int32) {
	Run(p, 0)
	for pc := range p.Code {
		if has(&p.Code[pc]) {
			lines = append(lines, p.Code[pc].Line)
		}
	}
	return lines
}

func TestOnlyARegistersSoleUnguardedCopyIsFolded(t *testing.T) {
	p := lowered(t, `ld.param.u32 %r0, [n]; mov.u32 %r1, %r0; @%p0 mov.u32 %r2, 7; mov.u32 %r3, 8; mad.lo.u32 %r3, %r1, %r2, %r3;`)
	FoldConstants(p)
	assert.Equal(t, "@r r = move 7; r = move 8; r = mad.lo.u32 params[0:4], r, r; exit", listing(p))
}

func TestConstantsPropagateWhereAllPathsAgree(t *testing.T) {
	p := lowered(t, `mov.u32 %r0, 1; mov.u32 %r1, 2; @%p0 bra join; mov.u32 %r0, 1; mov.u32 %r1, 3; join: add.u32 %r2, %r0, %r1;`)
	assert.Equal(t, []ir.Reg{p.Literal(1), p.Code[5].Src[1]}, PropagateConstants(p)[5])
}

func TestABlockFollowsAllThatLeadToIt(t *testing.T) {
	// The cold path stands after the join in the text, as compilers put it.
	p := lowered(t, `@%p0 bra cold; nanosleep.u32 1; join: nanosleep.u32 3; exit; cold: nanosleep.u32 2; bra join; nanosleep.u32 4;`)
	OrderBlocks(p)
	assert.Equal(t, "@r branch ->3; sleep 1; jump ->5; sleep 2; branch ->5; sleep 3; exit", listing(p))
}

func TestEachLoopGetsOneLatch(t *testing.T) {
	p := lowered(t, `outer: nanosleep.u32 1; inner: @%p0 bra inner; @%p1 bra outer; @%p2 bra outer;`)
	OrderBlocks(p)
	assert.Equal(t, "sleep 1; @r branch ->3; jump ->4; latch ->1; @r branch ->7; @r branch ->7; jump ->8; latch ->0; exit", listing(p))
}

func TestAnAccessIsDeferredIfALaterLoadCanPassIt(t *testing.T) {
	const first = "ld.global.u32 %r0, [%d0];\n st.global.u32 [%d1], %r0;\n"
	for next, want := range map[string][]int32{
		"ld.global.u32 %r1, [%d2];":                {1}, // it must follow the store
		"ld.global.nc.u32 %r1, [%d2];":             {1, 2},
		"ld.shared.u32 %r1, [%r2];":                {1, 2},
		"ld.shared.u32 %r1, [%r0];":                nil, // its address needs the first load
		"bar.sync 0; ld.global.nc.u32 %r1, [%d2];": nil,

		"@%p0 bra end; ld.global.nc.u32 %r1, [%d2]; end: bar.sync 0;": {1, 2}, // a predicate takes the place of the branch
		"@%p0 bra end; ld.global.nc.u32 %r1, [%d2]; bar.sync 0; end:": nil,
	} {
		assert.Equal(t, want, linesWhere(lowered(t, first+next), func(in *ir.Instr) bool { return in.Deferred }), next)
	}
}

func TestOnlyABranchRoundALittlePlainCodeBecomesAPredicate(t *testing.T) {
	stores := func(n int) string { return strings.Repeat("st.global.u32 [%d0], %r0;", n) }
	for body, remains := range map[string]bool{
		"@%p0 bra end;" + stores(20) + "end: bar.sync 0;":                                   false,
		"@%p0 bra end;" + stores(21) + "end: bar.sync 0;":                                   true,
		"@%p0 bra end; bar.sync 0; end:":                                                    true,
		"@%p0 bra other;" + stores(3) + "bra end; other:" + stores(3) + "end: bar.sync 0;":  false,
		"@%p0 bra other;" + stores(3) + "bra end; other:" + stores(30) + "end: bar.sync 0;": true,
		"top:" + stores(1) + "@%p0 bra top;":                                                true,
		"@%p0 bra end;" + stores(1) + "end:":                                                true,
		// The latency of the test stands for this one.
		"top: mbarrier.try_wait.parity.shared.b64 %p0, [%r0], 0; @!%p0 bra top;": false,
	} {
		assert.Equal(t, remains, linesWhere(lowered(t, body), func(in *ir.Instr) bool { return in.EndsBlock }) != nil, body)
	}
}

func TestAnAtomicWhoseResultIsIgnoredIsUnread(t *testing.T) {
	p := lowered(t, "atom.global.add.u32 %r0, [%d0], 1;\n atom.global.add.u32 %r1, [%d0], %r0;")
	assert.Equal(t, []int32{2}, linesWhere(p, func(in *ir.Instr) bool { return in.Op == ir.Atomic && in.Unread }))
}

func TestALoadIsSpareOnlyWhereNoUseOfItRuns(t *testing.T) {
	const start = `mov.u32 %r0, %tid.x; and.b32 %r1, %r0, 112; setp.eq.u32 %p0, %r1, 0; setp.lt.u32 %p1, %r0, 48;
		ld.param.u32 %r4, [n]; setp.eq.u32 %p2, %r4, 0; ld.global.u32 %r2, [%d0]; add.u32 %r3, %r2, 1;`
	const store = " st.global.u32 [%d0], %r3;"
	for rest, want := range map[string]uint32{
		"":                                     0,
		store:                                  0,
		"@%p0" + store:                         112,
		"@%p1" + store:                         1023 &^ 63,
		"@%p2" + store:                         0,
		"@!%p0" + store:                        0,
		"@%p0" + store + "@%p1" + store:        64,
		"@%p0" + store + store:                 0,
		"and.pred %p3, %p2, %p0; @%p3" + store: 112,
		"or.pred %p3, %p2, %p0; @%p3" + store:  0,
		"@%p2 mov.pred %p0, %p2; @%p0" + store: 0,
		"shfl.sync.bfly.b32 %r3, %r2, 1, 31, -1; @%p0" + store:                        96,
		"setp.eq.u32 %p3, %r2, 0; @%p3 exit; @%p0" + store:                            0,
		"top: st.global.u32 [%d1], %r5; mov.u32 %r5, %r3; @%p2 bra top; @%p0" + store: 0,
	} {
		p := lowered(t, start+rest)
		Run(p, 0)
		load := slices.IndexFunc(p.Code, func(in ir.Instr) bool { return in.Op == ir.Load })
		assert.Equal(t, want, p.Code[load].SpareThreadBits, rest)
	}
}

const wgmma = "wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16 {%f0, %f1, %f2, %f3}, %d0, %d1, 1, 1, 1, 0, 0;\n"

func TestAccumulatorsAreFollowedThroughCopiesOnly(t *testing.T) {
	p := lowered(t, wgmma+wgmma+"mov.f32 %f4, %f0;\n add.f32 %f5, %f4, %f4;\n st.global.f32 [%d2], %f5;")
	assert.Equal(t, []int32{3, 4}, linesWhere(p, func(in *ir.Instr) bool { return in.ReadsAccumulator }))
}

func TestMMAsAreInertUnlessControlDependsOnThem(t *testing.T) {
	for rest, inert := range map[string]bool{
		"st.global.f32 [%d2], %f0;": true,
		"setp.gt.f32 %p0, %f0, 0.0; selp.f32 %f4, %f0, 0.0, %p0; st.global.f32 [%d2], %f4;": true,
		"setp.gt.f32 %p0, %f0, 0.0; @%p0 exit;":                                             false,
		"cvt.rzi.u64.f32 %d2, %f0; st.global.u32 [%d2], 0;":                                 false,
		"st.shared.f32 [%r0], %f0; ld.shared.u32 %r1, [%r2]; st.global.u32 [%d2], %r1;":     true,
		"st.shared.f32 [%r0], %f0; ld.shared.u32 %r1, [%r2]; st.shared.u32 [%r1], 0;":       true, // for the executor to judge
	} {
		p := lowered(t, wgmma+rest)
		Run(p, 0)
		assert.Equal(t, inert, p.InertMMA, rest)
	}
	p := lowered(t, wgmma+"ld.global.u64 %d3, [%d2];\n ld.global.nc.u64 %d4, [%d3];\n ld.global.u32 %r0, [%d4];")
	assert.Equal(t, []int32{2}, linesWhere(p, func(in *ir.Instr) bool { return in.ControlDepends }))
}

func TestALoopsCourseDependsOnWhatEndsIt(t *testing.T) {
	// The loop polls a flag, and counts its tries in %r0 and backs off in %r1.
	const poll = `top: add.u32 %r0, %r0, 1; shl.b32 %r1, %r1, 1; nanosleep.u32 %r1; ld.volatile.global.u32 %r2, [%d0];`
	for test, want := range map[string]struct{ tries, clock bool }{
		"setp.eq.u32 %p0, %r2, 0;":                        {},
		"mov.u32 %r3, %clock; setp.eq.u32 %p0, %r2, 0;":   {},
		"setp.ne.u32 %p0, %r2, %r0;":                      {tries: true},
		"mov.u32 %r3, %clock; setp.gt.u32 %p0, %r2, %r3;": {clock: true},
	} {
		p := lowered(t, poll+test+"@%p0 bra top;")
		OrderBlocks(p)
		tries, backOff := p.Code[0].Dst[0], p.Code[1].Dst[0]
		live := FindLiveness(p)
		MarkLoopDependences(p, live)
		pc := slices.IndexFunc(p.Code, func(in ir.Instr) bool { return in.Op == ir.Latch })
		assert.Equal(t, []ir.Reg{tries, backOff}, live.Carried[int32(pc)], test)
		assert.Equal(t, want.tries, slices.Contains(p.Code[pc].Src, tries), test)
		assert.NotContains(t, p.Code[pc].Src, backOff, test)
		assert.Equal(t, want.clock, p.Code[pc].DependsOnClock, test)
	}
}

func TestALoopThatFallsIntoItsLatchCarriesWhatItPolled(t *testing.T) {
	p := lowered(t, `ld.volatile.global.u32 %r0, [%d0]; bra test; again: ld.volatile.global.u32 %r0, [%d0];
		test: setp.eq.u32 %p0, %r0, 0; @%p0 bra again;`)
	Run(p, 0)
	pc := slices.IndexFunc(p.Code, func(in ir.Instr) bool { return in.Op == ir.Latch })
	require.Equal(t, ir.Load, p.Code[pc-1].Op)
	assert.Equal(t, p.Code[pc-1].Dst, p.Code[pc].Src)
}

func TestAValueUsedInALoopLivesToItsLatch(t *testing.T) {
	p := lowered(t, `activemask.b32 %r0; top: add.u32 %r1, %r0, 1; setp.eq.u32 %p0, %r1, 0; @%p0 bra top;`)
	OrderBlocks(p)
	require.Equal(t, ir.Latch, p.Code[5].Op)
	ranges := FindLiveness(p).Ranges
	assert.Equal(t, Range{0, 5}, ranges[p.Code[0].Dst[0]])
	assert.Equal(t, Range{1, 2}, ranges[p.Code[1].Dst[0]])
}

func TestRangesShareARegisterOnlyIfTheyAreApart(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	ranges, depth := make([]Range, 200), make([]int, 330)
	for i := range ranges {
		first := random.Int32N(300)
		ranges[i] = Range{first, first + random.Int32N(30)}
		for pc := first; pc <= ranges[i].Last; pc++ {
			depth[pc]++
		}
	}
	numbers, count := linearScan(ranges)
	assert.Equal(t, slices.Max(depth), count, "no more registers than are live at once")
	for i, a := range ranges {
		for j, b := range ranges[:i] {
			require.False(t, numbers[i] == numbers[j] && a.First <= b.Last && b.First <= a.Last, "%v and %v", a, b)
		}
	}
}
