package scoreboard

import (
	"slices"

	"github.com/hopsim/hopsim/internal/ptx/ir"
	"github.com/hopsim/hopsim/sim"
)

// wgmmas numbers a warp's wgmmas from 1.
//
// Nothing stalls for a wgmma's accumulators: wgmma.wait_group takes that time. What matters is whether a reader comes
// before the wait. So in place of a time, Board.ready holds minus the number of the wgmma that wrote the register.
type wgmmas struct {
	issued, waited sim.Cycles
	// commits holds the number issued at each commit that has yet to be waited for.
	commits []sim.Cycles
	// The wgmmas from number chainFirst on all have the accumulators in chain, unless that is nil. Only the first of them
	// has written Board.ready, so its number there stands for that of the latest.
	chain      []ir.Reg
	chainFirst sim.Cycles
}

func (b *Board) tensorCores() *wgmmas {
	if b.wgmmas == nil {
		b.wgmmas = new(wgmmas)
	}
	return b.wgmmas
}

// Accumulate records a wgmma that writes some registers.
func (b *Board) Accumulate(accumulators []ir.Reg) {
	g := b.tensorCores()
	if g.issued > g.waited && len(g.chain) == len(accumulators) && (&g.chain[0] == &accumulators[0] || slices.Equal(g.chain, accumulators)) {
		g.issued++
		return
	}
	b.EndChain()
	g.issued++
	g.chain, g.chainFirst = accumulators, g.issued
	for _, r := range accumulators {
		b.ready[r] = -g.issued
	}
}

// EndChain must come before any instruction but a wgmma writes or copies an accumulator that is in flight.
func (b *Board) EndChain() {
	g := b.tensorCores()
	for _, r := range g.chain {
		if b.ready[r] == -g.chainFirst {
			b.ready[r] = -g.issued
		}
	}
	g.chain = nil
}

// CommitWgmmas closes a group.
func (b *Board) CommitWgmmas() {
	g := b.tensorCores()
	// No wait can tell the older groups from the oldest that is kept.
	g.commits = append(slices.Delete(g.commits, 0, max(len(g.commits)-ir.MaxPendingWgmmaGroups, 0)), g.issued)
}

// WaitWgmmas records a wait for all but the latest keep groups.
func (b *Board) WaitWgmmas(keep int) {
	g := b.tensorCores()
	if due := len(g.commits) - keep; due > 0 {
		g.waited = g.commits[due-1]
		g.commits = slices.Delete(g.commits, 0, due)
	}
}

// LatestWgmma gives the wgmma that was recorded last.
func (b *Board) LatestWgmma() Wgmma { return Wgmma(b.tensorCores().issued) }

// InFlight reports whether any of the operands holds the result of a wgmma that has not been waited for.
func (b *Board) InFlight(operands []ir.Reg) bool {
	return b.Pending(b.LatestWgmma()) && b.Pending(b.Writer(operands))
}

// Pending reports whether a wgmma has not been waited for.
func (b *Board) Pending(x Wgmma) bool { return sim.Cycles(x) > b.tensorCores().waited }

// Wgmma identifies one of a warp's wgmmas, or is 0 for none.
type Wgmma int64

// Writer gives the latest wgmma whose result is among the operands.
func (b *Board) Writer(operands []ir.Reg) (latest Wgmma) {
	for _, r := range operands {
		latest = max(latest, Wgmma(-b.Ready(r)))
	}
	if g := b.tensorCores(); g.chain != nil && latest == Wgmma(g.chainFirst) {
		return Wgmma(g.issued)
	}
	return latest
}

// Inherit makes registers count as the results of a wgmma, after a copy from them. It does nothing if there is none.
func (b *Board) Inherit(regs []ir.Reg, from Wgmma) {
	if from == 0 {
		return
	}
	for _, r := range regs {
		b.ready[r] = -sim.Cycles(from)
	}
}
