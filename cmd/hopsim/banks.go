package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/pflag"

	"github.com/hopsim/hopsim/reports"
	"github.com/hopsim/hopsim/sim/dtype"
	"github.com/hopsim/hopsim/smem"
	"github.com/hopsim/hopsim/smem/cexpr"
	"github.com/hopsim/hopsim/workloads/layout"
)

type banksFlags struct {
	options               cexpr.Options
	dtype, block, grid    string
	loops                 []string
	swizzle, layout, unit string
	row                   int
	json                  bool
}

func banksCommand() command {
	return command{
		name: "banks", operands: "EXPR", minArgs: 1, maxArgs: 1,
		summary: "Count and draw bank conflicts, and search for a padding or swizzle",
		details: `EXPR is a C index in lane or threadIdx, a Mojo one in thread_idx, an access with its declaration,
a simple kernel, 32 byte addresses, or a printed CuTe TiledCopy. It may also be a file, or - for
standard input. For a kernel with helpers, structs or inline PTX, use hopsim exec.

Examples:
  hopsim banks '32*lane'
  hopsim banks '__shared__ float tile[32][32]; tile[threadIdx.x][threadIdx.y + j]' \
      --write 'tile[threadIdx.y + j][threadIdx.x]' --block 32,8 --loop j=0:32:8
  hopsim banks '64*(lane%16) + 8*(lane/16)' --dtype f16 --op ldmatrix --swizzle 128B
  hopsim banks transpose.cu --block 32,8 -D TILE=32`,
		define: func(flags *pflag.FlagSet) action {
			var f banksFlags
			o := &f.options
			flags.StringVar(&f.dtype, "dtype", "f32", "the `TYPE` of the elements that an index counts, unless declared (f32)")
			flags.IntVar(&o.Use.WidthBytes, "width", 0, "the `BYTES` that each lane moves (the size of the type)")
			flags.StringVar(&o.Use.Op, "op", "", "`OP` is load (default), store, atomic, ldmatrix or stmatrix, with .x1 or .x2 if not .x4")
			flags.StringArrayVarP(&o.Defines, "define", "D", nil, "a `MACRO` as NAME=VALUE; repeatable")
			flags.StringVar(&f.block, "block", "", "the block's shape, `X,Y,Z` (one warp)")
			flags.StringVar(&f.grid, "grid", "", "the grid's shape, `X,Y,Z` (one block)")
			flags.StringArrayVar(&f.loops, "loop", nil, "a `LOOP` around the text, as NAME=START:END:STEP, without END; repeatable")
			flags.StringVar(&o.Guard, "guard", "", "only lanes that meet the C condition `COND` run EXPR")
			flags.StringVar(&o.Write, "write", "", "a second `EXPR`, which stores to the same array; remedies must suit both")
			flags.IntVar(&o.WriteUse.WidthBytes, "write-width", 0, "the `N` bytes that each of its lanes moves (the size of its type)")
			flags.StringVar(&o.WriteUse.Op, "write-op", "store", "its `OP` (store)")
			flags.IntVar(&f.row, "row", 0, "pad rows of `N` elements, in an array that is not declared with rows")
			flags.StringVar(&f.swizzle, "swizzle", "", "apply `SW` to every address: 32B, 64B, 128B or Sw<B,M,S>")
			flags.StringVar(&f.layout, "layout", "", "the shared `LAYOUT` that a TiledCopy covers")
			flags.StringVar(&f.unit, "unit", "", unitUsage)
			flags.BoolVar(&f.json, "json", false, "print JSON")
			return func(_ context.Context, a *app, args []string) error { return f.run(a, args[0]) }
		},
	}
}

