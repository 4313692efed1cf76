package sm90

//lint:file-ignore SA1019 gmem.Hierarchy is deprecated only for users.

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"sync"

	"github.com/hopsim/hopsim/internal/hostcache"
	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/sm90/gmem"
	"github.com/hopsim/hopsim/sm90/internal/dispatch"
	"github.com/hopsim/hopsim/sm90/internal/timing"
)

const (
	// A warp's turn ends once it has written shortTurn entries, so that the replay need not wait for a long CTA to end.
	// But a CTA that ends in one turn passes its storage and its verdict on to the next. On a chip of crowdedWarps that
	// counts for more, so there a turn may take longTurn, for as long as the CTAs do end and leave little to hold.
	shortTurn, longTurn = 512, 1 << 16
	crowdedWarps        = 1024
	// A reel is sent once it has reelEntries, and the rehearsal may be ahead by reelsAhead.
	reelEntries = 8192
	reelsAhead  = 64
)

// rehearsal is the first phase of a launch. Its CTAs take turns, as many of them as the chip would hold.
// Most end in their first turn, and leave their storage in the host's cache for the next.
type rehearsal struct {
	m *machine
	// waiting is the CTAs that are due a turn, the next one first.
	waiting []waitingCTA
	// turnEntries is shortTurn or longTurn.
	turnEntries int
	// tilesBegun counts the tiles that the CTAs have come to.
	tilesBegun int64
	take       *take
	reel       reel
	spares     sync.Pool
	scripts    knownScripts
	stores     storeGuesses

	// reels is closed when the goroutine ends. GivenUp then says why it ended early, and failure describes its panic.
	reels            chan reel
	cancel           context.CancelFunc
	givenUp, failure string
}

// waitingCTA has no cluster and no take until it has had a turn.
type waitingCTA struct {
	index   int64
	cluster *cluster
	take    *take
}

// reel is consecutive takes, with the launch's sites and its progress after them.
type reel struct {
	takes       []*take
	entries     int
	sites       []sim.Site
	done, total int64
}

func newRehearsal(d *Device, l Launch, o Options) (*rehearsal, error) {
	// Its findings are never shown, so the host need not hear of a stray address twice.
	o.host().ExplainAddress = nil
	m, config, err := setUpMachine(d, l, o)
	if err != nil {
		return nil, err
	}
	r := &rehearsal{m: m, reels: make(chan reel, reelsAhead)}
	m.rehearsal = r
	// Rare operations still go through the timing model, so it is given a chip of one SM on which they take no time.
	memory := d.preset.memoryConfig()
	memory.GPCOfSM, memory.L2Bytes = []int{0}, 0
	m.chip.Begin(timing.Config{GPCOfSM: memory.GPCOfSM}, gmem.New(memory), timing.Launch{Ranks: 1, Stalls: &m.observers})
	m.dispatcher = dispatch.New(dispatch.Config{
		GPCOfSM: memory.GPCOfSM, UsableSMs: []int{1}, Ranks: 1, CTAsPerSM: d.preset.ResidentClusters(1, config.CTAsPerSM),
		Clusters: config.Clusters, Items: config.Items,
		Start: func(index int64, _ []int, _ sim.Cycles) { r.waiting = append(r.waiting, waitingCTA{index: index}) },
	})
	m.dispatcher.Begin(0, config.Items, 0)
	r.turnEntries = shortTurn
	if len(r.waiting)*l.warps() >= crowdedWarps {
		r.turnEntries = longTurn
	}
	return r, nil
}

// start runs the rehearsal on a goroutine of its own.
func (r *rehearsal) start(ctx context.Context) {
	ctx, r.cancel = context.WithCancel(ctx)
	go func() {
		defer close(r.reels)
		defer func() {
			// The caller of the launch can recover only from a panic on its own goroutine.
			if v := recover(); v != nil {
				r.failure = fmt.Sprintf("sm90: %v\n%s", v, debug.Stack())
			}
		}()
		if err := r.run(ctx); err != nil {
			r.givenUp = err.Error()
		}
	}()
}

