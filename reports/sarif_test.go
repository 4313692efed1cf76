//go:build unix

package reports

import (
	"bytes"
	"encoding/json"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/workloads"
)

func TestSARIFPlacesFindingsInTheRepository(t *testing.T) {
	inLibrary := sim.Site{File: "copy.hpp", Line: 7, Chain: []sim.Frame{{File: "copy.hpp", Line: 7}, {File: "gemm.cu", Line: 40}}}
	paths := map[string]string{"copy.hpp": "/opt/cute/copy.hpp", "gemm.cu": "/repo/my src/gemm#2.cu"}
	var out bytes.Buffer
	require.NoError(t, SARIF(&out, Review{
		Findings: []sim.Finding{
			{Code: sim.Race, Severity: sim.Error, Site: inLibrary},
			{Code: sim.Race, Severity: sim.Warning, Site: sim.Site{File: "copy.hpp", Line: 9}},
			{Code: sim.Trap, Severity: sim.Note, Site: sim.Site{File: "lost.cu", Line: 3}},
		},
		Checks: []workloads.Check{{Name: "time", OK: true}, {Name: "expect.out"}},
		Root:   "/repo", Subject: "/repo/gemm.yaml", Path: func(file string) string { return paths[file] },
	}))
	var log struct {
		Runs []struct{ Results []sarifResult }
	}
	require.NoError(t, json.Unmarshal(out.Bytes(), &log))
	var got []string
	for _, r := range log.Runs[0].Results {
		at := r.Locations[0].Physical
		got = append(got, fmt.Sprint(r.Level, " ", r.RuleID, " ", at.Artifact.URI, " ", at.Region.StartLine))
	}
	assert.Equal(t, []string{"error race my%20src/gemm%232.cu 40", "warning race file:///opt/cute/copy.hpp 9", "note trap gemm.yaml 1", "error check gemm.yaml 1"}, got)
	assert.Contains(t, log.Runs[0].Results[2].Message.Text, "lost.cu:3")
}
