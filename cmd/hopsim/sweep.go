package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"

	"github.com/spf13/pflag"

	"github.com/hopsim/hopsim/cmd/hopsim/internal/sweepfile"
	"github.com/hopsim/hopsim/internal/hostmemory"
	"github.com/hopsim/hopsim/sm90"
	"github.com/hopsim/hopsim/workloads"
)

type sweepFlags struct {
	sweepOutputs
	hostFlags
	program            programFlags
	vary, sets, ignore []string
	shard              string
	options            sm90.Options
}

func sweepCommand() command {
	return command{
		name: "sweep", operands: "SPEC...", minArgs: 1, maxArgs: math.MaxInt,
		summary: "Run every combination of some keys' values, and rank them",
		details: `A value is YAML, as with --set; 1..8 is a range. Keys joined by + change together.
Several specs are ranked against each other, with or without --vary.
Given a .cu file in place of specs, it builds the program with each value of some macros, runs it as exec does,
and ranks the builds by their kernels' time. The program's arguments follow --.
A point that is illegal, faulty or hangs is a row with its reason.
With --csv each row is saved as it finishes, and the same command resumes a sweep that was stopped.
The exit status is 0 if any point is fine, 1 if the kernel is at fault in all that ran, and 2 if none ran.

Examples:
  hopsim sweep transpose --vary pad=0..4 --vary 'tile=[32,32],[64,32],[64,64]' --plots plots
  hopsim sweep copy --vary stages=1,2,4,8 --vary gpu=h100-sxm,h200 --csv copy.csv
  hopsim sweep kernel.yaml --vary grid+block=512+128,256+256
  hopsim sweep tile32.yaml tile64.yaml
  hopsim sweep gemm.cu --vary TILE=32,64 --vary STAGES=2..4 -- --m=1024
  hopsim sweep my.yaml --vary stages=1..16 --shard 2/4 --csv shard-2.csv`,
		define: func(flags *pflag.FlagSet) action {
			var f sweepFlags
			flags.StringArrayVar(&f.vary, "vary", nil, "give a key each of the values in `PATH=A,B,C`; repeatable")
			flags.StringArrayVar(&f.sets, "set", nil, "override a key at every point with `PATH=VALUE`; repeatable")
			f.sweepOutputs.define(flags, "save the rows in `FILE`, and resume from it; - prints them in place of the table")
			flags.StringVar(&f.shard, "shard", "1/1", "run only part `I/N` of the points, from 1/N to N/N; see hopsim merge")
			flags.BoolVar(&f.options.Sample, "sample", false, "simulate only a part of each large launch, and extrapolate")
			flags.BoolVar(&f.options.NoHazards, "no-hazards", false, "skip the checks for races, proxy fences, phases and cluster lifetimes")
			defineIgnore(flags, &f.ignore)
			f.hostFlags.define(flags)
			f.program.define(flags)
			return func(ctx context.Context, a *app, args []string) error {
				host, err := f.host()
				if err != nil {
					return err
				}
				sweep, err := f.plan(ctx, a, flags, args)
				if err != nil {
					return err
				}
				if err := f.prepare(a, flags); err != nil {
					return err
				}
				return f.run(ctx, a, sweep, host)
			}
		},
	}
}

func (f *sweepFlags) run(ctx context.Context, a *app, sweep *workloads.Sweep, host workloads.Host) error {
	r := &sweep.Result
	var record *os.File
	if f.savesCSV() {
		var err error
		record, err = f.openRecord(ctx, a, r)
		if err != nil {
			return err
		}
	}
	bar, total := newProgress(a.stderr), int64(len(r.Rows)+len(r.Missing()))
	err := sweep.Run(ctx, host, func(row workloads.SweepRow) error {
		bar.update(int64(len(r.Rows)), total)
		if record == nil {
			return nil
		}
		return writeError(f.csv, sweepfile.Append(record, r, row))
	})
	bar.clear()
	if record != nil {
		err = errors.Join(err, writeError(f.csv, record.Close()))
	}
	switch {
	case err == nil:
		return f.report(ctx, a, r)
	case ctx.Err() != nil && record != nil:
		fmt.Fprintf(a.stderr, "hopsim: %d of %d points are saved in %s; the same command resumes\n", len(r.Rows), total, f.csv)
	case ctx.Err() != nil:
		fmt.Fprintf(a.stderr, "hopsim: %d of %d points finished; with --csv FILE a sweep can be resumed\n", len(r.Rows), total)
	}
	return errors.Join(err, f.print(a, r))
}

// openRecord loads into r the rows that the CSV file already has. It rewrites the file, which drops any half-written
// last line, and opens it for appending.
func (f *sweepFlags) openRecord(ctx context.Context, a *app, r *workloads.SweepResult) (*os.File, error) {
	if err := sweepfile.Resume(f.csv, r); err != nil {
		return nil, err
	}
	if len(r.Rows) > 0 {
		fmt.Fprintf(a.stderr, "hopsim: resuming: %s has %d of the %d points\n", f.csv, len(r.Rows), len(r.Rows)+len(r.Missing()))
	}
	if err := a.writeFile(ctx, f.csv, func(w io.Writer) error { return sweepfile.Write(w, r) }); err != nil {
		return nil, err
	}
	record, err := os.OpenFile(f.csv, os.O_WRONLY|os.O_APPEND, 0)
	return record, writeError(f.csv, err)
}

// hostFlags limit what a command that makes many runs takes of this computer.
type hostFlags struct {
	jobs      int
	memoryGiB float64
}

func (f *hostFlags) define(flags *pflag.FlagSet) {
	flags.IntVar(&f.jobs, "jobs", 0, "run at most `N` points at a time; the default is one for each core")
	flags.Float64Var(&f.memoryGiB, "memory", 8, "keep the points under way within `GIB` of memory; the default is 8")
}

func (f *hostFlags) host() (workloads.Host, error) {
	if f.jobs < 0 {
		return workloads.Host{}, fmt.Errorf("--jobs must be 1 or more, or 0 for every core, not %d", f.jobs)
	}
	if !(f.memoryGiB >= 0.1 && f.memoryGiB <= 1<<20) {
		return workloads.Host{}, fmt.Errorf("--memory is in GiB, from 0.1 to %d, not %g", 1<<20, f.memoryGiB)
	}
	bytes := int64(f.memoryGiB * (1 << 30))
	hostmemory.RaiseDefault(2 * bytes)
	return workloads.Host{Jobs: f.jobs, MemoryBytes: bytes}, nil
}
