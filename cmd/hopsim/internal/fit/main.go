// Fit finds the value of a fitted number of the presets that gives its rows the least mean error, with all others as
// they are. It prints each value that it tries, and changes no file. Its arguments are keys; with none it fits all.
package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"log"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"sync"

	"go.yaml.in/yaml/v3"

	"github.com/hopsim/hopsim/sm90"
	"github.com/hopsim/hopsim/workloads/calibration"
)

func main() {
	keys := os.Args[1:]
	for _, key := range keys {
		if !slices.ContainsFunc(fits(), func(f fit) bool { return f.key == key }) {
			log.Fatalf("%s is not a fitted number; see cmd/hopsim/internal/fit/fits.go", key)
		}
	}
	for _, f := range fits() {
		if len(keys) > 0 && !slices.Contains(keys, f.key) {
			continue
		}
		if err := f.run(os.Stdout); err != nil {
			log.Fatal(err)
		}
	}
}

func (f fit) run(w io.Writer) error {
	rows, err := calibration.Select(calibration.Rows(), f.rows...)
	if err != nil {
		return err
	}
	start, err := valueOf(rows[0].Preset, f.key)
	if err != nil {
		return err
	}
	best, err := descend(start, f.step(start), func(value float64) (float64, error) {
		e, err := meanError(rows, f.key, value)
		fmt.Fprintf(w, "%s.yaml  %s: %-8.5g mean error %.1f%%\n", f.file, f.key, value, 100*e)
		return e, err
	})
	if err == nil {
		_, err = fmt.Fprintf(w, "%s.yaml  %s: %.5g is the best\n\n", f.file, f.key, best)
	}
	return err
}

// step is about what the rows can resolve.
func (f fit) step(value float64) float64 {
	switch {
	case f.key == "hbm_efficiency":
		return 0.01
	case f.key == "tensor_clock_mhz":
		return 50
	case value == math.Trunc(value):
		return max(math.Round(value/10), 1)
	}
	return value / 10
}

// descend steps away from a value, up or else down, for as long as that takes a fifth of a point off the error.
func descend(value, step float64, errorOf func(float64) (float64, error)) (float64, error) {
	const leastGain = 0.002
	start := value
	least, err := errorOf(value)
	for _, step := range []float64{step, -step} {
		for err == nil && (value-start)*step >= 0 {
			var e float64
			e, err = errorOf(value + step)
			if e > least-leastGain {
				break
			}
			value, least = value+step, e
		}
	}
	return value, err
}

func valueOf(preset, key string) (float64, error) {
	gpu, err := sm90.LoadPreset(preset)
	if err != nil {
		return 0, err
	}
	text, err := yaml.Marshal(gpu)
	if err != nil {
		return 0, err
	}
	var fields map[string]yaml.Node
	if err := yaml.Unmarshal(text, &fields); err != nil {
		return 0, err
	}
	var value float64
	err = new(fields[key]).Decode(&value)
	return value, err
}

// meanError predicts some rows, each on its preset with one number changed. It is infinite if that is out of range.
func meanError(rows []calibration.Row, key string, value float64) (float64, error) {
	folder, err := os.MkdirTemp("", "hopsim-fit")
	if err != nil {
		return 0, err
	}
	defer os.RemoveAll(folder)
	gpus := make([]*sm90.Preset, len(rows))
	for i, r := range rows {
		path := filepath.Join(folder, "preset.yaml")
		if err := os.WriteFile(path, fmt.Appendf(nil, "name: trial\nbase: %s\n%s: %v\n", r.Preset, key, value), 0o666); err != nil {
			return 0, err
		}
		gpus[i], err = sm90.LoadPreset(path)
		if err != nil {
			return math.Inf(1), nil
		}
	}
	predicted, errs := make([]float64, len(rows)), make([]error, len(rows))
	slots := make(chan struct{}, runtime.GOMAXPROCS(0))
	var workers sync.WaitGroup
	for i, r := range rows {
		slots <- struct{}{}
		workers.Go(func() {
			predicted[i], errs[i] = calibration.Predict(context.Background(), r, gpus[i])
			<-slots
		})
	}
	workers.Wait()
	mean := 0.0
	for i, r := range rows {
		mean += math.Abs(predicted[i]/r.Measured-1) / float64(len(rows))
	}
	return mean, cmp.Or(errs...)
}
