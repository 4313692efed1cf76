package main

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/pflag"

	"github.com/hopsim/hopsim/reports"
	"github.com/hopsim/hopsim/workloads/calibration"
)

type accuracyFlags struct {
	only        []string
	quick, json bool
	plots       string
}

func accuracyCommand() command {
	return command{
		name:    "accuracy",
		summary: "Compare predictions with measurements of real GPUs",
		details: `Simulates the workload of each published measurement, and prints the error of each row and group.
The groups are latency, bandwidth, counters, kernels, pipelines and profiles. A class is what a report
calls a kernel, such as stream or tensor-core, and a family is the variants of one kernel. The whole
table takes about 11 minutes of CPU time, spread over the cores; the first four groups take two.

Examples:
  hopsim accuracy --quick
  hopsim accuracy --only 'chase_*,stencil'
  hopsim accuracy --json --plots plots
  hopsim accuracy --measured measured.csv`,
		define: func(flags *pflag.FlagSet) action {
			var f accuracyFlags
			flags.StringSliceVar(&f.only, "only", nil, "keep the rows whose id, group, class or family matches a `GLOB,...`")
			flags.BoolVar(&f.quick, "quick", false, "keep only the rows that take little time")
			flags.BoolVar(&f.json, "json", false, "print JSON, with each row's workload and source")
			flags.StringVar(&f.plots, "plots", "", "write predicted against measured to `DIR`, as SVG and PNG")
			measured := flags.String("measured", "", "compare with the CSV `FILE` that the probes wrote on your GPU, in place of the published figures")
			gpu := flags.String("gpu", "", "with --measured, the `PRESET` or preset file, in place of the one for the card's name")
			return func(ctx context.Context, a *app, _ []string) error {
				if flags.Changed("measured") || flags.Changed("gpu") {
					return compareMeasured(ctx, a, flags, *measured, *gpu, f.json)
				}
				rows, err := f.rows(flags.Changed("only"))
				if err != nil {
					return err
				}
				if err := prepareFolders(flags, "plots"); err != nil {
					return err
				}
				return f.run(ctx, a, rows)
			}
		},
	}
}

func (f *accuracyFlags) rows(filtered bool) (rows []calibration.Row, err error) {
	rows = calibration.Rows()
	if filtered {
		for i := range f.only {
			f.only[i] = strings.TrimSpace(f.only[i])
		}
		rows, err = calibration.Select(rows, f.only...)
		if err != nil {
			return nil, fmt.Errorf("--only: %w; see hopsim accuracy --help", err)
		}
	}
	if f.quick {
		rows = calibration.Quick(rows)
	}
	switch {
	case len(rows) > 0:
		return rows, nil
	case len(f.only) == 0:
		return nil, errors.New("--only needs an id, a group or a class, as in --only 'chase_*'")
	}
	return nil, errors.New("none of those rows is a quick one; leave out --quick")
}

func (f *accuracyFlags) run(ctx context.Context, a *app, rows []calibration.Row) error {
	bar := newProgress(a.stderr)
	report, err := calibration.Evaluate(ctx, rows, bar.update)
	bar.clear()
	if err != nil {
		return err
	}
	filesErr := f.writePlots(ctx, a, report)
	return errors.Join(filesErr, show(a.stdout, f.json, report, reports.Accuracy))
}

func (f *accuracyFlags) writePlots(ctx context.Context, a *app, report *calibration.Report) error {
	if f.plots == "" {
		return nil
	}
	if err := a.files.stagePlots(ctx, f.plots, reports.AccuracyPlots(report)); err != nil {
		return err
	}
	return a.files.commit()
}
