package misuse

import (
	"io"
	"reflect"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hopsim/hopsim/reports"
	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/sim/dtype"
	"github.com/hopsim/hopsim/sm90"
	"github.com/hopsim/hopsim/smem"
	"github.com/hopsim/hopsim/smem/cexpr"
	"github.com/hopsim/hopsim/tma"
	"github.com/hopsim/hopsim/tma/dump"
	"github.com/hopsim/hopsim/workloads"
	"github.com/hopsim/hopsim/workloads/calibration"
	"github.com/hopsim/hopsim/workloads/kernel"
	"github.com/hopsim/hopsim/workloads/layout"
	"github.com/hopsim/hopsim/workloads/npy"
	"github.com/hopsim/hopsim/workloads/ptx"
	"github.com/hopsim/hopsim/workloads/spec"
)

// fallible lists the exported functions that return an error, and the methods that do so of the types that users
// make or are handed.
func fallible() []any {
	return []any{
		reports.Accuracy, reports.Banks, reports.Comparison, reports.HTML, reports.HTMLViews, reports.ComparisonHTML, reports.Layout, reports.Plots, reports.Presets,
		reports.Preset, reports.Probes, reports.Findings, reports.Program, reports.Text, reports.JSON, reports.Sweep, reports.TensorMaps,
		reports.SARIF, reports.Trace, reports.Tuning,
		dtype.Parse, cexpr.Run, smem.NewSurvey, smem.ParseSwizzle,
		sm90.NewDevice, sm90.LoadPreset, (*sm90.Device).PutTensorMap, (*sm90.Device).Run,
		(*tma.Map).Encode, tma.Decode, tma.CheckReduce, tma.ParseField, tma.Replace, tma.Judge, tma.JudgeLog, dump.Parse, dump.ParseAddress,
		workloads.Run, workloads.RunStencil, workloads.Resolve, workloads.Tune, workloads.Compare, workloads.NewSweep, workloads.NewSweepOf, (*workloads.Sweep).Run,
		workloads.Buffer.WriteNPY,
		calibration.Predict, calibration.Evaluate, calibration.CompareProbes, calibration.Select,
		layout.Composition, layout.Complement, layout.Compare, layout.Describe, layout.Eval, layout.Parse, layout.NewTensor, layout.NewWritable,
		layout.Tensor.Distribute, layout.Tensor.DistributeBy, layout.TraceCopy, layout.LogicalDivide, layout.ZippedDivide, layout.TiledDivide,
		layout.FlatDivide, layout.LogicalProduct, layout.BlockedProduct, layout.RakedProduct,
		npy.WriteHeader, npy.ReadHeader, npy.Read,
		ptx.Parse, (*ptx.Module).Entry, (*ptx.Entry).Load,
		spec.Load, spec.Read, spec.Parse, (*spec.Spec).Validate,
	}
}

// samples gives values that lead a call past its first checks, and some that are filled in only in part.
func samples(t *testing.T) []any {
	preset, err := sm90.LoadPreset("h100-sxm")
	require.NoError(t, err)
	device, err := sm90.NewDevice(preset)
	require.NoError(t, err)
	parse := func(sets ...string) (*spec.Spec, error) {
		return spec.Parse("test", []byte("{kind: stencil, tensor: {shape: [8, 32]}}"), sets...)
	}
	s, err := parse()
	require.NoError(t, err)
	module, err := ptx.Parse("test", []byte(".version 8.0\n.target sm_90\n.address_size 64\n.entry k() { ret; }"))
	require.NoError(t, err)
	return []any{
		t.Context(), io.Discard, strings.NewReader(""), preset, device, module.Entries()[0], parse, s, 32, []string{"threads=32"},
		func(...string) (*spec.Spec, error) { return nil, nil },
		&spec.Spec{Kind: spec.Copy}, &spec.Spec{Kind: spec.PTX}, &spec.Spec{Kind: spec.Stencil, Tensor: &spec.Tensor{}},
		sm90.Launch{Program: kernel.New(nil)}, sm90.Launch{Program: kernel.New(func(*kernel.Warp) {}), Tiles: &sm90.Tiles{}},
		[]*sm90.Preset{nil}, []calibration.Row{{}}, &workloads.Result{Spec: s}, &cexpr.Trace{},
		reports.Review{Findings: []sim.Finding{{}}}, &workloads.ProgramResult{Launches: []workloads.ProgramLaunch{{}}},
		layout.RowMajor(8, 8), layout.ByShape(2, 2), &layout.Mapping{Layout: layout.RowMajor(8, 8)},
		&layout.Mapping{Layout: layout.RowMajor(8, 8), OnBytes: true, Swizzle: layout.Swizzle{Bits: 1, Base: 4, Shift: 3}},
	}
}

// candidates gives the zero value of a type, a pointer to a zero value, and the samples of that type.
func candidates(of reflect.Type, samples []any) []reflect.Value {
	list := []reflect.Value{reflect.Zero(of)}
	if of.Kind() == reflect.Pointer {
		list = append(list, reflect.New(of.Elem()))
	}
	for _, sample := range samples {
		if v := reflect.ValueOf(sample); v.Type().AssignableTo(of) && of != reflect.TypeFor[any]() {
			list = append(list, v)
		}
	}
	return list
}

func TestNilAndZeroArgumentsDoNotPanic(t *testing.T) {
	all := samples(t)
	for _, function := range fallible() {
		f := reflect.ValueOf(function)
		name, parameters := runtime.FuncForPC(f.Pointer()).Name(), f.Type().NumIn()
		if f.Type().IsVariadic() {
			parameters--
		}
		var try func(args []reflect.Value, choices []int)
		try = func(args []reflect.Value, choices []int) {
			if len(args) == parameters {
				assert.NotPanics(t, func() { f.Call(args) }, "%s, with candidates %v", name, choices)
				return
			}
			for i, arg := range candidates(f.Type().In(len(args)), all) {
				try(append(args, arg), append(choices, i))
			}
		}
		try(nil, nil)
	}
}

func TestErrorNamesWhatIsMissing(t *testing.T) {
	_, err := workloads.Run(t.Context(), nil, sm90.Options{})
	assert.ErrorContains(t, err, "the spec is missing")
	_, err = workloads.Tune(t.Context(), &spec.Spec{}, workloads.TuneOptions{})
	assert.ErrorContains(t, err, "kind")
	_, err = new(sm90.Device).Run(t.Context(), sm90.Launch{Program: kernel.New(func(*kernel.Warp) {})}, sm90.Options{})
	assert.ErrorContains(t, err, "the device is missing")
	_, err = layout.Describe(&layout.Mapping{Layout: layout.RowMajor(8, 8), OnBytes: true}, nil)
	assert.ErrorContains(t, err, "needs ElementBits")
}
