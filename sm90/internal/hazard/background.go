package hazard

import (
	"fmt"
	"runtime/debug"
	"slices"
	"sync/atomic"

	"github.com/hopsim/hopsim/internal/hostcache"
	"github.com/hopsim/hopsim/internal/spin"
	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/sm90/internal/names"
	"github.com/hopsim/hopsim/sm90/internal/record"
)

// The machine may be ahead of the checker by leastBatches, and by one more for so many resident warps. That is room
// for the scout to stay ahead of a first wave.
const (
	leastBatches  = 4
	warpsPerBatch = 32
	// keptSpares covers what the machine fills in one turn on a core that it shares with the checker. More are freed.
	keptSpares = 64
)

// Background checks one launch beside the machine, on a goroutine of its own. It is the package's only way in.
//
// The checker gets copies of the records in their order, and tells the machine only its work until the end, so no result
// depends on the number of cores. A launch whose records fit one batch starts no goroutine.
type Background struct {
	launch  *names.Launch
	checker *Checker
	filling *batch

	// Batches go to the goroutine through full, and come back through checked, which it closes when it ends.
	// Both are nil while there is no goroutine.
	full, checked chan *batch
	// spare has those that have come back, the latest last. Unmade is how many more there may be.
	spare  []*batch
	unmade int
	// Work is what the checker has spent, as far as the batches that are certain to have come back: all but the last
	// lag. So it does not depend on the checker's pace. Reported has the figures of those that have come back since.
	Work     spin.Work
	lag      int
	sent     int
	reported []spin.Work
	// abandoned tells the goroutine to skip the batches that are left.
	abandoned atomic.Bool
	// doubtful is set by the goroutine once the checker is.
	doubtful atomic.Bool
	// failure describes a panic of the goroutine.
	failure string
}

// Options describes a launch to its checker.
type Options struct {
	// Strict also reports the proxy fences that PTX asks for and common practice leaves out.
	Strict bool
	// AllowUnwrittenReads leaves out the reads of shared memory that nothing has written.
	AllowUnwrittenReads bool
	// ResidentWarps is the most that run at once.
	ResidentWarps int
}

// NewBackground returns a checker. Call Finish or Stop when the launch is over.
func NewBackground(l *names.Launch, o Options) *Background {
	// The launch's list of sites grows, so the checker has its own view of it.
	k := NewChecker(new(*l), o.Strict)
	k.log.allowsUnwritten = o.AllowUnwrittenReads
	return &Background{launch: l, checker: k, filling: new(batch), unmade: leastBatches - 1 + o.ResidentWarps/warpsPerBatch}
}

// Consume takes the launch's next record.
func (b *Background) Consume(r record.Record) {
	b.filling.add(r)
	b.added()
}

// ConsumeShared is Consume for the commonest record.
func (b *Background) ConsumeShared(r *record.SharedAccess) {
	b.filling.addShared(r)
	b.added()
}

// ConsumeGlobal is Consume for the next commonest.
func (b *Background) ConsumeGlobal(r *record.GlobalAccess) {
	b.filling.addGlobal(r)
	b.added()
}

// briefsTogether is how many records are added between two looks at the batch.
const briefsTogether = 8

func (b *Background) added() {
	if len(b.filling.briefs)%briefsTogether == 0 {
		b.makeRoom()
	}
}

func (b *Background) makeRoom() {
	if b.filling.full() {
		b.handOver()
	}
	hostcache.FetchRoom(b.filling.briefs, 4*briefsTogether, briefsTogether)
}

func (b *Background) handOver() {
	if b.full == nil {
		b.start()
	}
	b.filling.sites = b.launch.Sites
	b.full <- b.filling
	b.filling = b.emptyBatch()
	b.sent++
	if b.sent > b.lag {
		b.Work, b.reported = b.reported[0], b.reported[1:]
	}
}

// emptyBatch prefers the batch that was used last, which the host may still have in its cache.
func (b *Background) emptyBatch() *batch {
	for len(b.checked) > 0 || len(b.spare) == 0 && b.unmade == 0 {
		back, running := <-b.checked
		if !running {
			panic(b.failure)
		}
		b.reported = append(b.reported, back.checkerWork)
		if len(b.spare) < keptSpares {
			b.spare = append(b.spare, back)
		} else {
			b.unmade++
		}
	}
	if len(b.spare) == 0 {
		b.unmade--
		return new(batch)
	}
	last := b.spare[len(b.spare)-1]
	b.spare = b.spare[:len(b.spare)-1]
	last.empty()
	return last
}

func (b *Background) start() {
	full, checked := make(chan *batch, b.unmade+1), make(chan *batch, b.unmade+1)
	b.full, b.checked, b.lag = full, checked, b.unmade
	checker := b.checker
	go func() {
		defer close(checked)
		defer func() {
			// The caller of the launch can recover only from a panic on its own goroutine.
			if v := recover(); v != nil {
				b.failure = fmt.Sprintf("hazard: %v\n%s", v, debug.Stack())
			}
		}()
		check := func(next *batch) {
			if !b.abandoned.Load() {
				checker.consumeBatch(next)
			}
			if checker.doubtful() {
				b.doubtful.Store(true)
			}
			next.checkerWork = checker.work()
			checked <- next
		}
		// The scout leaves the machine a quarter of the batches to fill.
		scout, lead := newScout(checker), cap(full)*3/4
		var held []*batch
		checkUpTo := func(left int) {
			for ; len(held) > left; held = slices.Delete(held, 0, 1) {
				check(held[0])
			}
		}
		for next := range full {
			held = append(held, next)
			if !scout.isDone() && !b.abandoned.Load() {
				scout.follow(next, len(held) >= lead)
			}
			if scout.isDone() {
				lead = 1
			}
			checkUpTo(lead - 1)
		}
		checkUpTo(0)
	}()
}

// Doubtful reports whether the verdict may not be that of a clean launch in every order of its warps. Until Finish, how
// soon that shows depends on the host.
func (b *Background) Doubtful() bool { return b.doubtful.Load() }

// Stop ends the goroutine of a launch whose findings are not wanted. It may also follow Finish.
func (b *Background) Stop() {
	b.abandoned.Store(true)
	b.await()
}

// await ends the goroutine, once it has been through the batches that it was given.
func (b *Background) await() {
	if b.full == nil {
		return
	}
	close(b.full)
	for range b.checked {
	}
	b.full, b.checked = nil, nil
}

// Finish checks the rest of the records. It lists what has been found, and what was not judged or not reported.
func (b *Background) Finish() ([]sim.Finding, sim.NotChecked) {
	b.filling.sites = b.launch.Sites
	if b.full == nil {
		b.checker.consumeBatch(b.filling)
	} else {
		b.full <- b.filling
		b.await()
	}
	if b.failure != "" {
		panic(b.failure)
	}
	findings := b.checker.Findings()
	b.doubtful.Store(b.checker.doubtful())
	return findings, b.checker.NotChecked()
}
