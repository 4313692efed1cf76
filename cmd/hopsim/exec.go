package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/pflag"
	"mvdan.cc/sh/v3/shell"

	"github.com/hopsim/hopsim/internal/execute"
	"github.com/hopsim/hopsim/reports"
	"github.com/hopsim/hopsim/workloads/spec"
)

type execFlags struct {
	defines, includes, nvcc []string
	report, html            string
	options                 execute.Options
}

func execCommand() command {
	return command{
		name: "exec", operands: "PROGRAM [ARG...]", minArgs: 1, maxArgs: math.MaxInt, flagsFirst: true,
		summary: "Run a CUDA program or a Triton script on a simulated GPU",
		details: `PROGRAM is a .cu file, which the nvcc on the PATH compiles first, a program that was built with
-cudart shared, or any command that starts such programs or runs Triton. It needs Linux and a C compiler.
The program keeps its standard input and output. Findings and a table of its kernels go to standard error.
The exit status is 1 if there is an error finding or the program fails, and 2 if hopsim could not do the job.

Examples:
  hopsim exec kernel.cu
  hopsim exec -D TILE=64 -I cutlass/include --html report.html gemm.cu --m=512
  hopsim exec --kernel 'attention*' --save launches ./benchmark
  hopsim exec pytest -x`,
		define: func(flags *pflag.FlagSet) action {
			var f execFlags
			flags.StringArrayVarP(&f.defines, "define", "D", nil, "a `MACRO` as NAME or NAME=VALUE, for compiling a .cu; repeatable")
			flags.StringArrayVarP(&f.includes, "include", "I", nil, "search `DIR` for headers when compiling a .cu; repeatable")
			flags.StringArrayVar(&f.nvcc, "nvcc", nil, "give nvcc more `FLAGS` or source files, in one quoted argument")
			flags.StringVar(&f.options.GPU, "gpu", "h100-sxm", "the `PRESET` that the program sees, by name or file; h100-sxm by default")
			flags.StringArrayVar(&f.options.Kernels, "kernel", nil, "check and report only the kernels that match `GLOB`; the others still run")
			defineSource(flags, &f.options.OwnFiles)
			flags.StringVar(&f.report, "report", "", "write the result of each distinct launch to `FILE`, as JSON")
			flags.StringVar(&f.options.SaveFolder, "save", "", "write each distinct launch to `DIR`, as a spec with its PTX and data")
			flags.StringVar(&f.html, "html", "", "write the page of the first faulty launch, or else of the longest, to `FILE`")
			defineRunOptions(flags, &f.options.Run)
			return func(ctx context.Context, a *app, args []string) error {
				if err := f.prepare(flags, args); err != nil {
					return err
				}
				return f.run(ctx, a)
			}
		},
	}
}

// prepare checks the flags and tries their paths, so that no long run is wasted.
func (f *execFlags) prepare(flags *pflag.FlagSet, command []string) error {
	o := &f.options
	o.Command, o.KeepLaunches, o.KeepNotable = command, f.report != "", f.html != ""
	for _, define := range f.defines {
		o.NVCCFlags = append(o.NVCCFlags, "-D"+define)
	}
	for _, folder := range f.includes {
		o.NVCCFlags = append(o.NVCCFlags, "-I"+folder)
	}
	for _, text := range f.nvcc {
		words, err := shell.Fields(text, nil)
		if err != nil {
			return fmt.Errorf("--nvcc: %w", err)
		}
		o.NVCCFlags = append(o.NVCCFlags, words...)
	}
	switch {
	case len(o.NVCCFlags) > 0 && !strings.HasSuffix(command[0], ".cu"):
		return fmt.Errorf("-D, -I and --nvcc are for compiling a .cu file, and %s is not one", command[0])
	case f.html != "" && filepath.Clean(f.html) == filepath.Clean(f.report):
		return errors.New("--html and --report name the same file")
	}
	inputs := slices.Concat(command, o.NVCCFlags, []string{o.GPU})
	return errors.Join(prepareFolders(flags, "save"), prepareFile(flags, "report", inputs), prepareFile(flags, "html", inputs))
}

func (f *execFlags) run(ctx context.Context, a *app) error {
	o := f.options
	o.Stdin, o.Stdout, o.Stderr = a.stdin, a.stdout, a.stderr
	o.WriteFile = func(path string, write func(io.Writer) error) error {
		if err := a.files.stage(ctx, path, write); err != nil {
			return err
		}
		return a.files.commit()
	}
	if bar := newProgress(a.stderr); bar.terminal != nil {
		o.Progress, o.ClearProgress = bar.update, bar.clear
	}
	record, err := execute.Run(ctx, o)
	if err != nil {
		return err
	}
	err = reports.Program(a.stderr, &record.ProgramResult)
	if f.report != "" {
		err = errors.Join(err, o.WriteFile(f.report, func(w io.Writer) error { return reports.JSON(w, record.ProgramResult) }))
	}
	if f.html != "" {
		err = errors.Join(err, f.writePage(ctx, a, record.Notable, o.WriteFile))
	}
	switch {
	case err != nil:
		return err
	case len(record.Refused) > 0:
		return errRefused
	case !record.OK():
		return errFault
	}
	return nil
}

// writePage runs one launch again, from its spec, and this time records it.
func (f *execFlags) writePage(ctx context.Context, a *app, launch *execute.Capture, writeFile execute.WriteFile) error {
	if launch == nil {
		fmt.Fprintln(a.stderr, "hopsim: --html: no launch ran, so there is no page")
		return nil
	}
	folder, err := os.MkdirTemp("", "hopsim-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(folder)
	path, err := launch.Save(folder, "launch", writeFile)
	if err != nil {
		return err
	}
	s, err := spec.Load(path)
	if err != nil {
		return err
	}
	options := f.options.Run
	options.Record = true
	result, err := a.simulate(ctx, s, options)
	if err != nil {
		return err
	}
	return writeFile(f.html, func(w io.Writer) error { return reports.HTML(w, result) })
}
