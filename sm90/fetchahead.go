package sm90

import (
	"github.com/hopsim/hopsim/internal/hostcache"
	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/sm90/internal/record"
	"github.com/hopsim/hopsim/tma"
)

// This file has the host fetch what the next events will touch, so that their cache misses overlap. It changes no result.

// fetcher is a Stepper that can have the host fetch its state. Fetching the struct comes first, since the rest is found through it.
type fetcher interface {
	FetchStruct()
	FetchState()
}

// upcoming is the events that have been fetched for, by kind. They lie in the cycles up to until.
type upcoming struct {
	until  sim.Cycles
	events []event
	warps  []*Warp
	queues []*tmaQueue
	pieces []*piece
}

// fetchAhead fetches for a batch of events. Each pass follows the pointers that the one before it fetched.
func (m *machine) fetchAhead() {
	const leastEvents = 12
	u := &m.upcoming
	u.events, u.until = m.queue.Next(u.events, leastEvents)
	u.warps, u.queues, u.pieces = u.warps[:0], u.queues[:0], u.pieces[:0]
	for _, e := range u.events {
		switch e := e.(type) {
		case *Warp:
			hostcache.Fetch(e)
			u.warps = append(u.warps, e)
		case *tmaQueue:
			hostcache.Fetch(e.copies[0])
			u.queues = append(u.queues, e)
		case *piece:
			hostcache.Fetch(e)
			u.pieces = append(u.pieces, e)
		}
	}

	for _, w := range u.warps {
		hostcache.Fetch(&w.cta.mbarriers)
		if code, ok := w.code.(fetcher); ok {
			code.FetchStruct()
		}
	}
	for _, q := range u.queues {
		hostcache.FetchSlice(q.copies[0].nextRuns())
	}
	for _, p := range u.pieces {
		hostcache.Fetch(p.copy)
		if p.moves {
			hostcache.FetchSlice(p.runs)
		}
	}

	for _, w := range u.warps {
		if code, ok := w.code.(fetcher); ok {
			code.FetchState()
		}
	}
	for _, q := range u.queues {
		q.fetchPiece()
	}
	for _, p := range u.pieces {
		p.fetchTargets()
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
