package executor

import (
	"fmt"

	"github.com/hopsim/hopsim/internal/ptx/alu"
	"github.com/hopsim/hopsim/internal/ptx/ir"
	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/sm90"
)

// guardOwnCTA makes each instruction check its .shared::cta addresses before it runs. Only mapa can make the address
// of another CTA, so a kernel that has none pays nothing.
func (p *Program) guardOwnCTA() {
	if !p.ir.Has(ir.MapShared) {
		return
	}
	for pc := range p.steps {
		s := &p.steps[pc]
		if len(s.OwnCTA) == 0 {
			continue
		}
		run := s.run
		s.run = func(w *warp, s *step, active lanes) {
			checkOwnCTA(w, s, active)
			run(w, s, active)
		}
	}
}

// checkOwnCTA stops the launch if a .shared::cta address lies in another CTA of the cluster. What mapa gives for the
// executing CTA's own rank is a valid one. The machine reports a rank that the cluster lacks.
func checkOwnCTA(w *warp, s *step, active lanes) {
	own, ranks := w.m.Rank(), int(w.p.binding.Cluster.Count())
	active &= addressingLanes(s)
	for _, operand := range s.OwnCTA {
		value := w.regs.Get(s.Src[operand.Source])
		distinct := active
		if value.Uniform() {
			distinct &= -distinct
		} else if !namesRank(value.Lanes(&w.p.scratch.vectors[0]), operand.Offset) {
			continue
		}
		for l := range distinct.All() {
			if rank := w.m.RankOf(uint32(value.At(l) + operand.Offset)); rank != own && rank < ranks {
				w.m.Fault(s.site, sim.Finding{
					Code:    sim.OutOfBounds,
					Message: fmt.Sprintf("%s: %s is given an address in rank %d, where it needs one in its own CTA (.shared::cta)", w.m.Thread(l), s.Mnemonic, rank),
					Fix:     ownCTAFix(s, operand),
				})
				return
			}
		}
	}
}

// namesRank reports whether any of some shared addresses, plus an offset, has a rank in it.
func namesRank(addresses *alu.Vector, offset uint64) bool {
	var bits uint64
	for l := 0; l < len(addresses); l += 4 {
		bits |= (addresses[l] + offset) | (addresses[l+1] + offset) | (addresses[l+2] + offset) | (addresses[l+3] + offset)
	}
	return uint32(bits) >= sm90.MapShared(0, 0)
}

// addressingLanes is the lanes whose addresses an instruction uses: eight for each matrix, or else all.
func addressingLanes(s *step) lanes {
	n := sm90.WarpSize
	switch s.Op {
	case ir.LoadMatrix:
		n = 8 * len(s.Dst)
	case ir.StoreMatrix:
		n = 8 * (len(s.Src) - 1)
	}
	return lanes(uint64(1)<<n - 1)
}

func ownCTAFix(s *step, operand ir.Address) string {
	hasClusterForm := false
	switch s.Op {
	case ir.Load, ir.Store, ir.Atomic, ir.Arrive, ir.ExpectTx, ir.CompleteTx:
		hasClusterForm = true
	case ir.BulkCopy:
		form := s.Form.(*ir.Bulk)
		hasClusterForm = form.Template.Kind != sm90.BulkStore && form.Operands[operand.Source].Field != ir.BulkSource
	}
	if hasClusterForm {
		return "write .shared::cluster to use an address from mapa; a bare .shared means .shared::cta"
	}
	return "this operand cannot reach another CTA: let the CTA that owns the memory run the instruction, or bring the data over first"
}
