// Package steady joins a front end, which knows what lies ahead of each warp in its loop, and the sampler, which has
// all warps skip iterations together. Package sample has the method. It is not for users.
package steady

import (
	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/smem"
)

// Follower is the code of a warp that can skip iterations.
type Follower interface {
	// FollowLoops is called before the warp's first step, if the launch is sampled.
	FollowLoops(w *Warp)
}

// Loop is the instructions from Top to its Latch, where lanes go round again.
type Loop struct{ Top, Latch int32 }

func (l Loop) encloses(inner Loop) bool { return l.Top <= inner.Top && inner.Latch < l.Latch }

// EndedEarly is a value of Launch.Unsound. A look ahead takes every wait for passed, and a loop may end when one fails.
const EndedEarly = "a loop ended sooner than foreseen"

// Launch is what the warps of a launch share.
type Launch struct {
	// CountAside is called when the running warp enters or leaves its window.
	CountAside func(aside bool)
	// BeginCourse is called before it begins a course, and EndIteration at each latch of that course.
	BeginCourse  func()
	EndIteration func(w *Warp)
	// Written reports whether the launch has written the buffer that holds a global address.
	Written func(address uint64) bool
	// Unsound is empty until the kernel does something that forbids skipping, and then says what.
	Unsound string

	// long has the loops in which some warp has had a long course, and short counts the other courses of each loop.
	long  []Loop
	short map[Loop]int
}

// worthFollowing is false of a loop that has only ever been short, and of one around a long loop.
func (l *Launch) worthFollowing(loop Loop) bool {
	const patience = 1024
	isLong := false
	for _, other := range l.long {
		if loop.encloses(other) {
			return false
		}
		isLong = isLong || other == loop
	}
	return isLong || l.short[loop] < patience
}

// judge notes a course of a loop, and reports whether that loop has ever been long.
func (l *Launch) judge(loop Loop, c *Course) bool {
	for _, other := range l.long {
		if other == loop {
			return true
		}
	}
	if c.isLong() {
		l.long = append(l.long, loop)
		return true
	}
	if l.short == nil {
		l.short = map[Loop]int{}
	}
	l.short[loop]++
	return false
}

// Warp follows one warp through its loops.
type Warp struct {
	Launch *Launch
	SM     int

	loop   Loop
	lanes  smem.Lanes
	course Course
	// at is the iteration of the course that is running.
	at      int
	stretch stretch
	// erratic is set once the warp has left its course, as when its lanes are in two loops at once.
	erratic bool

	part part
	// window is how many iterations of its window are left, and skip how many it is to skip once skipAfter has ended.
	window, skip, skipAfter int
	beganAt, endedAt        sim.Cycles
}

// part is how far a warp has come with its window.
type part uint8

const (
	noPart part = iota
	beforeWindow
	inWindow
	afterWindow
)

// Begin readies the Warp for a new warp.
func (w *Warp) Begin(l *Launch, sm int) {
	*w = Warp{Launch: l, SM: sm}
}

// Latch is called when some lanes are about to go round a loop again. It may call lookAhead for their course.
// It returns the number of iterations that the lanes must now skip.
func (w *Warp) Latch(loop Loop, lanes smem.Lanes, now sim.Cycles, lookAhead func() Course) (skip int) {
	onCourse := w.at < len(w.course.Marks)
	switch {
	case w.erratic:
	case onCourse && loop == w.loop && lanes == w.lanes:
		return w.advance(now)
	case onCourse && !w.loop.encloses(loop):
		w.erratic = true
	case w.part == noPart && w.skip == 0 && w.Launch.Unsound == "" && w.Launch.worthFollowing(loop):
		if c := lookAhead(); w.Launch.judge(loop, &c) {
			w.Launch.BeginCourse()
			w.loop, w.lanes, w.course, w.at, w.stretch = loop, lanes, c, 0, stretch{}
		}
	}
	return 0
}

func (w *Warp) advance(now sim.Cycles) (skip int) {
	w.Launch.EndIteration(w)
	if w.at >= w.skipAfter {
		skip, w.skip = w.skip, 0
	}
	w.at += 1 + skip
	switch w.part {
	case beforeWindow:
		w.part, w.beganAt = inWindow, now
		w.Launch.CountAside(true)
	case inWindow:
		w.window--
		if w.window == 0 {
			w.part, w.endedAt = afterWindow, now
			w.Launch.CountAside(false)
		}
	}
	return skip
}

// Prospect is the steady iterations that lie ahead of a warp.
type Prospect struct {
	Loop Loop
	// Done is the iterations of its course that have ended, and Left the steady ones after its next latch.
	Done, Left, Period int
	// LapsPerIteration is 0 in a loop that waits for no parity.
	LapsPerIteration float64
}

// Prospect reports whether the warp is in a steady part of a loop, and describes that.
func (w *Warp) Prospect() (Prospect, bool) {
	if w.erratic || w.at >= len(w.course.Marks) {
		return Prospect{}, false
	}
	if w.at >= w.stretch.end && w.part == noPart {
		w.stretch = w.course.stretchFrom(w.at)
	}
	laps := float64(w.course.Laps) / float64(len(w.course.Marks))
	return Prospect{w.loop, w.at, w.stretch.end - w.at - 1, w.stretch.period, laps}, w.at < w.stretch.end
}

// Iteration is the number of the running iteration in the warp's course, or -1 if it has no course. The Warp may be nil.
func (w *Warp) Iteration() int {
	if w == nil || w.at >= len(w.course.Marks) {
		return -1
	}
	return w.at
}

// Work is a hash of the steady iterations that Prospect has just described: their loop, what a period of them does, and
// where in the course they end. It does not depend on the stage of a ring at which the course began.
func (w *Warp) Work() uint64 {
	work := uint64(w.loop.Latch)<<48 + uint64(w.stretch.end)<<37
	for _, mark := range w.course.Marks[w.stretch.end-w.stretch.period : w.stretch.end] {
		work += uint64(mark)
	}
	return work
}

// OpenWindow has the warp time some iterations and count them aside, from its next latch on.
func (w *Warp) OpenWindow(iterations int) { w.part, w.window = beforeWindow, iterations }

// HasWindow is true from OpenWindow to CloseWindow.
func (w *Warp) HasWindow() bool { return w.part != noPart }

// InWindow reports whether the warp is running the iterations of its window.
func (w *Warp) InWindow() bool { return w.part == inWindow }

// WindowCycles gives the time that its window took, once that is over.
func (w *Warp) WindowCycles() (sim.Cycles, bool) { return w.endedAt - w.beganAt, w.part == afterWindow }

// CloseWindow ends the warp's window.
func (w *Warp) CloseWindow() { w.part = noPart }

// Skip has the warp skip some iterations at its next latch, but not before an iteration of its course has ended.
func (w *Warp) Skip(iterations, after int) { w.skip, w.skipAfter = iterations, after }

// OwesSkip reports whether the warp has yet to come to that latch.
func (w *Warp) OwesSkip() bool { return w.skip > 0 }
