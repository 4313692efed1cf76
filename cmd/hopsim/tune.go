package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/pflag"
	"go.yaml.in/yaml/v4"

	"github.com/hopsim/hopsim/reports"
	"github.com/hopsim/hopsim/workloads"
)

type tuneFlags struct {
	hostFlags
	json    bool
	out     string
	sets    []string
	options workloads.TuneOptions
}

func tuneCommand() command {
	return command{
		name: "tune", operands: "SPEC", minArgs: 1, maxArgs: 1,
		summary: "Search for the fastest tile, swizzle, pad, stages and threads",
		details: `The spec's own values are only where the search starts. A key stays if it is given by --set or named in --keep.
The method stays too, unless the spec leaves it out. The finalists run in full, and are checked.
A compiled kernel has no tile to change; compare its variants with hopsim sweep.

Examples:
  hopsim tune transpose-conflicts --out fast.yaml
  hopsim tune my.yaml --set threads=128 --keep tile
  hopsim tune stencil --set method=null --set 'tensor.shape=[4096,4096]'`,
		define: func(flags *pflag.FlagSet) action {
			var f tuneFlags
			flags.StringVar(&f.out, "out", "", "write the fastest as a spec to `FILE`")
			flags.BoolVar(&f.json, "json", false, "print the result as JSON")
			flags.StringArrayVar(&f.sets, "set", nil, "override a key with `PATH=VALUE`, and keep it; repeatable")
			flags.StringSliceVar(&f.options.Keep, "keep", nil, "leave `KEY,KEY` as the spec has them")
			flags.IntVar(&f.options.Finalists, "top", 3, "run the best `N` in full and show them; the default is 3")
			f.hostFlags.define(flags)
			return func(ctx context.Context, a *app, args []string) (err error) {
				f.options.Host, err = f.host()
				if err != nil {
					return err
				}
				if f.options.Finalists < 1 {
					return fmt.Errorf("--top must be 1 or more, not %d", f.options.Finalists)
				}
				return f.run(ctx, a, flags, args[0])
			}
		},
	}
}

func (f *tuneFlags) run(ctx context.Context, a *app, flags *pflag.FlagSet, name string) error {
	s, err := a.loadSpec(name, f.sets)
	if err != nil {
		return err
	}
	if err := a.prepareFile(flags, "out"); err != nil {
		return err
	}
	bar := newProgress(a.stderr)
	f.options.Progress, f.options.Keep = bar.update, append(f.options.Keep, pinnedBy(f.sets)...)
	tuning, err := workloads.Tune(ctx, s, f.options)
	bar.clear()
	if err != nil {
		return err
	}
	var fileErr error
	if f.out != "" && len(tuning.Best) > 0 {
		fileErr = a.writeFile(ctx, f.out, func(w io.Writer) error { return writeWinner(w, tuning.Best[0]) })
	}
	err = show(a.stdout, f.json, tuning, reports.Tuning)
	if err := errors.Join(fileErr, err); err != nil || len(tuning.Best) > 0 {
		return err
	}
	if status := tuning.Start.Status; status == workloads.StatusHang || status == workloads.StatusFault {
		return errFault
	}
	return errors.New("no point could run: " + tuning.Start.Reason)
}

// pinnedBy lists the keys that the search must not change because --set gave them a value. Setting a key to null frees
// it again. The method is not listed, since Tune keeps any method that the spec has.
func pinnedBy(sets []string) (keys []string) {
	for _, set := range sets {
		path, value, _ := strings.Cut(set, "=")
		key := strings.TrimSpace(path[:strings.IndexAny(path+".", ".[")])
		keys = slices.DeleteFunc(keys, func(k string) bool { return k == key })
		value = strings.TrimSpace(value)
		if value != "~" && !strings.EqualFold(value, "null") &&
			slices.Contains([]string{"tile", "swizzle", "pad", "stages", "threads"}, key) {
			keys = append(keys, key)
		}
	}
	return keys
}

func writeWinner(w io.Writer, best workloads.Finalist) error {
	text, err := yaml.Dump(best.Spec)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(w, "# The fastest that hopsim tune found: %s\n%s", best.Kernel, text)
	return err
}
