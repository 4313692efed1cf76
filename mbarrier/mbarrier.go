// Package mbarrier is the state machine of an mbarrier (PTX ISA, "mbarrier") and its ledger of arrivals and bytes. It
// has no clock, so users may call it to try out a barrier protocol without a simulated GPU.
//
// A method returns an error for behaviour that PTX leaves undefined, and then leaves the barrier unchanged.
package mbarrier

import (
	"errors"
	"fmt"
)

// MaxCount bounds the arrival counts and the size of the tx-count.
const MaxCount = 1<<20 - 1

// Barrier is an initialised mbarrier. A phase completes when no arrivals are pending and the tx-count is zero.
type Barrier struct {
	phase              int64
	count, pending, tx int
	ledgers            [keptPhases]Ledger
	total              Totals
}

// Init is mbarrier.init: phase 0 begins, waiting for count arrivals.
func (b *Barrier) Init(count int) error {
	if count < 1 || count > MaxCount {
		return fmt.Errorf("its count is %d; it must be 1 to %d", count, MaxCount)
	}
	b.phase, b.count, b.pending, b.tx, b.total = 0, count, count, 0, Totals{}
	b.current().reset(0)
	return nil
}

// Phase is the number of completed phases.
func (b *Barrier) Phase() int64 { return b.phase }

// Count is the arrivals that each new phase waits for.
func (b *Barrier) Count() int { return b.count }

// Pending is the arrivals that this phase still lacks.
func (b *Barrier) Pending() int { return b.pending }

// TxCount is bytes expected minus bytes completed. It is negative while bytes land ahead of their expect_tx.
func (b *Barrier) TxCount() int { return b.tx }

// ExpectTx is mbarrier.expect_tx.
func (b *Barrier) ExpectTx(bytes int) error {
	if err := b.checkTx(bytes, +1); err != nil {
		return err
	}
	b.expect(bytes)
	b.completePhaseIfDone()
	return nil
}

// CompleteTx is mbarrier.complete_tx, or a piece of a copy landing.
func (b *Barrier) CompleteTx(bytes int) error {
	if err := b.checkTx(bytes, -1); err != nil {
		return err
	}
	b.tx -= bytes
	b.current().CompletedBytes += int64(bytes)
	b.total.CompletedBytes += int64(bytes)
	b.completePhaseIfDone()
	return nil
}

// Arrival is one mbarrier.arrive or arrive_drop.
type Arrival struct {
	Count int
	// ExpectBytes is added to the tx-count before the arrival counts.
	ExpectBytes int
	// Drop also lowers the count of every later phase.
	Drop bool
	// NoComplete promises that the arrival does not complete the phase.
	NoComplete bool
}

// Arrive returns the state before the arrival.
func (b *Barrier) Arrive(a Arrival) (State, error) {
	switch {
	case a.Count < 1 || a.Count > MaxCount:
		return 0, fmt.Errorf("an arrival's count is %d; it must be 1 to %d", a.Count, MaxCount)
	case b.pending == 0:
		return 0, fmt.Errorf("too many arrivals: phase %d already has all %d, and waits only for bytes", b.phase, b.count)
	case a.Count > b.pending:
		return 0, fmt.Errorf("too many arrivals: %d at once in phase %d, which lacks only %d of its %d", a.Count, b.phase, b.pending, b.count)
	case a.Drop && a.Count > b.count:
		return 0, fmt.Errorf("arrive_drop takes %d from a count of %d", a.Count, b.count)
	case a.NoComplete && a.Count == b.pending && b.tx+a.ExpectBytes == 0:
		return 0, fmt.Errorf("a .noComplete arrival completes phase %d", b.phase)
	}
	if err := b.checkTx(a.ExpectBytes, +1); err != nil {
		return 0, err
	}
	state := State(b.phase) << phaseShift
	if a.NoComplete {
		state |= hasPending | State(b.pending)
	}
	b.expect(a.ExpectBytes)
	if a.Drop {
		b.count -= a.Count
	}
	b.pending -= a.Count
	b.current().Arrivals += int64(a.Count)
	b.total.Arrivals += int64(a.Count)
	b.completePhaseIfDone()
	return state, nil
}

// Hold makes this phase wait for more arrivals, as cp.async.mbarrier.arrive does without .noinc.
func (b *Barrier) Hold(arrivals int) error {
	if b.pending+arrivals > MaxCount {
		return fmt.Errorf("its pending count would be %d; the limit is %d", b.pending+arrivals, MaxCount)
	}
	b.pending += arrivals
	return nil
}

// Test is test_wait: whether the phase of a state or a parity is over. Only parities are compared, so a waiter
// that is two phases behind gets the wrong answer.
func (b *Barrier) Test(s State) bool { return b.phase&1 != int64(s.Parity()) }

func (b *Barrier) checkTx(bytes, sign int) error {
	if bytes < 0 || bytes > MaxCount {
		return fmt.Errorf("a byte count is %d; it must be 0 to %d", bytes, MaxCount)
	}
	if tx := b.tx + sign*bytes; tx < -MaxCount || tx > MaxCount {
		return fmt.Errorf("its tx-count would be %d; it must stay within ±%d", tx, MaxCount)
	}
	return nil
}

func (b *Barrier) expect(bytes int) {
	b.tx += bytes
	b.current().ExpectedBytes += int64(bytes)
	b.total.ExpectedBytes += int64(bytes)
}

// completePhaseIfDone starts the next phase if the current one has all its arrivals and bytes.
func (b *Barrier) completePhaseIfDone() {
	// If every participant has dropped out, the count is 0 and a new phase starts with nothing pending. Requiring an
	// arrival keeps such a phase from completing.
	if b.pending == 0 && b.tx == 0 && b.current().Arrivals > 0 {
		b.phase++
		b.pending = b.count
		b.current().reset(b.phase)
	}
}

// State is the operand of a wait: either the token that an arrival returned, or a phase parity made by [Parity].
type State uint64

// A State has the pending count in bits 0 to 19, these two flags above it, and the phase in the remaining bits.
const (
	hasPending State = 1 << 20
	parityOnly State = 1 << 21
	phaseShift       = 22
)

// Parity is the State that the .parity forms of the waits use.
func Parity(p int) State { return State(p&1)<<phaseShift | parityOnly }

// Parity is the parity of the state's phase.
func (s State) Parity() int { return int(s >> phaseShift & 1) }

// Phase is the phase in which the arrival was made. A bare parity has none.
func (s State) Phase() (phase int64, ok bool) { return int64(s >> phaseShift), s&parityOnly == 0 }

// PendingCount is mbarrier.pending_count.
func (s State) PendingCount() (int, error) {
	if s&hasPending == 0 {
		return 0, errors.New("pending_count needs the state of a .noComplete arrival")
	}
	return int(s & MaxCount), nil
}
