// Package kernel lets you write a kernel for the simulated chip as straight-line Go. It is meant for users.
//
// A kernel is a function of one warp. Each method of Warp is one instruction, executed by the active lanes;
// methods that wait return when the wait is over. A loaded Value costs nothing until it is used, so loads that
// are issued together overlap, as on the chip. Arithmetic is plain Go, and Compute charges for it.
package kernel

import (
	"fmt"
	"iter"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/hopsim/hopsim/internal/hostcache"
	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/sm90"
	"github.com/hopsim/hopsim/smem"
)

// New makes a program that runs body once for each warp. Warps never run at the same time, so they may share
// Go data freely. A program serves one launch at a time. A panic in body ends the launch with an error.
func New(body func(w *Warp)) sm90.Program {
	return &program{body: body, labels: map[string]sm90.SiteID{}, callers: map[uintptr]sm90.SiteID{}}
}

// program runs each warp as a coroutine, and reuses coroutines because starting one is slow.
type program struct {
	body      func(*Warp)
	all, idle []*coroutine
	labels    map[string]sm90.SiteID
	callers   map[uintptr]sm90.SiteID
	// recent has the last label of each length, which spares most of the hashing.
	recent [64]label
	spare  []*stepper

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
		s.next = s.coroutine.next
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
		// That is all of a Value with a word in each lane.
		hostcache.FetchFirst(v, 16+4*sm90.WarpSize)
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
		if w.m.MustYield(sm90.WithinSM) {
			w.pause()
		}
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

// Warp is one warp of a running kernel. It is valid until the kernel's function returns.
type Warp struct {
	program  *program
	m        *sm90.Warp
	active   sm90.Lanes
	site     sm90.SiteID
	labelled bool
	paused   paused
}

// Index is the warp's number in its CTA.
func (w *Warp) Index() int { return w.m.Index() }

// Thread is the linear index in the CTA of the thread in the given lane.
func (w *Warp) Thread(lane int) int { return w.m.Index()*sm90.WarpSize + lane }

// CTA is blockIdx.
func (w *Warp) CTA() sm90.Dim3 { return w.m.CTA() }

// Rank is the CTA's rank in its cluster.
func (w *Warp) Rank() int { return w.m.Rank() }

// Tile gives the tile of sm90.Launch.Tiles that the CTA takes in a turn, counted from 0, and whether there is one.
func (w *Warp) Tile(turn int64) (int64, bool) { return w.m.Tile(turn) }

// Active is the set of lanes that execute operations now.
func (w *Warp) Active() sm90.Lanes { return w.active }

// Where gives the active lanes for which the condition is true.
func (w *Warp) Where(condition func(lane int) bool) sm90.Lanes {
	var lanes sm90.Lanes
	for l := range w.active.All() {
		if condition(l) {
			lanes |= 1 << l
		}
	}
	return lanes
}

// If runs body with only the given lanes active, or skips it if none is. The others wait for it to end,
// so lanes that depend on each other belong in different warps.
func (w *Warp) If(lanes sm90.Lanes, body func()) {
	outer := w.active
	w.active &= lanes
	if w.active != 0 {
		body()
	}
	w.active = outer
}

// Elect runs body in the first active lane alone.
func (w *Warp) Elect(body func()) { w.If(w.active&-w.active, body) }

// Leader runs body in thread 0 of the CTA alone.
func (w *Warp) Leader(body func()) {
	if w.Index() == 0 {
		w.If(smem.Lanes(1), body)
	}
}

// Label gives the operations that follow one name in reports, at the line where the name was first given.
// Until a warp calls it, each operation is reported at its own line, which takes longer to simulate.
func (w *Warp) Label(name string) {
	recent := &w.program.recent[len(name)%len(w.program.recent)]
	if !recent.known || recent.name != name {
		*recent = label{name, w.labelSite(name), true}
	}
	w.site, w.labelled = recent.site, true
}

func (w *Warp) labelSite(name string) sm90.SiteID {
	id, ok := w.program.labels[name]
	if !ok {
		_, file, line, _ := runtime.Caller(2)
		id = w.m.Site(sim.Site{File: filepath.Base(file), Line: line, Text: name})
		w.program.labels[name] = id
	}
	return id
}

// Compute charges for arithmetic: it waits for the inputs, then takes that many issue slots.
func (w *Warp) Compute(instructions int, inputs ...*Value) {
	op := w.op(sm90.WithinSM, inputs...)
	w.m.Compute(op.Site, instructions)
}

// Clock is the warp's cycle counter, read once the inputs are ready. Reading it takes an issue slot.
func (w *Warp) Clock(inputs ...*Value) sim.Cycles {
	site := w.op(sm90.WithinSM, inputs...).Site
	now := w.m.Now()
	w.m.Compute(site, 1)
	return now
}

// Report adds a finding at the current site.
func (w *Warp) Report(f sim.Finding) { w.m.Report(w.op(sm90.Synchronizing).Site, f) }

// Fault reports an error at the current site and stops the launch. It does not return.
func (w *Warp) Fault(f sim.Finding) {
	w.m.Fault(w.op(sm90.Synchronizing).Site, f)
	w.pause()
}

// op begins an operation once its inputs are ready and the rest of the chip has caught up.
// Exported methods call it directly, so that it finds the kernel's line two frames up.
func (w *Warp) op(reach sm90.Reach, inputs ...*Value) sm90.Op {
	if !w.labelled {
		var pc [1]uintptr
		runtime.Callers(3, pc[:])
		w.site = w.callerSite(pc[0])
	}
	for _, v := range inputs {
		w.m.Stall(w.site, v.ready)
		w.paused.input = v
	}
	if w.m.MustYield(reach) {
		w.pause()
	}
	return sm90.Op{Site: w.site, Lanes: w.active}
}

func (w *Warp) callerSite(pc uintptr) sm90.SiteID {
	id, ok := w.program.callers[pc]
	if !ok {
		frame, _ := runtime.CallersFrames([]uintptr{pc}).Next()
		id = w.m.Site(sim.Site{File: filepath.Base(frame.File), Line: frame.Line})
		w.program.callers[pc] = id
	}
	return id
}

// block returns once the active lanes are ready again. The inactive lanes are parked meanwhile.
func (w *Warp) block() {
	for w.m.Ready()&w.active != w.active {
		w.m.Park(w.m.Ready())
		w.pause()
	}
}

func (w *Warp) pause() {
	w.paused.goroutine.Suspend()
	if !w.paused.yield(struct{}{}) {
		panic(abandoned{})
	}
}
