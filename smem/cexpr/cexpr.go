package cexpr

import (
	"fmt"
	"reflect"
	"strings"

	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/sim/dtype"
)

// MaxBytes is the longest text that Run accepts.
const MaxBytes = 64 << 10

const (
	maxTokens   = 1 << 17 // made by macro expansion
	maxDepth    = 200     // of nested expressions, statements and macros
	maxSteps    = 1 << 22 // operations of a warp
	maxDistinct = 1 << 16 // requests
	maxRepeats  = 1 << 36 // of one request by blocks and loops, which keeps every total within an int64
	maxLoops    = 8
	maxThreads  = 1024

	sharedBytes = 227 << 10 // the most that a CTA has on sm_90
	warpSize    = 32
	allLanes    = 1<<warpSize - 1
)

// Options say how the text is launched. The zero value is one warp that loads f32 elements.
type Options struct {
	// Element is the type of an array that the text does not declare.
	Element dtype.Type
	// Use is the kind of access made by an expression that stands alone, outside any assignment.
	Use Use
	// Block and Grid are x, y and z. An extent of 0 is 1, but a Block of all zeros is one warp.
	Block, Grid [3]int64
	// Loops surround the text, outermost first.
	Loops []Loop
	// Defines are macros as a compiler's -D takes them. They come before any #define of the same name.
	Defines []string
	// Guard is a condition that a thread must meet to run the text.
	Guard string
	// Write is a second text, run after the first, that may use its declarations. WriteUse is its Use.
	Write    string
	WriteUse Use
}

// Use is a kind of access.
type Use struct {
	// Op is load, store, atomic, ldmatrix or stmatrix. The last two take .x1, .x2, .x4 and .trans.
	Op string
	// WidthBytes is what each lane moves. If it is 0, the type of the access decides.
	WidthBytes int
}

// Loop gives an int the values from Start up to, or down to, but not including End.
type Loop struct {
	Name             string
	Start, End, Step int32
}

// Trace is every shared access of a launch.
type Trace struct {
	// Launch describes the threads and loops that the accesses were summed over.
	Launch   string
	Arrays   []*Array
	Findings []sim.Finding
}

// Array is a shared array, which starts at address 0.
type Array struct {
	// Name is empty for a bare index.
	Name         string
	Type         string
	ElementBytes int
	// Extents are as declared, or nil if the size is not known.
	Extents []int64
	// Flat is set if some access runs across rows, so that a wider declaration alone would not pad it.
	Flat     bool
	Accesses []*Access
}

// Access is one load, store or atomic in the text.
type Access struct {
	Text string
	// Line is 0 in a text of one line.
	Line int
	// Op is as in [Use], without suffixes.
	Op         string
	WidthBytes int
	Requests   []Request
}

// Request is one execution of an access by one warp. Requests with the same lanes and addresses are kept once, and
// Times counts them.
type Request struct {
	// Lanes has a bit for each active lane, and Addr its byte address.
	Lanes uint32
	Addr  [32]uint32
	Times int64
	// Where names the first block, warp and iteration that made the request. It leaves out any of which there is only
	// one.
	Where string
}

// Run traces text, which is C or a list of byte addresses with one for each lane.
// A misaligned or out-of-bounds access is a finding; text that cannot be evaluated is an error.
func Run(text string, o Options) (t *Trace, err error) {
	defer func() {
		if err != nil && strings.Contains(text, "__global__") && !strings.Contains(err.Error(), useExec) {
			err = fmt.Errorf("%w\n%s", err, useExec)
		}
	}()
	defer catch(&err)
	if len(text) > MaxBytes || len(o.Write) > MaxBytes || len(o.Guard) > MaxBytes {
		return nil, fmt.Errorf("the text is longer than the limit of %d KiB; give only the kernel, or its shared accesses", MaxBytes>>10)
	}
	if o.Element == 0 {
		o.Element = dtype.F32
	}
	if fields := addressList(text); fields != nil {
		return traceList(fields, o), nil
	}
	p := parse(text, o, false)
	t = newInterpreter(p, o).launch()
	if len(o.Defines) == 0 {
		return t, nil
	}
	if other, err := tryParse(text, o); err == nil && !reflect.DeepEqual(p.main, other.main) {
		t.Findings = append(t.Findings, sim.Finding{
			Code: Macro, Severity: sim.Warning, Count: 1,
			Message: "a -D value is pasted in as text, as a compiler does, and here its operators bind to their neighbours",
			Fix:     "if you meant its value, put it in parentheses, as in -D 'row=(lane+1)'",
		})
	}
	return t, nil
}

// Macro is the code of a warning that a -D value means something else than it would in parentheses.
const Macro sim.Code = "macro"

func tryParse(text string, o Options) (p *program, err error) {
	defer catch(&err)
	return parse(text, o, true), nil
}

// failure carries an error out of the recursive parser and evaluator.
type failure struct{ error }

func fail(format string, args ...any) { panic(failure{fmt.Errorf(format, args...)}) }

func catch(err *error) {
	switch v := recover().(type) {
	case nil:
	case failure:
		*err = v.error
	default:
		panic(v)
	}
}
