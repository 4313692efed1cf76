package calibration

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"runtime"
	"slices"
	"sync"

	"github.com/hopsim/hopsim/internal/argument"
	"github.com/hopsim/hopsim/sm90"
)

// Prediction is a row beside what the simulation gives for it.
type Prediction struct {
	Row
	Predicted float64 `json:"predicted"`
	// Error is predicted over measured, less 1.
	Error float64 `json:"error"`
}

// Report is what `hopsim accuracy --json` prints.
type Report struct {
	Groups []Summary `json:"groups"`
	// Families has those of Pipelines.
	Families []Family     `json:"families"`
	Rows     []Prediction `json:"rows"`
	LeftOut  []Row        `json:"left_out"`
}

// origin is where a row's figure comes from: a quantity in the profile of a run.
type origin struct {
	run, quantity string
	profiler      profiler
}

// origins has each row that can be predicted, by id. An experiment is a run of its own, with one nameless quantity.
func origins() map[string]origin {
	all, profilers := map[string]origin{}, profilers()
	for id, run := range experiments() {
		all[id] = origin{id, "", func(b *bench) profile { return profile{"": run(b)} }}
	}
	for _, f := range records() {
		id, run, quantity := f[0], f[12], f[13]
		if profiler := profilers[run]; profiler != nil {
			all[id] = origin{run, quantity, profiler}
		}
	}
	return all
}

// Predict runs a row's workload on a GPU, at the row's clock if it has one. The answer is in the row's unit.
func Predict(ctx context.Context, r Row, gpu *sm90.Preset) (float64, error) {
	switch {
	case ctx == nil:
		return 0, argument.Missing("context")
	case gpu == nil:
		return 0, argument.Missing("preset")
	}
	p := Prediction{Row: r}
	err := predict(ctx, origins(), []*Prediction{&p}, gpu)
	return p.Predicted, err
}

// predict fills in rows that have one run, one preset and one clock.
func predict(ctx context.Context, origins map[string]origin, rows []*Prediction, gpu *sm90.Preset) error {
	first := rows[0]
	run := origins[first.ID].profiler
	if run == nil {
		return fmt.Errorf("%s: there is no workload for this row", first.ID)
	}
	clocked := *gpu
	clocked.ClockMHz = cmp.Or(first.ClockMHz, gpu.ClockMHz)
	figures, err := conduct(ctx, &clocked, run)
	if err != nil {
		return fmt.Errorf("%s: %w", first.ID, err)
	}
	for _, p := range rows {
		x := figures.figure(origins[p.ID].quantity) / unitSize(p.Unit)
		if math.IsNaN(x) || math.IsInf(x, 0) {
			return fmt.Errorf("%s: the workload gives no finite figure on this GPU", p.ID)
		}
		p.Predicted, p.Error = x, x/p.Measured-1
	}
	return nil
}

// unitSize is a unit in bytes, FLOPs and seconds, and 1 for a count.
func unitSize(unit string) float64 {
	switch unit {
	case "us":
		return 1e-6
	case "MB", "MB/s":
		return 1e6
	case "GB/s":
		return 1e9
	case "GiB/s":
		return 1 << 30
	case "TB/s", "TFLOP/s":
		return 1e12
	}
	return 1
}

// maxWorkers bounds memory: a row can touch half a gigabyte.
const maxWorkers = 16

// Evaluate predicts each row that is not left out on its own preset, using every core.
// Progress, if not nil, is called after each row, by one goroutine at a time.
func Evaluate(ctx context.Context, rows []Row, progress func(done, total int64)) (*Report, error) {
	if ctx == nil {
		return nil, argument.Missing("context")
	}
	predictions, leftOut := []Prediction{}, []Row{}
	for _, r := range rows {
		if r.LeftOut != "" {
			leftOut = append(leftOut, r)
		} else {
			predictions = append(predictions, Prediction{Row: r})
		}
	}
	origins := origins()
	jobs := shareRuns(origins, predictions)
	errs := make([]error, len(jobs))
	slots := make(chan struct{}, min(runtime.GOMAXPROCS(0), maxWorkers))
	var (
		workers sync.WaitGroup
		mu      sync.Mutex
		done    int64
	)
	for i, job := range jobs {
		slots <- struct{}{}
		workers.Go(func() {
			defer func() { <-slots }()
			errs[i] = predictOnPreset(ctx, origins, job)
			mu.Lock()
			defer mu.Unlock()
			for range job {
				done++
				if progress != nil {
					progress(done, int64(len(predictions)))
				}
			}
		})
	}
	workers.Wait()
	if err := cmp.Or(errs...); err != nil {
		return nil, err
	}
	return &Report{Groups: Summarize(predictions), Families: families(predictions), Rows: predictions, LeftOut: leftOut}, nil
}

// shareRuns divides rows into those that one run serves.
func shareRuns(origins map[string]origin, predictions []Prediction) (jobs [][]*Prediction) {
	for i := range predictions {
		p := &predictions[i]
		j := slices.IndexFunc(jobs, func(job []*Prediction) bool {
			return origins[job[0].ID].run == origins[p.ID].run && job[0].Preset == p.Preset && job[0].ClockMHz == p.ClockMHz
		})
		if j < 0 {
			j, jobs = len(jobs), append(jobs, nil)
		}
		jobs[j] = append(jobs[j], p)
	}
	return jobs
}

func predictOnPreset(ctx context.Context, origins map[string]origin, rows []*Prediction) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	gpu, err := sm90.LoadPreset(rows[0].Preset)
	if err != nil {
		return fmt.Errorf("%s: %w", rows[0].ID, err)
	}
	return predict(ctx, origins, rows, gpu)
}
