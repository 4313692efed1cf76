//go:build linux

package main

import (
	"encoding/json"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hopsim/hopsim/workloads"
)

func TestASweepRanksTheBuildsOfAProgram(t *testing.T) {
	t.Parallel()
	f := newCUDAFolder(t)
	stdout, _ := f.run(t, exitOK, "hopsim sweep tiled.cu --json --vary TILE+PAD+BARRIER=32+0+1,32+1+null,24+0+1,64+0+1,32+1+0 -- 256")
	var r workloads.SweepResult
	require.NoError(t, json.Unmarshal([]byte(stdout), &r))
	require.Len(t, r.Rows, 5)
	padded, plain, ragged, huge, racy := r.Rows[0], r.Rows[1], r.Rows[2], r.Rows[3], r.Rows[4]
	assert.Equal(t, 2, padded.Point)
	assert.Zero(t, padded.Conflicts)
	assert.EqualValues(t, 256*256/32*31, plain.Conflicts, "each warp reads a column")
	assert.Equal(t, "the program exited with status 3: the tile must divide 256", ragged.Reason)
	assert.Equal(t, workloads.StatusIllegal, huge.Status)
	assert.Contains(t, huge.Reason, "a block has at most 1024 threads")
	assert.Contains(t, racy.Reason, "race at tiled.cu:")
	assert.Positive(t, racy.Seconds)

	_, stderr := f.run(t, exitError, "hopsim sweep tiled.cu --vary TILES=16,32")
	assert.Contains(t, stderr, "every build would be the same")
	stdout, _ = f.run(t, exitError, "hopsim sweep tiled.cu --vary FIXED=1")
	assert.Contains(t, unwrapped(stdout), "put #ifndef FIXED round its #define")
	_, stderr = f.run(t, exitError, "hopsim sweep tiled.cu --vary PAD=0,1 --csv tiled.h")
	assert.Contains(t, stderr, "which this command reads")
}

func TestExecWaivesAndGates(t *testing.T) {
	t.Parallel()
	f := newCUDAFolder(t)
	f.nvcc(t, "-lineinfo -DBARRIER=0 tiled.cu -o racy")
	f.run(t, exitFault, "hopsim exec --sarif racy.sarif ./racy")
	sarif, err := os.ReadFile(f.path("racy.sarif"))
	require.NoError(t, err)
	assert.Contains(t, string(sarif), `"uri": "tiled.cu"`)

	const waivers = "--ignore race@tiled.cu:10 --ignore uninitialized"
	_, stderr := f.run(t, exitOK, "hopsim exec "+waivers+" --save saved --max-time 1ms ./racy")
	assert.Contains(t, unwrapped(stderr), "waived (race")
	assert.NotContains(t, stderr, "error: race")
	stdout, _ := f.run(t, exitOK, "hopsim run saved/001-transpose.yaml")
	assert.Contains(t, unwrapped(stdout), "waived (race")

	_, stderr = f.run(t, exitFault, "hopsim exec "+waivers+" --max-time 10ns ./racy")
	assert.Contains(t, unwrapped(stderr), "over the 10ns of --max-time")
	_, stderr = f.run(t, exitFault, "hopsim exec "+waivers+" --ignore misaligned --fail-on note ./racy")
	assert.Contains(t, stderr, "the waiver misaligned matches no finding")
	_, stderr = f.run(t, exitError, "hopsim exec --report tiled.h tiled.cu")
	assert.Contains(t, stderr, "which this command reads")
}
