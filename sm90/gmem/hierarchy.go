package gmem

import (
	"cmp"

	"github.com/hopsim/hopsim/sim"
)

// MaxCycles is the length of the longest launch. A Hierarchy can represent times a little past it.
const MaxCycles sim.Cycles = 4_000_000_000

// Config is the shape and speed of a Hierarchy. Rates are bytes per SM cycle.
type Config struct {
	// GPCOfSM gives each SM's GPC. Even GPCs sit by one L2 partition and odd ones by the other.
	GPCOfSM []int
	// SMLoadRate is what L1 can fetch; SMReadRate is the port that it shares with TMA.
	SMLoadRate, SMReadRate, SMWriteRate float64
	// SMLoadLines is how many lines an L1 can have on their way, or 0 for any number.
	SMLoadLines               int
	GPCReadRate, GPCWriteRate float64
	// Each partition holds up to MergeLines reads for MergeCycles, or a miss until its data has come, so that others can join them.
	MergeLines  int
	MergeCycles sim.Cycles
	// MergeReads is how many reads one access can serve.
	MergeReads uint8

	// VictimWays is how many of a set's oldest lines L1 and L2 choose among, when one must leave. 0 means 1.
	VictimWays          int
	L2Bytes             int64
	L2Slices            int
	SliceRate, LinkRate float64
	// SliceWriteRate is what a slice takes in, or 0 for SliceRate.
	SliceWriteRate float64
	// AtomicCycles is the time between two atomics on one line.
	AtomicCycles float64
	// LinkHeaderBytes is what a write carries over the link beside its data.
	LinkHeaderBytes float64

	Channels    int
	ChannelRate float64
	// A channel loses ActivateCycles to open a row, and TurnaroundCycles to each burst of WriteBurstBytes between reads.
	ActivateCycles, TurnaroundCycles, WriteBurstBytes float64
	// Each bank is out for RefreshCycles of every RefreshPeriodCycles.
	RefreshCycles, RefreshPeriodCycles sim.Cycles

	// L2HitCycles is a load's whole latency for a hit in its own partition; the other two add to it.
	L2HitCycles, FarCycles, HBMCycles sim.Cycles
	// A sender stalls while its SM's write port is more than PortQueueCycles behind, or anything further on QueueCycles.
	PortQueueCycles, QueueCycles sim.Cycles
}

// Traffic counts bytes in whole sectors.
type Traffic struct {
	L2Read, L2Written, DRAMRead, DRAMWritten int64
	// L2Merged is the part of L2Read that joined another read.
	L2Merged int64
}

// Timing is the answer to a request.
type Timing struct {
	// Accepted is when the queues have room for it, and its sender may go on.
	Accepted sim.Cycles
	// Done is when a read's data is back at the SM, or a write has reached its home in L2.
	Done sim.Cycles
}

// Request is an access to one line.
type Request struct {
	SM int
	// Now is the time of the current event, and At the time of the request, which may be later. A sender that is
	// well ahead gives by how much as Lead, and is taken to meet the queues that it would meet now.
	Now, At, Lead sim.Cycles
	Address       uint64
	Sectors       Sectors
	Multicast     bool
}

// Hierarchy times requests. A request queues at every resource on its way at once: it waits for the one with the
// longest backlog, then takes the latency of its path. So the slowest resource sets the rate, and no line needs an event.
//
// Deprecated: this is a part of the machine, whose timing changes with the model. Use sm90.Device.Run.
type Hierarchy struct {
	Traffic Traffic

	config     Config
	turnover   Turnover
	sms        []smPorts
	gpcs       []ports
	partitions [2]partition
	// atomics makes those on one line take turns. Lines that share one are too few to matter.
	atomics [1024]sim.Resource
	// The work of one sector on each kind of resource.
	smLoad, smRead, smWrite, gpcRead, gpcWrite, slice, link, channel sim.Work
	sliceWrite, atomic, linkHeader, activate, turnaround, burst      sim.Work
}

type ports struct{ read, write sim.Resource }

type smPorts struct {
	ports
	load, misses sim.Resource
	l1           cache
	gpc          *ports
	partition    *partition
	gpcBit       uint64
}

type partition struct {
	coalescer coalescer
	tags      cache
	slices    []sim.Resource
	link      sim.Resource // towards the other partition
	channels  []channel
}

