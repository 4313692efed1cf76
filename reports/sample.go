package reports

import (
	"fmt"

	"github.com/hopsim/hopsim/workloads"
)

// sample says how much of the launch was simulated, if the user asked for a sample.
func sample(p *page, r *workloads.Result) {
	switch s := r.Sample; {
	case s == nil:
	case !r.Time.Finished:
		p.field("sample", fmt.Sprintf("%s of %s %s had begun; nothing is extrapolated", count(s.Simulated), count(s.Total), s.Unit))
	case !s.Partial():
		p.field("sample", "none, the launch ran in full: "+s.Reason)
	default:
		p.field("sample", fmt.Sprintf("simulated %s of %s %s; the time and every counter are extrapolated", count(s.Simulated), count(s.Total), s.Unit))
	}
	if r.Sample != nil && r.Sample.SkippedCycles > 0 {
		p.field("", fmt.Sprintf("skipped %s cycles of steady loops, at the pace of the iterations just before them", count(int64(r.Sample.SkippedCycles))))
	}
	if r.Tensor != nil && r.Tensor.KeptBecause != "" {
		p.field("", "the tensor cores' arithmetic was done, because "+r.Tensor.KeptBecause)
	}
}
