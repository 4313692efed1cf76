package timing

import (
	"slices"

	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/sm90/gmem"
	"github.com/hopsim/hopsim/sm90/internal/record"
)

// pieceWork is how much of the unit's time makes one piece of a copy: 2 KiB, or 16 short rows.
const pieceWork = 16 * sim.Cycle

// tmaUnit is the timing of an SM's copy engine.
type tmaUnit struct {
	engine sim.Resource
	// multicast is the path of its copies to other SMs.
	multicast sim.Resource
	// maps is its cache of descriptors: the addresses of the tensor maps that it fetched last.
	maps    [16]uint64
	nextMap int
}

// fetchMap puts a tensor map in the unit's cache, and reports whether it had to be fetched.
func (u *tmaUnit) fetchMap(address uint64) bool {
	if slices.Contains(u.maps[:], address) {
		return false
	}
	u.maps[u.nextMap%len(u.maps)] = address
	u.nextMap++
	return true
}

// AwaitBulkIssue stalls the warp until it can issue another bulk copy.
func (w *Warp) AwaitBulkIssue(site record.SiteID) { w.Stall(site, w.nextBulkAt) }

// Bulk returns the earliest cycle at which the TMA unit can start on a copy. Queued is the length of the unit's queue
// with this copy in it. If that is too long, the warp stalls for as long as the excess would take to send.
func (w *Warp) Bulk(r *record.Bulk, queued int) sim.Cycles {
	config := &w.chip.config
	start := r.At + config.TMAStart + w.chip.jitter.delay(copyOneIn)
	if r.Box.Map != nil {
		start += config.TMATensor
		if w.sm.tma.fetchMap(r.Box.MapAddress) {
			start += config.TMADescriptor
		}
	}
	w.nextBulkAt = r.At + config.TMAIssue
	excess := max(queued-config.TMAQueueCopies, 0)
	w.Stall(r.Site, r.At+sim.Cycles(sim.Work(excess*r.TxBytes)*config.TMAByte/sim.Cycle))
	return start
}

// TMAFreeAt is when the TMA unit of an SM is done with the pieces that it has begun.
func (c *Chip) TMAFreeAt(sm int) sim.Cycles { return c.sms[sm].tma.engine.Free() }

// CutPiece has the TMA unit take the next piece of a copy, from one of its runs on. It returns the end of the piece's
// runs, and their size. A piece is whole rows, and a row takes a cycle at the least.
func (c *Chip) CutPiece(r *record.Bulk, firstRun int) (endRun, bytes int) {
	engine := &c.smOf(r.Origin, r.Rank).tma.engine
	if r.Box.Whole {
		each := c.rowWork(r.Box.RowBytes)
		rows := min(int((pieceWork+each-1)/each), len(r.Runs)-firstRun)
		engine.Use(c.Now, sim.Work(rows)*each)
		return firstRun + rows, rows * r.Box.RowBytes
	}
	work, rowBytes := sim.Work(0), 0
	for endRun = firstRun; endRun < len(r.Runs) && work < pieceWork; endRun++ {
		runBytes := int(r.Runs[endRun].Bytes)
		bytes += runBytes
		rowBytes += runBytes
		if r.Box.Map == nil || rowBytes == r.Box.RowBytes {
			work += c.rowWork(rowBytes)
			rowBytes = 0
		}
	}
	engine.Use(c.Now, work)
	return endRun, bytes
}

func (c *Chip) rowWork(bytes int) sim.Work { return max(sim.Work(bytes)*c.config.TMAByte, sim.Cycle) }

