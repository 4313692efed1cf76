package scoreboard

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/hopsim/hopsim/internal/ptx/ir"
	"github.com/hopsim/hopsim/sim"
)

func needs(op ir.Opcode, form any, src ...ir.Reg) *Needs {
	n := NeedsOf(&ir.Instr{Op: op, Form: form, Src: src}, 0)
	return &n
}

// loaded gives a board whose register 0 is ready at cycle 500.
func loaded() *Board {
	b := New(4)
	b.Write(0, 500, false)
	return &b
}

func TestOperandsIncludeTheGuardButNoConstant(t *testing.T) {
	b := loaded()
	b.Write(1, 600, false)
	assert.EqualValues(t, 500, b.OperandsReady(needs(ir.Add, nil, 0, ^0)))
	guarded := NeedsOf(&ir.Instr{Op: ir.Add, Src: []ir.Reg{0}, Guard: ir.Guard{Reg: 1, Present: true}}, 0)
	assert.EqualValues(t, 600, b.OperandsReady(&guarded))
}

func TestArithmeticPassesItsDelayOnUntilAnOrderedInstruction(t *testing.T) {
	b := loaded()
	assert.EqualValues(t, 500+4, b.Compute(500, 10, 2, 4))
	assert.EqualValues(t, 12+4, b.Compute(0, 12, 1, 4), "independent work does not wait")
	assert.EqualValues(t, 0, b.Issue(needs(ir.Branch, nil), 13))
	assert.EqualValues(t, 500+2, b.Issue(needs(ir.BarrierSync, nil), 14))
}

func TestADeferredStoreHoldsUpOnlyTheLoadsThatFollowIt(t *testing.T) {
	b := loaded()
	store := NeedsOf(&ir.Instr{Op: ir.Store, Form: &ir.Access{Space: ir.Shared}, Src: []ir.Reg{1, 0}, Facts: ir.Facts{Deferred: true}}, 0)
	assert.EqualValues(t, 20, b.Issue(&store, 20))
	assert.EqualValues(t, 480, b.Delay())
	for form, want := range map[ir.Access]sim.Cycles{
		{Space: ir.Global}: 0, {Space: ir.Shared}: 500, {Space: ir.Generic}: 500, {Space: ir.Generic, ReadOnly: true}: 0,
	} {
		assert.Equal(t, want, b.Issue(needs(ir.Load, &form, 1), 21), "%+v", form)
		assert.Zero(t, b.Delay())
	}
	assert.EqualValues(t, 500, b.Issue(needs(ir.Fence, nil), 22))
}

func TestALatchDoesNotWaitForItsSources(t *testing.T) {
	assert.Zero(t, loaded().Issue(needs(ir.Latch, nil, 0), 10))
}

func TestAPartialWriteKeepsTheOldDelay(t *testing.T) {
	b := loaded()
	b.Write(0, 30, true)
	assert.EqualValues(t, 500, b.Ready(0))
	b.Write(0, 30, false)
	assert.EqualValues(t, 30, b.Ready(0))
}

func TestAnAccumulatorIsInFlightUntilItsGroupIsWaitedFor(t *testing.T) {
	b := loaded()
	inFlight := func() (list []bool) {
		for r := range ir.Reg(4) {
			list = append(list, b.InFlight([]ir.Reg{r}))
		}
		return list
	}
	for r := range ir.Reg(2) {
		b.Accumulate([]ir.Reg{r})
		b.CommitWgmmas()
	}
	b.Accumulate([]ir.Reg{2}) // never committed
	b.Inherit([]ir.Reg{3}, b.Writer([]ir.Reg{0, 1}))
	assert.Equal(t, []bool{true, true, true, true}, inFlight())
	assert.Zero(t, b.OperandsReady(needs(ir.Add, nil, 0)), "only the wait takes time")
	b.WaitWgmmas(1)
	assert.Equal(t, []bool{false, true, true, true}, inFlight())
	b.WaitWgmmas(0)
	assert.Equal(t, []bool{false, false, true, false}, inFlight())
	b.Reset()
	assert.Equal(t, []bool{false, false, false, false}, inFlight())
}

func TestEachWgmmaOfAChainPutsItsAccumulatorsInFlightAgain(t *testing.T) {
	b, accumulators, copied := New(4), []ir.Reg{0, 1}, []ir.Reg{2}
	issue := func(accumulators []ir.Reg) {
		b.Accumulate(accumulators)
		b.CommitWgmmas()
	}
	issue(accumulators)
	issue(accumulators)
	b.WaitWgmmas(1)
	assert.True(t, b.InFlight(accumulators[1:]))

	b.EndChain()
	b.Inherit(copied, b.Writer(accumulators))
	issue(accumulators)
	issue(accumulators)
	issue([]ir.Reg{3})
	b.WaitWgmmas(2)
	assert.False(t, b.InFlight(copied), "the copy is of the second")
	assert.True(t, b.InFlight(accumulators))
	b.WaitWgmmas(1)
	assert.False(t, b.InFlight(accumulators))
}
