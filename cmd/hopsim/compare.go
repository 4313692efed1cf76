package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/hopsim/hopsim/cmd/hopsim/internal/resultfile"
	"github.com/hopsim/hopsim/reports"
	"github.com/hopsim/hopsim/sm90"
	"github.com/hopsim/hopsim/workloads"
	"github.com/hopsim/hopsim/workloads/spec"
)

type compareFlags struct {
	json          bool
	html, kernel  string
	sets, sources []string
	setsA, setsB  []string
	options       sm90.Options
}

func compareCommand() command {
	return command{
		name: "compare", operands: "A [B]", minArgs: 1, maxArgs: 2,
		summary: "Set two runs side by side",
		details: `A and B are each a spec, as for hopsim run, or a result stored by hopsim run --json or hopsim exec --report.
Without B, the spec A is compared with itself under --set-a and --set-b.
The speedup is A's time over B's. The exit status is 1 if B has an error finding or a failed check.

Examples:
  hopsim compare transpose-conflicts transpose
  hopsim compare transpose --set-b 'tile=[64,32]' --set gpu=h200
  hopsim compare before.json my.yaml --html change.html
  hopsim compare before.json after.json --kernel 'gemm*'`,
		define: func(flags *pflag.FlagSet) action {
			var f compareFlags
			flags.BoolVar(&f.json, "json", false, "print the comparison as JSON")
			flags.StringVar(&f.html, "html", "", "write the comparison to `FILE`, as one page that works offline")
			flags.StringArrayVar(&f.sets, "set", nil, "override a key of each spec with `PATH=VALUE`; repeatable")
			flags.StringArrayVar(&f.setsA, "set-a", nil, "override a key of A alone with `PATH=VALUE`; repeatable")
			flags.StringArrayVar(&f.setsB, "set-b", nil, "override a key of B alone with `PATH=VALUE`; repeatable")
			flags.StringVar(&f.kernel, "kernel", "", "of a program's launches, take the one whose name matches `GLOB`, or that has this number")
			defineSource(flags, &f.sources)
			defineRunOptions(flags, &f.options)
			return func(ctx context.Context, a *app, args []string) error {
				sides, err := f.open(a, flags, args)
				if err != nil {
					return err
				}
				return f.compare(ctx, a, sides)
			}
		},
	}
}

// An operand of compare is a stored result, or else a spec that parse applies overrides to.
type operand struct {
	stored *workloads.Result
	parse  func(sets ...string) (*spec.Spec, error)
}

// side is A or B. It has a spec if it is to be run, and otherwise has its result from the start.
type side struct {
	name   string
	spec   *spec.Spec
	result *workloads.Result
}

// open reads both sides and checks the flags, so that no mistake is reported only after the first side has run.
func (f *compareFlags) open(a *app, flags *pflag.FlagSet, args []string) (sides [2]side, err error) {
	if len(args) == 1 && len(f.setsA)+len(f.setsB) == 0 {
		return sides, errors.New("compare needs a second spec or result, or else --set-b PATH=VALUE to compare a spec with itself")
	}
	names := [2]string{args[0], args[len(args)-1]}
	var o operand
	for i, sets := range [2][]string{f.setsA, f.setsB} {
		// Standard input can be read only once.
		if i == 0 || names[1] != names[0] {
			o, err = a.openOperand(names[i], f.kernel)
			if err != nil {
				return sides, err
			}
		}
		sides[i] = side{name: strings.Join(append([]string{names[i]}, sets...), " "), result: o.stored}
		if o.stored != nil {
			if len(sets) > 0 {
				return sides, fmt.Errorf("%s is a stored result, which --set-%c cannot change; give its spec", names[i], 'a'+i)
			}
			continue
		}
		s, err := o.parse(slices.Concat(f.sets, sets)...)
		if err == nil {
			s.Source = append(s.Source, f.sourcesFor(s)...)
			_, err = workloads.Resolve(s)
		}
		if err != nil {
			return sides, fmt.Errorf("%c: %w", 'A'+i, err)
		}
		sides[i].spec = s
	}
	switch {
	case sides[0].spec == nil && sides[1].spec == nil:
		err = refuseRunFlags(flags)
	case sides[0].spec != nil && sides[1].spec != nil && f.kernel != "":
		err = errors.New("--kernel picks a launch from a report of hopsim exec; for a spec, use --set entry=NAME")
	}
	return sides, errors.Join(err, a.prepareFile(flags, "html"))
}

// sourcesFor leaves --source out for a built-in kind, which may be compared with a compiled kernel.
func (f *compareFlags) sourcesFor(s *spec.Spec) []string {
	if s.Kind != spec.PTX {
		return nil
	}
	return f.sources
}

// refuseRunFlags is for a comparison of two stored results, on which most flags would have no effect.
func refuseRunFlags(flags *pflag.FlagSet) (err error) {
	flags.Visit(func(f *pflag.Flag) {
		if !slices.Contains([]string{"json", "html", "kernel"}, f.Name) {
			err = fmt.Errorf("--%s is for running a spec, and both A and B are stored results", f.Name)
		}
	})
	return err
}

func (a *app) openOperand(name, kernel string) (o operand, err error) {
	if err := refuseSource(name); err != nil {
		return o, fmt.Errorf("%w\ncompare takes specs and results; %s", err, resultfile.HowToStore)
	}
	if name != "-" && !isFile(name) {
		o.parse, err = a.openSpec(name)
		return o, err
	}
	text, err := a.readText(name, resultfile.MaxBytes)
	if err != nil {
		return o, err
	}
	if name == "-" {
		name = stdinName
	}
	switch {
	case resultfile.Recognizes(text):
		o.stored, err = resultfile.Parse(text, kernel)
		if err != nil {
			return o, fmt.Errorf("%s: %w", name, err)
		}
	case regexp.MustCompile(`\bkind["']?\s*:`).MatchString(text): // Every spec has this key.
		o.parse = a.specParser(name, []byte(text))
	default:
		return o, fmt.Errorf("%s is neither a spec, which has a kind, nor a result in JSON; %s", name, resultfile.HowToStore)
	}
	return o, nil
}

func (f *compareFlags) compare(ctx context.Context, a *app, sides [2]side) error {
	for i, s := range sides {
		if s.spec == nil {
			continue
		}
		r, err := a.simulate(ctx, s.spec, f.options)
		if err != nil {
			return fmt.Errorf("%c: %w", 'A'+i, err)
		}
		r.Buffers = nil // The next run may need the memory.
		sides[i].result = r
	}
	// Which source files a kernel has is known only now. They may have been found in another folder.
	for _, site := range slices.Concat(sides[0].result.Sites, sides[1].result.Sites) {
		if filepath.Base(site.File) == filepath.Base(f.html) && isFile(f.html) {
			return fmt.Errorf("--html would overwrite %s, which is the kernel's source; choose another name", f.html)
		}
	}
	c, err := workloads.Compare(sides[0].name, sides[0].result, sides[1].name, sides[1].result)
	if err != nil {
		return err
	}
	var filesErr error
	if f.html != "" {
		filesErr = a.writeFile(ctx, f.html, func(w io.Writer) error { return reports.ComparisonHTML(w, c) })
	}
	err = show(a.stdout, f.json, c, reports.Comparison)
	if err := errors.Join(filesErr, err); err != nil || sides[1].result.OK() {
		return err
	}
	return errFault
}
