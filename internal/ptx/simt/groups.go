// Package simt decides which of a warp's lanes run next when they have diverged. It knows no values and no time.
// Users are not meant to call it.
//
// Lanes run in groups that share a pc, and the group with the lowest pc goes first. After passes.OrderBlocks every path
// to an instruction lies before it, so groups merge at the first place where they can.
package simt

import (
	"math"
	"slices"

	"github.com/hopsim/hopsim/smem"
)

// Lanes is a set of a warp's lanes.
type Lanes = smem.Lanes

// Groups is where the lanes of one warp are.
type Groups struct {
	// PC and Lanes are those of the running group. While an instruction executes, PC is already that of the next.
	PC    int32
	Lanes Lanes
	// Live is the lanes that have not exited.
	Live Lanes
	// The running group may go on without a new choice while PC is below horizon.
	horizon int32
	others  []Group
}

// Group is lanes at one pc.
type Group struct {
	PC    int32
	Lanes Lanes
	// awaited is set on a sleeping group if lanes that it can catch up with should wait for it.
	awaited bool
	// gathering is set while it waits for other lanes at a warp-wide instruction.
	gathering bool
	// yielded is set if it has given way, until the others have had their turn.
	yielded bool
}

// Start puts some lanes at the first instruction.
func (g *Groups) Start(live Lanes) {
	*g = Groups{Lanes: live, Live: live, horizon: math.MaxInt32, others: g.others[:0]}
}

// MayContinue reports whether the running group can execute its next instruction. If not, call Choose.
func (g *Groups) MayContinue() bool { return g.PC < g.horizon }

// Diverged reports whether there is a group beside the running one.
func (g *Groups) Diverged() bool { return len(g.others) > 0 }

// Others lists the groups that are not running.
func (g *Groups) Others() []Group { return g.others }

// Reconsider asks for a new choice before the next instruction, because sleeping lanes may have woken.
func (g *Groups) Reconsider() { g.horizon = 0 }

// split moves some of the running lanes into a group of their own.
func (g *Groups) split(part Group) {
	g.Lanes &^= part.Lanes
	g.others = append(g.others, part)
	g.horizon = 0
}

// Jump sends some of the running lanes to a pc.
func (g *Groups) Jump(set Lanes, pc int32) {
	if set != g.Lanes {
		g.split(Group{PC: pc, Lanes: set})
		return
	}
	g.PC = pc
	if g.Diverged() {
		g.horizon = 0
	}
}

// Suspend sets aside running lanes that have gone to sleep. They go on at pc when they wake. If they are awaited,
// other lanes wait for them at any instruction that they can reach.
func (g *Groups) Suspend(set Lanes, pc int32, awaited bool) {
	if set == g.Live {
		g.PC, g.horizon = pc, 0
		return
	}
	g.split(Group{PC: pc, Lanes: set, awaited: awaited})
}

// Yield sends some of the running lanes to a pc, and lets the other groups go first.
func (g *Groups) Yield(set Lanes, pc int32) { g.split(Group{PC: pc, Lanes: set, yielded: true}) }

// Exit ends some of the running lanes. Lanes that were gathering try again, since they may have been waiting for these.
func (g *Groups) Exit(set Lanes) {
	g.Live &^= set
	g.Lanes &^= set
	g.horizon = 0
	for i := range g.others {
		g.others[i].gathering = false
	}
}

// Converge reports whether the active lanes are all that are live. If not, they wait at the executing instruction.
func (g *Groups) Converge(active Lanes) bool {
	if active != g.Live {
		g.split(Group{PC: g.PC - 1, Lanes: active, gathering: true})
	}
	return active == g.Live
}

