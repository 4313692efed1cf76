package sm90

import (
	"errors"
	"fmt"
	"math/bits"

	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/tma"
)

// Alignments of bulk copies, in bytes.
const (
	bulkAlignment      = 16
	tensorAlignment    = 128
	tensorMapAlignment = 64
)

// The runs of a plain copy end on multiples of longestPlainRun bytes in global memory, so that no line is split between two.
const longestPlainRun = 1024

// bulkPlanner checks the operands of a bulk copy, and fills in the copy's runs, offsets and barriers.
// Its methods that give a bool report whether the launch can go on.
type bulkPlanner struct {
	*Bulk
	warp *Warp
	op   Op
	copy *bulkCopy
	// footprintBytes is what the copy spans in shared memory.
	footprintBytes int
	// decoded is the tensor map, once it has been read. In a replay it is given, and checked says that global memory,
	// which is not there, need not be looked at.
	decoded *decodedMap
	checked bool
}

func (p *bulkPlanner) plan() bool {
	if p.Kind > BulkPrefetch || p.Multicast && p.Kind != BulkLoad || p.Rank > 0 && p.Kind == BulkRemote ||
		p.Reduce != 0 && (p.Kind == BulkLoad || p.Kind == BulkPrefetch) {
		p.warp.Refuse(p.op.Site, errors.New("sm_90 has no such bulk copy: only loads multicast, only plain copies go to another CTA, and loads do not reduce"))
		return false
	}
	return p.planRuns() && p.checkReduction() && (p.Kind == BulkPrefetch || p.planShared())
}

func (p *bulkPlanner) planRuns() bool {
	if p.Rank > 0 {
		return p.planTensorRuns()
	}
	return p.planPlainRuns()
}

// report adds a finding about the copy, in the name of its thread.
func (p *bulkPlanner) report(f sim.Finding) {
	f.Message = p.warp.Thread(p.op.Lanes.First()) + ": " + f.Message
	p.warp.Report(p.op.Site, f)
}

// fail reports a fault that stops the launch, and returns false.
func (p *bulkPlanner) fail(f sim.Finding) bool {
	p.report(f)
	p.warp.m.log.Stopped = true
	return false
}

func (p *bulkPlanner) bad(what string) badAddress {
	return badAddress{p.warp, p.op.Lanes.First(), what}
}

func (p *bulkPlanner) checkReduction() bool {
	if p.Reduce == 0 {
		return true
	}
	form := tma.ReduceGlobal
	if p.Rank > 0 {
		form = tma.ReduceTensor
	} else if p.Kind == BulkRemote {
		form = tma.ReduceShared
	}
	if err := tma.CheckReduce(p.Reduce, p.copy.elementType, form); err != nil {
		return p.fail(sim.Finding{Code: sim.Trap, Message: err.Error()})
	}
	return true
}

func (p *bulkPlanner) planPlainRuns() bool {
	w, c := p.warp, p.copy
	if p.Bytes < 0 || p.Bytes > MaxSharedBytes && p.Kind != BulkPrefetch {
		return p.fail(sim.Finding{Code: sim.OutOfBounds, Message: fmt.Sprintf("a %s of %d bytes cannot fit in shared memory", c.Name(), p.Bytes)})
	}
	c.TxBytes, c.lostBytes = p.Bytes, p.Bytes%bulkAlignment
	moved := p.Bytes - c.lostBytes
	p.footprintBytes = moved
	if c.lostBytes != 0 {
		p.report(sim.Finding{
			Code:    sim.Misaligned,
			Message: fmt.Sprintf("a %s of %d bytes is not a multiple of 16; the chip loses its last %d bytes, %d..%d", c.Name(), p.Bytes, c.lostBytes, moved, p.Bytes-1),
			Fix:     fmt.Sprintf("copy %d bytes, and move the other %d with plain loads and stores", moved, c.lostBytes),
		})
	}
	if p.Kind != BulkRemote && moved > 0 && !p.checked {
		switch b := w.Memory().Find(p.Global, moved); {
		case b == nil && p.Kind == BulkPrefetch:
			return true
		case b == nil:
			w.Fault(p.op.Site, p.bad(c.Name()).outsideGlobal(p.Global, p.Bytes))
			return false
		case p.Global%bulkAlignment != 0:
			w.Report(p.op.Site, p.bad(c.Name()).misalignedGlobal(b, p.Global, bulkAlignment))
		}
	}
	for done := 0; done < moved; {
		n := min(moved-done, longestPlainRun-int((p.Global&^(bulkAlignment-1)+uint64(done))%longestPlainRun))
		c.Runs = append(c.Runs, tma.Run{Global: p.Global + uint64(done), Shared: uint32(done), Bytes: uint32(n)})
		done += n
	}
	return true
}

