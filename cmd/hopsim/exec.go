package main

import (
	"cmp"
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

	"github.com/hopsim/hopsim/internal/execute"
	"github.com/hopsim/hopsim/reports"
	"github.com/hopsim/hopsim/workloads/spec"
)

type execFlags struct {
	program      programFlags
	gate         gateFlags
	report, html string
	options      execute.Options
}

func execCommand() command {
	return command{
		name: "exec", operands: "PROGRAM [ARG...]", minArgs: 1, maxArgs: math.MaxInt, flagsFirst: true,
		summary: "Run a CUDA program or a Triton script on a simulated GPU",
		details: `PROGRAM is a .cu file, which the nvcc on the PATH compiles first, a program that was built with
-cudart shared, or any command that starts such programs or runs Triton. It needs Linux and a C compiler.
hopsim's flags go before PROGRAM. If the program has a flag of the same name, put -- before PROGRAM.
The program keeps its standard input and output. Findings and a table of its kernels go to standard error.
The exit status is 1 if there is an error finding or the program fails, and 2 if hopsim could not do the job.

Examples:
  hopsim exec kernel.cu
  hopsim exec -D TILE=64 -I cutlass/include --html report.html gemm.cu --m=512
  hopsim exec --kernel 'attention*' --save launches ./benchmark
  hopsim exec pytest -x`,
		define: func(flags *pflag.FlagSet) action {
			var f execFlags
			f.program.define(flags)
			defineSource(flags, &f.options.OwnFiles)
			flags.StringVar(&f.report, "report", "", "write the result of each distinct launch to `FILE`, as JSON")
			flags.StringVar(&f.options.SaveFolder, "save", "", "write each distinct launch to `DIR`, as a spec with its PTX and data")
			flags.StringVar(&f.html, "html", "", "write the page of the first faulty launch, or else of the longest, to `FILE`")
			f.gate.define(flags)
			defineRunOptions(flags, &f.options.Run)
			return func(ctx context.Context, a *app, args []string) error {
				if err := f.prepare(ctx, a, flags, args); err != nil {
					return err
				}
				if flag := misplacedFlag(flags, args); flag != "" {
					fmt.Fprintf(a.stderr, "hopsim: note: %s follows the program, so the program gets it. Put hopsim's own flags before %s.\n", flag, args[0])
				}
				return f.run(ctx, a)
			}
		},
	}
}

// misplacedFlag finds an argument of the program that looks like one of hopsim's flags, and would otherwise do nothing
// in silence. A -- before the program says that all its arguments are meant for it.
func misplacedFlag(flags *pflag.FlagSet, command []string) string {
	if flags.ArgsLenAtDash() == 0 {
		return ""
	}
	for _, arg := range command[1:] {
		flag, _, _ := strings.Cut(arg, "=")
		name, isLong := strings.CutPrefix(flag, "--")
		forCompiler := isCUDA(command[0]) && (strings.HasPrefix(flag, "-D") || strings.HasPrefix(flag, "-I"))
		if forCompiler || isLong && name != "help" && flags.Lookup(name) != nil && !flags.Changed(name) {
			return flag
		}
	}
	return ""
}

// prepare checks the flags and tries their paths, so that no long run is wasted.
func (f *execFlags) prepare(ctx context.Context, a *app, flags *pflag.FlagSet, command []string) error {
	o := &f.options
	o.KeepLaunches, o.KeepNotable, o.Ignore = f.report != "", f.html != "", f.gate.ignore
	if err := f.program.apply(a, command, o); err != nil {
		return err
	}
	// Listing the headers takes a second, and matters only if an output would replace a file.
	if isCUDA(command[0]) && slices.ContainsFunc([]string{f.html, f.report, f.gate.sarif}, isFile) {
		headers, err := execute.Dependencies(ctx, *o)
		if err != nil {
			return err
		}
		a.files.protect(headers...)
	}
	return cmp.Or(prepareFolders(flags, "save"), a.prepareFile(flags, "html", "report"), f.gate.prepare(a, flags, o.Run))
}

func (f *execFlags) run(ctx context.Context, a *app) error {
	o := f.options
	o.Stdin, o.Stdout, o.Stderr = a.stdin, a.stdout, a.stderr
	o.WriteFile = func(path string, write func(io.Writer) error) error { return a.writeFile(ctx, path, write) }
	if bar := newProgress(a.stderr); bar.terminal != nil {
		o.Progress, o.ClearProgress = bar.update, bar.clear
	}
	record, err := execute.Run(ctx, o)
	if err != nil {
		return err
	}
	a.files.protect(record.Inputs...)
	record.Checks = f.gate.checks(record.AllFindings(), record.Seconds())
	err = reports.Program(a.stderr, &record.ProgramResult)
	if f.gate.sarif != "" {
		err = errors.Join(err, o.WriteFile(f.gate.sarif, writeSARIF(reviewOf(record, o.Command))))
	}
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

// reviewOf gives the findings of a program. Those with no line go to the first word of its command that is a file here.
func reviewOf(record *execute.Record, command []string) reports.Review {
	subject := command[max(slices.IndexFunc(command, isFile), 0)]
	return reports.Review{Findings: record.AllFindings(), Checks: record.Checks, Subject: subject, Path: func(file string) string {
		path, err := filepath.Abs(file)
		if err != nil || !isFile(path) {
			return ""
		}
		return path
	}}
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
