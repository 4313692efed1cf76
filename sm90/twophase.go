package sm90

//lint:file-ignore SA1019 gmem.Hierarchy is deprecated only for users.

import (
	"context"

	"github.com/hopsim/hopsim/internal/tape"
	"github.com/hopsim/hopsim/sm90/internal/sample"
)

// In lockstep, thousands of warps take turns on one core of the host, and none stays in its cache. But what most
// kernels do does not depend on time. A large launch is therefore first tried in two phases, which run side by side:
//
//   - The rehearsal (rehearsal.go) runs one CTA at a time, with no clock. It computes, moves bytes, counts and feeds the
//     checkers, all by the usual code. Whatever would have taken time is written on each warp's tape (tapeops.go).
//   - The replay (replay.go) is the usual machine with a whole chip of warps, which play their tapes. It moves no bytes.
//
// The replay makes the calls on the timing model that lockstep would have made, in the same order, so the result is the
// same. That holds only if the order of warps cannot matter. So an operation that has no place on a tape, such as an
// atomic, a poll or a look at the clock, ends the attempt, and so does any finding. The device is then put back as it
// was, and the launch runs in lockstep. Which way a launch ends depends on the kernel alone, never on the host.

const (
	// leastTwoPhaseWarps is the size of a launch from which the second machine pays. A tile counts as a CTA.
	leastTwoPhaseWarps = 8192
	// The pages of global memory that exist at the start are copied, in case it must be put back. That must pay too.
	copiedBytesPerWarp = 1024
	maxCopiedBytes     = 128 << 20
)

// playable is a Program whose warps are each a tape.User.
type playable interface {
	// Players gives nil if the program may not run in two phases. Otherwise it gives the source of the replay's players,
	// which run while the program does.
	Players() func() tape.Player[*Warp]
}

// runInTwoPhases gives the result of a launch or, if that must run in lockstep, nil.
func (d *Device) runInTwoPhases(ctx context.Context, l Launch, o Options) *Result {
	trial := tape.TrialOf(ctx)
	warps := sample.CountItems(l.itemShape()) * int64(l.warps())
	suits := warps >= leastTwoPhaseWarps && d.memory.TouchedBytes() <= min(warps*copiedBytesPerWarp, maxCopiedBytes)
	if trial != nil {
		suits = !trial.Lockstep
	}
	program, isPlayable := l.Program.(playable)
	if !suits || !isPlayable || l.Cluster.Count() > 1 || o.Record || o.Schedule != 0 || o.MaxInstructions != 0 {
		return nil
	}
	newPlayer := program.Players()
	if newPlayer == nil {
		return nil
	}

	restoreMemory, restoreTouched := d.memory.Snapshot(), o.host().Touched.Snapshot()
	defer l.Program.Close()
	first, err := newRehearsal(d, l, o)
	if err != nil {
		return nil
	}
	r, givenUp := d.replay(ctx, first, newPlayer)
	if r == nil {
		restoreMemory()
		restoreTouched()
	}
	if trial != nil && r == nil {
		trial.GivenUp = append(trial.GivenUp, givenUp)
	} else if trial != nil {
		trial.Replayed++
	}
	return r
}

// replay starts a rehearsal and times it. It gives the result, or else why there is none.
func (d *Device) replay(ctx context.Context, first *rehearsal, newPlayer func() tape.Player[*Warp]) (r *Result, givenUp string) {
	first.start(ctx)
	defer first.stop()
	stand := &Device{preset: d.preset, timing: d.timing, hierarchy: d.hierarchy.Clone(), clock: d.clock}
	l := first.m.launch
	l.Program = &replay{reels: first.reels, newPlayer: newPlayer, progress: first.m.options.Progress}
	// Only the rehearsal can meet an endless loop. A limit of its own keeps the replay from looking for one.
	second, err := newMachine(stand, l, Options{NoHazards: true, MaxInstructions: first.m.options.maxInstructions()})
	if err == nil {
		second.tma.skipsBytes = true
		err = second.run(ctx)
	}
	switch {
	case err == errNoMoreTape:
		return nil, first.await()
	case err != nil:
		return nil, err.Error()
	}
	if givenUp := first.await(); givenUp != "" {
		return nil, givenUp
	}

	// From here on the replay stands for both machines.
	first.m.observers.counters.TakeTimes(&second.observers.counters)
	second.observers, second.options = first.m.observers, first.m.options
	second.log.NotChecked = first.m.log.NotChecked
	r = second.finish()
	if len(r.Findings) > 0 || second.observers.doubtful() {
		return nil, "a finding"
	}
	d.hierarchy, d.warm = stand.hierarchy, true
	d.advanceClock(max(second.chip.Now, second.chip.End))
	return r, ""
}
