package tape

import "context"

// Trial lets a test choose how launches run, and tells it how they did.
type Trial struct {
	// Lockstep rules two phases out. Otherwise they are tried for a launch of any size.
	Lockstep bool
	// Replayed counts the launches that ended in two phases, and GivenUp has the reason of each that began so and did not.
	Replayed int
	GivenUp  []string
}

type trialKey struct{}

// WithTrial gives a context under which launches follow a trial. They must not run at the same time.
func WithTrial(ctx context.Context, t *Trial) context.Context {
	return context.WithValue(ctx, trialKey{}, t)
}

// TrialOf gives a context's trial, or nil.
func TrialOf(ctx context.Context) *Trial {
	t, _ := ctx.Value(trialKey{}).(*Trial)
	return t
}
