package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hopsim/hopsim/internal/ptx/ptxastest"
	"github.com/hopsim/hopsim/workloads"
)

func TestInitAndRunTakeRegistersAndSpillsFromACubin(t *testing.T) {
	ptxastest.Need(t)
	text, err := os.ReadFile("../../workloads/ptx/testdata/machine/sgemm.ptx")
	require.NoError(t, err)
	built, said := ptxastest.Assemble(t, string(text), "--verbose", "--entry=sgemm_2d", "--maxrregcount=72")
	require.NotEmpty(t, built, said)
	number := func(pattern string) int {
		n, err := strconv.Atoi(regexp.MustCompile(pattern).FindStringSubmatch(said)[1])
		require.NoError(t, err)
		return n
	}
	file := strings.TrimSuffix(built, ".cubin") + ".ptx"
	draft := func(entry string) string {
		var out, problems strings.Builder
		require.Zero(t, hopsim([]string{"init", file, "--entry", entry}, nil, &out, &problems), &problems)
		return out.String()
	}
	assert.Regexp(t, `registers: \d+ +# an estimate`, draft("sgemm_1d"))
	assert.Contains(t, draft("sgemm_2d"), filepath.Base(built))

	_, fields := runJSON(t, draft("sgemm_2d"), "run", "-", "--set", "block=256", "--set", "args.3=128", "--set", "args.4=8")
	var got workloads.Registers
	require.NoError(t, json.Unmarshal(fields["registers"], &got))
	assert.Equal(t, number(`Used (\d+) registers`), got.PerThread)
	assert.False(t, got.Estimated)
	assert.InDelta(t, number(`(\d+) bytes stack frame`), got.SpillBytes, 4)
	assert.Positive(t, got.SpillBytes)
}

func TestACubinGivesTheCyclesOfItsFMAs(t *testing.T) {
	ptxastest.Need(t)
	text, err := os.ReadFile("../../workloads/ptx/testdata/machine/sgemm.ptx")
	require.NoError(t, err)
	built, said := ptxastest.Assemble(t, string(text), "--entry=sgemm_2d")
	require.NotEmpty(t, built, said)

	// The rule is applied to nvdisasm's text, which checks hopsim's reading of the bits.
	const source = `, -?R(\d+)(\.reuse)?`
	fmas := regexp.MustCompile(`FFMA R\d+`+strings.Repeat(source, 3)).FindAllStringSubmatch(ptxastest.Disassemble(t, built), -1)
	kept, cycles := map[[2]int]string{}, 0
	for _, fma := range fmas {
		var reads [2]int
		for position := range 3 {
			register, flag := fma[1+2*position], fma[2+2*position]
			bank := int(register[len(register)-1]) % 2
			if kept[[2]int{position, bank}] != register+".reuse" {
				reads[bank]++
			}
			kept[[2]int{position, bank}] = register + flag
		}
		cycles += max(reads[0], reads[1], 1)
	}

	var draft, problems strings.Builder
	require.Zero(t, hopsim([]string{"init", strings.TrimSuffix(built, ".cubin") + ".ptx", "--entry", "sgemm_2d"}, nil, &draft, &problems), &problems)
	run := func(settings ...string) (r workloads.Result) {
		_, fields := runJSON(t, draft.String(), append([]string{"run", "-", "--set", "block=256", "--set", "args.3=128", "--set", "args.4=8"}, settings...)...)
		require.NoError(t, json.Unmarshal(fields["spec"], &r.Spec))
		require.NoError(t, json.Unmarshal(fields["time"], &r.Time))
		return r
	}
	own := run()
	assert.InDelta(t, float64(cycles)/float64(len(fmas)), own.Spec.FMACycles, 0.005)
	assert.Greater(t, run("--set", "fma_cycles=3").Time.Cycles, own.Time.Cycles)
}
