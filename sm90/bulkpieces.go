package sm90

import (
	"slices"

	"github.com/hopsim/hopsim/internal/hostcache"
	"github.com/hopsim/hopsim/internal/hostvector"
	"github.com/hopsim/hopsim/sm90/gmem"
	"github.com/hopsim/hopsim/sm90/internal/record"
	"github.com/hopsim/hopsim/tma"
)

// tmaUnits is the copies that are under way in the TMA units of all SMs.
type tmaUnits struct {
	queues []tmaQueue // one for each SM
	maps   decodedMaps
	// issued counts the copies so far.
	issued int64
	// skipsBytes is set once nothing depends on the bytes of copies, so that they take their time and move none.
	skipsBytes bool
	copies     pool[bulkCopy]
	pieces     pool[piece]
	// Scratch: the lines of a piece, what it writes and what it loads, and a tensor map.
	lines      []record.Line
	written    record.BulkWrite
	parts      []storedPart
	loaded     []byte
	descriptor [tensorMapBytes]byte
}

func newTMAUnits(m *machine) tmaUnits {
	u := tmaUnits{queues: make([]tmaQueue, m.device.preset.SMs()), maps: decodedMaps{}}
	for sm := range u.queues {
		u.queues[sm] = tmaQueue{m: m, sm: sm}
	}
	return u
}

// tmaQueue is one SM's copies that have not been sent in full. The unit works through them in order, a piece at a time.
// The pieces land in any order.
type tmaQueue struct {
	m      *machine
	sm     int
	copies []*bulkCopy
}

func (q *tmaQueue) add(c *bulkCopy) {
	q.copies = append(q.copies, c)
	c.startAt = c.warp.clock.Bulk(&c.Bulk, len(q.copies))
	if len(q.copies) == 1 {
		q.m.queue.Push(max(c.startAt, q.m.chip.TMAFreeAt(q.sm)), q)
	}
}

// fire sends the next piece of the first copy.
func (q *tmaQueue) fire() {
	m, c := q.m, q.copies[0]
	p := c.cutPiece()
	switch {
	case !p.moves:
	case c.Kind == record.BulkStore:
		p.readShared(c.Offset)
	case c.Kind == record.BulkRemote:
		p.readShared(c.SourceOffset)
	}
	if p.moves {
		m.spend(p.bytes*max(len(c.targets), 1)/bytesPerWork, 1)
	}
	t := p.send()
	m.loops.Charge(c.iteration)
	m.queue.Push(t.Done, p)
	if c.Kind == record.BulkStore {
		c.member.landsAt = max(c.member.landsAt, t.Done)
		if p.moves {
			c.unwritten = append(c.unwritten, p)
		}
	}

	if c.allSent() {
		q.copies = slices.Delete(q.copies, 0, 1)
		if c.Kind == record.BulkStore {
			c.member.hasRead = true
			wakeGroupWaits(c.warp, BulkGroup)
		}
	}
	if len(q.copies) > 0 {
		m.queue.Push(max(m.chip.TMAFreeAt(q.sm), t.Accepted, q.copies[0].startAt), q)
	}
}

// cutPiece takes the copy's next runs. A rehearsal has no time to spread them over, so it takes them all.
func (c *bulkCopy) cutPiece() *piece {
	m := c.m
	endRun, bytes := len(c.Runs), c.bytes
	if m.rehearsal == nil {
		endRun, bytes = m.chip.CutPiece(&c.Bulk, c.nextRun)
	}
	p := m.tma.pieces.get()
	p.copy, p.runs, p.firstRun, p.bytes, p.moves, p.data = c, c.Runs[c.nextRun:endRun], c.nextRun, bytes, !m.tma.skipsBytes, p.data[:0]
	c.nextRun = endRun
	c.piecesInFlight++
	return p
}

// piece is a part of a bulk copy in flight. It reads shared memory when it is sent, and global memory when it lands.
type piece struct {
	copy *bulkCopy
	// runs are those of the copy from firstRun on.
	runs     []tma.Run
	firstRun int
	bytes    int
	// moves is set unless it only takes the time of those bytes.
	moves bool
	// data is what it has read of shared memory.
	data []byte
}

// send times the piece's journey.
func (p *piece) send() gmem.Timing {
	c, m := p.copy, p.copy.m
	r := record.Piece{Origin: c.Origin, Copy: &c.Bulk, Bytes: p.bytes}
	if c.Kind != record.BulkRemote && m.rehearsal == nil {
		m.tma.lines = p.appendLines(m.tma.lines[:0])
		r.Lines = m.tma.lines
	}
	m.spend(len(r.Lines), workOfLine)
	m.observers.emit(&r)
	if m.rehearsal != nil {
		return gmem.Timing{}
	}
	return m.chip.SendPiece(&r)
}

func (p *piece) readShared(offset uint32) {
	p.data = slices.Grow(p.data, p.bytes)[:p.bytes]
	if p.isDense() {
		p.copy.source.Read(p.data, offset+p.runs[0].Shared, p.copy.Swizzle)
		return
	}
	rest := p.data
	for _, r := range p.runs {
		p.copy.source.Read(rest[:r.Bytes], offset+r.Shared, p.copy.Swizzle)
		rest = rest[r.Bytes:]
	}
}

// isDense reports whether the piece has runs, and they follow each other in shared memory.
func (p *piece) isDense() bool {
	if len(p.runs) == 0 {
		return false
	}
	last := &p.runs[len(p.runs)-1]
	return int(last.Shared+last.Bytes-p.runs[0].Shared) == p.bytes
}

