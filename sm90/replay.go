package sm90

import (
	"errors"

	"github.com/hopsim/hopsim/internal/hostcache"
	"github.com/hopsim/hopsim/internal/tape"
	"github.com/hopsim/hopsim/sm90/internal/record"
)

// maxHeldEntries bounds the tapes that wait to be played. They pile up if some warps take much longer over an entry than others.
const maxHeldEntries = 12 << 20

var (
	errNoMoreTape  = errors.New("the rehearsal has given up")
	errTooMuchTape = errors.New("too much tape is waiting")
)

// replay is the Program of the second phase of a launch.
type replay struct {
	reels     <-chan reel
	newPlayer func() tape.Player[*Warp]
	// idlePlayers has those that no warp needs, the last in use last.
	idlePlayers []tape.Player[*Warp]
	progress    func(done, total int64)
	// firstTakes has that of each CTA which is yet to start, and starting that of the CTA which is starting.
	firstTakes  []*take
	starting    *take
	heldEntries int
	// Scratch.
	access record.CpAsync
	lines  [WarpSize]record.Line
}

// player is the Stepper of a warp in a replay.
type player struct {
	// entries and lines are what is left of the warp's part of take. NextLine is the first of lines, or 0.
	entries, lines []tape.Entry
	nextLine       uint64
	// shares is set if other takes have the same entries, so that the host's cache holds them.
	shares bool
	// front is nil between steps if nothing is under way. The next step then takes one that is in the host's cache.
	front tape.Player[*Warp]
	// ready is when the result of its last load is.
	ready Token
	// owed is a YieldAndCompute that has yielded and is yet to compute, or else 0.
	owed tape.Entry
	// registers is nil until the tape names one.
	registers *[tape.Registers]Token
	w         *Warp
	take      *take
	replay    *replay
}

// Start is called for the CTAs in the order of the grid, which is that of their first takes.
func (r *replay) Start(w *Warp) Stepper {
	if w.Index() == 0 {
		r.starting = r.nextFirstTake(w.m)
	}
	p, _ := w.code.(*player)
	if p == nil {
		p = &player{w: w, replay: r}
	}
	if p.registers != nil {
		clear(p.registers[:])
	}
	if r.starting != nil {
		p.begin(r.starting)
	}
	return p
}

// nextFirstTake waits for that of the next CTA. It gives nil if the machine has stopped.
func (r *replay) nextFirstTake(m *machine) *take {
	for len(r.firstTakes) == 0 {
		if !r.receive(m) {
			return nil
		}
	}
	t := r.firstTakes[0]
	r.firstTakes = r.firstTakes[1:]
	// Each warp is about to look at its first line.
	hostcache.FetchSlice(t.lines.words)
	return t
}

func (r *replay) Close() {}

// receive waits for the next reel. If there is none, it stops the machine and returns false.
func (r *replay) receive(m *machine) bool {
	next, running := <-r.reels
	for _, t := range next.takes {
		r.heldEntries += t.heldSize()
	}
	if !running {
		m.log.Refuse(0, errNoMoreTape)
	} else if r.heldEntries > maxHeldEntries {
		m.log.Refuse(0, errTooMuchTape)
	}
	if m.log.Stopped {
		return false
	}
	for _, site := range next.sites[len(m.names.Sites):] {
		m.addSite(site)
	}
	for _, t := range next.takes {
		if t.previous == nil {
			r.firstTakes = append(r.firstTakes, t)
		} else {
			t.previous.next = t
		}
	}
	if r.progress != nil {
		r.progress(next.done, next.total)
	}
	return true
}

func (p *player) begin(t *take) {
	p.take, p.entries, p.shares = t, t.script.of(p.w.Index()), t.sharesScript()
	p.setLines(t.lines.of(p.w.Index()))
}

func (p *player) setLines(lines []tape.Entry) {
	p.lines, p.nextLine = lines, 0
	if len(lines) > 0 {
		p.nextLine = uint64(lines[0])
	}
}

// leaveTake follows the warp's last entry in its take.
func (p *player) leaveTake() {
	t := p.take
	t.players--
	if t.players == 0 {
		p.replay.heldEntries -= t.heldSize()
		t.spares.Put(t)
	}
}

// nextTake moves on to the CTA's next turn, and reports whether there is one.
func (p *player) nextTake() bool {
	for p.take.next == nil {
		if !p.replay.receive(p.w.m) {
			return false
		}
	}
	next := p.take.next
	p.leaveTake()
	p.begin(next)
	return true
}

func (p *player) Step() {
	idle := &p.replay.idlePlayers
	if n := len(*idle); p.front == nil && n > 0 {
		p.front, *idle = (*idle)[n-1], (*idle)[:n-1]
	} else if p.front == nil {
		p.front = p.replay.newPlayer()
	}
	p.playOn()
	if p.w.live == 0 || p.front.Settled(p.w.clock.Now) {
		p.front.Reset()
		p.front, *idle = nil, append(*idle, p.front)
	}
}

