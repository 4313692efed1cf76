package workloads

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"runtime/debug"

	"github.com/hopsim/hopsim/sm90"
	"github.com/hopsim/hopsim/workloads/internal/points"
	"github.com/hopsim/hopsim/workloads/spec"
)

// MaxSweepPoints is the size of the largest sweep.
const MaxSweepPoints = points.Max

// Sweep runs one spec at every combination of the values of some keys. docs/sweep.md describes it.
type Sweep struct {
	// Result holds the finished rows. To resume, give it the rows of an earlier result with the same ID and Shard.
	Result SweepResult

	parse   func(sets ...string) (*spec.Spec, error)
	grid    points.Grid
	options sm90.Options
}

// NewSweep plans a shard of a sweep. Each of vary is path=a,b,c. parse gives the spec with a point's overrides, as
// spec.Parse takes them, and may be called from several goroutines. It is an error if no point at all gives a spec.
func NewSweep(ctx context.Context, parse func(sets ...string) (*spec.Spec, error), vary []string, shard Shard, o sm90.Options) (*Sweep, error) {
	if shard != (Shard{}) && (shard.Index < 1 || shard.Index > shard.Count || shard.Count > points.Max) {
		return nil, fmt.Errorf("there is no shard %d/%d; shards count from 1/N to N/N, and N is at most %d", shard.Index, shard.Count, points.Max)
	}
	if shard.Count == 1 {
		shard = Shard{}
	}
	grid, err := points.Parse(vary)
	if err != nil {
		return nil, err
	}
	o.Progress = nil
	s := &Sweep{SweepResult{Schema: Schema, Points: grid.Len(), Shard: shard, Rows: []SweepRow{}}, parse, grid, o}
	for _, a := range grid {
		s.Result.Vary = append(s.Result.Vary, SweepAxis(a))
	}
	s.Result.ID, err = s.identify(ctx)
	if err != nil {
		return nil, err
	}
	return s, nil
}

// Run runs the points that Result lacks, and calls finished, if it is not nil, with each new row.
// A point that cannot run or is faulty is a row like any other. Run fails only if ctx ends or finished does,
// and even then leaves Result ranked.
func (s *Sweep) Run(ctx context.Context, h Host, finished func(SweepRow) error) error {
	defer s.Result.Rank()
	p := newPool(h)
	return inParallel(ctx, p, s.Result.Missing(), func(ctx context.Context, point int) SweepRow {
		row := SweepRow{Point: point, Values: s.grid.Values(point - 1)}
		var r *Result
		at, err := s.parse(s.grid.Sets(point - 1)...)
		if err == nil {
			r, err = p.run(ctx, at, s.options)
		}
		row.Outcome = outcomeOf(r, err)
		return row
	}, func(_ int, row SweepRow) error {
		s.Result.Rows = append(s.Result.Rows, row)
		if finished == nil {
			return nil
		}
		return finished(row)
	})
}

// identify computes the sweep's ID: a hash of everything that decides the rows. That is hopsim's version, the options,
// the values, the spec, and the files that any value names. Comments, and the folder that the spec lies in, make no
// difference.
func (s *Sweep) identify(ctx context.Context) (string, error) {
	// Every point overrides the same keys, so one point stands for the rest of the spec.
	anchor, at, err := s.readablePoint(ctx)
	if err != nil {
		return "", err
	}
	h := sha256.New()
	text, _ := at.MarshalJSON() // It never fails.
	fmt.Fprintf(h, "%s %+v %q %d %s\n", version(), s.options, s.grid, anchor, text)
	seen := map[string]bool{}
	for _, point := range s.grid.Variants(anchor) {
		if ctx.Err() != nil {
			return "", ctx.Err()
		}
		at, err = s.parse(s.grid.Sets(point)...)
		if err != nil {
			continue
		}
		for _, name := range InputFiles(at) {
			if !seen[name] {
				seen[name] = true
				hashFile(h, name)
			}
		}
	}
	// The leading letter keeps a spreadsheet from taking the ID for a number.
	return fmt.Sprintf("s%x", h.Sum(nil)[:8]), nil
}

// readablePoint finds a point whose spec parses. It tries up to a thousand points, spread over the whole sweep.
func (s *Sweep) readablePoint(ctx context.Context) (point int, at *spec.Spec, firstErr error) {
	const tries, prime = 1000, 618_031 // above points.Max, so that no point comes twice
	for i := range min(tries, s.grid.Len()) {
		point = i * prime % s.grid.Len()
		at, err := s.parse(s.grid.Sets(point)...)
		if err == nil || ctx.Err() != nil {
			return point, at, ctx.Err()
		}
		firstErr = cmp.Or(firstErr, err)
	}
	return 0, nil, firstErr
}

// hashFile adds nothing for what cannot be read: the point's row will say so.
func hashFile(h io.Writer, path string) {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return
	}
	if f, err := os.Open(path); err == nil {
		defer f.Close()
		_, _ = io.Copy(h, f)
	}
}

// version is the release or commit of this module, as far as Go recorded it.
func version() string {
	info, ok := debug.ReadBuildInfo()
	if !ok {
		return ""
	}
	for _, m := range info.Deps {
		if m.Path == "github.com/hopsim/hopsim" {
			return m.Version
		}
	}
	return info.Main.Version
}
