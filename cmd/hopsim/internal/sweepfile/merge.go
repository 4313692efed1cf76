package sweepfile

import (
	"errors"
	"fmt"
	"strings"

	"github.com/hopsim/hopsim/workloads"
)

type shardFile struct {
	path string
	*workloads.SweepResult
}

// Merge joins the files of all the shards of a sweep, in any order, into the result of the whole.
// Its error names every file that does not belong, and every shard that is missing or unfinished.
func Merge(paths []string) (*workloads.SweepResult, error) {
	var files []shardFile
	var problems []string
	for _, path := range paths {
		if r, err := load(path); err != nil {
			problems = append(problems, err.Error())
		} else if len(r.Rows) > 0 { // There may be more shards than points.
			files = append(files, shardFile{path, r})
		}
	}
	if len(files) == 0 && len(problems) == 0 {
		return nil, errors.New("cannot merge: the files have no rows")
	}
	var whole *workloads.SweepResult
	if len(files) > 0 {
		var more []string
		whole, more = join(files)
		problems = append(problems, more...)
	}
	if len(problems) > 0 {
		return nil, errors.New("cannot merge:\n  " + strings.Join(problems, "\n  "))
	}
	return whole, nil
}

func join(files []shardFile) (whole *workloads.SweepResult, problems []string) {
	model := commonest(files)
	whole = &workloads.SweepResult{Schema: model.Schema, ID: model.ID, Points: model.Points}
	found := map[int]string{}
	for _, f := range files {
		index, left := max(f.Shard.Index, 1), len(f.Missing())
		switch {
		case f.ID != model.ID || f.Points != model.Points:
			problems = append(problems, fmt.Sprintf("%s is of another sweep than %s: %s", f.path, model.path, difference(f.SweepResult, model.SweepResult)))
			continue
		case f.Shard.Count != model.Shard.Count:
			problems = append(problems, fmt.Sprintf("%s is %s, but %s is %s", f.path, shardName(f.Shard), model.path, shardName(model.Shard)))
			continue
		case found[index] != "":
			problems = append(problems, fmt.Sprintf("%s and %s are both %s", found[index], f.path, shardName(f.Shard)))
		case left > 0:
			problems = append(problems, fmt.Sprintf("%s, %s, has %d of its %d points; run it again to finish it", f.path, shardName(f.Shard), len(f.Rows), len(f.Rows)+left))
		}
		found[index], whole.Rows = f.path, append(whole.Rows, f.Rows...)
	}
	var absent []string
	for index := 1; index <= min(model.Shard.Count, model.Points); index++ {
		if found[index] == "" {
			absent = append(absent, fmt.Sprint(index))
		}
	}
	if len(absent) > 0 {
		// With commas alone, the list suits sbatch --array.
		problems = append(problems, fmt.Sprintf("of %d shards, these are missing or have no rows yet: %s", model.Shard.Count, strings.Join(absent, ",")))
	}
	for _, path := range paths(model.SweepResult) {
		whole.Vary = append(whole.Vary, axisOf(path, whole.Rows))
	}
	whole.Rank()
	return whole, problems
}

// commonest returns the first file whose sweep and number of shards are those of the most files. The others are
// compared with it, so that an error names the odd file out.
func commonest(files []shardFile) shardFile {
	type split struct {
		id     string
		shards int
	}
	votes := map[split]int{}
	for _, f := range files {
		votes[split{f.ID, f.Shard.Count}]++
	}
	best := files[0]
	for _, f := range files {
		if votes[split{f.ID, f.Shard.Count}] > votes[split{best.ID, best.Shard.Count}] {
			best = f
		}
	}
	return best
}

// axisOf recovers a key's values: in a cross product they first appear in the order that they were given.
func axisOf(path string, rows []workloads.SweepRow) workloads.SweepAxis {
	a, seen := workloads.SweepAxis{Path: path}, map[string]bool{}
	for _, row := range byPoint(rows) {
		if v := row.Values[path]; !seen[v] {
			seen[v], a.Values = true, append(a.Values, v)
		}
	}
	return a
}