// playOn plays until the warp must pause, sleeps or ends.
func (p *player) playOn() {
	if e := p.owed; e != 0 {
		p.owed = 0
		p.w.takeSlots(SiteID(e.Index()), int(e.Number()))
	}
	for p.playTake() && p.nextTake() {
	}
}

// playTake is playOn as far as the end of the take, and reports whether the warp has come there and can go on.
func (p *player) playTake() (goesOn bool) {
	w, next := p.w, 0
	for goesOn = true; goesOn && next < len(p.entries); {
		switch e := p.entries[next]; {
		case e.Kind() >= tape.FrontEnd:
			used, pause := p.front.Play(w, p.entries[next:], p.ready)
			next, goesOn = next+used, !pause
		case e.Kind() >= tape.Compute:
			next, goesOn = p.playTimes(next)
		case e.Kind() == tapeShared:
			site := SiteID(e.Index())
			p.ready = w.clock.OwnShared(site.internal(), w.issue(site), int(e.Number()))
			next++
		default:
			next += 1 + p.play(e, next+1)
			goesOn = w.live != 0 && w.asleep == 0
		}
	}
	if w.live == 0 {
		p.leaveTake()
		return false
	}
	if w.asleep != 0 {
		// A tape has one order, so the warp's other lanes wait too.
		w.Park(w.Ready())
	}
	p.entries = p.entries[next:]
	return goesOn
}

// playTimes plays the entries from a place on that only let time pass. It gives the place of the next, and reports whether
// the warp may go on.
func (p *player) playTimes(next int) (_ int, goesOn bool) {
	for w := p.w; next < len(p.entries); next++ {
		switch e := p.entries[next]; e.Kind() {
		case tape.YieldAndCompute:
			if w.clock.TooEarlyForSM() {
				p.owed = e
				return next + 1, false
			}
			w.takeSlots(SiteID(e.Index()), int(e.Number()))
		case tape.Yield:
			if w.MustYield(Reach(e.Number())) {
				return next + 1, false
			}
		case tape.Loaded:
			register := p.register(e)
			*register = max(*register, p.ready)
		case tape.Stall:
			w.clock.Stall(record.SiteID(e.Index()), *p.register(e))
		case tape.Compute:
			w.Compute(SiteID(e.Index()), int(e.Number()))
		case tape.Hold:
			w.Hold(int(e.Number()))
		default:
			return next, true
		}
	}
	return next, true
}

// register gives the one that an entry names.
func (p *player) register(e tape.Entry) *Token {
	if p.registers == nil {
		p.registers = new([tape.Registers]Token)
	}
	return &p.registers[e.Number()%tape.Registers]
}

// play carries out an entry of the machine's. It is given the place of the words that follow, and says how many are its own.
func (p *player) play(e tape.Entry, rest int) (words int) {
	w, site := p.w, SiteID(e.Index())
	switch e.Kind() {
	case tapeLoad:
		p.readAccess(e)
		p.ready = w.clock.Load(&p.replay.access.GlobalAccess)
	case tapeStore:
		p.readAccess(e)
		w.clock.Store(&p.replay.access.GlobalAccess)
	case tapeCpAsync:
		p.readAccess(e)
		c := w.m.global.cpAsyncs.get()
		c.lanes = 0
		c.send(w, Lanes(p.entries[rest]), w.clock.CpAsync(&p.replay.access))
		return 1
	case tapeBarrier:
		word := p.entries[rest]
		w.Barrier(Op{Site: site, Lanes: Lanes(word)}, int(e.Number()>>1), int(word>>32), e.Number()&1 != 0, 0)
		return 1
	case tapeExit:
		w.Exit(Op{Site: site, Lanes: Lanes(p.entries[rest])})
		return 1
	case tapeCall:
		calls := p.take.calls[e.Index():]
		if len(calls) > 2 {
			hostcache.FetchFunc(&calls[2])
		}
		calls[0](w)
	}
	return 0
}

// readAccess issues a global access, and fills in as much of its record as timing reads.
func (p *player) readAccess(e tape.Entry) {
	r, request := &p.replay.access, lineRequest(e.Number())
	r.Site, r.At, r.BypassL1 = record.SiteID(e.Index()), p.w.issue(SiteID(e.Index())), request.bypassL1()
	r.Lines, r.Wavefronts = p.replay.lines[:request.lines()], request.wavefronts()
	p.setLines(readLines(r.Lines, p.lines))
}

// fetchState has the host fetch what the warp's next step will need.
func (p *player) fetchState() {
	const mostEntries = 24
	if !p.shares {
		hostcache.FetchSlice(p.entries[:min(len(p.entries), mostEntries)])
	}
	if p.front != nil {
		p.front.Fetch()
	}
	if p.registers != nil {
		hostcache.Fetch(p.registers)
	}
	if w := p.w; p.nextLine != 0 {
		hostcache.Fetch(&p.lines[0])
		if p.nextLine&isStored == 0 {
			w.m.chip.Memory.WarmL1(w.cta.sm, p.nextLine)
		}
		w.m.chip.Memory.Warm(w.cta.sm, p.nextLine)
	}
}
