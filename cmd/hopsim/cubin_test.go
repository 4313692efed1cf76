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
