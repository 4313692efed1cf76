package mbarrier

// keptPhases is how many ledgers a barrier remembers, the current one included.
const keptPhases = 4

// Totals sums arrivals and bytes, over one phase or over a barrier's life.
type Totals struct {
	Arrivals       int64
	ExpectedBytes  int64
	CompletedBytes int64
}

// Ledger is the account of one phase. CompletedBytes counts the bytes that landed while the phase was current.
// SentBytes counts those of the copies that were meant for the phase, even if they landed in another.
type Ledger struct {
	Phase int64
	Totals
	SentBytes int64
	Senders   []Sender
}

// Sender sums the copies that one source line, in the CTA of one cluster rank, sent to a phase.
type Sender struct {
	Rank   int
	Site   int32
	Copies int
	Bytes  int64
}

// SurplusBytes is how much more the phase was sent than it expects so far.
func (l *Ledger) SurplusBytes() int64 { return max(l.SentBytes-l.ExpectedBytes, 0) }

// Send records that a copy is meant for the phase. It changes only the ledger, and not the barrier's tx-count.
func (l *Ledger) Send(rank int, site int32, bytes int) {
	l.SentBytes += int64(bytes)
	for i := range l.Senders {
		if s := &l.Senders[i]; s.Rank == rank && s.Site == site {
			s.Copies++
			s.Bytes += int64(bytes)
			return
		}
	}
	l.Senders = append(l.Senders, Sender{rank, site, 1, int64(bytes)})
}

func (l *Ledger) reset(phase int64) { *l = Ledger{Phase: phase, Senders: l.Senders[:0]} }

// Ledger gives the account of the current phase or of one of the three before it, else nil.
func (b *Barrier) Ledger(phase int64) *Ledger {
	if phase < 0 || phase > b.phase || phase <= b.phase-keptPhases {
		return nil
	}
	return &b.ledgers[phase%keptPhases]
}

// Totals sums every phase since Init.
func (b *Barrier) Totals() Totals { return b.total }

func (b *Barrier) current() *Ledger { return &b.ledgers[b.phase%keptPhases] }
