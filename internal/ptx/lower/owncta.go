package lower

import (
	"slices"
	"strings"

	"github.com/hopsim/hopsim/internal/ptx/ir"
	"github.com/hopsim/hopsim/sm90"
)

// ownCTAAddresses lists the addresses of an instruction that lie in .shared::cta. A bare .shared means that too.
func ownCTAAddresses(s *statement, in *ir.Instr) []ir.Address {
	// Of the two spaces of a copy, the destination's comes first.
	first := slices.IndexFunc(s.in.Modifiers, func(m string) bool { return strings.HasPrefix(m, "shared") })
	named := first >= 0 && s.in.Modifiers[first] != "shared::cluster"
	switch in.Op {
	case ir.LoadMatrix, ir.StoreMatrix:
		// These cannot reach another CTA by a generic address either.
		return []ir.Address{{Offset: in.Form.(*ir.Access).Offset}}
	case ir.Load, ir.Store, ir.Atomic:
		if named {
			return []ir.Address{{Offset: in.Form.(*ir.Access).Offset}}
		}
	case ir.CopyAsync:
		return []ir.Address{{Source: 1, Offset: in.Form.(*ir.Access).SharedOffset}}
	case ir.CopyTensorMap:
		return []ir.Address{{Source: 1}}
	case ir.InitMBarrier, ir.InvalidateMBarrier, ir.ExpectTx, ir.CompleteTx, ir.Arrive, ir.ArriveAfterCopies, ir.TestWait, ir.ReplaceInTensorMap:
		if named {
			return []ir.Address{{}}
		}
	case ir.BulkCopy:
		return ownCTAEnds(in.Form.(*ir.Bulk), named)
	}
	return nil
}

// ownCTAEnds is ownCTAAddresses for a bulk copy. Its barrier lies in the space of its destination.
func ownCTAEnds(form *ir.Bulk, firstSpaceIsOwn bool) (addresses []ir.Address) {
	for i, operand := range form.Operands {
		field := operand.Field
		isSource := field == ir.BulkSource || field == ir.BulkShared && form.Template.Kind == sm90.BulkStore
		if isSource || firstSpaceIsOwn && (field == ir.BulkShared || field == ir.BulkBarrier) {
			addresses = append(addresses, ir.Address{Source: i})
		}
	}
	return addresses
}