// Meet brings the members of a warp-wide instruction together. Lanes on other paths may wait at other instructions
// with the same mnemonic, and maskAt gives a lane's member mask at its instruction. A lane goes on once all the live
// lanes that it names have come with the same mask. Meet appends those that do to parties, in their groups as they were.
// The rest of the active lanes wait.
func (g *Groups) Meet(flow *Flow, active Lanes, maskAt func(pc int32, lane int) Lanes, parties []Group) []Group {
	pc, come := g.PC-1, active
	joins := func(other Group) bool {
		return other.gathering && flow.code[other.PC].Mnemonic == flow.code[pc].Mnemonic
	}
	var masks [32]Lanes
	for l := range active.All() {
		masks[l] = maskAt(pc, l)
	}
	for _, other := range g.others {
		if joins(other) {
			come |= other.Lanes
			for l := range other.Lanes.All() {
				masks[l] = maskAt(other.PC, l)
			}
		}
	}
	going := complete(&masks, active, come, g.Live)
	if going != 0 {
		parties = append(parties, Group{PC: pc, Lanes: active & going})
	}
	for i, other := range g.others {
		set := other.Lanes & going
		if set == 0 {
			continue
		}
		parties = append(parties, Group{PC: other.PC, Lanes: set})
		g.others[i], g.horizon = Group{PC: other.PC + 1, Lanes: set}, 0
		if set != other.Lanes {
			g.others = append(g.others, Group{PC: other.PC, Lanes: other.Lanes &^ set, gathering: true})
		}
	}
	if waiting := active &^ going; waiting != 0 {
		g.split(Group{PC: pc, Lanes: waiting, gathering: true})
	}
	return parties
}

// complete gives the lanes that have come with the mask of an active lane, for each mask whose live lanes all have.
func complete(masks *[32]Lanes, active, come, live Lanes) (going Lanes) {
	for rest := active; rest != 0; {
		mask, same := masks[rest.First()], Lanes(0)
		for l := range come.All() {
			if masks[l] == mask {
				same |= 1 << l
			}
		}
		if mask&live&^same == 0 {
			going |= same
		}
		rest &^= same
	}
	return going
}

// Union is the lanes of all the groups.
func Union(groups []Group) (all Lanes) {
	for _, g := range groups {
		all |= g.Lanes
	}
	return all
}

// Choose makes the group that should go next the running one, and reports whether any can run.
// Awake is the lanes that the machine would let run.
func (g *Groups) Choose(flow *Flow, awake Lanes) bool {
	if !g.Diverged() && g.Lanes&awake != 0 {
		g.horizon = math.MaxInt32
		return true
	}
	if !g.Diverged() {
		g.horizon = 0
		return false
	}
	if g.Lanes != 0 {
		g.others = append(g.others, Group{PC: g.PC, Lanes: g.Lanes})
	}
	g.Lanes, g.horizon = 0, 0
	g.merge(awake)
	best := -1
	for i, other := range g.others {
		runnable := other.Lanes&awake != 0 && !other.gathering && !g.awaitsSleeper(flow, other, awake)
		if runnable && (best < 0 || flow.precedes(other, g.others[best])) {
			best = i
		}
	}
	if best < 0 {
		return false
	}
	chosen := g.others[best]
	g.others = slices.Delete(g.others, best, best+1)
	g.PC, g.Lanes, g.horizon = chosen.PC, chosen.Lanes, math.MaxInt32
	for i := range g.others {
		other := &g.others[i]
		other.yielded = other.yielded && !chosen.yielded
		if other.PC >= g.PC {
			g.horizon = min(g.horizon, max(other.PC, g.PC+1))
		}
	}
	return true
}

// merge joins the groups that are awake at one pc.
func (g *Groups) merge(awake Lanes) {
	for i := 0; i < len(g.others); i++ {
		for j := len(g.others) - 1; j > i; j-- {
			if a, b := g.others[i], g.others[j]; a.PC == b.PC && a.Lanes&awake != 0 && b.Lanes&awake != 0 {
				g.others[i] = Group{PC: a.PC, Lanes: a.Lanes | b.Lanes, gathering: a.gathering && b.gathering}
				g.others = slices.Delete(g.others, j, j+1)
			}
		}
	}
}

// awaitsSleeper reports whether a group waits for sleeping lanes that will pass its way.
func (g *Groups) awaitsSleeper(flow *Flow, group Group, awake Lanes) bool {
	for _, sleeper := range g.others {
		if sleeper.awaited && sleeper.Lanes&awake == 0 && !flow.exitsAt(group.PC) && flow.reaches(sleeper.PC, group.PC) {
			return true
		}
	}
	return false
}
