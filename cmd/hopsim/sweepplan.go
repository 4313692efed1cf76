package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/pflag"

	"github.com/hopsim/hopsim/internal/execute"
	"github.com/hopsim/hopsim/workloads"
	"github.com/hopsim/hopsim/workloads/spec"
)

// plan gives the sweep of a .cu file's builds, or of one spec or several.
func (f *sweepFlags) plan(ctx context.Context, a *app, flags *pflag.FlagSet, args []string) (*workloads.Sweep, error) {
	i, n, _ := strings.Cut(f.shard, "/")
	index, errIndex := strconv.Atoi(i)
	count, errCount := strconv.Atoi(n)
	if errIndex != nil || errCount != nil || count < 1 {
		return nil, fmt.Errorf("--shard takes I/N, such as 1/4 to 4/4, not %q", f.shard)
	}
	if err := checkIgnore(f.ignore); err != nil {
		return nil, err
	}
	shard := workloads.Shard{Index: index, Count: count}
	if isCUDA(args[0]) {
		return f.planBuilds(ctx, a, flags, args, shard)
	}
	for _, name := range []string{"define", "include", "nvcc", "gpu", "kernel"} {
		if flags.Changed(name) {
			return nil, fmt.Errorf("--%s is for a sweep of a .cu file; a spec's keys are changed with --set, as in --set gpu=h200", name)
		}
	}
	return f.planSpecs(ctx, a, args, shard)
}

func (f *sweepFlags) planBuilds(ctx context.Context, a *app, flags *pflag.FlagSet, args []string, shard workloads.Shard) (*workloads.Sweep, error) {
	switch {
	case len(f.sets) > 0:
		return nil, errors.New("--set changes a spec; to give every build a macro, use -D NAME=VALUE")
	case len(f.vary) == 0:
		return nil, fmt.Errorf("a sweep of builds needs a macro to vary, as in --vary TILE=32,64; to run one build, use hopsim exec %s", args[0])
	case len(args) > 1 && flags.ArgsLenAtDash() != 1:
		return nil, fmt.Errorf("unexpected argument %q; a sweep builds one .cu file, and its program's arguments follow --", args[1])
	}
	builds := &execute.Builds{Options: execute.Options{Run: f.options, Ignore: f.ignore}}
	if err := f.program.apply(a, args, &builds.Options); err != nil {
		return nil, err
	}
	sweep, err := workloads.NewSweepOf(ctx, builds, f.vary, shard)
	a.files.protect(builds.Inputs...)
	return sweep, err
}

// specKey is the axis whose values are the specs of a sweep that has several.
const specKey = "spec"

func (f *sweepFlags) planSpecs(ctx context.Context, a *app, names []string, shard workloads.Shard) (*workloads.Sweep, error) {
	parsers, values := map[string]func(sets ...string) (*spec.Spec, error){}, []string{}
	for i, name := range names {
		if i > 0 && strings.Contains(name, "=") && !isFile(name) {
			return nil, fmt.Errorf("unexpected argument %q; did you mean --vary %[2]s or --set %[2]s?", name, name)
		}
		parse, err := a.openSpec(name)
		if err != nil {
			return nil, err
		}
		value := asValue(name)
		if parsers[value] != nil {
			return nil, fmt.Errorf("%s is given twice", name)
		}
		parsers[value], values = parse, append(values, value)
	}
	vary := f.vary
	if len(names) > 1 {
		vary = append([]string{specKey + "=" + strings.Join(values, ",")}, vary...)
	}
	return workloads.NewSweep(ctx, func(point ...string) (*spec.Spec, error) {
		parse := parsers[values[0]]
		if len(names) > 1 {
			parse, point = parsers[strings.TrimPrefix(point[0], specKey+"=")], point[1:]
		}
		s, err := parse(slices.Concat(f.sets, point)...)
		if bad, ok := errors.AsType[*spec.Error](err); ok && slices.Contains(point, strings.TrimPrefix(bad.File, "--set ")) {
			bad.File = "--vary " + strings.TrimPrefix(bad.File, "--set ")
		}
		if err == nil {
			s.Ignore = append(s.Ignore, f.ignore...)
		}
		return s, err
	}, vary, shard, f.options)
}

// asValue writes a file's name so that --vary takes it as one value, and gives it back unchanged.
func asValue(name string) string {
	name = strings.Join(strings.Fields(strings.ReplaceAll(name, `"`, "'")), " ")
	if strings.ContainsAny(name, `,[](){}'`) || strings.Trim(name, "-.0123456789") == "" {
		return `"` + name + `"`
	}
	return name
}
