package reports

import (
	"fmt"

	"github.com/hopsim/hopsim/internal/analysis"
	"github.com/hopsim/hopsim/sm90"
	"github.com/hopsim/hopsim/workloads"
)

// tensorCores writes the rate of a kernel's MMAs, and how busy each level of memory was in feeding them.
func tensorCores(p *page, r *workloads.Result) {
	t := r.Tensor
	if t == nil {
		return
	}
	p.field("tensor", fmt.Sprintf("%.4g TFLOP/s from %s", t.TFLOPPerSecond, join(" and ",
		when(t.Wgmmas > 0, fmt.Sprintf("%s wgmma, which read %s of shared memory", count(t.Wgmmas), size(t.SharedBytes))),
		when(t.MMAs > 0, count(t.MMAs)+" mma.sync"))))
	p.field("", fmt.Sprintf("busy: tensor cores %s, shared memory %s, L2 and its paths %s, HBM %s",
		percent(analysis.Busiest(r.Resources, sm90.TensorCore)), percent(analysis.Busiest(r.Resources, sm90.SharedPipe)),
		percent(analysis.Busiest(r.Resources, sm90.L2, sm90.L2Link, sm90.GPCPort, sm90.SMPort)), percent(analysis.Busiest(r.Resources, sm90.HBM))))
	p.field("", fmt.Sprintf("consumers starved for %s of their time, waiting for loads with nothing to multiply", percent(analysis.StarvedShare(t))))
	if saved := r.Bytes.MulticastSaved; saved > 0 {
		p.field("", fmt.Sprintf("multicast saved %s of reads from L2, %s of what the CTAs received",
			size(saved), percent(float64(saved)/float64(saved+r.Bytes.GlobalRead))))
	}
}
