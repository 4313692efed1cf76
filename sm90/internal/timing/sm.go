package timing

import (
	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/sm90/internal/record"
	"github.com/hopsim/hopsim/smem"
)

// Schedulers is the number of warp schedulers in an SM. Each has a tensor core.
const Schedulers = 4

// SM is the resources of one streaming multiprocessor. Those that warps reach while they run ahead of the chip are
// calendars, which take requests out of order.
type SM struct {
	chip  *Chip
	index int
	used  bool
	// throttled is set once it has run a wgmma, under whose load the clock drops.
	throttled bool

	nextScheduler int
	schedulers    [Schedulers]sim.Calendar
	// dataPipe serves one wavefront in a cycle, for shared memory and L1 alike.
	dataPipe    sim.Calendar
	l1Tags      sim.Calendar
	tensorCores sim.Calendar
	// send and receive are its ports to the other SMs of the GPC, which share the crossbar.
	send, receive sim.Resource
	crossbar      *sim.Resource
	tma           tmaUnit
}

// takeScheduler hands the schedulers out to new warps in turn.
func (s *SM) takeScheduler() *sim.Calendar {
	scheduler := &s.schedulers[s.nextScheduler%Schedulers]
	s.nextScheduler++
	return scheduler
}

// serveWavefronts queues wavefronts for the data pipe, and returns the cycle after the last.
func (s *SM) serveWavefronts(at sim.Cycles, wavefronts int) sim.Cycles {
	return s.dataPipe.Use(s.chip.Now, at, sim.Work(wavefronts)*sim.Cycle)
}

// serveBytes is serveWavefronts for TMA and wgmma, which use every bank in each wavefront.
func (s *SM) serveBytes(at sim.Cycles, bytes int) sim.Cycles {
	cycle := sim.Cycle
	if s.throttled {
		cycle = s.chip.config.ThrottledCycle
	}
	return s.dataPipe.Use(s.chip.Now, at, sim.Work(bytes)*cycle/(smem.Banks*smem.BankBytes))
}

// lookUpTags queues a request's lines for L1's tag stage, and returns the cycle in which it begins on them.
func (s *SM) lookUpTags(at sim.Cycles, lines int) sim.Cycles {
	work := max(sim.Work(lines)*s.chip.config.L1Tag, sim.Cycle)
	end := s.l1Tags.Use(s.chip.Now, at, work)
	return max(at, end-sim.Cycles((work+sim.Cycle-1)/sim.Cycle))
}

// fetchTags has the host fetch the L2 tags of some lines together, if there are several. It changes no result.
func (s *SM) fetchTags(lines []record.Line) {
	for i := 0; i < len(lines) && len(lines) > 1; i++ {
		s.chip.Memory.Warm(s.index, lines[i].Address)
	}
}

// sendTo queues a message for the network, which moves data 32 bytes at a time, and returns when service starts.
// The two SMs of a cluster of 2 are neighbours, and need not cross their GPC.
func (s *SM) sendTo(to *SM, dataBytes, overheadBytes int) sim.Cycles {
	const flitBytes = 32
	now, config := s.chip.Now, &s.chip.config
	bytes := sim.Work((dataBytes+flitBytes-1)/flitBytes*flitBytes + overheadBytes)
	served := max(s.send.Use(now, bytes*config.SendByte), to.receive.Use(now, bytes*config.ReceiveByte))
	if s.chip.Ranks > 2 {
		served = max(served, s.crossbar.Use(now, bytes*config.CrossbarByte))
	}
	return served
}

func (s *SM) addBusy(b *Busy) {
	for i := range s.schedulers {
		b[IssueSlots] += s.schedulers[i].Busy() / Schedulers
	}
	b[DataPipe] += s.dataPipe.Busy()
	b[L1Tags] += s.l1Tags.Busy()
	b[TensorCores] += s.tensorCores.Busy()
	b[TMAUnit] += max(s.tma.engine.Busy(), s.tma.multicast.Busy())
	b[DSMEM] += max(s.send.Busy(), s.receive.Busy(), s.crossbar.Busy())
}