// planShared checks the copy's shared addresses and finds the barriers of its receivers.
func (p *bulkPlanner) planShared() bool {
	w, c := p.warp, p.copy
	target, offset := p.locate(p.Shared)
	if target == nil {
		return false
	}
	c.Offset = offset
	source := target
	if p.Kind == BulkRemote {
		source, c.SourceOffset = p.locate(p.Source)
		if source == nil {
			return false
		}
		if target == w.cta && p.Reduce == 0 {
			p.report(sim.Finding{Code: sim.Trap, Severity: sim.Warning, Message: "a shared-to-shared bulk copy goes to its own CTA; PTX allows only another"})
		}
	}
	switch {
	case p.Kind != BulkLoad && source != w.cta:
		return p.fail(sim.Finding{Code: sim.Trap, Message: fmt.Sprintf("the source of a %s must lie in its own CTA, not in rank %d", c.Name(), source.rank)})
	case p.Kind == BulkStore:
		return true
	case p.Multicast:
		return p.findMulticastBarriers()
	}
	return p.findBarrierIn(target)
}

// locate checks one shared range of the copy. On a fault it gives nil.
func (p *bulkPlanner) locate(address uint32) (*cta, uint32) {
	w := p.warp
	target, offset := w.cta.locate(address, p.footprintBytes)
	if target == nil {
		w.Fault(p.op.Site, p.bad(p.copy.Name()).outsideShared(address, p.footprintBytes))
		return nil, 0
	}
	alignment := bulkAlignment
	if p.Rank > 0 {
		alignment = tensorAlignment
	}
	if int(offset)%alignment != 0 {
		w.Report(p.op.Site, p.bad(p.copy.Name()).misalignedShared(offset, alignment))
	}
	return target, offset
}

func (p *bulkPlanner) findBarrierIn(target *cta) bool {
	if home := p.warp.RankOf(p.Barrier); home != target.rank && home < len(target.cluster.ctas) {
		return p.fail(sim.Finding{
			Code: sim.BarrierMisuse, Message: fmt.Sprintf("a %s writes to rank %d but completes on a barrier in rank %d", p.copy.Name(), target.rank, home),
			Fix: "map the barrier's address to the same CTA as the destination",
		})
	}
	return p.addReceiver(p.Barrier)
}

func (p *bulkPlanner) findMulticastBarriers() bool {
	ranks := len(p.warp.cta.cluster.ctas)
	all := uint16(1<<ranks - 1)
	if p.Mask == 0 {
		return p.fail(sim.Finding{Code: sim.MulticastMask, Message: "the multicast mask is empty", Fix: fmt.Sprintf("set a bit for each receiver; %#b is the whole cluster", all)})
	}
	if beyond := p.Mask &^ all; beyond != 0 {
		f := sim.Finding{
			Code:    sim.MulticastMask,
			Message: fmt.Sprintf("multicast mask %#b sets bit %d, but a cluster of %d has ranks 0 to %d", p.Mask, bits.TrailingZeros16(beyond), ranks, ranks-1),
			Fix:     fmt.Sprintf("the largest valid mask is %#b", all),
		}
		if beyond == p.Mask {
			return p.fail(f)
		}
		p.report(f)
	}
	for rank := range Lanes(p.Mask & all).All() {
		if !p.addReceiver(MapShared(p.Barrier, rank)) {
			return false
		}
	}
	return true
}

func (p *bulkPlanner) addReceiver(barrier uint32) bool {
	operand := mbarrierOperand{warp: p.warp, op: p.op, address: barrier}
	b := operand.lookUp()
	if b == nil {
		// Naming the copy is slow, so it waits until there is a fault to word.
		operand.what = "a " + p.copy.Name()
		b = operand.findInCluster()
	}
	p.copy.barriers = append(p.copy.barriers, b)
	return b != nil
}
