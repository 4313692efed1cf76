package main

import (
	"cmp"
	"context"
	"encoding"
	"errors"
	"fmt"
	"math/bits"
	"os"
	"slices"

	"github.com/spf13/pflag"
	"golang.org/x/term"

	"github.com/hopsim/hopsim/reports"
	"github.com/hopsim/hopsim/tma"
	"github.com/hopsim/hopsim/tma/dump"
)

func tensormapCommand() command {
	return command{
		name: "tensormap", operands: "[FILE]", maxArgs: 1,
		summary: "Say why a TMA descriptor is refused, or what a valid one copies",
		details: `FILE, or standard input, is a log with the descriptor dumps of CUTLASS, Triton, TileLang,
FlashInfer, DeepGEMM or ThunderKittens. Or give the map by flags, in NumPy's order or the driver's.
The exit status is 1 if a map is invalid, and 2 if the log is ambiguous or has no dump.

Examples:
  hopsim tensormap train.log
  hopsim tensormap --dtype bf16 --shape 4096,7168 --box 128,64 --swizzle 128B --at 9,70
  hopsim tensormap --dtype f16 --global-dim 96,64 --global-strides 192 --box-dim 48,64 --swizzle 32B`,
		define: func(flags *pflag.FlagSet) action {
			flags.String("dtype", "", "the element `TYPE`")
			flags.String("shape", "", "the tensor's extents, as a `LIST` that goes outermost first")
			flags.String("strides", "", "a `LIST` of its strides in elements, the last of them 1 (packed)")
			flags.String("box", "", "a `LIST` of the box's extents")
			flags.String("global-dim", "", "or the driver's `LIST` of extents, innermost first")
			flags.String("global-strides", "", "its `LIST` of strides in bytes, without the innermost (packed)")
			flags.String("box-dim", "", "its `LIST` of the box's extents")
			flags.String("element-strides", "", "a `LIST` of steps, in the order of the box (all 1)")
			flags.String("swizzle", "none", "`MODE` is none, 32B, 64B or 128B")
			flags.String("interleave", "none", "`MODE` is none, 16B or 32B")
			flags.String("l2-promotion", "none", "`MODE` is none, 64B, 128B or 256B")
			flags.String("oob-fill", "zero", "`MODE` is zero or nan")
			flags.String("address", fmt.Sprint(dump.NoAddress), "the tensor's `ADDR` (an aligned one)")
			at := flags.String("at", "", "say where the element at `LIST` lands, outermost first")
			json := flags.Bool("json", false, "print JSON")
			return func(_ context.Context, a *app, args []string) error {
				element, err := numberList[uint64]("at", *at)
				if err != nil {
					return err
				}
				j, err := a.judge(flags, args, element)
				if err != nil {
					return err
				}
				return answer(a, *json, j, reports.TensorMaps, j.Valid)
			}
		},
	}
}

func (a *app) judge(flags *pflag.FlagSet, args []string, at []uint64) (*tma.Judgement, error) {
	byFlags := false
	flags.Visit(func(f *pflag.Flag) { byFlags = byFlags || f.Name != "at" && f.Name != "json" })
	switch {
	case byFlags && len(args) > 0:
		return nil, errors.New("give the map as a log or by flags, not both")
	case byFlags:
		m, err := mapFromFlags(flags)
		if err != nil {
			return nil, err
		}
		return tma.Judge(m, at)
	}
	if f, ok := a.stdin.(*os.File); ok && len(args) == 0 && term.IsTerminal(int(f.Fd())) {
		fmt.Fprintln(a.stderr, "Paste the log, then press Ctrl-D on a line of its own.")
	}
	log, err := a.readText(append(args, "-")[0], dump.MaxBytes)
	if err != nil {
		return nil, err
	}
	return tma.JudgeLog(log, at)
}

func mapFromFlags(flags *pflag.FlagSet) (*tma.Map, error) {
	given := func(names ...string) bool { return slices.ContainsFunc(names, flags.Changed) }
	value := func(name string) string { return flags.Lookup(name).Value.String() }
	numpy, names := given("shape", "strides", "box"), [3]string{"global-dim", "global-strides", "box-dim"}
	if numpy && given(names[:]...) {
		return nil, errors.New("the two orders cannot be mixed: give --shape, --strides and --box (outermost first), or --global-dim, --global-strides and --box-dim")
	} else if numpy {
		names = [3]string{"shape", "strides", "box"}
	}
	if !given("dtype") || !given(names[0]) || !given(names[2]) {
		return nil, errors.New("a map needs --dtype, with --shape and --box (outermost first) or with --global-dim and --box-dim (innermost first)")
	}
	var m tma.Map
	var errs [10]error
	m.Address, errs[0] = dump.ParseAddress(value("address"))
	m.Dims, errs[1] = numberList[uint64](names[0], value(names[0]))
	m.StridesBytes, errs[2] = numberList[uint64](names[1], value(names[1]))
	m.Box, errs[3] = numberList[uint32](names[2], value(names[2]))
	m.ElementStrides, errs[4] = numberList[uint32]("element-strides", value("element-strides"))
	enums := []encoding.TextUnmarshaler{&m.Type, &m.Swizzle, &m.Interleave, &m.L2Promotion, &m.OOBFill}
	for i, name := range []string{"dtype", "swizzle", "interleave", "l2-promotion", "oob-fill"} {
		errs[5+i] = enums[i].UnmarshalText([]byte(value(name)))
	}
	err := cmp.Or(errs[:]...)
	if err == nil && numpy {
		err = toDriverOrder(&m)
	}
	if !given(names[1]) {
		stride := uint64(m.Type.Size())
		for _, extent := range m.Dims[:max(len(m.Dims)-1, 0)] {
			stride = saturated(stride, extent)
			m.StridesBytes = append(m.StridesBytes, stride)
		}
	}
	return &m, err
}

// toDriverOrder turns arrays that go outermost first, and strides in elements, into the driver's.
func toDriverOrder(m *tma.Map) error {
	slices.Reverse(m.Dims)
	slices.Reverse(m.Box)
	slices.Reverse(m.ElementStrides)
	slices.Reverse(m.StridesBytes)
	if m.StridesBytes == nil {
		return nil
	}
	if len(m.StridesBytes) != len(m.Dims) || m.StridesBytes[0] != 1 {
		return errors.New("--strides needs an entry for each dimension, in elements, and the last must be 1: TMA's innermost dimension is dense")
	}
	m.StridesBytes = m.StridesBytes[1:]
	for i, stride := range m.StridesBytes {
		m.StridesBytes[i] = saturated(stride, uint64(m.Type.Size()))
	}
	return nil
}

// saturated returns a*b, or on overflow 2^63, which every rule on strides refuses.
func saturated(a, b uint64) uint64 {
	if hi, lo := bits.Mul64(a, b); hi == 0 {
		return lo
	}
	return 1 << 63
}
