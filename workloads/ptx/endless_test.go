package ptx_test

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hopsim/hopsim/internal/spin"
	"github.com/hopsim/hopsim/sm90"
	"github.com/hopsim/hopsim/workloads"
)

// costly counts for much work and takes little time, because its operands are the same in every lane. A launch may do
// it about 80,000 times without progress, and is in doubt after twice as many.
const costly = "fma.rz.f64 %d, %d, %d, %d; st.global.b64 [%out+8], %d;"

// counted gives a loop of so many iterations, which counts in register n.
func counted(n, iterations int, body string) string {
	return fmt.Sprintf("mov.u32 %%r%d, 0; L%[1]d: %[3]s add.s32 %%r%[1]d, %%r%[1]d, 1; setp.lt.s32 %%p, %%r%[1]d, %[2]d; @%%p bra L%[1]d;", n, iterations, body)
}

const loopVariables = `.shared .align 128 .b8 s[4096]; .shared .u32 changed; .global .u32 flag; .global .u32 list[4] = {4, 8, 0, 12};
	.global .b8 wide[7] = {37, 57, 48, 48, 48, 100, 0}; .extern .func (.param .b32 r) vprintf(.param .b64 a, .param .b64 b);`

// endlessLoops each have a BODY. All but the last two can be told without running it.
var endlessLoops = map[string]struct{ text, want string }{
	"no way out":            {"L: BODY bra L;", "never ends: thread \\d+ of CTA \\d+ goes round it, and nothing in it changes its condition"},
	"a loaded condition":    {"ld.global.u32 %r9, [%out]; setp.eq.u32 %p, %r9, 0; L: BODY @%p bra L;", "nothing in it changes"},
	"a peeled iteration":    {"BODY L: BODY bra L;", "nothing in it changes"},
	"a flag nothing writes": {"L: BODY ld.volatile.global.u32 %r9, [flag]; setp.eq.u32 %p, %r9, 0; @%p bra L;", "nothing in it changes"},
	"a list with a cycle": {`.reg .b64 %at; mov.u32 %r9, 0; L: BODY mov.u64 %at, list; mad.wide.u32 %at, %r9, 1, %at;
		ld.global.u32 %r9, [%at]; setp.ne.u32 %p, %r9, 12; @%p bra L;`, "repeats every 3 iterations"},
	"a counter that wraps": {"mov.u32 %r9, 0; L: BODY add.s32 %r9, %r9, 1; and.b32 %r9, %r9, 255; setp.lt.u32 %p, %r9, 300; @%p bra L;", "repeats every 256 iterations"},
	"a missed bound":       {"mov.u32 %r9, 0; L: BODY add.s32 %r9, %r9, 2; setp.ne.s32 %p, %r9, 1001; @%p bra L;", "comes no nearer to the end of this loop"},
	"a far missed bound":   {"mov.u32 %r9, 0; L: BODY add.s32 %r9, %r9, 2; setp.ne.s32 %p, %r9, 2000000001; @%p bra L;", "comes no nearer"},
	"a wandering value":    {"mov.u32 %r9, 0; L: BODY mad.lo.s32 %r9, %r9, 1664525, 1013904222; setp.ne.s32 %p, %r9, 1001; @%p bra L;", "comes no nearer"},

	"a flag set too late": {"L: BODY ld.volatile.global.u32 %r9, [flag]; setp.eq.u32 %p, %r9, 0; @%p bra L; st.global.u32 [flag], 1;", withoutProgress},
	"a queue overrun":     {"L: BODY atom.global.add.u32 %r9, [flag], 2; setp.ne.u32 %p, %r9, 1; @%p bra L;", withoutProgress},
}

const withoutProgress = "work without progress, with warp \\d+ of CTA \\d+ still running"

// runLoop runs a kernel until it ends, or until a note names one of its loops.
func runLoop(t testing.TB, body string, sets ...string) (note string, err error) {
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	ctx = spin.WithListener(ctx, func(doubt string) { note = doubt; stop() })
	_, err = workloads.Run(ctx, kernelText{module: loopVariables, body: body}.spec(t, sets...), sm90.Options{})
	return note, err
}

// A loop that is stopped with no note has cost no more work than leads to one.
func TestEndlessLoopsAreStopped(t *testing.T) {
	t.Parallel()
	for name, loop := range endlessLoops {
		body, sets := costly, []string{}
		if loop.want != withoutProgress {
			// One iteration of this is ten times the work that leads to a note.
			body, sets = strings.Repeat("fma.rz.f64 %d, %d, %d, %d;", 400)+costly, []string{"grid=132", "block=1024"}
		}
		note, err := runLoop(t, strings.ReplaceAll(loop.text, "BODY", body), sets...)
		assert.Empty(t, note, name)
		require.Error(t, err, name)
		assert.Regexp(t, "k.ptx:\\d+: .*"+loop.want, err.Error(), name)
	}
}

