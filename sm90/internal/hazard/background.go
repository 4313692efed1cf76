package hazard

import (
	"fmt"
	"runtime/debug"

	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/sm90/internal/names"
	"github.com/hopsim/hopsim/sm90/internal/record"
)

// batchesInFlight bounds how far the machine runs ahead of the checker.
const batchesInFlight = 4

// Background checks one launch beside the machine, on a goroutine of its own. It is the package's only way in.
//
// The checker gets copies of the records in their order, and tells the machine nothing until the end, so no result
// depends on the number of cores. A launch whose records fit one batch starts no goroutine.
type Background struct {
	launch  *names.Launch
	checker *Checker
	filling *batch

	// Batches go to the goroutine through full, and come back through spare, which it closes when it ends.
	// Both are nil while there is no goroutine.
	full, spare chan *batch
	// failure describes a panic of the goroutine.
	failure string
}

// Options says what a launch's checker reports.
type Options struct {
	// Strict also reports the proxy fences that PTX asks for and common practice leaves out.
	Strict bool
	// AllowUnwrittenReads leaves out the reads of shared memory that nothing has written.
	AllowUnwrittenReads bool
}

// NewBackground returns a checker. Call Finish or Stop when the launch is over.
func NewBackground(l *names.Launch, o Options) *Background {
	// The launch's list of sites grows, so the checker has its own view of it.
	k := NewChecker(new(*l), o.Strict)
	k.log.allowsUnwritten = o.AllowUnwrittenReads
	return &Background{launch: l, checker: k, filling: new(batch)}
}

// Consume takes the launch's next record.
func (b *Background) Consume(r record.Record) {
	b.filling.add(r)
	if b.filling.full() {
		b.handOver()
	}
}

func (b *Background) handOver() {
	if b.full == nil {
		b.start()
	}
	b.filling.sites = b.launch.Sites
	b.full <- b.filling
	b.filling = <-b.spare
	if b.filling == nil {
		panic(b.failure)
	}
	b.filling.empty()
}

func (b *Background) start() {
	full, spare := make(chan *batch, batchesInFlight), make(chan *batch, batchesInFlight)
	for range batchesInFlight - 1 {
		spare <- new(batch)
	}
	b.full, b.spare = full, spare
	checker := b.checker
	go func() {
		defer close(spare)
		defer func() {
			// The caller of the launch can recover only from a panic on its own goroutine.
			if v := recover(); v != nil {
				b.failure = fmt.Sprintf("hazard: %v\n%s", v, debug.Stack())
			}
		}()
		for next := range full {
			checker.consumeBatch(next)
			spare <- next
		}
	}()
}

// Stop ends the goroutine, once it has checked the batches that it was given. It may be called more than once.
func (b *Background) Stop() {
	if b.full == nil {
		return
	}
	close(b.full)
	for range b.spare {
	}
	b.full, b.spare = nil, nil
}

// Finish checks the rest of the records. It lists what has been found, and what was not judged or not reported.
func (b *Background) Finish() ([]sim.Finding, sim.NotChecked) {
	b.Stop()
	if b.failure != "" {
		panic(b.failure)
	}
	b.filling.sites = b.launch.Sites
	b.checker.consumeBatch(b.filling)
	findings := b.checker.Findings()
	return findings, b.checker.NotChecked()
}
