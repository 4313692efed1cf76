package calibration

import (
	"context"
	"embed"
	"encoding/binary"
	"fmt"
	"strings"

	"github.com/hopsim/hopsim/internal/driver"
	"github.com/hopsim/hopsim/internal/ptx/loader"
	"github.com/hopsim/hopsim/sm90"
	"github.com/hopsim/hopsim/sm90/gmem"
	"github.com/hopsim/hopsim/tma"
)

//go:embed kernels/*.ptx
var kernelFiles embed.FS

const (
	kib = 1 << 10
	mib = 1 << 20
)

// experiment measures one figure. Bandwidths against time are in bytes per second. It never sees the row.
type experiment func(b *bench) float64

// bench is the host's side of an experiment. Its methods end the experiment at the first error.
type bench struct {
	ctx     context.Context
	gpu     *sm90.Preset
	device  *driver.Device
	modules map[string]*loader.Module
}

// failure carries an error out of an experiment, to conduct.
type failure struct{ error }

func must[T any](v T, err error) T {
	if err != nil {
		panic(failure{err})
	}
	return v
}

// conduct runs an experiment on a new device.
func conduct[T any](ctx context.Context, gpu *sm90.Preset, run func(*bench) T) (outcome T, err error) {
	defer func() {
		switch v := recover().(type) {
		case nil:
		case failure:
			err = v.error
		default:
			panic(v)
		}
	}()
	b := bench{ctx: ctx, gpu: gpu, modules: map[string]*loader.Module{}}
	return run(b.another()), nil
}

// another returns a bench with a new device of the same kind, whose buffers come at the same addresses.
func (b *bench) another() *bench {
	return &bench{b.ctx, b.gpu, must(driver.New(b.gpu)), b.modules}
}

func (b *bench) alloc(bytes int) *gmem.Buffer {
	return must(b.device.Alloc("buffer", int64(bytes), nil)).Buffer
}

// table puts integers in a new buffer of int32.
func (b *bench) table(values []int) *gmem.Buffer {
	buffer := b.alloc(4 * len(values))
	for i, v := range values {
		binary.LittleEndian.PutUint32(buffer.From(int64(4*i)), uint32(v))
	}
	return buffer
}

// readings gives the 64-bit counts that a kernel wrote to a buffer.
func readings(buffer *gmem.Buffer) []float64 {
	values := make([]float64, buffer.Bytes/8)
	for i := range values {
		values[i] = float64(int64(binary.LittleEndian.Uint64(buffer.From(int64(8 * i)))))
	}
	return values
}

// shape is a launch's dimensions.
type shape struct {
	grid, block, cluster sm90.Dim3
	sharedBytes          int
	// registers is for each thread, or 0 for an estimate.
	registers int
	// fmaCycles is that of the measured machine code, or 0 for the preset's.
	fmaCycles float64
}

func linear(ctas, threads int) shape {
	return shape{grid: sm90.Dim3{ctas, 1, 1}, block: sm90.Dim3{threads, 1, 1}}
}

func (s shape) withShared(bytes int) shape {
	s.sharedBytes = bytes
	return s
}

func (s shape) inClusters(size int) shape {
	s.cluster = sm90.Dim3{size, 1, 1}
	return s
}

// load prepares the kernel "file.entry". An argument is an int, a struct of ints, an address, a buffer or a tensor map.
func (b *bench) load(name string, s shape, args ...any) sm90.Launch {
	file, entryName, _ := strings.Cut(name, ".")
	if b.modules[file] == nil {
		b.modules[file] = must(loader.Parse(file+".ptx", must(kernelFiles.ReadFile("kernels/"+file+".ptx"))))
	}
	config := loader.Config{Grid: s.grid, Block: s.block, Cluster: s.cluster, DynamicSharedBytes: s.sharedBytes, Registers: s.registers, FMACycles: s.fmaCycles}
	for _, arg := range args {
		config.Args = append(config.Args, argumentBytes(arg))
	}
	// An experiment may hold several launches of one kernel at once, so each has a module of its own.
	module := b.device.Load(driver.Code{Parsed: b.modules[file]})
	return must(module.Kernel(must(b.modules[file].Entry(entryName))).Bind(config))
}

func argumentBytes(arg any) []byte {
	switch v := arg.(type) {
	case int:
		return binary.LittleEndian.AppendUint32(nil, uint32(v))
	case []int:
		var fields []byte
		for _, field := range v {
			fields = append(fields, argumentBytes(field)...)
		}
		return fields
	case *gmem.Buffer:
		return argumentBytes(v.Address)
	case *tma.Map:
		descriptor := must(v.Encode())
		return descriptor[:]
	}
	return binary.LittleEndian.AppendUint64(nil, arg.(uint64))
}

func (b *bench) run(l sm90.Launch) *sm90.Result { return b.runWith(l, sm90.Options{NoHazards: true}) }

func (b *bench) runWith(l sm90.Launch, o sm90.Options) *sm90.Result {
	// A benchmark may go over the same bytes for as long as it likes.
	o.MaxInstructions = sm90.DefaultMaxInstructions
	r := must(b.device.Run(b.ctx, l, o))
	if !r.Time.Finished {
		panic(failure{fmt.Errorf("the kernel did not finish: %s", r.Findings[0].Message)})
	}
	return r
}

// cycles runs a kernel and gives its time.
func (b *bench) cycles(name string, s shape, args ...any) float64 {
	return float64(b.run(b.load(name, s, args...)).Time.Cycles)
}

func (b *bench) hertz() float64 { return b.gpu.ClockMHz * 1e6 }

func (b *bench) l2Bytes() int { return int(b.gpu.L2MiB * mib) }

// smsOf lists the SMs of the GPCs that keep accepts, taking one from each GPC in turn.
func (b *bench) smsOf(keep func(gpc int) bool) []int {
	var sms []int
	for position := range b.gpu.SMs() {
		first := 0
		for gpc, size := range b.gpu.GPCSMs {
			if position < size && keep(gpc) {
				sms = append(sms, first+position)
			}
			first += size
		}
	}
	return sms
}

// partition lists the SMs by one half of L2, 0 or 1. SM 0 is by half 0.
func (b *bench) partition(half int) []int {
	return b.smsOf(func(gpc int) bool { return gpc%2 == half })
}

// runOn runs a launch of one CTA on a given SM, as a kernel does that fills the chip and tests %smid.
func (b *bench) runOn(sm int, l sm90.Launch) {
	l.Program, l.Grid = pinned{l.Program, sm}, sm90.Dim3{b.gpu.SMs()}
	b.run(l)
}

type pinned struct {
	sm90.Program
	sm int
}

func (p pinned) Start(w *sm90.Warp) sm90.Stepper {
	if w.SM() != p.sm {
		return idle{w}
	}
	return p.Program.Start(w)
}

type idle struct{ *sm90.Warp }

func (w idle) Step() { w.Exit(sm90.Op{Lanes: w.Live()}) }