func TestWhatOnlySeemsToMoveIsNoProgress(t *testing.T) {
	t.Parallel()
	const untilFlag = "ld.global.u32 %r9, [%out]; setp.ne.s32 %p, %r9, 1001; @%p bra L;"
	for name, body := range map[string]string{
		"an inner loop":             "L: " + counted(1, 10, costly) + untilFlag,
		"a counter beside the flag": "L: " + costly + "ld.global.u32 %r1, [%out+64]; add.s32 %r1, %r1, 1; st.global.u32 [%out+64], %r1;" + untilFlag,
		"new memory that steers nothing": `.reg .b64 %at; mov.u64 %at, %out; L: add.s64 %at, %at, 128; ld.global.u32 %r1, [%at]; st.shared.u32 [s], %r1;` +
			costly + untilFlag,
		"a countdown past its end": "L: " + costly + "atom.global.add.u32 %r9, [flag], -2; setp.ne.s32 %p, %r9, 1; @%p bra L;",
		"a value that flips": "L: " + costly + `ld.shared.u32 %r1, [s]; xor.b32 %r2, %r1, 1; st.shared.u32 [s], %r2;
			setp.ne.u32 %p, %r1, %r2; bar.red.or.pred %p, 0, %p; @%p bra L;`,
	} {
		note, err := runLoop(t, "st.shared.u32 [s], 0;"+body, "buffers.out.shape=[16777216]")
		assert.Empty(t, note, name)
		require.Error(t, err, name)
		assert.Regexp(t, withoutProgress, err.Error(), name)
	}
}

func TestALoopThatCannotBeJudgedIsNamedWhileItRuns(t *testing.T) {
	t.Parallel()
	for want, body := range map[string]string{
		"whose end depends on data": "L: " + costly + `ld.global.u32 %r9, [flag]; mad.lo.s32 %r9, %r9, 1664525, 1013904222; st.global.u32 [flag], %r9;
			setp.ne.s32 %p, %r9, 1001; @%p bra L;`,
		"iterations of this loop to go": counted(1, 20_000_000, costly),
	} {
		note, err := runLoop(t, body)
		assert.Regexp(t, "k.ptx:\\d+: note: thread 0 of CTA 0 .*"+want, note)
		assert.ErrorIs(t, err, context.Canceled)
	}
}

// Each of these does more work than a launch may do without progress.
func TestLongCountedKernelsFinishWithNoNote(t *testing.T) {
	t.Parallel()
	for name, body := range map[string]string{
		"one loop":             counted(1, 250_000, costly),
		"a long inner loop":    counted(1, 2, counted(2, 120_000, costly)),
		"a long outer loop":    counted(1, 30_000, counted(2, 5, costly)),
		"one after the other":  counted(1, 120_000, costly) + counted(2, 120_000, costly),
		"left from its middle": "mov.u32 %r1, 150000; L: sub.s32 %r1, %r1, 1; setp.eq.s32 %p, %r1, 0; @%p ret;" + costly + "bra L;",
		"a bound in memory":    "st.global.u32 [flag], 250000; mov.u32 %r1, 0; L: " + costly + "add.s32 %r1, %r1, 1; ld.volatile.global.u32 %r2, [flag]; setp.lt.s32 %p, %r1, %r2; @%p bra L;",
	} {
		note, err := runLoop(t, body)
		assert.NoError(t, err, name)
		assert.Empty(t, note, name)
	}
	straight := strings.Repeat(strings.Repeat("fma.rz.f64 %d, %d, %d, %d;", 20)+"bar.sync 0;", 4) + "@%p st.global.b64 [%out], %d;"
	assert.True(t, kernelText{body: straight}.result(t, "grid=64", "block=1024").Time.Finished)
}

