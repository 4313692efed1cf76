// Package ledger keeps an mbarrier's accounts during a launch: which source lines armed, fed and arrived at each phase,
// and which phase a copy belongs to. It finds and words a phase that is sent more bytes than it expects.
// Nothing here depends on whether hazards are checked. It is not for users.
package ledger

import (
	"github.com/hopsim/hopsim/mbarrier"
	"github.com/hopsim/hopsim/sm90/internal/record"
)

// keptPhases is how many phases mbarrier.Barrier.Ledger goes back, the current one included.
const keptPhases = 4

// Barrier is an mbarrier with the sites behind its ledgers.
type Barrier struct {
	mbarrier.Barrier
	// ID says where in the cluster it lies.
	ID record.Barrier
	// InitSite and InitCount are those of its init, and LastArrival is the site of the latest arrival.
	InitSite, LastArrival record.SiteID
	InitCount             int

	// expectSites has the last site that expected bytes, and endStamps the stamp of the end, for each phase that is kept.
	expectSites [keptPhases]record.SiteID
	endStamps   [keptPhases]Stamp
	// judged is the first phase that has not been checked for a surplus.
	judged int64
}

// Stamp counts the phases that have ended on all the mbarriers of a cluster. It tells whether a warp last synchronised
// before or after the end of a phase.
type Stamp int64

// InitAt is mbarrier.init.
func (b *Barrier) InitAt(site record.SiteID, count int) error {
	b.InitSite, b.InitCount = site, count
	return b.Init(count)
}

// ArriveAt is an arrival.
func (b *Barrier) ArriveAt(site record.SiteID, a mbarrier.Arrival) (mbarrier.State, error) {
	b.LastArrival = site
	if a.ExpectBytes != 0 {
		b.expectSites[b.Phase()%keptPhases] = site
	}
	return b.Arrive(a)
}

// ExpectAt is mbarrier.expect_tx.
func (b *Barrier) ExpectAt(site record.SiteID, bytes int) error {
	b.expectSites[b.Phase()%keptPhases] = site
	return b.ExpectTx(bytes)
}

// CompleteAt is mbarrier.complete_tx by a thread of a rank, which counts as a copy that lands at once.
func (b *Barrier) CompleteAt(rank int, site record.SiteID, bytes int) error {
	b.Ledger(b.Phase()).Send(rank, int32(site), bytes)
	return b.CompleteTx(bytes)
}

// StampEnd notes when the phase before the current one ended.
func (b *Barrier) StampEnd(s Stamp) { b.endStamps[(b.Phase()-1)%keptPhases] = s }

// Charge enters a copy in a ledger at its issue, and returns that ledger's phase. The issuing warp last synchronised
// at a stamp.
//
// That is nearly always the current phase. But a phase that expects too few bytes can end before its last copy is
// issued. So if the current phase has no room for more bytes, and began after the warp last synchronised, the warp
// cannot have meant it: the copy belongs to the phase that was running then.
func (b *Barrier) Charge(rank int, site record.SiteID, bytes int, synchronised Stamp) int64 {
	phase := b.Phase()
	if current := b.Ledger(phase); current.SentBytes >= current.ExpectedBytes {
		for phase > 0 && phase >= b.judged && b.endStamps[(phase-1)%keptPhases] > synchronised {
			phase--
		}
		if phase < b.judged {
			phase = b.Phase()
		}
	}
	b.Ledger(phase).Send(rank, int32(site), bytes)
	return phase
}

// OldestOpenPhase is the first phase that a copy may still be charged to. The ledgers of earlier ones are about to go.
func (b *Barrier) OldestOpenPhase() int64 { return b.Phase() - keptPhases + 2 }

// JudgeBefore closes the accounts of the phases before one, and returns those that were sent more than they expect.
func (b *Barrier) JudgeBefore(phase int64) (surpluses []*mbarrier.Ledger) {
	for ; b.judged < phase; b.judged++ {
		if l := b.Ledger(b.judged); l != nil && l.SurplusBytes() > 0 {
			surpluses = append(surpluses, l)
		}
	}
	return surpluses
}

// Untouched reports whether the current phase has had no arrival, and neither lacks bytes nor has too many.
func (b *Barrier) Untouched() bool { return b.Pending() == b.Count() && b.TxCount() == 0 }
