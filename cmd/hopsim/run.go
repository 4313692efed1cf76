package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/pflag"

	"github.com/hopsim/hopsim/examples"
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
			defineRunOptions(flags, &f.options)
			return func(ctx context.Context, a *app, args []string) error {
				if f.options.Sample && f.dump != "" {
					return errors.New("--sample leaves most of the output unwritten, so --dump would mislead; drop one of them")
				}
				s, err := a.loadSpec(args[0], f.sets)
				if err != nil {
					return err
				}
				s.Source = append(s.Source, f.sources...)
				if err := f.pictures.prepare(flags, append(workloads.InputFiles(s), args[0]), &f.options); err != nil {
					return err
				}
				if err := prepareFolders(flags, "dump"); err != nil {
					return err
				}
				return f.run(ctx, a, s)
			}
		},
	}
}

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
	result, err := workloads.Run(ctx, s, o)
	if err == nil && result.StoppedIn != nil && len(o.RecordCTAs) == 0 {
		// The pictures are to show the CTA that hung. A run repeats exactly, so the next one can record it.
		o.RecordCTAs = []int64{*result.StoppedIn}
		return workloads.Run(ctx, s, o)
	}
	return result, err
}

func (f *runFlags) run(ctx context.Context, a *app, s *spec.Spec) error {
	result, err := a.simulate(ctx, s, f.options)
	if err != nil {
		return err
	}
	noteUnrecorded(a.stderr, f.options.RecordCTAs, result)
	// Write the files before the report, so that they exist even if standard output is a pipe that closes early. If
	// they cannot be written, still print the report.
	filesErr := f.writeFiles(ctx, a, result)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	err = show(a.stdout, f.json, result, reports.Text)
	if err := errors.Join(filesErr, err); err != nil || result.OK() {
		return err
	}
	return errFault
}

func (f *runFlags) writeFiles(ctx context.Context, a *app, result *workloads.Result) error {
	if f.dump != "" {
		for _, b := range result.Buffers {
			if err := a.files.stage(ctx, filepath.Join(f.dump, b.Name+".npy"), b.WriteNPY); err != nil {
				return err
			}
		}
	}
	if err := f.pictures.stage(ctx, a, result); err != nil {
		return err
	}
	return a.files.commit()
}

func (a *app) loadSpec(name string, sets []string) (*spec.Spec, error) {
	parse, err := a.openSpec(name)
	if err != nil {
		return nil, err
	}
	return parse(sets...)
}

// stdinName is what messages call standard input.
const stdinName = "<stdin>"

// openSpec reads a spec's text once, for parse to apply overrides to.
// It reads standard input for "-". A file comes before an example of the same name.
func (a *app) openSpec(name string) (parse func(sets ...string) (*spec.Spec, error), err error) {
	var data []byte
	e, isExample := examples.Find(name)
	switch {
	case name == "-":
		name = stdinName
		data, err = io.ReadAll(io.LimitReader(a.stdin, spec.MaxBytes+1))
		if err != nil {
			return nil, fmt.Errorf("reading standard input: %w", err)
		}
	case isExample && !isFile(name):
		name, data = "<example "+e.Name+">", e.YAML
	case refuseSource(name) != nil:
		return nil, refuseSource(name)
	default:
		data, err = spec.Read(name)
		if errors.Is(err, fs.ErrNotExist) {
			return nil, fmt.Errorf("there is no file or example named %q; %s", name, didYouMean(nearestSpec(name), seeExamples))
		}
	}
	return func(sets ...string) (*spec.Spec, error) { return spec.Parse(name, data, sets...) }, err
}

// refuseSource says what to do with a kernel's code that was given in place of a spec. It returns nil for other names.
func refuseSource(name string) error {
	switch strings.ToLower(filepath.Ext(name)) {
	case ".ptx":
		return fmt.Errorf("%s is a kernel, and needs a spec for its launch and arguments; write one with: hopsim init %[1]s --out my.yaml", name)
	case ".cu":
		return fmt.Errorf("%s is source code; run its program with: hopsim exec %[1]s", name)
	case ".py":
		return fmt.Errorf("%s is source code; run it with: hopsim exec python %[1]s", name)
	case ".cuh", ".cpp", ".mojo":
		return fmt.Errorf("%s is source code; compile it to PTX, as by nvcc -arch=sm_90a -ptx -lineinfo, and give that to hopsim init", name)
	}
	return nil
}

// nearestSpec looks for a misspelt name among the specs in its folder, and then among the examples.
func nearestSpec(name string) string {
	dir, base := filepath.Split(name)
	entries, _ := os.ReadDir(filepath.Clean(dir)) // A folder that cannot be read has nothing to suggest.
	var files []string
	for _, e := range entries {
		if ext := filepath.Ext(e.Name()); ext == ".yaml" || ext == ".yml" || ext == ".json" {
			files = append(files, e.Name())
		}
	}
	if near := spec.Suggest(base, files); near != "" && near != base {
		return dir + near
	}
	return nearestExample(strings.TrimSuffix(base, filepath.Ext(base)))
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && !info.IsDir()
}

func defineSource(flags *pflag.FlagSet, globs *[]string) {
	flags.StringArrayVar(globs, "source", nil, "charge counters and findings to the innermost call in a file that matches `GLOB`")
}
