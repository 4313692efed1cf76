package kernel

import (
	"fmt"
	"iter"
	"path/filepath"
	"runtime"
	"strings"
	"unsafe"

	"github.com/hopsim/hopsim/internal/hostcache"
	"github.com/hopsim/hopsim/internal/tape"
	"github.com/hopsim/hopsim/sm90"
)

// program runs each warp as a coroutine, and reuses coroutines because starting one is slow.
type program struct {
	body      func(*Warp)
	all, idle []*coroutine
	labels    map[string]sm90.SiteID
	callers   map[uintptr]sm90.SiteID
	// recent has the last label of each length, which spares most of the hashing.
	recent [64]label
	spare  []*stepper
	// warps counts those that have begun.
	warps int64
	// repeatable is set by PromiseRepeatable.
	repeatable bool

	// Scratch, so that operations allocate nothing.
	access    sm90.Access
	addresses [2][sm90.WarpSize]uint64
	data      [sm90.WarpSize * maxWidthBytes]byte
}

type label struct {
	name  string
	site  sm90.SiteID
	known bool
}

// stepper runs one warp. It takes a coroutine at its first step, when that of a warp which has just ended is still
// in the host's cache.
type stepper struct {
	program   *program
	m         *sm90.Warp
	tape      *tape.Writer
	coroutine *coroutine
	next      func() (struct{}, bool)
	paused    paused
}

// paused is what a warp will need first when it goes on, for the host to fetch. It changes no result.
type paused struct {
	goroutine hostcache.Goroutine
	yield     func(struct{}) bool
	// input is the last Value that an operation waited for, or nil.
	input *Value
}

type coroutine struct {
	warp Warp
	next func() (struct{}, bool)
	stop func()
}

// abandoned is the panic that unwinds a warp whose launch has ended.
type abandoned struct{}

func (p *program) Start(m *sm90.Warp) sm90.Stepper {
	s := pop(&p.spare)
	if s == nil {
		s = new(stepper)
	}
	*s = stepper{program: p, m: m}
	return s
}

func (s *stepper) Step() {
	p := s.program
	if s.coroutine == nil {
		s.coroutine = p.begin(s.m)
		s.next, s.coroutine.warp.tape = s.coroutine.next, s.tape
	}
	s.next()
	s.paused = s.coroutine.warp.paused
	if s.m.Live() == 0 {
		p.idle, p.spare = append(p.idle, s.coroutine), append(p.spare, s)
	}
}

// FetchStruct and FetchState have the host fetch what the warp's next step will need.

func (s *stepper) FetchStruct() { hostcache.Fetch(s) }

func (s *stepper) FetchState() {
	if s.coroutine == nil {
		return
	}
	hostcache.Fetch(s.coroutine)
	hostcache.FetchFunc(&s.next)
	hostcache.FetchFunc(&s.paused.yield)
	s.paused.goroutine.Fetch()
	if v := s.paused.input; v != nil {
		// Most have a word in each lane.
		hostcache.FetchFirst(v, unsafe.Offsetof(v.bytes)+4*sm90.WarpSize)
	}
}

func (p *program) begin(m *sm90.Warp) *coroutine {
	c := pop(&p.idle)
	if c == nil {
		c = &coroutine{warp: Warp{program: p}}
		c.next, c.stop = iter.Pull(c.run)
		p.all = append(p.all, c)
	}
	c.warp.m, c.warp.active, c.warp.site, c.warp.labelled = m, m.Ready(), 0, false
	p.warps++
	c.warp.number, c.warp.busyRegisters = p.warps, 0
	return c
}

// pop takes the last item off a list, or gives nil.
func pop[T any](list *[]*T) (last *T) {
	if n := len(*list); n > 0 {
		last, *list = (*list)[n-1], (*list)[:n-1]
	}
	return last
}

func (p *program) Close() {
	for _, c := range p.all {
		c.stop()
	}
	p.all, p.idle, p.spare = nil, nil, nil
	clear(p.recent[:])
	clear(p.labels)
	clear(p.callers)
}

func (c *coroutine) run(yield func(struct{}) bool) {
	defer func() {
		if r := recover(); r != nil && r != (abandoned{}) {
			c.warp.m.Refuse(c.warp.site, fmt.Errorf("the kernel panicked in %v%s: %v", c.warp.m, panicLine(), r))
		}
	}()
	w := &c.warp
	w.paused.yield = yield
	for {
		w.paused.goroutine.Begin()
		w.program.body(w)
		w.await(sm90.WithinSM, nil)
		w.m.Exit(sm90.Op{Site: w.site, Lanes: w.m.Ready()})
		w.pause()
	}
}

// panicLine gives the line that raised the panic which its caller has recovered.
func panicLine() string {
	var pcs [16]uintptr
	frames := runtime.CallersFrames(pcs[:runtime.Callers(3, pcs[:])])
	for more := true; more; {
		var f runtime.Frame
		f, more = frames.Next()
		if !strings.HasPrefix(f.Function, "runtime.") {
			return fmt.Sprintf(" at %s:%d", filepath.Base(f.File), f.Line)
		}
	}
	return ""
}
