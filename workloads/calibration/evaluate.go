package calibration

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"runtime"
	"slices"
	"sync"

	"github.com/hopsim/hopsim/sm90"
)

// Prediction is a row beside what the simulation gives for it.
type Prediction struct {
	Row
	Predicted float64 `json:"predicted"`
	// Error is predicted over measured, less 1.
	Error float64 `json:"error"`
}

// Summary is the error over a group, or over one class of it.
type Summary struct {
	Group Group  `json:"group"`
	Class string `json:"class,omitempty"`
	Rows  int    `json:"rows"`
	// MeanError and WorstError are magnitudes, as fractions.
	MeanError  float64 `json:"mean_error"`
	WorstError float64 `json:"worst_error"`
	WorstID    string  `json:"worst_id"`
}

// Report is what `hopsim accuracy --json` prints.
type Report struct {
	Groups  []Summary    `json:"groups"`
	Rows    []Prediction `json:"rows"`
	LeftOut []Row        `json:"left_out"`
}

// Predict runs a row's workload on a GPU, at the row's clock if it has one. The answer is in the row's unit.
func Predict(ctx context.Context, r Row, gpu *sm90.Preset) (float64, error) {
	run, ok := experiments()[r.ID]
	if !ok {
		return 0, fmt.Errorf("%s: there is no workload for this row", r.ID)
	}
	clocked := *gpu
	if r.ClockMHz != 0 {
		clocked.ClockMHz = r.ClockMHz
	}
	x, err := conduct(ctx, &clocked, run)
	if err != nil {
		return 0, fmt.Errorf("%s: %w", r.ID, err)
	}
	return x / unitSize(r.Unit), nil
}

// unitSize is a unit of bandwidth in bytes per second, and 1 for any other.
func unitSize(unit string) float64 {
	switch unit {
	case "MB/s":
		return 1e6
	case "GB/s":
		return 1e9
	case "GiB/s":
		return 1 << 30
	case "TB/s":
		return 1e12
	}
	return 1
}

// maxWorkers bounds memory: a row can touch half a gigabyte.
const maxWorkers = 16

// Evaluate predicts each row that is not left out on its own preset, using every core.
// Progress, if not nil, is called after each row, by one goroutine at a time.
func Evaluate(ctx context.Context, rows []Row, progress func(done, total int64)) (*Report, error) {
	predictions, leftOut := []Prediction{}, []Row{}
	for _, r := range rows {
		if r.LeftOut != "" {
			leftOut = append(leftOut, r)
		} else {
			predictions = append(predictions, Prediction{Row: r})
		}
	}
	errs := make([]error, len(predictions))
	slots := make(chan struct{}, min(runtime.GOMAXPROCS(0), maxWorkers))
	var (
		workers sync.WaitGroup
		mu      sync.Mutex
		done    int64
	)
	for i := range predictions {
		slots <- struct{}{}
		workers.Go(func() {
			defer func() { <-slots }()
			errs[i] = predictions[i].fill(ctx)
			mu.Lock()
			defer mu.Unlock()
			done++
			if progress != nil {
				progress(done, int64(len(predictions)))
			}
		})
	}
	workers.Wait()
	if err := cmp.Or(errs...); err != nil {
		return nil, err
	}
	return &Report{Groups: Summarize(predictions), Rows: predictions, LeftOut: leftOut}, nil
}

func (p *Prediction) fill(ctx context.Context) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	gpu, err := sm90.LoadPreset(p.Preset)
	if err != nil {
		return fmt.Errorf("%s: %w", p.ID, err)
	}
	p.Predicted, err = Predict(ctx, p.Row, gpu)
	p.Error = p.Predicted/p.Measured - 1
	return err
}

// Summarize gives the error of each group that has rows, followed by that of each of its classes.
func Summarize(predictions []Prediction) []Summary {
	summaries := []Summary{}
	add := func(p Prediction, class string) {
		i := slices.IndexFunc(summaries, func(s Summary) bool { return s.Group == p.Group && s.Class == class })
		if i < 0 {
			i, summaries = len(summaries), append(summaries, Summary{Group: p.Group, Class: class, WorstID: p.ID})
		}
		s, size := &summaries[i], math.Abs(p.Error)
		s.Rows++
		s.MeanError += (size - s.MeanError) / float64(s.Rows)
		if size > s.WorstError {
			s.WorstError, s.WorstID = size, p.ID
		}
	}
	for _, p := range predictions {
		add(p, "")
		if p.Class != "" {
			add(p, p.Class)
		}
	}
	order := []Group{Latency, Bandwidth, Counters, Kernels}
	slices.SortStableFunc(summaries, func(a, b Summary) int { return slices.Index(order, a.Group) - slices.Index(order, b.Group) })
	return summaries
}
