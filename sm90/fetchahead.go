package sm90

import (
	"github.com/hopsim/hopsim/internal/hostcache"
	"github.com/hopsim/hopsim/sm90/internal/record"
	"github.com/hopsim/hopsim/tma"
)

// This file has the host fetch what the next events will touch, so that their cache misses overlap with work.
// It changes no result.

// fetcher is a Stepper that can have the host fetch its state. Fetching the struct comes first, since the rest is found through it.
type fetcher interface {
	FetchStruct()
	FetchState()
}

// fetchAhead comes before each event. An event is fetched in three stages as it comes nearer, each of which follows
// the pointers that the one before it fetched.
func (m *machine) fetchAhead() {
	var room [3]event
	next := (*[3]event)(m.queue.Peek(room[:]))
	switch e := next[2].(type) {
	case *Warp:
		hostcache.Fetch(e)
	case *tmaQueue:
		hostcache.Fetch(e.copies[0])
	case *piece:
		hostcache.Fetch(e)
	}

	switch e := next[1].(type) {
	case *Warp:
		if p, replays := e.code.(*player); replays {
			hostcache.Fetch(p)
			break
		}
		hostcache.Fetch(&e.cta.mbarriers)
		hostcache.Fetch(&e.cta.guesses)
		if code, ok := e.code.(fetcher); ok {
			code.FetchStruct()
		}
	case *tmaQueue:
		hostcache.FetchSlice(e.copies[0].nextRuns())
	case *piece:
		hostcache.Fetch(e.copy)
		if e.moves {
			hostcache.FetchSlice(e.runs)
		}
	}

	switch e := next[0].(type) {
	case *Warp:
		if p, replays := e.code.(*player); replays {
			p.fetchState()
			break
		}
		e.clock.Fetch()
		if code, ok := e.code.(fetcher); ok {
			code.FetchState()
		}
	case *tmaQueue:
		e.fetchPiece()
	case *piece:
		e.fetchTargets()
	}
}

// fetchAfter is for a loop over a CTA's warps, which has come to one.
func (c *cta) fetchAfter(warp int) {
	// A rehearsal's few CTAs stay in the host's cache.
	if warp+2 < len(c.warps) && c.cluster.m.rehearsal == nil {
		hostcache.Fetch(&c.warps[warp+2])
	}
}

// nextRuns guesses the runs of the copy's next piece.
func (c *bulkCopy) nextRuns() []tma.Run {
	const mostRows = 16
	runs, bytes := c.Runs[c.nextRun:], 0
	if c.Box.RowBytes > 0 {
		bytes = c.Box.RowBytes
	} else if len(runs) > 0 {
		bytes = longestPlainRun
	}
	return runs[:min(len(runs), mostRows, usualPieceBytes/max(bytes, 1)+1)]
}

// usualPieceBytes is the size of a piece that has long rows.
const usualPieceBytes = 2048 - 1

func (q *tmaQueue) fetchPiece() {
	c := q.copies[0]
	runs := c.nextRuns()
	if c.Kind == record.BulkRemote || len(runs) == 0 {
		return
	}
	for i := range runs {
		if r := &runs[i]; r.Kind == tma.Inside {
			q.m.chip.Memory.WarmRun(q.sm, r.Global, int(r.Bytes))
		}
	}
	if c.Kind == record.BulkStore && !q.m.tma.skipsBytes {
		fetchShared(c.source, c.Offset, runs)
		if spare := q.m.tma.pieces; len(spare) > 0 {
			hostcache.Fetch(spare[len(spare)-1])
		}
	}
}

func (p *piece) fetchTargets() {
	c := p.copy
	for _, b := range c.barriers {
		hostcache.Fetch(b)
	}
	switch {
	case !p.moves || len(p.runs) == 0:
	case c.Kind == record.BulkLoad:
		for _, memory := range c.targets {
			fetchShared(memory, c.Offset, p.runs)
		}
	case c.Kind == record.BulkStore:
		hostcache.FetchBytes(p.data)
		for i := range p.runs {
			c.m.global.memory.Warm(p.runs[i].Global, int(p.runs[i].Bytes))
		}
	}
}

func fetchShared(memory []byte, offset uint32, runs []tma.Run) {
	last := &runs[len(runs)-1]
	hostcache.FetchBytes(memory[offset+runs[0].Shared : offset+last.Shared+last.Bytes])
}
