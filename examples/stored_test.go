package examples_test

import (
	"bytes"
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/diff"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hopsim/hopsim/examples"
	"github.com/hopsim/hopsim/reports"
	"github.com/hopsim/hopsim/workloads"
)

var (
	update = flag.Bool("update", false, "rewrite the stored results")
	large  = flag.Bool("large", false, "also run "+largeExample+" at its full size, which takes seconds")
)

const (
	resultsDir   = "testdata/results"
	largeExample = "copy-large"
	maxDiffLines = 80
)

// compareWithStored requires that r is, byte for byte, the stored output of `hopsim run NAME --json`.
func compareWithStored(t *testing.T, name string, r *workloads.Result) {
	t.Helper()
	var got bytes.Buffer
	require.NoError(t, reports.JSON(&got, r))
	path := filepath.Join(resultsDir, name+".json")
	if *update {
		require.NoError(t, os.WriteFile(path, got.Bytes(), 0o666))
		return
	}
	stored, err := os.ReadFile(path)
	require.NoError(t, err, "store the result of a new example with: go test ./examples -update")
	if bytes.Equal(stored, got.Bytes()) {
		return
	}
	lines := strings.Split(string(diff.Diff(path, stored, "this run", got.Bytes())), "\n")
	if len(lines) > maxDiffLines {
		lines = append(lines[:maxDiffLines], "...")
	}
	t.Errorf("the result has changed; if that is intended, run: go test ./examples -update\n%s", strings.Join(lines, "\n"))
}

// TestEveryExample compares the other examples with their stored results.
func TestLargeExample(t *testing.T) {
	if !*large && !*update {
		t.Skip("takes seconds; give -large to run it")
	}
	compareWithStored(t, largeExample, run(t, largeExample))
}

func TestEveryStoredResultHasAnExample(t *testing.T) {
	entries, err := os.ReadDir(resultsDir)
	require.NoError(t, err)
	for _, entry := range entries {
		_, found := examples.Find(strings.TrimSuffix(entry.Name(), ".json"))
		assert.True(t, found, "%s has no example", entry.Name())
	}
}
