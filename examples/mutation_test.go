package examples_test

import (
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hopsim/hopsim/examples"
	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/sm90"
	"github.com/hopsim/hopsim/workloads"
)

// mutation rewrites one instruction. Its pattern follows the instruction's guard, which is group 1.
type mutation struct{ name, pattern, replacement string }

// mutations gives every way to remove or weaken an instruction. Delta is what a byte count is off by.
func mutations(delta int) []mutation {
	const (
		wait   = `(mbarrier\.try_wait\S*?)(\.shared\S*\s+)(\w+)(, \[.*\], )(\S+);`
		expect = `(mbarrier\.arrive\.expect_tx.*\], )(\S+);`
	)
	return []mutation{
		{"drop", `(bar\.sync|bar\.warp\.sync|fence\.|cp\.async\.\S*(commit|wait)_group|mbarrier\.(init|inval|arrive)|barrier\.cluster\.wait).*`, ""},
		{"pass", wait, "${1}setp.eq.u32 ${4}, 0, 0;"},
		{"relax", wait, "${1}${2}.relaxed.cta${3}${4}${5}${6};"},
		{"flip", `(mbarrier\.try_wait\.parity.*\], )(\S+);`, "{ .reg .b32 mutant; xor.b32 mutant, ${3}, 1; ${1}${2}mutant; }"},
		{"relax", `mbarrier\.arrive\.shared`, "${1}mbarrier.arrive.relaxed.cta.shared"},
		{"relax", `barrier\.cluster\.arrive;`, "${1}barrier.cluster.arrive.relaxed;"},
		{"narrow", `bar\.sync\s.*`, "${1}bar.warp.sync -1;"},
		{"narrow", `fence\.proxy\.async\.shared::cta`, "${1}fence.proxy.async.global"},
		{"loosen", `(cp\.async\.\S*wait_group\S*)\s+0`, "${1}${2} 1"},
		{"more", expect, fmt.Sprintf("{ .reg .b32 mutant; add.u32 mutant, ${3}, %d; ${1}${2}mutant; }", delta)},
		{"fewer", expect, fmt.Sprintf("{ .reg .b32 mutant; sub.u32 mutant, ${3}, %d; ${1}${2}mutant; }", delta)},
	}
}

// harmless gives the reason why the mutants of a line, or one of them, are still right.
func harmless(example string, line int, mutation string) (reason string) {
	for _, h := range []struct {
		example   string
		lines     []int
		mutations string // all of them if empty
		reason    string
	}{
		{"ptx", []int{252}, "", "it is in the file's other kernel"},
		{"ptx-halo", []int{63}, "", "mbarrier.init needs no proxy fence"},
		{"ptx-rank5", []int{71}, "", "mbarrier.init needs no proxy fence"},
		{"ptx-rank5", []int{88}, "relax", "these threads have written nothing to release"},
		{"ptx-ring", []int{79}, "", "mbarrier.init needs no proxy fence"},
		{"ptx-ring", []int{258}, "", "only the EarlyRelease mistake runs it"},
		{"ptx-multicast", []int{72}, "", "only the NoClusterSync mistake runs it"},
		{"ptx-multicast", []int{62, 80}, "", "the init fence and the releasing arrival each publish the init"},
		{"ptx-multicast", []int{179, 184}, "", "each CTA has already waited for all that is sent to it"},
		{"triton-transpose", []int{108, 109, 165, 166}, "", "no bulk copy has been issued yet"},
		{"triton-transpose", []int{111, 116}, "", "these barriers are adjacent, and warp 0 alone uses the scratch on both sides"},
		{"triton-transpose", []int{168, 179, 186, 192}, "", "of these four, one before the load and one after the init are enough"},
		{"triton-transpose", []int{205}, "", "the barrier's bytes are never reused"},
		{"triton-transpose", []int{285}, "", "nothing follows it"},
	} {
		if h.example == example && slices.Contains(h.lines, line) && (h.mutations == "" || strings.Contains(h.mutations, mutation)) {
			return h.reason
		}
	}
	return ""
}

func TestEveryMutantIsReportedOrHarmless(t *testing.T) {
	for _, name := range strings.Fields("ptx ptx-bounded-copy ptx-halo ptx-histogram ptx-multicast ptx-rank5 ptx-ring triton-softmax triton-transpose") {
		e, _ := examples.Find(name)
		s := parse(t, name)
		t.Run(e.Name, func(t *testing.T) {
			t.Parallel()
			text, err := fs.ReadFile(examples.Kernels(), strings.TrimPrefix(s.PTX, "example:"))
			require.NoError(t, err)
			lines, file, random := strings.Split(string(text), "\n"), filepath.Join(t.TempDir(), "mutant.ptx"), rand.New(rand.NewPCG(4, 0))
			right, reported, findings, spared := outOf(run(t, e.Name)), 0, 0, 0
			for _, m := range mutations(16 * (1 + random.IntN(32))) {
				pattern := regexp.MustCompile(`^(\s*(?:@\S+\s+)?)` + m.pattern)
				for i, line := range lines {
					if !pattern.MatchString(line) {
						continue
					}
					mutant := slices.Clone(lines)
					mutant[i] = pattern.ReplaceAllString(line, m.replacement)
					require.NoError(t, os.WriteFile(file, []byte(strings.Join(mutant, "\n")), 0o600))
					name, reason := fmt.Sprintf("%s line %d: %s", m.name, i+1, strings.TrimSpace(line)), harmless(e.Name, i+1, m.name)
					// A report must not depend on the schedule, so each mutant gets one of its own.
					r := runWith(t, sm90.Options{Schedule: random.Uint64N(8)}, e.Name, "ptx="+file)
					if reason == "" {
						reported++
						assert.NotEmpty(t, codes(r), name)
						assertOneFindingOfEachCode(t, r, name)
						findings += len(codes(r))
						continue
					}
					spared++
					assert.Empty(t, codes(r), "%s is listed because %s", name, reason)
					assert.True(t, slices.Equal(right, outOf(r)), name)
				}
			}
			t.Logf("%d mutants reported in %d findings, %d harmless", reported, findings, spared)
			assert.Positive(t, reported)
		})
	}
}

// assertOneFindingOfEachCode holds a mutant to one finding of each code that tells of missing order. A barrier that is
// out of step can be misused in several ways.
func assertOneFindingOfEachCode(t *testing.T, r *workloads.Result, name string) {
	seen := map[sim.Code]bool{}
	for _, code := range codes(r) {
		assert.False(t, seen[code] && code != sim.BarrierMisuse && code != sim.MissedPhase, "%s: a second %s", name, code)
		seen[code] = true
	}
}

func TestEveryWrongByteCountOfABuiltInKernelIsReported(t *testing.T) {
	random := rand.New(rand.NewPCG(4, 1))
	for _, name := range []string{"copy", "copy-bulk", "broadcast"} {
		sets := []string{"tensor={dtype: f32, shape: [128, 128]}", "tile=[32,32]"}
		for range 8 {
			wrong := 4096 + (1+random.IntN(255))*16*(1-2*random.IntN(2))
			r := runWith(t, sm90.Options{Schedule: random.Uint64N(8)}, name, append(sets, fmt.Sprint("expect_tx=", wrong))...)
			assert.NotEmpty(t, codes(r), "%s expects %d", name, wrong)
		}
		assert.Empty(t, codes(run(t, name, append(sets, "expect_tx=4096")...)))
	}
}
