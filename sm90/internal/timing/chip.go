package timing

//lint:file-ignore SA1019 gmem.Hierarchy is deprecated only for users.

import (
	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/sm90/gmem"
	"github.com/hopsim/hopsim/sm90/internal/record"
)

// Config is a preset's numbers in the units of the simulation. sm90.Preset describes them.
type Config struct {
	GPCOfSM []int

	// Latencies.
	Shared, L1, L2Hit, CpAsync, ProxyFence                     sim.Cycles
	MBarrierInit, MBarrierArrive, MBarrierExpect, MBarrierWait sim.Cycles
	NamedBarrier, ClusterBarrier, DSMEM, CTATurnover, Tensor   sim.Cycles
	TMAIssue, TMAStart, TMATensor, TMADescriptor, Multicast    sim.Cycles

	// The backlogs at which a sender stalls.
	LSUQueue, TensorQueue sim.Cycles
	TMAQueueCopies        int

	// What one item takes of its resource.
	NamedBarrierWarp, L1Tag, DispatchCTA, WarpLaunch sim.Work
	TMAByte, SendByte, ReceiveByte, CrossbarByte     sim.Work
	MulticastByte, ThrottledCycle                    sim.Work
	TensorFLOPPerCycle, MMASyncFLOPPerCycle          float64

	DSMEMHeaderBytes, DSMEMRequestBytes int
}

// Launch is what timing needs to know of a launch.
type Launch struct {
	// Start is the cycle at which it begins.
	Start          sim.Cycles
	L1Bytes, Ranks int
	// JitterSeed is sm90.Options.Schedule.
	JitterSeed uint64
	Stalls     StallListener
}

// StallListener is told of each stall, with the fields of a record.Stall.
type StallListener interface {
	Stall(warp *record.Origin, site record.SiteID, since, until sim.Cycles)
}

// Chip is the resources of the whole GPU during one launch.
type Chip struct {
	// Now is the cycle of the event that is being handled. Warps may be ahead of it.
	Now sim.Cycles
	// End is the latest cycle so far at which a CTA has ended or a write has reached L2.
	End sim.Cycles
	// Issued counts the issue slots that the schedulers have served.
	Issued int64
	Launch
	Memory *gmem.Hierarchy

	config    Config
	jitter    jitter
	sms       []SM
	crossbars []sim.Resource // one for each GPC
	dispatch  sim.Resource
	// placed has the SM of each rank, for each slot.
	placed [][]*SM
}

// Begin readies the chip and its memory hierarchy for a launch. The chip must not be copied afterwards.
func (c *Chip) Begin(config Config, memory *gmem.Hierarchy, l Launch) {
	*c = Chip{Now: l.Start, End: l.Start, Launch: l, Memory: memory, config: config, jitter: newJitter(l.JitterSeed)}
	c.sms, c.crossbars = make([]SM, len(config.GPCOfSM)), make([]sim.Resource, len(config.GPCOfSM))
	for i, gpc := range config.GPCOfSM {
		c.sms[i] = SM{chip: c, index: i, crossbar: &c.crossbars[gpc]}
	}
	memory.BeginLaunch()
}

// BeginCluster puts a cluster on its SMs, which are free from a cycle on. It returns when the CTAs start.
func (c *Chip) BeginCluster(r *record.ClusterBegin, freeAt sim.Cycles) sim.Cycles {
	if r.Slot == len(c.placed) {
		c.placed = append(c.placed, make([]*SM, len(r.SMs)))
	}
	for rank, index := range r.SMs {
		c.placed[r.Slot][rank] = &c.sms[index]
		c.sms[index].used = true
	}
	backlog := c.dispatch.Use(c.Now, sim.Work(len(r.SMs))*c.config.DispatchCTA) - c.Now
	return freeAt + backlog
}

// EndCTA notes the cycle at which a CTA's last warp ended, and returns when its place on the SM is free again.
func (c *Chip) EndCTA(at sim.Cycles) sim.Cycles {
	c.End = max(c.End, at)
	return max(at, c.Now) + c.config.CTATurnover
}

// smOf gives the SM of a rank, in the cluster that a record comes from.
func (c *Chip) smOf(from record.Origin, rank int) *SM { return c.placed[from.Slot][rank] }

// SMsUsed is the number of SMs that have had a CTA.
func (c *Chip) SMsUsed() (n int) {
	for i := range c.sms {
		if c.sms[i].used {
			n++
		}
	}
	return n
}

// Resource is a kind of contended hardware.
type Resource int

// The kinds of resource, and their number.
const (
	HBM Resource = iota
	L2
	L2Link
	GPCPort
	SMPort
	DataPipe
	L1Tags
	TMAUnit
	DSMEM
	IssueSlots
	Dispatch
	TensorCores
	Resources
)

// Busy is the cycles of work that each kind of resource has taken, as a mean over the units that had work.
type Busy [Resources]float64

// Busy reports the work of the launch so far.
func (c *Chip) Busy() Busy {
	var b Busy
	for i := range c.sms {
		c.sms[i].addBusy(&b)
	}
	sms := float64(max(c.SMsUsed(), 1))
	for kind := range b {
		b[kind] /= sms
	}
	memory := c.Memory.Busy()
	b[HBM], b[L2], b[L2Link], b[GPCPort], b[SMPort] = memory.HBM, memory.Slices, memory.Link, memory.GPCPort, memory.SMPort
	b[L2] = max(b[L2], memory.Atomics)
	b[Dispatch] = c.dispatch.Busy()
	return b
}
