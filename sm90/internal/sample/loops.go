package sample

import (
	"cmp"
	"fmt"
	"iter"
	"math"

	"github.com/hopsim/hopsim/internal/steady"
	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/sm90/gmem"
	"github.com/hopsim/hopsim/sm90/internal/counters"
)

const (
	// No window opens until HBM has moved L2's size, or the launch has spent this many times that size in effort.
	loopBudgetL2s = 1
	// A window stands for at most mostRepeats more. It is at least a windowsPerCourse-th of what lies ahead.
	mostRepeats, windowsPerCourse = 15, 64
	// A window must last for several round trips to HBM or, if memory sets its pace, for several of HBM's refresh periods.
	leastSMCycles, leastMemoryCycles = 8000, 16000
	// One window is proof of a steady pace if the SMs set it. A pace that the memory system sets is less even, so there
	// two windows in a row must agree to within windowTolerance.
	windowTolerance = 0.03
	// Memory serves some SMs worse than others. They would fall further behind in the skipped iterations, and catch up in
	// part once the others had ended, so lagShare of the slowest one's lag counts.
	lagShare = 0.25
	// The window after a skip must agree with the one before it to within skipTolerance. A loop with windowsToProbe
	// ahead of it can afford to keep room for that at its end.
	skipTolerance                = 0.1
	windowsToProbe, probeWindows = 8, 2
	// All warps skip equally far, so no loop and no SM may differ from the mean pace by more than noise does.
	fastestShare, slowestShare = 0.8, 1.15
)

// Clusters is the resident clusters, as far as skipping concerns them.
type Clusters interface {
	// Warps yields each live warp, and whether it has lanes that are awake.
	Warps() iter.Seq2[*steady.Warp, bool]
	// BeginWindow comes when a window opens. CountWindow adds to its counters what has happened in it to barriers and to
	// sleeping warps. Share is the window's part of the time since it opened.
	BeginWindow()
	CountWindow(window *counters.Set, cycles sim.Cycles, share float64)
}

// Loops skips along steady loops. While every warp of the chip is either in such a loop or asleep, each times and counts
// a window of its iterations. Then all skip some multiple of that window together, so the chip goes on from the state
// that it would have had that much later.
type Loops struct {
	*Launch
	Steady   steady.Launch
	clusters Clusters
	// A survey may visit every warp, so there is one for as many events as there are warps.
	events, eventsPerSurvey int64

	// window is nil unless one is open, and aside is set while its counters have changed places with the launch's.
	window *window
	aside  bool
	// leastUnits is the shortest window that has not been found too short.
	leastUnits int
	// pace is the cycles for each unit of the last window, or 0 if the warps have left their loops since. Skipped is set if
	// there has been a skip since.
	pace    float64
	skipped bool
	// opening follows the first iterations of the warps' courses, and precedent is nil until a window can stand for
	// later courses.
	opening   openingTally
	precedent *precedent
	// ageing is what the last skip has yet to do to L2.
	ageing *ageing
	total  skips
	// misusedBefore is set if the kernel had misused a barrier before the first skip.
	misusedBefore bool
}

// window is the iterations that are being measured.
type window struct {
	counters counters.Window
	plan     windowPlan
	// spoiled is set once a warp that has no part in it has run.
	spoiled bool
	// These are from when it opened.
	openedAt     sim.Cycles
	load         load
	payloadBytes int64
	turnover     gmem.Turnover
}

// CountAside chooses whether records go to the window's counters or to the launch's.
func (s *Loops) CountAside(aside bool) {
	if aside != s.aside {
		*s.Counters, s.window.counters.Set, s.aside = s.window.counters.Set, *s.Counters, aside
	}
}

// HasWindow reports whether a window is open. The Loops may be nil.
func (s *Loops) HasWindow() bool { return s != nil && s.window != nil }

// CountsAside reports which is chosen.
func (s *Loops) CountsAside() bool { return s.aside }

// BeginStep comes before a warp runs, and EndStep after.
func (s *Loops) BeginStep(w *steady.Warp) {
	if s.window != nil {
		s.window.spoiled = s.window.spoiled || !w.HasWindow()
		s.CountAside(w.InWindow())
	}
}

// EndStep is told whether the warp has ended.
func (s *Loops) EndStep(w *steady.Warp, ended bool) {
	s.CountAside(false)
	s.chargeWarp(w)
	if ended && w.OwesSkip() {
		s.Steady.Unsound = steady.EndedEarly
	}
}