// SendPiece times a piece's journey. The unit can send the next piece once this one is accepted.
func (c *Chip) SendPiece(p *record.Piece) gmem.Timing {
	sm := c.smOf(p.Origin, p.Rank)
	var t gmem.Timing
	switch p.Copy.Kind {
	case record.BulkLoad:
		t = sm.requestPiece(p)
		t.Done = sm.deliver(p, t.Done)
	case record.BulkStore:
		sm.serveBytes(c.Now, p.Bytes)
		t = sm.requestPiece(p)
		c.End = max(c.End, t.Done)
	case record.BulkRemote:
		sm.serveBytes(c.Now, p.Bytes)
		t.Accepted = sm.sendTo(c.smOf(p.Origin, p.Copy.Receivers[0].Rank), p.Bytes, 0)
		t.Done = max(t.Accepted, sm.send.Free()) + c.config.DSMEM
	case record.BulkPrefetch:
		t = sm.requestPiece(p)
	}
	t.Done += c.jitter.delay(messageOneIn)
	return t
}

// LandPiece takes a receiver's banks for the bytes that land there. That delays its threads, and never the copy.
func (c *Chip) LandPiece(r *record.Bulk, rank, bytes int) {
	c.smOf(r.Origin, rank).serveBytes(c.Now, bytes)
}

// requestPiece sends a piece's lines through the memory hierarchy.
func (s *SM) requestPiece(p *record.Piece) gmem.Timing {
	memory, bulk := s.chip.Memory, p.Copy
	promotedBytes := 0
	if bulk.Box.Map != nil {
		promotedBytes = bulk.Box.Map.L2Promotion.Bytes()
	}
	// A piece that is all fill has no lines, and still has to reach shared memory.
	all := gmem.Timing{Done: s.chip.Now + s.chip.config.Shared}
	request := gmem.Request{SM: s.index, Now: s.chip.Now, At: s.chip.Now}
	request.Multicast = bulk.Multicast && len(bulk.Receivers) > 1
	for i := range p.Lines {
		line := &p.Lines[i]
		request.Address, request.Sectors = line.Address, line.Sectors
		var t gmem.Timing
		switch {
		case bulk.Kind == record.BulkLoad:
			t = memory.Read(request, promotedBytes)
		case bulk.Kind == record.BulkPrefetch:
			t = memory.Prefetch(request, promotedBytes)
		case bulk.Reduces:
			t = memory.Modify(request, line.Sectors.Count())
		default:
			partial, partialBytes := line.Partial()
			t = memory.Write(request, partial, partialBytes)
		}
		all = gmem.Timing{Accepted: max(all.Accepted, t.Accepted), Done: max(all.Done, t.Done)}
	}
	return all
}

// deliver returns when a piece of a load, which would be back at this SM at a cycle, lands in all of its receivers.
// It is read from L2 once, but queues at the port of each other receiver.
func (s *SM) deliver(p *record.Piece, done sim.Cycles) sim.Cycles {
	c, leavesSM := s.chip, false
	for _, receiver := range p.Copy.Receivers {
		if receiver.Rank == p.Rank {
			continue
		}
		leavesSM = true
		served := c.Memory.Receive(c.smOf(p.Origin, receiver.Rank).index, c.Now, record.CountSectors(p.Lines))
		done = max(done, served+c.config.L2Hit)
	}
	if p.Copy.Multicast && leavesSM {
		s.tma.multicast.Use(c.Now, sim.Work(p.Bytes)*c.config.MulticastByte)
		done = max(done, s.tma.multicast.Free()+c.config.L2Hit) + c.config.Multicast
	}
	return done
}

// PrefetchTensorMap puts a descriptor in the TMA unit's cache.
func (w *Warp) PrefetchTensorMap(address uint64) { w.sm.tma.fetchMap(address) }

// WriteTensorMap sends a descriptor to L2, from a cycle on.
func (w *Warp) WriteTensorMap(address uint64, at sim.Cycles) {
	request := gmem.Request{SM: w.sm.index, Now: w.chip.Now, At: at, Address: address, Sectors: gmem.SectorsOf(address, record.TensorMapBytes)}
	w.writtenAt = max(w.writtenAt, w.chip.Memory.Write(request, 0, 0).Done)
}

// AcquireTensorMap stalls the warp for a round trip to L2.
func (w *Warp) AcquireTensorMap(site record.SiteID, at sim.Cycles) {
	w.Stall(site, at+w.chip.config.L2Hit)
}