// New returns a Hierarchy with cold caches.
//
// Deprecated: this is a part of the machine, whose timing changes with the model. Use sm90.Device.Run.
func New(c Config) *Hierarchy {
	c.VictimWays = min(max(c.VictimWays, 1), ways)
	sector := func(rate float64) sim.Work { return sim.WorkOf(SectorBytes / rate) }
	h := &Hierarchy{
		config: c, sms: make([]smPorts, len(c.GPCOfSM)), gpcs: make([]ports, len(c.GPCOfSM)),
		smLoad: sector(c.SMLoadRate), smRead: sector(c.SMReadRate), smWrite: sector(c.SMWriteRate),
		gpcRead: sector(c.GPCReadRate), gpcWrite: sector(c.GPCWriteRate),
		slice: sector(c.SliceRate), link: sector(c.LinkRate), channel: sector(c.ChannelRate),
		sliceWrite: sector(cmp.Or(c.SliceWriteRate, c.SliceRate)), atomic: sim.WorkOf(c.AtomicCycles),
		linkHeader: sim.WorkOf(c.LinkHeaderBytes / c.LinkRate), activate: sim.WorkOf(c.ActivateCycles),
		turnaround: sim.WorkOf(c.TurnaroundCycles), burst: sim.WorkOf(c.WriteBurstBytes / c.ChannelRate),
	}
	for i, gpc := range c.GPCOfSM {
		h.sms[i] = smPorts{gpc: &h.gpcs[gpc], partition: &h.partitions[gpc%2], gpcBit: 1 << gpc}
	}
	for i := range h.partitions {
		h.partitions[i] = partition{
			coalescer: make(coalescer, max(c.MergeLines, 1)),
			tags:      newCache(c.L2Bytes / 2), slices: make([]sim.Resource, c.L2Slices/2), channels: make([]channel, c.Channels/2),
		}
	}
	return h
}

// Clone gives a Hierarchy that has what this one would keep for its next launch.
func (h *Hierarchy) Clone() *Hierarchy {
	c := New(h.config)
	c.turnover = h.turnover
	for i := range c.partitions {
		copy(c.partitions[i].tags.sets, h.partitions[i].tags.sets)
		copy(c.partitions[i].channels, h.partitions[i].channels)
	}
	return c
}

// BeginLaunch empties every queue and L1, and zeroes the counts. L2 keeps its lines.
func (h *Hierarchy) BeginLaunch() {
	h.Traffic = Traffic{}
	clear(h.atomics[:])
	clear(h.gpcs)
	for i := range h.sms {
		h.sms[i] = smPorts{gpc: h.sms[i].gpc, partition: h.sms[i].partition, gpcBit: h.sms[i].gpcBit}
	}
	for i := range h.partitions {
		p := &h.partitions[i]
		clear(p.slices)
		clear(p.coalescer)
		for j := range p.channels {
			p.channels[j].bus = sim.Resource{}
		}
		p.link = sim.Resource{}
	}
}

// RestartClock makes every line in L2 ready from cycle 0 on, so that the next launch may start there.
func (h *Hierarchy) RestartClock() {
	for i := range h.partitions {
		for j := range h.partitions[i].tags.sets {
			ways := &h.partitions[i].tags.sets[j]
			for way := range ways {
				ways[way] &= 1<<readyShift - 1
			}
		}
	}
}

// FlushL2 drops every line, and writes nothing back.
func (h *Hierarchy) FlushL2() {
	for i := range h.partitions {
		clear(h.partitions[i].tags.sets)
	}
}

// home is the partition that owns a line: the XOR of address bits 12, 13, 15, 17, 19 and the page bits
// (lomolisso/h100-microbench). The page bits are assumed to be those of the virtual address.
func home(l line) int {
	const mask = (1<<12 | 1<<13 | 1<<15 | 1<<17 | 1<<19 | 0x3ffff<<21) / LineBytes
	// Each hexadecimal digit gets the parity of its own bits, and the product sums those in its highest digit.
	x := uint32(l) & mask
	x ^= x >> 1
	x ^= x >> 2
	return int(x & 0x1111_1111 * 0x1111_1111 >> 28 & 1)
}

// Load reads through an L1 of l1Bytes, or past it if l1Bytes is 0. For a hit, Done is the later of At and the line's fill.
func (h *Hierarchy) Load(r Request, l1Bytes int) Timing {
	sm := &h.sms[r.SM]
	if l1Bytes == 0 {
		r.At = max(r.At, sm.load.Use(r.Now, sim.Work(r.Sectors.Count())*h.smLoad)+r.Lead)
		t := h.Read(r, 0)
		if h.config.SMLoadLines > 0 {
			// Little's law: a miss holds one of the SM's entries until its data is back. Time in the queues
			// further on does not count, since an SM that is short of entries would not have let them grow.
			latency := min(t.Done-r.At, h.config.L2HitCycles+h.config.FarCycles+h.config.HBMCycles)
			held := sim.Work(latency) * sim.Cycle / sim.Work(h.config.SMLoadLines)
			wait := max(sm.misses.Use(r.Now, held)+r.Lead-r.At, 0)
			t = Timing{Accepted: max(t.Accepted, r.At+wait-h.config.QueueCycles), Done: t.Done + wait}
		}
		return t
	}
	e, accepted := h.claimInL1(&r, l1Bytes)
	t := Timing{Accepted: accepted, Done: r.At}
	if r.Sectors&e.valid() != 0 {
		t.Done = max(t.Done, e.readyAt())
	}
	r.Sectors &^= e.valid()
	if r.Sectors != 0 {
		miss := h.Load(r, 0)
		e.fill(r.Sectors, miss.Done)
		t = Timing{Accepted: max(accepted, miss.Accepted), Done: max(t.Done, miss.Done)}
	}
	return t
}

