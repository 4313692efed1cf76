package main

import (
	"context"
	"errors"
	"io"
	"slices"

	"github.com/spf13/pflag"

	"github.com/hopsim/hopsim/cmd/hopsim/internal/sweepfile"
	"github.com/hopsim/hopsim/reports"
	"github.com/hopsim/hopsim/workloads"
)

// sweepOutputs are the forms in which sweep and merge give their rows.
type sweepOutputs struct {
	json       bool
	csv, plots string
}

func (o *sweepOutputs) define(flags *pflag.FlagSet, csvUsage string) {
	flags.BoolVar(&o.json, "json", false, "print the rows as JSON")
	flags.StringVar(&o.csv, "csv", "", csvUsage)
	flags.StringVar(&o.plots, "plots", "", "write line plots and heat maps to `DIR`, as SVG and PNG")
}

func (o *sweepOutputs) printsCSV() bool { return o.csv == "-" || o.csv == "/dev/stdout" }

func (o *sweepOutputs) savesCSV() bool { return o.csv != "" && !o.printsCSV() }

// prepare checks that the outputs can be written.
func (o *sweepOutputs) prepare(a *app, flags *pflag.FlagSet) error {
	switch {
	case o.printsCSV() && o.json:
		return errors.New("--json and --csv - would both go to standard output; give --csv a file")
	case !o.printsCSV():
		if err := a.prepareFile(flags, "csv"); err != nil {
			return err
		}
	}
	return prepareFolders(flags, "plots")
}

// report writes the files, then standard output, and gives the exit status.
func (o *sweepOutputs) report(ctx context.Context, a *app, r *workloads.SweepResult) error {
	filesErr := o.writeFiles(ctx, a, r)
	if err := errors.Join(filesErr, o.print(a, r)); err != nil {
		return err
	}
	has := func(status workloads.Status) bool {
		return slices.ContainsFunc(r.Rows, func(row workloads.SweepRow) bool { return row.Status == status })
	}
	switch {
	case has(workloads.StatusOK) || r.Shard.Count > 0: // A shard with no good point is no failure: others may have some.
		return nil
	case has(workloads.StatusHang) || has(workloads.StatusFault):
		return errFault
	}
	return errors.New("no point of the sweep could run; each row gives its reason")
}

func (o *sweepOutputs) writeFiles(ctx context.Context, a *app, r *workloads.SweepResult) error {
	if o.savesCSV() {
		if err := a.writeFile(ctx, o.csv, func(w io.Writer) error { return sweepfile.Write(w, r) }); err != nil {
			return err
		}
	}
	if o.plots != "" {
		if err := a.files.stagePlots(ctx, o.plots, reports.SweepPlots(r)); err != nil {
			return err
		}
	}
	return a.files.commit()
}

func (o *sweepOutputs) print(a *app, r *workloads.SweepResult) error {
	switch {
	case o.json:
		return reports.JSON(a.stdout, r)
	case o.printsCSV():
		return sweepfile.Write(a.stdout, r)
	}
	return reports.Sweep(a.stdout, r)
}