func (f *banksFlags) run(a *app, operand string) error {
	text, err := a.textOrFile(operand, cexpr.MaxBytes)
	if err != nil {
		return err
	}
	if err := f.parse(); err != nil {
		return err
	}
	trace, mapping, err := f.trace(text)
	if err != nil {
		return err
	}
	o := smem.SurveyOptions{RowElements: f.row}
	if mapping != nil {
		o.Swizzle = mapping.SwizzleAddress
	}
	survey, err := smem.NewSurvey(trace, o)
	if err != nil {
		return err
	}
	return answer(a, f.json, survey, reports.Banks, survey.OK())
}

func (f *banksFlags) trace(text string) (t *cexpr.Trace, m *layout.Mapping, err error) {
	o := f.options
	if isCopy := strings.Contains(text, "TiledLayout_TV"); isCopy != (f.layout != "") {
		return nil, nil, errors.New("a printed TiledCopy and --layout go together: the copy says who moves what, and the layout where it lies. For a C index, use --swizzle")
	}
	if f.layout != "" {
		if f.block+f.grid+f.swizzle+o.Guard+o.Write != "" || len(f.loops) > 0 {
			return nil, nil, errors.New("a TiledCopy and its layout say it all: they take no --block, --grid, --loop, --guard, --write or --swizzle")
		}
		m, err = layout.Eval(f.layout, layout.EvalOptions{Unit: f.unit, ElementBits: layout.CopyElementBits(text)})
		if err == nil {
			t, err = layout.TraceCopy(text, m, o.Use)
		}
		return t, m, err
	}
	t, err = cexpr.Run(text, o)
	if err != nil || f.swizzle == "" || f.swizzle == "none" {
		return t, nil, err
	}
	m, err = layout.Eval(f.swizzle, layout.EvalOptions{Unit: f.unit, ElementBits: 8 * t.Arrays[0].ElementBytes})
	if err != nil {
		return nil, nil, err
	}
	if m.Swizzle == (layout.Swizzle{}) {
		return nil, nil, fmt.Errorf("--swizzle takes 32B, 64B, 128B or Sw<B,M,S>, not %q", f.swizzle)
	}
	unit := "element offsets"
	if m.OnBytes {
		unit = "bytes"
	}
	t.Launch += fmt.Sprintf("; swizzled by %v on %s", m.Swizzle, unit)
	return t, m, nil
}

func (f *banksFlags) parse() (err error) {
	o := &f.options
	o.Element, err = dtype.Parse(f.dtype)
	if err != nil {
		return err
	}
	if f.row < 0 || f.row > 1<<18 {
		return fmt.Errorf("--row must be from 1 to %d", 1<<18)
	}
	for _, text := range f.loops {
		l, err := parseLoop(text)
		if err != nil {
			return err
		}
		o.Loops = append(o.Loops, l)
	}
	return cmp.Or(parseExtents("block", f.block, &o.Block), parseExtents("grid", f.grid, &o.Grid))
}

func parseExtents(flag, text string, extents *[3]int64) error {
	list, err := numberList[int64](flag, strings.ReplaceAll(text, "x", ","))
	for _, n := range list {
		if n < 1 || len(list) > len(extents) {
			return fmt.Errorf("--%s needs one to three extents of at least 1, as in 32,8", flag)
		}
	}
	copy(extents[:], list)
	return err
}

func parseLoop(text string) (cexpr.Loop, error) {
	name, limits, _ := strings.Cut(text, "=")
	parts, values := strings.Split(limits, ":"), [3]int32{0, 0, 1}
	if len(parts) == 1 {
		parts = []string{"0", limits}
	}
	for i, part := range parts {
		n, err := strconv.ParseInt(strings.TrimSpace(part), 10, 32)
		if err != nil || i == len(values) {
			return cexpr.Loop{}, fmt.Errorf("--loop needs NAME=START:END or NAME=START:END:STEP, where END is left out as in Python, not %q", text)
		}
		values[i] = int32(n)
	}
	return cexpr.Loop{Name: strings.TrimSpace(name), Start: values[0], End: values[1], Step: values[2]}, nil
}