// appendLines appends the lines of global memory that the piece touches. A store's overhang is one request with its row.
func (p *piece) appendLines(lines []record.Line) []record.Line {
	for i := 0; i < len(p.runs); i++ {
		r := p.runs[i]
		if i+1 < len(p.runs) && p.runs[i+1].Kind == tma.Overhang && r.Kind == tma.Inside {
			i++
			r.Bytes += p.runs[i].Bytes
		}
		if r.Kind != tma.Outside {
			lines = record.AppendLines(lines, 0, r.Global, int(r.Bytes))
		}
	}
	return lines
}

// fire lands the piece.
func (p *piece) fire() {
	c := p.copy
	m := c.m
	switch {
	case !p.moves:
	case c.Kind == record.BulkLoad:
		p.landLoad()
	case c.Kind == record.BulkStore:
		p.landStore()
	case c.Kind == record.BulkRemote && len(p.runs) > 0:
		combine(c.targets[0][c.Offset+p.runs[0].Shared:][:p.bytes], p.data, c.reduce, c.elementType)
	}
	c.piecesInFlight--
	last, credit := c.piecesInFlight == 0 && c.allSent(), p.bytes
	if last {
		// The lost bytes have been reported. They are credited all the same, because a deadlock would hide that finding.
		credit += c.lostBytes
	}
	if m.observers.steps != nil && len(c.barriers) > 0 {
		m.observers.steps.Consume(m.chip.Now, &record.Landing{Origin: c.Origin, Copy: &c.Bulk, FirstRun: p.firstRun, Bytes: p.bytes, CreditBytes: credit})
	}
	for _, b := range c.barriers {
		if m.rehearsal == nil {
			m.chip.LandPiece(&c.Bulk, b.ID.Rank, p.bytes)
		}
		b.land(c.warp, Op{Site: SiteID(c.Site), Lanes: c.Lanes}, credit)
	}
	m.tma.pieces.put(p)
	if last {
		c.finish()
	}
}

func (p *piece) landLoad() {
	c := p.copy
	data := p.readGlobal()
	for _, memory := range c.targets {
		if p.isDense() {
			memory.Write(c.Offset+p.runs[0].Shared, c.Swizzle, data)
			continue
		}
		rest := data
		for _, r := range p.runs {
			memory.Write(c.Offset+r.Shared, c.Swizzle, rest[:r.Bytes])
			rest = rest[r.Bytes:]
		}
	}
}

// readGlobal gives the bytes of a load's runs, in scratch space.
func (p *piece) readGlobal() []byte {
	m, tensorMap := p.copy.m, p.copy.Box.Map
	m.tma.loaded = slices.Grow(m.tma.loaded[:0], p.bytes)[:p.bytes]
	rounds := tensorMap != nil && tensorMap.RoundsOnLoad()
	var b *gmem.Buffer
	for i, at := 0, 0; i < len(p.runs); i++ {
		r := &p.runs[i]
		data := m.tma.loaded[at : at+int(r.Bytes)]
		at += len(data)
		if r.Kind != tma.Inside {
			tensorMap.Fill(data)
			continue
		}
		if b == nil || !b.Holds(r.Global, len(data)) {
			b = m.global.memory.Find(r.Global, len(data))
		}
		b.Read(data, int64(r.Global-b.Address))
		if rounds {
			tma.RoundTF32(data)
		}
	}
	return m.tma.loaded
}

// landStore writes the piece's bytes, unless a fence has done so.
func (p *piece) landStore() {
	c := p.copy
	if i := slices.Index(c.unwritten, p); i >= 0 {
		c.unwritten = slices.Delete(c.unwritten, i, i+1)
		p.writeGlobal()
	}
}

// writeGlobal stores or reduces the piece's bytes.
func (p *piece) writeGlobal() {
	c, u := p.copy, &p.copy.m.tma
	var b *gmem.Buffer
	end, at := uint64(0), 0
	for i := range p.runs {
		r := &p.runs[i]
		first := at
		at += int(r.Bytes)
		if r.Kind == tma.Outside {
			continue
		}
		if r.Global < end {
			// The rows of a tensor may overlap.
			p.writeParts()
		}
		end = r.Global + uint64(r.Bytes)
		if b == nil || !b.Holds(r.Global, int(r.Bytes)) {
			b = c.m.global.memory.Find(r.Global, int(r.Bytes))
		}
		for address := r.Global; address < end; {
			to := b.From(int64(address - b.Address))
			to = to[:min(len(to), int(end-address))]
			// The rows lie far apart, so each is a miss of the host's.
			hostcache.FetchBytes(to)
			u.parts = append(u.parts, storedPart{to, first})
			u.written.Runs = append(u.written.Runs, record.WrittenRun{Address: address, Bytes: len(to)})
			address, first = address+uint64(len(to)), first+len(to)
		}
	}
	p.writeParts()
}

// storedPart is some bytes of one page of global memory, and the place of their new values in a piece's data.
type storedPart struct {
	memory []byte
	first  int
}

// writeParts writes the parts that writeGlobal has gathered, and tells the observers.
func (p *piece) writeParts() {
	c, u := p.copy, &p.copy.m.tma
	r, wanted := &u.written, c.m.observers.wantGlobalChanges()
	changes, filled := slices.Grow(r.Changes[:0], record.ChangesLength(p.bytes)+len(u.parts)), 0
	changes = changes[:cap(changes)]
	for i := range u.parts {
		to := u.parts[i].memory
		data := p.data[u.parts[i].first:][:len(to)]
		if wanted {
			hostvector.Differences(changes[filled:], data, to)
			filled += record.ChangesLength(len(to))
		}
		combine(to, data, c.reduce, c.elementType)
	}
	r.Origin, r.Number, r.Changes = c.Origin, c.Number, changes[:filled]
	if wanted {
		c.warp.emit(r)
	}
	u.parts, r.Runs = u.parts[:0], r.Runs[:0]
}
