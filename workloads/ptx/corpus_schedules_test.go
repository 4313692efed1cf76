package ptx_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/sm90"
	"github.com/hopsim/hopsim/workloads"
	"github.com/hopsim/hopsim/workloads/spec"
)

func TestCorpusIsCleanUnderOtherSchedulesAndStrictRules(t *testing.T) {
	files, err := filepath.Glob(filepath.Join("testdata", "corpus", "*.yaml"))
	require.NoError(t, err)
	require.NotEmpty(t, files)
	cases := []string{"handoff entry=by_flag", "handoff entry=by_mbarrier", "handoff entry=by_named_barrier block=[64]", "pipeline entry=per_thread", "lock ptx=lock.debug.ptx"}
	for _, file := range files {
		cases = append(cases, strings.TrimSuffix(filepath.Base(file), ".yaml"))
	}
	for _, c := range cases {
		t.Run(c, func(t *testing.T) {
			t.Parallel()
			words := strings.Fields(c)
			s, err := spec.Load(filepath.Join("testdata", "corpus", words[0]+".yaml"), words[1:]...)
			require.NoError(t, err)
			for _, o := range []sm90.Options{{Schedule: 1}, {Schedule: 2}, {Schedule: 3, Strict: true}} {
				r, err := workloads.Run(t.Context(), s, o)
				require.NoError(t, err)
				if c == "atomics" && o.Strict {
					// A plain load seeds its loop of atomicCAS, as is usual.
					require.Len(t, r.Findings, 1)
					assert.Contains(t, r.Findings[0].Details[0], "the old value or the new one")
					continue
				}
				for _, f := range r.Findings {
					assert.Equal(t, sim.Note, f.Severity, "%+v: %s at %v: %s %v", o, f.Code, f.Site, f.Message, f.Related)
				}
			}
		})
	}
}