// So does each of these, and none has a counter.
func TestLongUncountedKernelsFinish(t *testing.T) {
	t.Parallel()
	// relax takes one step of a generator that is kept in memory, and sets %p unless that has come to its 150,000th value.
	last := uint32(0)
	for range 150_000 {
		last = last*1664525 + 1013904223
	}
	next := fmt.Sprintf("mad.lo.s32 %%r1, %%r1, 1664525, 1013904223; setp.ne.u32 %%p, %%r1, %d;", last)
	relax := costly + "ld.global.u32 %r1, [flag];" + next + "st.global.u32 [flag], %r1;"
	for name, body := range map[string]string{
		"in registers":             "mov.u32 %r1, 0; L: " + costly + next + "@%p bra L;",
		"through a barrier":        "L: " + relax + "bar.red.or.pred %p, 0, %p; @%p bra L;",
		"through a flag in memory": "L: st.shared.u32 [changed], 0;" + relax + "@%p st.shared.u32 [changed], 1; bar.sync 0; ld.shared.u32 %r2, [changed]; setp.ne.u32 %p, %r2, 0; @%p bra L;",
		"through a pointer in memory": `.reg .b64 %at; mov.u64 %at, list; st.global.u64 [%out], %at; bar.sync 0;
			L: ` + relax + "ld.volatile.global.u64 %at, [%out]; @!%p st.global.u32 [%at], 0; ld.volatile.global.u32 %r2, [list]; setp.ne.u32 %p, %r2, 0; @%p bra L;",
		"through a pointer past the end": `.reg .b64 %at; mov.u64 %at, list+16; setp.eq.u32 %p, %t, 99; selp.b64 %at, %out, %at, %p;
			L: ` + relax + "@!%p st.global.u32 [%at+-4], 0; ld.volatile.global.u32 %r2, [list+12]; setp.ne.u32 %p, %r2, 0; @%p bra L;",
	} {
		r, err := workloads.Run(spin.WithListener(t.Context(), func(string) {}), kernelText{module: loopVariables, body: body}.spec(t), sm90.Options{})
		require.NoError(t, err, name)
		assert.GreaterOrEqual(t, r.Global.Store.Requests, int64(150_000), name)
	}
}

func TestALongScanToASentinelFinishes(t *testing.T) {
	t.Parallel()
	// Only the last line holds anything. The comparison shows no counter, and the whole is more work than may pass without progress.
	const lines = 1 << 17
	body := fmt.Sprintf(".reg .b64 %%at; st.global.u32 [%%out+%d], 1; bar.sync 0; mov.u64 %%at, %%out;", 128*(lines-1)) +
		"L: add.s64 %at, %at, 128; ld.global.u32 %r1, [%at];" + costly + "setp.eq.u32 %p, %r1, 0; @%p bra L;"
	r := kernelText{body: body}.result(t, fmt.Sprintf("buffers.out.shape=[%d]", 32*lines))
	assert.EqualValues(t, lines-1, r.Global.Load.Requests)
}

// BenchmarkEndlessLoops times how long a full chip runs until its loop is stopped or named.
func BenchmarkEndlessLoops(b *testing.B) {
	bodies := map[string]string{
		"store":    "st.global.u32 [%own], %t;",
		"atomic":   "red.global.add.u32 [%out+64], 1;",
		"cp.async": "cp.async.ca.shared.global [%r8], [%own], 4;",
		"barrier":  "st.shared.u32 [%r8], %t; bar.sync 0;",
		"printf": `{ .param .b64 a; .param .b64 b; .param .b32 r; cvta.global.u64 %d, wide; st.param.b64 [a], %d; st.param.b64 [b], %own;
			call (r), vprintf, (a, b); }`,
		"local":    "{ .reg .pred %p;" + counted(1, 64, "mov.u32 %r2, array; mad.lo.s32 %r2, %r1, 64, %r2; st.local.u32 [%r2], %t;") + "}",
		"prefetch": "cp.async.bulk.prefetch.L2.global [%own], 65536;",
		"reduce":   "cp.reduce.async.bulk.global.shared::cta.bulk_group.add.noftz.f16 [%own], [s], 4096; cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;",
		"fresh":    "add.s64 %walked, %walked, 8650752; and.b64 %walked, %walked, 0xffffffff; add.s64 %d, %own, %walked; ld.global.u32 %r2, [%d]; st.shared.u32 [%r8], %r2;",
	}
	const start = `.local .align 4 .b8 array[4096]; .reg .b64 %own, %walked; mov.u64 %walked, 0; mov.u32 %r8, %ctaid.x; mad.lo.s32 %r8, %r8, 512, %t;
		mad.wide.u32 %own, %r8, 32, %out; mov.u32 %r8, s; mad.lo.s32 %r8, %t, 8, %r8; st.shared.v2.u32 [%r8], {0, 0}; fence.proxy.async; bar.sync 0;`
	for _, loop := range slices.Sorted(maps.Keys(endlessLoops)) {
		for _, body := range slices.Sorted(maps.Keys(bodies)) {
			b.Run(loop+"/"+body, func(b *testing.B) {
				var note string
				var err error
				for b.Loop() {
					note, err = runLoop(b, start+strings.ReplaceAll(endlessLoops[loop].text, "BODY", bodies[body]),
						"grid=528", "block=512", "buffers.out.shape=[1100000000]")
				}
				require.Error(b, err)
				if note == "" {
					assert.Regexp(b, endlessLoops[loop].want, err.Error())
				} else {
					b.ReportMetric(1, "notes")
				}
			})
		}
	}
}
