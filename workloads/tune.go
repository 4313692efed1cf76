package workloads

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/hopsim/hopsim/internal/argument"
	"github.com/hopsim/hopsim/sm90"
	"github.com/hopsim/hopsim/workloads/internal/builtin"
	"github.com/hopsim/hopsim/workloads/internal/search"
	"github.com/hopsim/hopsim/workloads/spec"
)

// The stages of tuning.
const (
	// Tuning has three stages. The search runs on a scale model whose input has modelElements. At least rerankRuns of its
	// best points run again on a larger model of rerankElements, and the finalists then run at their real size.
	modelElements, rerankElements = 1 << 20, 1 << 22
	rerankRuns                    = 8
	defaultFinalists              = 3
	maxFinalists                  = 64
	// fullBytes is the size of the buffers past which even the finalists are sampled.
	fullBytes = 1 << 30
)

// TuneOptions adjusts Tune. The zero value searches every key, on all cores.
type TuneOptions struct {
	Host
	// Keep names keys that stay as the spec has them: tile, swizzle, pad, stages, threads or method.
	// A method that the spec gives always stays.
	Keep []string
	// Finalists is how many points run in full; 0 means 3.
	Finalists int
	// Progress, if set, is called now and then with the work done and the total.
	Progress func(done, total int64)
}

// Tune searches for the fastest tile, swizzle, pad, stages and threads of a built-in workload, and the method too
// if s leaves that out. docs/tuning.md describes the search. The same spec and options give the same result.
func Tune(ctx context.Context, s *spec.Spec, o TuneOptions) (*Tuning, error) {
	switch {
	case ctx == nil:
		return nil, argument.Missing("context")
	case s == nil:
		return nil, argument.Missing("spec")
	}
	t, err := newTuner(s, o)
	if err != nil {
		return nil, err
	}
	points, err := t.search(ctx)
	if err == nil {
		points, err = t.rerank(ctx, points)
	}
	if err == nil {
		err = t.final(ctx, points)
	}
	if err != nil {
		return nil, err
	}
	return &t.result, nil
}

type tuner struct {
	TuneOptions
	pool *pool
	// given is the user's spec, with its paths made absolute. start is the nearest legal one, resolved.
	given, start *spec.Spec
	givenIsLegal bool
	full         search.Model
	space        *search.Space
	result       Tuning
}

func newTuner(s *spec.Spec, o TuneOptions) (*tuner, error) {
	if err := checkTunable(s, o); err != nil {
		return nil, err
	}
	t := &tuner{TuneOptions: o, pool: newPool(o.Host), given: s.Clone()}
	t.Finalists = cmp.Or(o.Finalists, defaultFinalists)
	t.result = Tuning{Schema: Schema, Kept: []string{}}
	var free []string
	for _, key := range search.Keys() {
		if slices.Contains(o.Keep, key) || key == "method" && s.Method != "" {
			t.result.Kept = append(t.result.Kept, key)
		} else {
			free = append(free, key)
		}
	}
	// The search can mend a spec whose only fault lies in the keys that it changes.
	plan, gpu, err := resolve(s)
	t.givenIsLegal = err == nil
	if err != nil {
		plan, gpu, err = resolve(search.WithoutChoices(s, free))
	}
	if err != nil {
		return nil, err
	}
	t.start, t.space = plan.Spec, search.NewSpace(plan.Spec, t.result.Kept)
	t.given.Tensor.File = t.start.Tensor.File
	if s.GPU != "" {
		t.given.GPU = t.start.GPU
	}
	t.full = search.Model{Spec: t.given.Clone(), GPU: gpu}
	t.full.Spec.Tensor.DType, t.full.Spec.Tensor.Shape = t.start.Tensor.DType, t.start.Tensor.Shape
	t.result.Search = TuneSearch{Space: t.space.Vary(), Points: t.space.Len()}
	return t, nil
}

func checkTunable(s *spec.Spec, o TuneOptions) error {
	switch {
	case s.Kind == spec.PTX:
		return errors.New("tune searches the built-in kinds, and a compiled kernel's tile is fixed in its PTX; " +
			"rank builds of its program with hopsim sweep kernel.cu --vary TILE=32,64, or a spec for each build with hopsim sweep a.yaml b.yaml")
	case s.ExpectTx != nil:
		return s.Errorf("expect_tx", "a fixed byte count is right for one tile at most; leave it out to tune")
	case o.Finalists < 0 || o.Finalists > maxFinalists:
		return fmt.Errorf("there may be 1 to %d finalists, not %d", maxFinalists, o.Finalists)
	}
	for _, key := range o.Keep {
		if !slices.Contains(search.Keys(), key) {
			return fmt.Errorf("cannot keep %q: tune changes only %s", key, strings.Join(search.Keys(), ", "))
		}
	}
	return nil
}

// reportProgress calls Progress for a stage that covers the percentages from from to to, and of which share is done.
func (t *tuner) reportProgress(from, to int, share float64) {
	if t.Progress != nil {
		t.Progress(int64(from)+int64(float64(to-from)*min(share, 1)), 100)
	}
}

