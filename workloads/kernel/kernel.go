// Package kernel lets you write a kernel for the simulated chip as straight-line Go. It is meant for users.
//
// A kernel is a function of one warp. Each method of Warp is one instruction, executed by the active lanes;
// methods that wait return when the wait is over. A loaded Value costs nothing until it is used, so loads that
// are issued together overlap, as on the chip. Arithmetic is plain Go, and Compute charges for it.
package kernel

import (
	"path/filepath"
	"runtime"

	"github.com/hopsim/hopsim/internal/spin"
	"github.com/hopsim/hopsim/internal/tape"
	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/sm90"
	"github.com/hopsim/hopsim/smem"
)

// New makes a program that runs body once for each warp. Warps never run at the same time, so they may share
// Go data freely. A program serves one launch at a time. A panic in body ends the launch with an error.
func New(body func(w *Warp)) sm90.Program {
	return &program{body: body, labels: map[string]sm90.SiteID{}, callers: map[uintptr]sm90.SiteID{}}
}

// Warp is one warp of a running kernel. It is valid until the kernel's function returns.
type Warp struct {
	program  *program
	m        *sm90.Warp
	active   sm90.Lanes
	site     sm90.SiteID
	labelled bool
	paused   paused
	// number counts the warps of its program, from 1.
	number int64
	// tape is nil unless the launch runs in two phases. BusyRegisters has a bit for each that a Value has there.
	tape          *tape.Writer
	busyRegisters uint32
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
	if w.tape != nil && w.labelled && uint(instructions) <= sm90.WarpSize {
		w.tapeCompute(instructions, inputs)
		return
	}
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
		w.spend(workOfCaller)
	}
	w.await(reach, inputs)
	return sm90.Op{Site: w.site, Lanes: w.active}
}

func (w *Warp) await(reach sm90.Reach, inputs []*Value) {
	if w.tape != nil {
		w.tapeStalls(inputs)
		w.tape.Put(tape.Yield, uint32(reach), 0)
	} else {
		for _, v := range inputs {
			if v.loader == w.number {
				w.m.Stall(w.site, v.ready)
			}
			w.paused.input = v
		}
	}
	if w.m.MustYield(reach) {
		w.pause()
	}
}

// The work that this front end adds to the machine's: for finding the kernel's line, and for leaving a coroutine and
// coming back to it.
const (
	workOfCaller spin.Work = 300
	workOfPause  spin.Work = 500
	// workOfTapedSlot is what the machine would count for a slot of arithmetic. A rehearsal does not call it for those.
	workOfTapedSlot spin.Work = 8
)

func (w *Warp) spend(work spin.Work) { spin.Of(w.m).Progress().Work += work }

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
	w.spend(workOfPause)
	w.paused.goroutine.Suspend()
	if !w.paused.yield(struct{}{}) {
		panic(abandoned{})
	}
}
