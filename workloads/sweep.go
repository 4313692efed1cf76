package workloads

import (
	"context"
	"fmt"

	"github.com/hopsim/hopsim/internal/argument"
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

	grid points.Grid
	// runPoint runs the point that has some values, each as path=value.
	runPoint func(ctx context.Context, p *pool, sets []string) Outcome
}

// Points is something other than a spec that a sweep can run, such as the builds of a program. Both methods take a
// point's values, each as path=value.
type Points interface {
	// Identify gives a text that changes with anything that decides the rows, apart from the points' values.
	Identify(ctx context.Context, firstPoint []string) (string, error)
	// RunPoint may be called from several goroutines.
	RunPoint(ctx context.Context, point []string) Outcome
}

// NewSweep plans a shard of a sweep. Each of vary is path=a,b,c. parse gives the spec with a point's overrides, as
// spec.Parse takes them, and may be called from several goroutines. It is an error if no point at all gives a spec.
func NewSweep(ctx context.Context, parse func(sets ...string) (*spec.Spec, error), vary []string, shard Shard, o sm90.Options) (*Sweep, error) {
	switch {
	case ctx == nil:
		return nil, argument.Missing("context")
	case parse == nil:
		return nil, argument.Missing("parse function")
	}
	s, err := planSweep(vary, shard)
	if err != nil {
		return nil, err
	}
	o.Progress, parse = nil, requireSpec(parse)
	s.runPoint = func(ctx context.Context, p *pool, sets []string) Outcome {
		at, err := parse(sets...)
		if err != nil {
			return outcomeOf(nil, err)
		}
		return outcomeOf(p.run(ctx, at, o))
	}
	identity, err := identifySpecs(ctx, s.grid, parse)
	if err != nil {
		return nil, err
	}
	s.identify(fmt.Sprintf("%+v %s", o, identity))
	return s, nil
}

// requireSpec makes it an error for a parser to give neither a spec nor an error.
func requireSpec(parse specParser) specParser {
	return func(sets ...string) (*spec.Spec, error) {
		s, err := parse(sets...)
		if s == nil && err == nil {
			err = argument.Missing("spec")
		}
		return s, err
	}
}

// programBytes is the memory that a point of unknown size is taken to need.
const programBytes = 1 << 30

// NewSweepOf is NewSweep for points that are not specs.
func NewSweepOf(ctx context.Context, what Points, vary []string, shard Shard) (*Sweep, error) {
	switch {
	case ctx == nil:
		return nil, argument.Missing("context")
	case what == nil:
		return nil, argument.Missing("source of points")
	}
	s, err := planSweep(vary, shard)
	if err != nil {
		return nil, err
	}
	s.runPoint = func(ctx context.Context, p *pool, sets []string) Outcome {
		weight := min(programBytes, p.bytes)
		if err := p.memory.Acquire(ctx, weight); err != nil {
			return outcomeOf(nil, err)
		}
		defer p.memory.Release(weight)
		o := what.RunPoint(ctx, sets)
		o.Reason = oneLine(o.Reason)
		return o
	}
	identity, err := what.Identify(ctx, s.grid.Sets(0))
	if err != nil {
		return nil, err
	}
	s.identify(identity)
	return s, nil
}

func planSweep(vary []string, shard Shard) (*Sweep, error) {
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
	s := &Sweep{Result: SweepResult{Schema: Schema, Points: grid.Len(), Shard: shard, Rows: []SweepRow{}}, grid: grid}
	for _, a := range grid {
		s.Result.Vary = append(s.Result.Vary, SweepAxis(a))
	}
	return s, nil
}

// Run runs the points that Result lacks, and calls finished, if it is not nil, with each new row.
// A point that cannot run or is faulty is a row like any other. Run fails only if ctx ends or finished does,
// and even then leaves Result ranked.
func (s *Sweep) Run(ctx context.Context, h Host, finished func(SweepRow) error) error {
	switch {
	case s == nil || s.runPoint == nil:
		return argument.Missing("sweep")
	case ctx == nil:
		return argument.Missing("context")
	}
	defer s.Result.Rank()
	p := newPool(h)
	return inParallel(ctx, p, s.Result.Missing(), func(ctx context.Context, point int) SweepRow {
		return SweepRow{Point: point, Values: s.grid.Values(point - 1), Outcome: s.runPoint(ctx, p, s.grid.Sets(point-1))}
	}, func(_ int, row SweepRow) error {
		s.Result.Rows = append(s.Result.Rows, row)
		if finished == nil {
			return nil
		}
		return finished(row)
	})
}