// EndEvent follows each event of the machine.
func (s *Loops) EndEvent() {
	s.events++
	if s.events >= s.eventsPerSurvey {
		s.events = 0
		s.survey()
	}
}

// survey opens a window or closes one, if it is time to.
func (s *Loops) survey() {
	switch {
	case s.Steady.Unsound != "":
		s.dropWindow()
		s.Log.Stopped = s.Log.Stopped || s.HasSkipped()
	case s.ageing != nil:
		s.ageL2()
	case s.window != nil:
		s.closeIfOver()
	}
	if s.Steady.Unsound == "" && s.ageing == nil && s.window == nil && !s.followPrecedent() {
		s.openIfSteady()
	}
}

func (s *Loops) openIfSteady() {
	if effort, l2Filled := s.effort(); !l2Filled && effort < loopBudgetL2s*s.L2Bytes {
		return
	}
	plan, ok := planWindow(s.clusters.Warps(), s.leastUnits)
	if !ok {
		s.pace = 0
		return
	}
	s.window = &window{
		counters: s.Counters.OpenWindow(), plan: plan,
		openedAt: s.Chip.Now, load: s.load(), payloadBytes: payloadBytes(s.Counters), turnover: s.Chip.Memory.Turnover(),
	}
	for w := range s.clusters.Warps() {
		if p, ok := w.Prospect(); ok {
			w.OpenWindow(plan.iterations[p.Loop])
		}
	}
	s.clusters.BeginWindow()
}

// dropWindow closes the window, if there is one, and skips nothing.
func (s *Loops) dropWindow() {
	if s.window != nil {
		s.close()
		s.pace = 0
	}
}

func (s *Loops) close() {
	s.Counters.CloseWindow(&s.window.counters, 0)
	s.releaseWarps()
}

// closeAsRepeat closes a window that can stand for others.
func (s *Loops) closeAsRepeat(own windowLoad) *repeat {
	own.cycles = math.Round(own.cycles)
	r := &repeat{windowLoad: own, windowPlan: s.window.plan, counters: s.Counters.CloseWindow(&s.window.counters, own.timeShare)}
	r.countedWarps = r.warps
	s.clusters.CountWindow(&r.counters, sim.Cycles(own.cycles), own.timeShare)
	s.releaseWarps()
	return r
}

func (s *Loops) releaseWarps() {
	for w := range s.clusters.Warps() {
		w.CloseWindow()
	}
	s.window = nil
}

// closeIfOver closes the window once every warp has run its part, and skips as far as that can stand for.
func (s *Loops) closeIfOver() {
	plan := &s.window.plan
	m, over := plan.measure(s.clusters.Warps())
	if s.window.spoiled || m.broken {
		s.dropWindow()
	}
	if s.window == nil || !over {
		return
	}
	own, lastPace := s.weigh(m.cycles), s.pace
	if m.windowsLeft >= windowsToProbe {
		m.windowsLeft -= probeWindows
	}
	pace, repeats := own.cycles/float64(plan.units), min(m.windowsLeft, mostRepeats)
	change := math.Abs(pace/cmp.Or(lastPace, pace) - 1)
	activeShare := float64(m.sms) / float64(s.Chip.SMsUsed())
	bound := own.bound(activeShare)
	leastCycles := float64(leastMemoryCycles)
	if bound == boundBySM {
		leastCycles = leastSMCycles
	}
	isSteady := false
	switch {
	case bound == boundBySharing:
		s.Steady.Unsound = "their pace depends on how many reads merge on the way to L2, and so on how the CTAs drift apart"
	case s.skipped && change > skipTolerance:
		s.Steady.Unsound = fmt.Sprintf("their pace changes by %.0f%% along the way", 100*change)
	case own.cycles < leastCycles:
		s.leastUnits, pace = int(leastCycles/max(pace, 1))+1, 0
	case m.fastest < fastestShare*m.cycles || m.slowest > slowestShare*m.cycles:
	case bound == boundBySM:
		isSteady = true
	case lastPace != 0 && change <= windowTolerance:
		isSteady = true
		// The conversions forbid a fused multiply-add, which only some hosts would make.
		own.cycles = float64((pace+lastPace)/2*float64(plan.units)) + float64(lagShare*(m.slowest-m.cycles))
	}
	s.pace, s.skipped, s.opening.used = pace, false, true
	if !isSteady {
		s.close()
		return
	}
	r := s.closeAsRepeat(own)
	s.considerAsPrecedent(r, activeShare)
	s.skip(r, repeats, nil)
}