// Receive charges an SM's port for a multicast that another SM of its GPC read, and returns when it is served.
func (h *Hierarchy) Receive(sm int, now sim.Cycles, sectors int) sim.Cycles {
	return h.sms[sm].read.Use(now, sim.Work(sectors)*h.smRead)
}

// Prefetch brings sectors into the L2 partition of an SM.
func (h *Hierarchy) Prefetch(r Request, fetchBytes int) Timing {
	return h.fetchBlock(h.sms[r.SM].partition, &r, fetchBytes)
}

// Write sends sectors to L2: a copy stays in the SM's partition, and the home keeps them dirty.
// Of the sectors, partial are not written whole, and partialBytes is what those receive.
func (h *Hierarchy) Write(r Request, partial Sectors, partialBytes int) Timing {
	sm, n, p := &h.sms[r.SM], sim.Work(r.Sectors.Count()), h.locate(r.Address)
	h.Traffic.L2Written += int64(n) * SectorBytes
	sent := sm.write.Use(r.Now, n*h.smWrite)
	served := max(sent, sm.gpc.write.Use(r.Now, n*h.gpcWrite))
	latency, work := h.config.L2HitCycles/2, sliceWork(n, h.sliceWrite)
	owner := &h.partitions[home(p.line)]
	if near := sm.partition; near != owner {
		e, at := h.visit(near, r.Now, p, work)
		e.fill(r.Sectors&^partial, 0)
		served = max(served, at, near.link.Use(r.Now, n*h.link+h.linkHeader))
		latency += h.config.FarCycles / 2
	}
	e, at := h.visit(owner, r.Now, p, work)
	e.write(r.Sectors, partial, partialBytes)
	sent, served = sent+r.Lead, max(r.At, r.Lead+max(served, at))
	return Timing{Accepted: max(sent-h.config.PortQueueCycles, served-h.config.QueueCycles), Done: served + latency}
}

// Modify is an atomic or a reduction, done at the line's home. Turns counts its sectors, each once for every
// lane that waits for another on the same bytes. Done is when the old value is back at the SM.
func (h *Hierarchy) Modify(r Request, turns int) Timing {
	sm, n, l := &h.sms[r.SM], sim.Work(r.Sectors.Count()), lineOf(r.Address)
	h.Traffic.L2Written += int64(n) * SectorBytes
	r.At = max(r.At, r.Lead+max(sm.write.Use(r.Now, n*h.smWrite), sm.gpc.write.Use(r.Now, n*h.gpcWrite)))
	latency := h.config.L2HitCycles
	owner := &h.partitions[home(l)]
	if owner != sm.partition {
		r.At = max(r.At, r.Lead+sm.partition.link.Use(r.Now, n*h.link+h.linkHeader))
		latency += h.config.FarCycles
	}
	t := h.fetch(owner, &r, 0)
	e, at := h.visit(owner, r.Now, h.locate(r.Address), sliceWork(n, h.sliceWrite))
	e.write(r.Sectors, 0, 0)
	work := sim.Work(turns) * h.atomic / n
	began := h.atomics[scale(mix(uint32(l)), len(h.atomics))].Use(r.Now, work)
	at = r.Lead + max(at, began+sim.Cycles((work-h.atomic)/sim.Cycle))
	return Timing{Accepted: max(t.Accepted, at-h.config.QueueCycles), Done: max(t.Done, at) + latency}
}

// Busy is the cycles of work that each kind of resource has taken, as a mean over its units.
// Ports give their busier direction, over the SMs and GPCs that had traffic.
type Busy struct {
	SMPort, GPCPort, Slices, Link, HBM float64
	// Atomics is the time that the busiest line has spent on them.
	Atomics float64
}

// Busy reports the work since BeginLaunch.
func (h *Hierarchy) Busy() Busy {
	var b Busy
	var sms, gpcs float64
	for i := range h.sms {
		if sm := &h.sms[i]; sm.read.Busy()+sm.write.Busy() > 0 {
			b.SMPort += max(sm.load.Busy(), sm.read.Busy(), sm.write.Busy())
			sms++
		}
		if gpc := &h.gpcs[i]; gpc.read.Busy()+gpc.write.Busy() > 0 {
			b.GPCPort += max(gpc.read.Busy(), gpc.write.Busy())
			gpcs++
		}
	}
	b.SMPort /= max(sms, 1)
	b.GPCPort /= max(gpcs, 1)
	for i := range h.atomics {
		b.Atomics = max(b.Atomics, h.atomics[i].Busy())
	}
	for i := range h.partitions {
		p := &h.partitions[i]
		b.Link = max(b.Link, p.link.Busy())
		for j := range p.slices {
			b.Slices += p.slices[j].Busy() / float64(2*len(p.slices))
		}
		for j := range p.channels {
			b.HBM += p.channels[j].bus.Busy() / float64(2*len(p.channels))
		}
	}
	return b
}
