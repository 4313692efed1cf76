package docs

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hopsim/hopsim/workloads/calibration"
)

// says checks that a page's prose has some words, wherever its lines break.
func says(t *testing.T, path, format string, args ...any) {
	t.Helper()
	prose := strings.Join(strings.Fields(readPage(t, filepath.Join(root, path)).prose()), " ")
	want := fmt.Sprintf(format, args...)
	assert.True(t, strings.Contains(prose, want), "%s should say %q", path, want)
}

func TestMeasurementsAreCountedRightly(t *testing.T) {
	rows := calibration.Rows()
	compared := 0
	for _, row := range rows {
		if row.LeftOut == "" {
			compared++
		}
	}
	says(t, "README.md", "compared with %d [published", compared)
	says(t, "docs/accuracy.md", "holds %d published measurements of real GPUs, and is compared with %d of them. The other %d ",
		len(rows), compared, len(rows)-compared)
}

func TestTheReadmeQuotesTheRecordedErrors(t *testing.T) {
	table, err := os.ReadFile(filepath.Join(root, "workloads/calibration/table.txt"))
	require.NoError(t, err)
	for summary, label := range map[string]string{
		`together +held out`: "was not fitted to",
		`together +fitted`:   "it was fitted to",
		`kernels`:            "were fitted",
	} {
		m := regexp.MustCompile(`(?m)^ *` + summary + ` +(\d+) +(\S+%) +(\S+%)`).FindSubmatch(table)
		require.NotNil(t, m, summary)
		says(t, "README.md", "%s | %s | %s | %s |", label, m[1], m[2], m[3])
	}
}
