package main

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/pflag"

	"github.com/hopsim/hopsim/reports"
	"github.com/hopsim/hopsim/sim/dtype"
	"github.com/hopsim/hopsim/workloads/layout"
)

const unitUsage = "the `UNIT` of a swizzle that sits on no pointer: elements (default) or bytes"

type layoutFlags struct {
	dtype, unit, at string
	defines         []string
	json            bool
}

func layoutCommand() command {
	return command{
		name: "layout", operands: "EXPR...", minArgs: 1, maxArgs: 2,
		summary: "Draw a CuTe or Mojo layout, work its algebra, or compare two",
		details: `EXPR is a layout as CuTe, the CuTe DSL or Mojo print it or spell it, or - for standard input.
Of two, the first is the layout that wrote a tile and the second the one that reads it;
the exit status is 1 if they differ.

Examples:
  hopsim layout 'Sw<3,4,3> o smem_ptr[16b](unset) o (_8,_64):(_64,_1)'
  hopsim layout 'Swizzle(3,3,3) o Layout.row_major(8,64)' --dtype f16
  hopsim layout 'zipped_divide((128,64):(64,1), (8,16))'
  hopsim layout '64B o (64,64):(64,1)' 'Sw<3,4,3> o (64,64):(64,1)' --dtype fp8`,
		define: func(flags *pflag.FlagSet) action {
			var f layoutFlags
			flags.StringVar(&f.dtype, "dtype", "", "the `TYPE` of the elements, if the layout names none")
			flags.StringVar(&f.unit, "unit", "", unitUsage)
			flags.StringVar(&f.at, "at", "", "look up `COORD`: an integer for each mode, or one 1-D index")
			flags.StringArrayVarP(&f.defines, "define", "D", nil, "a `NAME=N` for a name in the layout; repeatable")
			flags.BoolVar(&f.json, "json", false, "print JSON")
			return func(_ context.Context, a *app, args []string) error { return f.run(a, args) }
		},
	}
}

func (f *layoutFlags) run(a *app, args []string) error {
	o, err := f.options()
	at, badAt := numberList[int64]("at", f.at)
	err = cmp.Or(err, badAt)
	if err != nil {
		return err
	}
	var mappings []*layout.Mapping
	for _, operand := range args {
		text, err := a.textOrFile(operand, layout.MaxLength)
		if err != nil {
			return err
		}
		m, err := layout.Eval(text, o)
		if err != nil {
			return err
		}
		mappings, o.ElementBits = append(mappings, m), cmp.Or(o.ElementBits, m.ElementBits)
	}
	d, err := layout.Describe(mappings[0], at)
	if err == nil && len(mappings) == 2 {
		d.Comparison, err = layout.Compare(mappings[0], mappings[1])
	}
	if err != nil {
		return err
	}
	return answer(a, f.json, d, reports.Layout, d.Comparison == nil || d.Comparison.Equal)
}

func (f *layoutFlags) options() (layout.EvalOptions, error) {
	o := layout.EvalOptions{Unit: f.unit, Names: map[string]int64{}}
	for _, define := range f.defines {
		name, value, _ := strings.Cut(define, "=")
		n, err := strconv.ParseInt(value, 10, 60)
		if err != nil {
			return o, fmt.Errorf("-D needs NAME=INTEGER, not %q", define)
		}
		o.Names[name] = n
	}
	var element dtype.Type
	err := element.UnmarshalText([]byte(f.dtype))
	o.ElementBits = 8 * element.Size()
	return o, err
}