// await returns once the goroutine has ended, with the reason if it gave up.
func (r *rehearsal) await() (givenUp string) {
	for range r.reels {
	}
	if failure := r.failure; failure != "" {
		r.failure = ""
		panic(failure)
	}
	return r.givenUp
}

// stop ends the rehearsal and its checker, however far they have come.
func (r *rehearsal) stop() {
	defer r.m.observers.stop()
	r.cancel()
	r.await()
}

// giveUp stops the machine as a refusal does.
func (r *rehearsal) giveUp(reason string) { r.m.log.Refuse(0, errors.New(reason)) }

func (r *rehearsal) run(ctx context.Context) error {
	m := r.m
	for len(r.waiting) > 0 {
		next := r.waiting[0]
		r.waiting = r.waiting[1:]
		r.turn(next)
		switch {
		case m.log.Err != nil:
			return m.log.Err
		case m.log.Stopped:
			return errors.New("a finding")
		case r.reel.entries < reelEntries && len(r.waiting) > 0:
			continue
		}
		if err := r.sendReel(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (r *rehearsal) sendReel(ctx context.Context) error {
	m := r.m
	if m.log.Any() || m.observers.doubtful() {
		return errors.New("a finding")
	}
	r.reel.sites = m.names.Sites
	r.reel.done, r.reel.total = m.progress()
	if m.dispatcher.Persistent() {
		r.reel.done = r.tilesBegun
	}
	r.reels <- r.reel
	r.reel = reel{takes: make([]*take, 0, len(r.reel.takes))}
	return ctx.Err()
}

// noteTile is told that a CTA has a tile in a turn. The first CTA may run far ahead, so the dispatcher's latest tile
// says nothing of how far a rehearsal has come.
func (r *rehearsal) noteTile(cl *cluster, turn int64) {
	if more := turn + 1 - cl.tilesBegun; more > 0 {
		cl.tilesBegun += more
		r.tilesBegun += more
		r.m.watchdog.spin.Made()
	}
}

// turn runs a CTA until each of its warps has ended, has written enough, or waits for one that has.
func (r *rehearsal) turn(c waitingCTA) {
	m := r.m
	t, _ := r.spares.Get().(*take)
	if t == nil {
		t = new(take)
	}
	*t = take{lines: t.lines, own: t.own, calls: t.calls[:0], previous: c.take, spares: &r.spares}
	r.take, c.take = t, t
	hostcache.FetchRoom(t.lines.words[:0], 0, min(cap(t.lines.words), reelEntries))
	r.stores.fetch(m.global.memory)
	if c.cluster == nil {
		c.cluster = m.clusters.take()
		c.cluster.begin(c.index, []int{0}, 0)
	}
	block := &c.cluster.ctas[0]
	t.players = block.liveWarps
	for i := range block.warps {
		w := &block.warps[i]
		w.tape.TurnEntries = r.turnEntries
		if w.Ready() != 0 && !w.queued {
			w.schedule()
		}
	}
	if m.queue.Len() == 0 {
		r.giveUp("a deadlock")
	}
	for m.queue.Len() > 0 && !m.log.Stopped {
		now, e := m.queue.Pop()
		m.chip.Now = now
		e.fire()
		m.spend(1, workOfEvent)
		m.watchdog.afterEvent()
		if m.watchdog.spin.MayBeEndless() {
			r.giveUp("no progress")
		}
	}

	t.gather(block.warps, &r.scripts)
	r.reel.takes, r.reel.entries = append(r.reel.takes, t), r.reel.entries+t.size()
	if block.liveWarps > 0 {
		r.waiting = append(r.waiting, c)
	}
	if block.liveWarps > 0 || t.heldSize() > 2*shortTurn*len(block.warps) {
		r.turnEntries = shortTurn
	}
}
