package main

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"path/filepath"
	"slices"

	"github.com/spf13/pflag"

	"github.com/hopsim/hopsim/internal/analysis"
	"github.com/hopsim/hopsim/reports"
	"github.com/hopsim/hopsim/sm90"
	"github.com/hopsim/hopsim/workloads"
	"github.com/hopsim/hopsim/workloads/spec"
)

type runFlags struct {
	json          bool
	sets, sources []string
	dump          string
	pictures      pictureFlags
	gate          gateFlags
	options       sm90.Options
}

func runCommand() command {
	return command{
		name: "run", operands: "SPEC", minArgs: 1, maxArgs: 1,
		summary: "Simulate a workload and report on it",
		details: `SPEC is a YAML or JSON file, - for standard input, or a name from "hopsim examples".
Shapes and tiles are outermost first and in elements, as in NumPy.
The exit status is 1 if the run has an error finding or a failed check.

Examples:
  hopsim run copy
  hopsim run copy --set 'tile=[128,32]' --set stages=2 --set gpu=h200
  hopsim run transpose --html report.html --trace trace.json --plots plots
  hopsim run my.yaml --json --dump buffers`,
		define: func(flags *pflag.FlagSet) action {
			var f runFlags
			flags.BoolVar(&f.json, "json", false, "print the result as JSON")
			flags.StringArrayVar(&f.sets, "set", nil, "override a key with `PATH=VALUE`; repeatable; null removes the key")
			flags.StringVar(&f.dump, "dump", "", "write every buffer after the run to `DIR`, as NAME.npy")
			defineSource(flags, &f.sources)
			f.pictures.define(flags)
			f.gate.define(flags)
			defineRunOptions(flags, &f.options)
			return func(ctx context.Context, a *app, args []string) error {
				if f.options.Sample && f.dump != "" {
					return errors.New("--sample leaves most of the output unwritten, so --dump would mislead; drop one of them")
				}
				s, err := a.loadSpec(args[0], f.sets)
				if err != nil {
					return err
				}
				s.Source, s.Ignore = append(s.Source, f.sources...), append(s.Ignore, f.gate.ignore...)
				if err := cmp.Or(f.pictures.prepare(a, flags, &f.options), f.gate.prepare(a, flags, f.options), f.prepareDump(a, flags, s)); err != nil {
					return err
				}
				return f.run(ctx, a, s, args[0])
			}
		},
	}
}

// prepareDump makes the folder, and checks that no buffer's file is an input.
func (f *runFlags) prepareDump(a *app, flags *pflag.FlagSet, s *spec.Spec) error {
	if err := prepareFolders(flags, "dump"); err != nil || f.dump == "" {
		return err
	}
	resolved, err := workloads.Resolve(s)
	if err != nil {
		return err
	}
	names := []string{"in", "out"}
	if s.Kind == spec.PTX {
		names = nil
	}
	for _, b := range resolved.Buffers {
		names = append(names, b.Name)
	}
	for _, name := range names {
		if err := a.files.refuseInput("dump", f.dumpPath(name)); err != nil {
			return err
		}
	}
	return nil
}

func (f *runFlags) dumpPath(buffer string) string { return filepath.Join(f.dump, buffer+".npy") }

// defineRunOptions adds the flags for checking and sampling.
func defineRunOptions(flags *pflag.FlagSet, o *sm90.Options) {
	flags.BoolVar(&o.NoHazards, "no-hazards", false, "skip the checks for races, proxy fences, phases and cluster lifetimes")
	flags.BoolVar(&o.Sample, "sample", false, "simulate only a part of a large launch, and extrapolate the time and counters")
	flags.BoolVar(&o.Strict, "strict", false, "also report what PTX forbids and common code relies on")
	flags.Int64Var(&o.MaxInstructions, "max-instructions", 0, "stop a launch after `N` warp instructions, in place of the usual limits")
	flags.Uint64Var(&o.Schedule, "schedule", 0, "delay warps and copies at random from `SEED`, so that a race can show; 0 does not")
}

// simulate runs a spec under a progress bar.
func (a *app) simulate(ctx context.Context, s *spec.Spec, o sm90.Options) (*workloads.Result, error) {
	bar := newProgress(a.stderr)
	defer bar.clear()
	o.Progress = bar.update
	if a.viewer != nil {
		o.Progress = a.viewer.progress
	}
	result, err := workloads.Run(ctx, s, o)
	if err == nil {
		a.files.protect(slices.Collect(maps.Values(result.SourcePaths))...)
	}
	if err != nil || len(o.RecordCTAs) > 0 {
		return result, err
	}
	// The pictures are to show the CTA at fault. A run repeats exactly, so the next one can record it.
	o.RecordCTAs = analysis.CTAsToRecord(&result.Result)
	if o.RecordCTAs == nil {
		return result, nil
	}
	return workloads.Run(ctx, s, o)
}

func (f *runFlags) run(ctx context.Context, a *app, s *spec.Spec, specName string) error {
	result, err := a.simulate(ctx, s, f.options)
	if err != nil {
		return err
	}
	if result.Time.Finished {
		result.Checks = append(result.Checks, f.gate.checks(result.Findings, result.Time.Seconds)...)
	}
	noteUnrecorded(a.stderr, f.options.RecordCTAs, result)
	// Write the files before the report, so that they exist even if standard output is a pipe that closes early. If
	// they cannot be written, still print the report.
	filesErr := f.writeFiles(ctx, a, result, specName)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	a.keep(result)
	err = show(a.stdout, f.json, result, reports.Text)
	if err := errors.Join(filesErr, err); err != nil || result.OK() {
		return err
	}
	return errFault
}

func (f *runFlags) writeFiles(ctx context.Context, a *app, result *workloads.Result, specName string) error {
	if f.dump != "" {
		for _, b := range result.Buffers {
			if err := a.files.stage(ctx, f.dumpPath(b.Name), b.WriteNPY); err != nil {
				return err
			}
		}
	}
	if f.gate.sarif != "" {
		review := reports.Review{Findings: result.Findings, Checks: result.Checks, Subject: specName, Path: func(file string) string { return result.SourcePaths[file] }}
		if err := a.files.stage(ctx, f.gate.sarif, writeSARIF(review)); err != nil {
			return err
		}
	}
	if err := f.pictures.stage(ctx, a, result); err != nil {
		return err
	}
	return a.files.commit()
}

func defineSource(flags *pflag.FlagSet, globs *[]string) {
	flags.StringArrayVar(globs, "source", nil, "charge counters and findings to the innermost call in a file that matches `GLOB`")
}
