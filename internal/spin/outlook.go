package spin

import (
	"context"
	"log"
)

// Looper is the code of a warp whose loops can be seen.
type Looper interface {
	// Outlook looks ahead along the loops of one of the warp's threads, and changes nothing in the simulation.
	// It is called between steps, and gives no answer if none of the warp's threads is running.
	Outlook(Question) (o Outlook, answered bool)
}

// Question says how far to look.
type Question struct {
	// Budget is the work that may go on each loop.
	Budget Work
	// Far is set if that is enough to judge a loop by its end not being in sight.
	Far bool
	// Since is the work from which a loop's coming nearer to its end counts as recent.
	Since Work
}

// Outlook is the worst that can be told of a thread's loops.
type Outlook struct {
	Prospect Prospect
	// Site is that of the loop, and Reason says what was seen of it.
	Site   int32
	Reason string
}

// Prospect says whether a loop will end.
type Prospect uint8

// The prospects, from the best to the worst.
const (
	// Fair is for a loop that there is no reason to doubt.
	Fair Prospect = iota
	// Doubtful is for one that cannot be told from a long one that ends.
	Doubtful
	// Hopeless is for one that would end only by chance, and not soon.
	Hopeless
	// Endless is for one that is proved to be so.
	Endless
)

// NextQuestion gives what to ask the running warp. Most looks are glances. A far one is due once no warp has ended for
// maxIdleWork, and again each time that this span has doubled.
func (p *Progress) NextQuestion() Question {
	q := Question{Budget: GlanceWork, Since: p.Work - maxIdleWork}
	if p.Work-p.warpEndedAt >= maxIdleWork<<p.farLooks {
		q.Budget, q.Far = farLookWork, true
	}
	return q
}

// Answered notes that a question has had its answer.
func (p *Progress) Answered(q Question) {
	if q.Far {
		p.farLooks++
	}
}

// InDoubt reports whether the launch has run for long enough that its user should hear of a Doubtful loop. Most endless
// loops have been stopped by then.
func (p *Progress) InDoubt() bool { return p.farLooks > 1 }

// LongUnsure is InDoubt for a launch whose loops cannot be seen.
func (p *Progress) LongUnsure() bool { return p.Work-p.madeAt > 2*maxIdleWork }

type listenerKey struct{}

// WithListener has each launch under a context tell a function of its first Doubtful loop. Launches that run side by
// side may call it at once.
func WithListener(ctx context.Context, tell func(doubt string)) context.Context {
	return context.WithValue(ctx, listenerKey{}, tell)
}

// Listener gives that function, or else one that writes to the standard logger.
func Listener(ctx context.Context) func(doubt string) {
	if tell, ok := ctx.Value(listenerKey{}).(func(string)); ok {
		return tell
	}
	return func(doubt string) { log.Print("hopsim: ", doubt) }
}
