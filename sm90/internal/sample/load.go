package sample

import (
	"github.com/hopsim/hopsim/sm90/gmem"
	"github.com/hopsim/hopsim/sm90/internal/timing"
)

// load is the work that the chip's resources have been given.
type load struct {
	instructions int64
	traffic      gmem.Traffic
	busy         timing.Busy
}

// load gives that of what has been simulated so far.
func (l *Launch) load() load { return load{l.Chip.Issued, l.Chip.Memory.Traffic, l.Chip.Busy()} }

// effort gives what the launch has cost to simulate so far, apart from its items, and whether it has turned L2 over.
func (l *Launch) effort() (effort int64, l2Filled bool) {
	t := &l.Chip.Memory.Traffic
	return t.L2Read + t.L2Written + l.Chip.Issued*instructionEffort, t.DRAMRead+t.DRAMWritten >= l.L2Bytes
}

func (l load) plus(o load) load  { return l.add(o, 1) }
func (l load) minus(o load) load { return l.add(o, -1) }

// add gives l plus some times o.
func (l load) add(o load, times int64) load {
	l.instructions += times * o.instructions
	l.traffic = addTraffic(l.traffic, o.traffic, func(n int64) int64 { return times * n })
	for r := range l.busy {
		// The conversion forbids a fused multiply-add, which only some hosts would make.
		l.busy[r] += float64(float64(times) * o.busy[r])
	}
	return l
}

// hbmCyclesOf is the work that some more bytes would give HBM, at the rate of those in the load.
func (l load) hbmCyclesOf(bytes int64) float64 {
	return l.busy[timing.HBM] * float64(bytes) / float64(max(l.traffic.DRAMRead+l.traffic.DRAMWritten, 1))
}

// windowLoad is the time and the load of a window's own iterations.
type windowLoad struct {
	load
	cycles float64
	// timeShare is their part of the time that the window was open, and turnover what they did to L2.
	timeShare float64
	turnover  gmem.Turnover
}

// weigh gives the load of the open window, whose warps took some cycles. The chip's load is known only for the whole time
// that it has been open. Work comes in bursts, so the window's share goes by instructions and by bytes, and not by time.
func (s *Loops) weigh(cycles float64) windowLoad {
	w, gain := s.window, s.load().minus(s.window.load)
	_, counts := w.counters.Lines()
	own := windowLoad{cycles: cycles, timeShare: min(cycles/float64(max(s.Chip.Now-w.openedAt, 1)), 1)}
	smShare, memoryShare := float64(counts.Instructions)/float64(max(gain.instructions, 1)), own.timeShare
	if bytes := payloadBytes(&w.counters.Set); bytes > 0 {
		memoryShare = float64(bytes) / float64(bytes+payloadBytes(s.Counters)-w.payloadBytes)
	}
	ofMemory := func(n int64) int64 { return int64(float64(n) * memoryShare) }
	turnover := s.Chip.Memory.Turnover()
	own.turnover = gmem.Turnover{Filled: ofMemory(turnover.Filled - w.turnover.Filled), Revived: ofMemory(turnover.Revived - w.turnover.Revived)}
	own.instructions = counts.Instructions
	own.traffic = addTraffic(gmem.Traffic{}, gain.traffic, ofMemory)
	for r := range timing.Resources {
		own.busy[r] = gain.busy[r] * smShare
		if onPathToMemory(r) {
			own.busy[r] = gain.busy[r] * memoryShare
		}
		// Queues can take in more than they serve for a while, but not for good.
		own.cycles = max(own.cycles, own.busy[r])
	}
	return own
}

func onPathToMemory(r timing.Resource) bool {
	return r == timing.HBM || r == timing.L2 || r == timing.L2Link || r == timing.GPCPort || r == timing.SMPort || r == timing.TMAUnit
}

// bound is what sets the pace of a window.
type bound int

const (
	// boundByMemory is HBM, or latency.
	boundByMemory bound = iota
	boundBySM
	// boundBySharing is the paths from L2, while reads of several SMs merge on them. How many do depends on how far the CTAs
	// have drifted apart, which a skip does not carry on.
	boundBySharing
)

// bound is given the share of the launch's SMs that take part in the window.
func (l *windowLoad) bound(activeShare float64) bound {
	const busyShare, mergedOneIn = 0.9, 50
	sm := l.busyInSM(activeShare)
	paths := max(l.busy[timing.L2], l.busy[timing.L2Link], l.busy[timing.GPCPort])
	switch {
	case sm >= max(paths, l.busy[timing.HBM], busyShare*l.cycles):
		return boundBySM
	case paths >= max(l.busy[timing.HBM], busyShare*l.cycles) && l.traffic.L2Merged > l.traffic.L2Read/mergedOneIn:
		return boundBySharing
	}
	return boundByMemory
}

// busyInSM is the work of the busiest resource inside the SMs that take part.
func (l *windowLoad) busyInSM(activeShare float64) float64 {
	return max(l.busy[timing.TensorCores], l.busy[timing.DataPipe], l.busy[timing.IssueSlots]) / activeShare
}

// addTraffic gives t plus what weigh makes of each count of o, in whole sectors.
func addTraffic(t, o gmem.Traffic, weigh func(sectors int64) int64) gmem.Traffic {
	add := func(to *int64, bytes int64) { *to += weigh(bytes/gmem.SectorBytes) * gmem.SectorBytes }
	add(&t.L2Read, o.L2Read)
	add(&t.L2Written, o.L2Written)
	add(&t.L2Merged, o.L2Merged)
	add(&t.DRAMRead, o.DRAMRead)
	add(&t.DRAMWritten, o.DRAMWritten)
	return t
}
