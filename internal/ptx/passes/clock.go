package passes

import (
	"slices"

	"github.com/hopsim/hopsim/internal/ptx/ir"
)

// MarkRecordedClock sets Program.RecordsClock unless the kernel uses clocks only to decide when to branch and how long
// to sleep, as the back-off in cuda::barrier's wait does. It goes by whole registers, so it errs towards setting it.
func MarkRecordedClock(p *ir.Program) {
	fromClock := newRegisterSet(p)
	for grew := p.Has(ir.ReadClock); grew; {
		grew = false
		for pc := range p.Code {
			in := &p.Code[pc]
			switch {
			case in.Op != ir.ReadClock && !slices.ContainsFunc(in.Src, fromClock.has), in.Op == ir.Sleep, in.Op == ir.Latch:
			case in.Op == ir.ReadClock || in.Traits().Class == ir.Arithmetic:
				grew = fromClock.add(in.Dst...) || grew
			default:
				p.RecordsClock = true
				return
			}
		}
	}
}
