package executor

import (
	"encoding/binary"
	"hash/crc32"

	"github.com/hopsim/hopsim/internal/ptx/ir"
	"github.com/hopsim/hopsim/internal/spin"
	"github.com/hopsim/hopsim/sm90"
)

// Package spin decides whether lanes wait or work. This file tells it about loops, and carries out its verdicts.

// sleepIfSpinning handles a failed mbarrier test, and reports whether the lanes now sleep and will try it again.
func sleepIfSpinning(w *warp, pc int32, op sm90.Op) bool {
	tests, mayTimeOut := w.loops.TestFailed(pc, w.m.Now())
	if tests == nil {
		return false
	}
	polls := make([]sm90.Poll, len(tests))
	for i, test := range tests {
		polls[i] = sm90.Poll(test)
	}
	w.m.Sleep(op, polls, mayTimeOut)
	w.continueAt(pc, op.Lanes, mayTimeOut)
	return true
}

// runLatch closes a loop. Its sources are the carried registers on which the loop's course depends.
func runLatch(w *warp, latch *step, active lanes) {
	g, top := &w.groups, latch.Targets[0]
	if w.steady != nil {
		followLoop(w, latch, active)
	}
	w.course.Lap(g.PC)
	if !w.loops.Polls(top, g.PC) {
		g.Jump(active, top)
		return
	}
	at := spin.Latch{Top: top, End: g.PC, Lanes: active, Now: w.m.Now(), Diverged: g.Diverged(), WatchesClock: latch.DependsOnClock}
	verdict, skipTo := w.loops.Judge(at, func() uint32 { return checksum(w, latch.Src, active) })
	w.m.Stall(latch.site, skipTo)
	switch verdict {
	case spin.GoRound:
		g.Jump(active, top)
	case spin.Yield:
		g.Yield(active, top)
	case spin.SleepUntilChange:
		w.m.SleepUntilChange(latch.op(active))
		w.continueAt(top, active, false)
	}
}

// checksum covers some registers and the local memory of some lanes.
func checksum(w *warp, regs []ir.Reg, set lanes) uint32 {
	var sum uint32
	w.spend(len(regs), workOfChecksum)
	for _, r := range regs {
		data := w.p.scratch.data[:0]
		for l := range set.All() {
			data = binary.LittleEndian.AppendUint64(data, w.regs.Get(r).At(l))
		}
		sum = crc32.Update(sum, crc32.IEEETable, data)
	}
	if w.local != nil {
		sum += w.local.checksum(set)
		w.spend(len(w.local.pages)*set.Count(), workOfLane)
	}
	return sum
}
