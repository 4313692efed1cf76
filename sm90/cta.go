package sm90

import (
	"github.com/hopsim/hopsim/internal/tape"
	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/sm90/internal/ledger"
	"github.com/hopsim/hopsim/sm90/internal/names"
	"github.com/hopsim/hopsim/sm90/internal/record"
	"github.com/hopsim/hopsim/smem"
)

// clusterSlots is the storage of the resident clusters. It passes from each cluster to a later one, so the host's
// memory follows the size of the chip and not that of the grid.
type clusterSlots struct {
	m         *machine
	all, free []*cluster
}

// start begins the cluster that has an index in the grid, with one CTA on each of some SMs.
func (s *clusterSlots) start(index int64, sms []int, freeAt sim.Cycles) {
	s.take().begin(index, sms, freeAt)
}

// take gives the slot that was freed last, or else a new one.
func (s *clusterSlots) take() (cl *cluster) {
	if n := len(s.free); n > 0 {
		cl, s.free = s.free[n-1], s.free[:n-1]
		return cl
	}
	cl = newCluster(s.m, len(s.all))
	s.all = append(s.all, cl)
	return cl
}

func (s *clusterSlots) liveWarps(yield func(*Warp) bool) {
	for _, cl := range s.all {
		for w := range cl.liveWarps {
			if !yield(w) {
				return
			}
		}
	}
}

// cluster is the CTAs that run together.
type cluster struct {
	m     *machine
	slot  int
	names names.Cluster
	ctas  []cta
	// The cluster keeps its slot until no CTA is running and none of its operations is in flight.
	runningCTAs, inFlight int
	barrier               clusterBarrier
	// phaseEnds counts the phases that its mbarriers have completed.
	phaseEnds ledger.Stamp
	// tilesBegun is its part of rehearsal.tilesBegun.
	tilesBegun int64
}

// cta is one thread block. Like the chip's, its shared memory starts with whatever was left there.
type cta struct {
	cluster   *cluster
	rank, sm  int
	id        Dim3
	memory    smem.Memory
	warps     []Warp
	liveWarps int
	endAt     sim.Cycles
	registers registerPool
	mbarriers []*liveMBarrier
	// invalidated has each offset at which an mbarrier has been invalidated.
	invalidated []uint32
	// warpgroups is nil until the first wgmma or setmaxnreg.
	warpgroups []warpgroup
	guesses    accessGuesses
	named      namedBarriers
}

func newCluster(m *machine, slot int) *cluster {
	cl := &cluster{m: m, slot: slot, ctas: make([]cta, m.launch.Cluster.Count())}
	for rank := range cl.ctas {
		c := &cl.ctas[rank]
		*c = cta{cluster: cl, rank: rank, memory: make(smem.Memory, m.launch.allocatedSharedBytes()), warps: make([]Warp, m.launch.warps())}
		rare := make([]rareState, len(c.warps))
		for i := range c.warps {
			c.warps[i] = Warp{m: m, cta: c, rareState: &rare[i], origin: record.Origin{Slot: slot, Rank: rank, Warp: i}}
			c.warps[i].waits = c.warps[i].firstWait[:0]
			if r := m.rehearsal; r != nil {
				c.warps[i].tape = &warpTape{Writer: tape.Writer{GiveUp: r.giveUp}, rehearsal: r}
			}
		}
	}
	return cl
}

func (cl *cluster) begin(index int64, sms []int, freeAt sim.Cycles) {
	m := cl.m
	r := record.ClusterBegin{
		Origin: record.Origin{Slot: cl.slot}, Index: index, First: m.launch.firstCTA(index), SMs: sms, SharedBytes: len(cl.ctas[0].memory),
	}
	m.observers.emit(&r)
	at := m.chip.BeginCluster(&r, freeAt)
	threads := m.names.Threads()
	cl.names, cl.runningCTAs, cl.phaseEnds, cl.tilesBegun = m.names.ClusterOf(&r), len(cl.ctas), 0, 0
	cl.barrier = clusterBarrier{liveThreads: len(cl.ctas) * threads}
	for rank := range cl.ctas {
		c := &cl.ctas[rank]
		c.id, c.sm, c.liveWarps, c.endAt = cl.names.BlockIdx(rank), sms[rank], len(c.warps), at
		c.registers, c.mbarriers, c.invalidated = registerPool{}, c.mbarriers[:0], c.invalidated[:0]
		c.named.reset()
		for i := range c.warps {
			c.fetchAfter(i)
			c.warps[i].begin(at, min(threads-i*WarpSize, WarpSize))
		}
	}
}

