package workloads

import "github.com/hopsim/hopsim/sm90"

// assess fills in all that follows from a launch's counters: GPU, Bandwidth, Accuracy, Advice and Roofline.
// It needs Spec and the embedded sm90.Result.
func (r *Result) assess(gpu *sm90.Preset) {
	r.GPU = GPU{Name: gpu.Name, SMs: gpu.SMs(), ClockMHz: gpu.ClockMHz}
	r.Bandwidth = Bandwidth{
		PayloadGBps: gbps(r.Bytes.GlobalRead+r.Bytes.GlobalWritten, r.Time.Seconds),
		DRAMGBps:    gbps(r.Bytes.DRAMRead+r.Bytes.DRAMWritten, r.Time.Seconds),
		PeakGBps:    gpu.HBMPeakGBps,
	}
	r.Accuracy = accuracyOf(r.Spec, &r.Result)
	r.Analyze()
}

// Analyze sets Advice and Roofline from the other fields of r. Run has already done so. Call it for a result that was
// stored by a release without those fields, or after changing a result's figures.
func (r *Result) Analyze() {
	r.Advice, r.AdviceCaveat, r.Roofline = "", "", nil
	if r.Time.Finished && r.Time.Schedule == 0 {
		r.Advice, r.AdviceCaveat = adviceOf(r)
		r.Roofline = rooflineOf(r)
	}
}

func gbps(bytes int64, seconds float64) float64 {
	if seconds == 0 {
		return 0
	}
	return float64(bytes) / seconds / 1e9
}
