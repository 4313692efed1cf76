package calibration

import (
	"github.com/hopsim/hopsim/sm90"
	"github.com/hopsim/hopsim/sm90/gmem"
)

// profile is all that one run of a whole kernel gives, by the names in the quantity column of pipelines.csv. Several
// rows may share it.
type profile map[string]float64

// profiler runs a kernel, or enough of it to extrapolate from.
type profiler func(b *bench) profile

// The quantities that are not counters. The last two are over the time, and a profile has their totals.
const (
	seconds        = "time"
	bytesPerSecond = "bandwidth"
	flopsPerSecond = "throughput"
)

func (p profile) figure(quantity string) float64 {
	if quantity == bytesPerSecond || quantity == flopsPerSecond {
		return p[quantity] / p[seconds]
	}
	return p[quantity]
}

// profile runs a launch, without the tensor cores' arithmetic.
func (b *bench) profile(l sm90.Launch) profile {
	r := b.runWith(l, sm90.Options{NoHazards: true, Sample: l.InertProducts, WholeLoops: true})
	p := profile{seconds: r.Time.Seconds}
	for name, count := range map[string]int64{
		"smsp__inst_executed":                                  r.Instructions,
		"smsp__inst_executed_op_tma_ld":                        r.TMA.Loads,
		"l1tex__m_xbar2l1tex_read_bytes_mem_global_op_tma_ld":  r.MBarrier.CompletedBytes,
		"l1tex__t_sectors_pipe_lsu_mem_global_op_ld":           r.Global.Load.Sectors,
		"l1tex__t_sectors_pipe_lsu_mem_global_op_st":           r.Global.Store.Sectors,
		"l1tex__data_pipe_lsu_wavefronts_mem_shared_op_ld":     r.Shared.Load.Wavefronts,
		"l1tex__data_pipe_lsu_wavefronts_mem_shared_op_st":     r.Shared.Store.Wavefronts,
		"l1tex__data_bank_conflicts_pipe_lsu_mem_shared_op_ld": r.Shared.Load.Conflicts,
		"l1tex__data_bank_conflicts_pipe_lsu_mem_shared_op_st": r.Shared.Store.Conflicts,
		"lts__t_sectors_srcunit_tex_op_read":                   (r.Bytes.L2Read - r.Bytes.L2Merged) / gmem.SectorBytes,
		"dram__bytes_read":                                     r.Bytes.DRAMRead,
		"dram__bytes":                                          r.Bytes.DRAMRead + r.Bytes.DRAMWritten,
	} {
		p[name] = float64(count)
	}
	return p
}

// extend runs a kernel at a short and a longer length, each on a new device, and follows the line through each figure
// to the full length.
func (b *bench) extend(short, long int, full float64, run func(b *bench, length int) profile) profile {
	p, q := run(b.another(), short), run(b.another(), long)
	for name := range p {
		p[name] += float64((q[name] - p[name]) * ((full - float64(short)) / float64(long-short)))
	}
	return p
}

// times multiplies every figure.
func (p profile) times(factor float64) profile {
	for name := range p {
		p[name] *= factor
	}
	return p
}

// launched adds what a way of timing adds.
func (p profile) launched(launchSeconds float64) profile {
	p[seconds] += launchSeconds
	return p
}
