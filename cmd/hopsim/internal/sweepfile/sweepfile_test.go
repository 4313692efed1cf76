package sweepfile

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hopsim/hopsim/workloads"
)

const id, otherID = "s0123456789abcdef", "sfedcba9876543210"

// sample is a shard of six points, whose text is what a spreadsheet would like to run.
func sample(id string, index, count int) *workloads.SweepResult {
	entries, pads := []string{"=1+1", `'a,"b"`, "@é"}, []string{"-1", "-x"}
	r := &workloads.SweepResult{
		Schema: 1, ID: id, Points: 6, Shard: workloads.Shard{Index: index, Count: count},
		Vary: []workloads.SweepAxis{{Path: "entry", Values: entries}, {Path: "pad", Values: pads}},
	}
	for _, point := range r.Missing() {
		row := workloads.SweepRow{Point: point, Values: map[string]string{"entry": entries[(point-1)/2], "pad": pads[(point-1)%2]}}
		row.Outcome = workloads.Outcome{Status: workloads.StatusIllegal, Reason: "+no"}
		if point != 2 {
			row.Outcome = workloads.Outcome{Status: workloads.StatusOK, Kernel: "k", Figures: &workloads.Figures{Cycles: 7, Seconds: 1e-6 / float64(point), Bound: "hbm", Sampled: true}}
		}
		r.Rows = append(r.Rows, row)
	}
	return r
}

func text(t testing.TB, r *workloads.SweepResult) string {
	var b strings.Builder
	require.NoError(t, Write(&b, r))
	return b.String()
}

func save(t *testing.T, name, text string) string {
	path := filepath.Join(t.TempDir(), name)
	require.NoError(t, os.WriteFile(path, []byte(text), 0o666))
	return path
}

func TestTextStaysText(t *testing.T) {
	lines := strings.Split(text(t, sample(id, 0, 0)), "\n")
	assert.Equal(t, "1,'=1+1,-1,ok,7,0.000001,0,hbm,0,0,0,0,0,0,0,0,true,0,0,,k,6,"+id, lines[1])
	assert.Equal(t, "2,'=1+1,'-x,illegal,,,,,,,,,,,,,,,,'+no,,6,"+id, lines[2])
	assert.True(t, strings.HasPrefix(lines[5], "5,'@é,"), lines[5])
}

func TestAFileCutAnywhereKeepsItsWholeRows(t *testing.T) {
	want := sample(id, 0, 0)
	whole := text(t, want)
	for end := strings.Index(whole, "\n"); end <= len(whole); end++ {
		got, err := read(strings.NewReader(whole[:end]))
		require.NoError(t, err, end)
		assert.Equal(t, want.Rows[:strings.Count(whole[:end], id)], got.Rows, end)
	}
}

func TestAFileSavedOnWindows(t *testing.T) {
	want := sample(id, 2, 2)
	got, err := read(strings.NewReader("\ufeff" + strings.ReplaceAll(text(t, want), "\n", "\r\n") + "\r\n"))
	require.NoError(t, err)
	assert.Equal(t, want.Rows, got.Rows)
}

func TestResume(t *testing.T) {
	unfinished := func(r *workloads.SweepResult) string {
		r.Rows = r.Rows[:2]
		return text(t, r)
	}
	whole := text(t, sample(id, 0, 0))
	for name, c := range map[string]struct {
		file, err string
		rows      int
	}{
		"this one":            {file: unfinished(sample(id, 0, 0)), rows: 2},
		"another, finished":   {file: text(t, sample(otherID, 0, 0))},
		"no sweep":            {file: "a,b\n1,2\n"},
		"empty":               {},
		"another, unfinished": {file: unfinished(sample(otherID, 0, 0)), err: "unfinished sweep that is not this one"},
		"a shard":             {file: text(t, sample(id, 1, 2)), err: "holds shard 1/2 of this sweep, not the whole"},
		"a short row":         {file: strings.Replace(whole, ",k,", ",", 1), err: "line 2 is not a whole row"},
		"a bad number":        {file: strings.Replace(whole, "0.000001", "NaN", 1), err: `line 2: "NaN" is no value for seconds`},
		"a repeat":            {file: strings.Replace(whole, "\n3,", "\n1,", 1), err: "point 1 is there twice"},
		"a stray point":       {file: strings.Replace(whole, "\n3,", "\n7,", 1), err: "not one of this file's"},
		"a lost column":       {file: strings.Replace(whole, "gbps,", "", 1), err: "its columns are not"},
	} {
		r := sample(id, 0, 0)
		r.Rows = nil
		if err := Resume(save(t, "rows.csv", c.file), r); c.err != "" {
			assert.ErrorContains(t, err, c.err, name)
		} else {
			assert.NoError(t, err, name)
		}
		assert.Len(t, r.Rows, c.rows, name)
	}
}

func TestShardsMergeIntoTheWhole(t *testing.T) {
	want := sample(id, 0, 0)
	want.Rank()
	for count := 2; count <= 8; count++ {
		var paths []string
		for index := count; index > 0; index-- {
			paths = append(paths, save(t, "shard.csv", text(t, sample(id, index, count))))
		}
		got, err := Merge(paths)
		require.NoError(t, err)
		assert.Equal(t, want, got, count)
	}
}

func TestMergeNamesEveryProblem(t *testing.T) {
	short := sample(id, 2, 4)
	short.Rows = short.Rows[:1]
	var paths []string
	for i, r := range []*workloads.SweepResult{sample(otherID, 3, 4), sample(id, 1, 4), sample(id, 1, 4), short, sample(id, 3, 3)} {
		paths = append(paths, save(t, fmt.Sprintf("%c.csv", 'a'+i), text(t, r)))
	}
	_, err := Merge(append(paths, save(t, "f.csv", "hello")))
	for _, want := range []string{
		"a.csv is of another sweep", "c.csv are both shard 1/4", "d.csv, shard 2/4, has 1 of its 2 points", "e.csv is shard 3/3",
		"f.csv: it is not a file that", "missing or have no rows yet: 3,4",
	} {
		assert.ErrorContains(t, err, want)
	}
}

func FuzzRead(f *testing.F) {
	f.Add([]byte(text(f, sample(id, 0, 0))))
	f.Add([]byte(text(f, sample(id, 2, 3))))
	f.Fuzz(func(t *testing.T, data []byte) {
		if r, err := read(bytes.NewReader(data)); err == nil {
			assert.LessOrEqual(t, len(r.Rows)+len(r.Missing()), r.Points)
		}
	})
}

func TestAFileOfTheFirstReleaseOpens(t *testing.T) {
	r, err := read(strings.NewReader("point,pad,status,cycles,seconds,gbps,bound,dram_bytes,l2_bytes,wavefronts,conflicts,sectors," +
		"instructions,shared_bytes,occupancy,sampled,reason,kernel,points,sweep\n1,0,ok,7,0.5,2,hbm,1,2,3,4,5,6,7,8,true,why,k,2," + id + "\n"))
	require.NoError(t, err)
	require.Len(t, r.Rows, 1)
	assert.Equal(t, []any{int64(8), true, "why", "k"}, []any{r.Rows[0].Occupancy, r.Rows[0].Sampled, r.Rows[0].Reason, r.Rows[0].Kernel})
}
