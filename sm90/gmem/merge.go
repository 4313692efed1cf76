package gmem

import "github.com/hopsim/hopsim/sim"

// coalescer stands before an L2 partition, and lets a read share the access of an earlier one to the same sectors, while
// that is under way: briefly for a hit, and for a miss until its data has come. It also serves multicasts, which keep their
// entries until their data is back, and so crowd the others out. A read that finds its entry taken goes to L2 alone.
type coalescer []pendingRead

type pendingRead struct {
	line line
	// sectors are those that others can join in.
	sectors Sectors
	// reads is how many the access serves so far.
	reads uint8
	// gpcs has a bit for each GPC that the data is sent to.
	gpcs uint64
	// The entry is taken until freeAt, and the data is back at doneAt.
	freeAt, doneAt sim.Cycles
}

func (c coalescer) entry(l line) *pendingRead { return &c[scale(uint32(l)*golden, len(c))] }

func (c *Config) merges() bool { return c.MergeLines > 0 && c.MergeCycles > 0 && c.MergeReads > 1 }

// Read brings sectors from L2 to an SM. A miss fetches aligned blocks of fetchBytes from HBM, 64 at the least.
func (h *Hierarchy) Read(r Request, fetchBytes int) Timing {
	sm, n, l := &h.sms[r.SM], sim.Work(r.Sectors.Count()), lineOf(r.Address)
	h.Traffic.L2Read += int64(n) * SectorBytes
	r.At = max(r.At, r.Lead+sm.read.Use(r.Now, n*h.smRead))
	e, sentAt := sm.partition.coalescer.entry(l), r.At
	taken := sentAt < e.freeAt
	joins := taken && e.line == l && r.Sectors&^e.sectors == 0 && !r.Multicast
	if !joins || e.gpcs&sm.gpcBit == 0 {
		r.At = max(r.At, r.Lead+sm.gpc.read.Use(r.Now, n*h.gpcRead))
	}
	if joins {
		h.Traffic.L2Merged += int64(n) * SectorBytes
		e.gpcs |= sm.gpcBit
		e.reads++
		if e.reads >= h.config.MergeReads {
			e.freeAt = 0
		}
		return Timing{Accepted: r.At - h.config.QueueCycles, Done: max(e.doneAt, r.At+h.config.L2HitCycles)}
	}
	t := h.fetchBlock(sm.partition, &r, fetchBytes)
	// A miss keeps its entry for as long as its data takes to reach the partition, not counting the queues on the way.
	held := max(h.config.MergeCycles, t.Done-(t.Accepted+h.config.QueueCycles))
	t.Done += h.config.L2HitCycles
	if r.Multicast {
		*e = pendingRead{freeAt: max(e.freeAt, t.Done)}
	} else if !taken && h.config.merges() {
		e.line, e.sectors, e.reads, e.gpcs, e.freeAt, e.doneAt = l, r.Sectors, 1, sm.gpcBit, sentAt+held, t.Done
	}
	return t
}