// later runs an action at a cycle, and keeps the cluster in its slot until then.
func (cl *cluster) later(at sim.Cycles, action func()) {
	cl.inFlight++
	cl.m.queue.Push(at, &delayed{cl, action})
}

// delayed is an action on its way to its target.
type delayed struct {
	cluster *cluster
	action  func()
}

func (d *delayed) fire() {
	d.action()
	d.cluster.landed()
}

// landed notes that an operation is no longer in flight.
func (cl *cluster) landed() {
	cl.inFlight--
	cl.freeIfIdle()
}

// freeIfIdle gives up the slot once nothing needs it. The mbarriers stay open until then, because a warp that runs
// ahead of the chip can end its CTA before an arrival that is due earlier has been delivered.
func (cl *cluster) freeIfIdle() {
	cl.m.watchdog.spin.Changed()
	if cl.runningCTAs == 0 && cl.inFlight == 0 {
		cl.closeMBarriers()
		cl.m.clusters.free = append(cl.m.clusters.free, cl)
	}
}

func (cl *cluster) closeMBarriers() {
	for rank := range cl.ctas {
		for _, b := range cl.ctas[rank].mbarriers {
			b.close()
		}
	}
}

func (cl *cluster) liveWarps(yield func(*Warp) bool) {
	for rank := range cl.ctas {
		for i := range cl.ctas[rank].warps {
			if w := &cl.ctas[rank].warps[i]; w.live != 0 && !yield(w) {
				return
			}
		}
	}
}

// origin is that of a record about the whole CTA.
func (c *cta) origin() record.Origin { return record.Origin{Slot: c.cluster.slot, Rank: c.rank} }

// endWarp follows the exit of a warp's last lanes.
func (c *cta) endWarp(w *Warp) {
	r := record.WarpEnd{LastOfCTA: c.liveWarps == 1}
	w.describe(&r.Op, Op{Site: w.site})
	w.clock.End(&r)
	// Only the life of a warp that has run an MMA is counted.
	if r.MMASite == 0 {
		w.m.observers.emitUncounted(&r)
	} else {
		w.emit(&r)
	}
	w.m.watchdog.spin.WarpEnded()
	c.registers.take(w, -w.registers())
	c.liveWarps, c.endAt = c.liveWarps-1, max(c.endAt, r.At)
	if c.liveWarps > 0 {
		c.named.warpHasExited(c, r.At)
		return
	}
	for i := range c.warpgroups {
		c.warpgroups[i].reportSkippedChanges()
		c.warpgroups[i].reportSkippedGroupOps()
	}
	m, sm := w.m, c.sm
	freeAt := m.chip.EndCTA(c.endAt)
	c.cluster.runningCTAs--
	c.cluster.freeIfIdle()
	m.dispatcher.Retire(sm, freeAt)
}

func (c *cta) liveThreads() (n int) {
	for i := range c.warps {
		n += c.warps[i].live.Count()
	}
	return n
}

// locate finds the CTA and the offset that some bytes at a shared address lie in. It gives nil if they lie outside.
func (c *cta) locate(address uint32, bytes int) (*cta, uint32) {
	offset, rank := address&offsetMask, int(address>>rankShift)-1
	if rank >= len(c.cluster.ctas) || offset < SharedBase || int(offset)+bytes > SharedBase+c.cluster.m.launch.SharedBytes {
		return nil, 0
	}
	if rank < 0 {
		return c, offset
	}
	return &c.cluster.ctas[rank], offset
}