// search returns the points that it ran on the scale model, fastest first.
func (t *tuner) search(ctx context.Context) ([]search.Point, error) {
	model := t.full.Shrunk(modelElements)
	walk := &search.Search{Space: t.space, Model: model, Wanted: t.Finalists, Budget: search.Budget{LeastRuns: 48, MostRuns: 200, Effort: 72_000_000}}
	walk.Run = func(points []search.Point) ([]search.Trial, error) {
		t.reportProgress(0, 60, walk.Spent())
		return t.try(ctx, model, points)
	}
	if err := walk.Walk(ctx, t.start); err != nil {
		return nil, err
	}
	s := &t.result.Search
	s.Simulated, s.Pruned, s.ModelShape, s.ModelSMs = walk.Runs, walk.Pruned, model.Spec.Tensor.Shape, model.GPU.SMs()
	s.Scaled = model.Elements() < t.full.Elements()
	return t.distinctPoints(walk.Trials), nil
}

// rerank ranks the best points again on a larger scale model, if one fits between the first model and the real size.
func (t *tuner) rerank(ctx context.Context, points []search.Point) ([]search.Point, error) {
	t.reportProgress(60, 75, 0)
	model := t.full.Shrunk(min(rerankElements, t.full.Elements()/2))
	if model.Elements() <= t.full.Shrunk(modelElements).Elements() || len(points) <= t.Finalists {
		return points, nil
	}
	trials, err := t.try(ctx, model, points[:min(len(points), max(rerankRuns, 2*t.Finalists))])
	trials = slices.DeleteFunc(trials, func(trial search.Trial) bool { return trial.Cycles == 0 })
	slices.SortStableFunc(trials, func(a, b search.Trial) int { return cmp.Compare(a.Cycles, b.Cycles) })
	return t.distinctPoints(trials), err
}

// distinctPoints keeps only the fastest swizzle or padding of each point, and leaves out points that are legal on the
// scale model but not at the real size.
func (t *tuner) distinctPoints(trials []search.Trial) (points []search.Point) {
	for _, trial := range trials {
		if _, err := builtin.NewPlan(t.space.At(t.full.Spec, trial.Point), t.full.GPU); err == nil && !slices.ContainsFunc(points, trial.Alike) {
			points = append(points, trial.Point)
		}
	}
	return points
}

// try times points on a model, with no checks.
func (t *tuner) try(ctx context.Context, m search.Model, points []search.Point) ([]search.Trial, error) {
	trials := make([]search.Trial, len(points))
	err := inParallel(ctx, t.pool, indices(points), func(ctx context.Context, i int) search.Trial {
		r, err := t.runOn(ctx, m, points[i], sm90.Options{NoHazards: true})
		if err != nil || !r.Time.Finished {
			return search.Trial{Point: points[i]}
		}
		return search.Trial{Point: points[i], Cycles: r.Time.Cycles, Effort: effortOf(r)}
	}, func(i int, trial search.Trial) error {
		trials[i] = trial
		return nil
	})
	return trials, err
}

func (t *tuner) runOn(ctx context.Context, m search.Model, p search.Point, o sm90.Options) (*Result, error) {
	s := t.space.At(m.Spec, p)
	return t.pool.runWith(ctx, s, func() (*Result, error) {
		plan, err := builtin.NewPlan(s, m.GPU)
		if err != nil {
			return nil, err
		}
		return runPlan(ctx, plan, m.GPU, plan.Launch, o)
	})
}

// effortOf estimates from its counters what a run cost to simulate. The search's budget is counted in this and not in
// wall time, so that the result is the same on every computer.
func effortOf(r *Result) int64 {
	const bytesEach = 32
	threads := r.Launch.Grid.Count() * r.Launch.Block.Count()
	return (r.Instructions + (r.Bytes.L2Read+r.Bytes.L2Written)/bytesEach + threads) * int64(1+r.Spec.Warmup)
}

func indices[T any](items []T) []int {
	all := make([]int, len(items))
	for i := range all {
		all[i] = i
	}
	return all
}

// final runs the spec as given and the best points at their real size, and ranks them.
func (t *tuner) final(ctx context.Context, best []search.Point) error {
	t.reportProgress(75, 100, 0)
	specs, points := []*spec.Spec{t.given}, []search.Point{t.space.PointOf(t.start)}
	for _, p := range best[:min(len(best), t.Finalists)] {
		if !t.givenIsLegal || p != points[0] {
			specs, points = append(specs, t.space.At(t.given, p)), append(points, p)
		}
	}
	entries, done := make([]Finalist, len(points)), 0
	err := inParallel(ctx, t.pool, indices(points), func(ctx context.Context, i int) Finalist {
		r, err := t.runChecked(ctx, specs[i], points[i])
		return newFinalist(specs[i], r, err)
	}, func(i int, f Finalist) error {
		entries[i], done = f, done+1
		t.reportProgress(75, 100, float64(done)/float64(len(entries)))
		return nil
	})
	if err == nil {
		t.result.rank(entries)
	}
	return err
}

// runChecked runs s, which is the point p, with every check. Looking for races would double the cost of a large run,
// and a built-in kernel orders its accesses alike at any size, so that is done on the scale model if there is one.
func (t *tuner) runChecked(ctx context.Context, s *spec.Spec, p search.Point) (*Result, error) {
	bytes, _ := bufferBytes(t.start) // start is legal
	scaled := t.result.Search.Scaled
	r, err := t.pool.run(ctx, s, sm90.Options{Sample: bytes > fullBytes, NoHazards: scaled})
	if err != nil || !scaled || !r.OK() {
		return r, err
	}
	small, err := t.runOn(ctx, t.full.Shrunk(modelElements), p, sm90.Options{})
	if err == nil && !small.OK() {
		r.Findings = small.Findings
	}
	return r, err
}
