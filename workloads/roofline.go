package workloads

import (
	"slices"

	"github.com/hopsim/hopsim/internal/analysis"
	"github.com/hopsim/hopsim/sm90"
)

// Roofline sets a run's rate of work against the limits of the SMs and of each level of memory.
type Roofline struct {
	// Compute says what Work counts: FLOPs if it is sm90.TensorCore, and warp instructions if it is sm90.IssueSlots.
	Compute sm90.Resource `json:"compute"`
	Work    int64         `json:"work"`
	// PerSecond is the rate of work that the run achieved, and PeakPerSecond the most that all the SMs could do.
	PerSecond     float64 `json:"per_second"`
	PeakPerSecond float64 `json:"peak_per_second"`
	// Levels has HBM and then, if it was busy enough for its rate to be known, L2.
	Levels []RooflineLevel `json:"levels"`
	// LowestRoof is the resource that allows the least work per second, and Fraction is PerSecond over what it allows.
	LowestRoof sm90.Resource `json:"lowest_roof"`
	Fraction   float64       `json:"fraction"`
}

// RooflineLevel is the traffic at one level of memory. The run's intensity there is Roofline.Work over Bytes.
type RooflineLevel struct {
	Resource sm90.Resource `json:"resource"`
	// Bytes is what was read plus what was written.
	Bytes    int64   `json:"bytes"`
	PeakGBps float64 `json:"peak_gbps"`
}

const (
	schedulersPerSM = 4
	// leastBusy is the smallest busy share from which a resource's peak rate is derived.
	// Shares are rounded to four decimals, so a smaller one would be off by more than 1%.
	leastBusy = 0.005
)

// rooflineOf returns nil for a run that did no work or moved too few bytes of global memory.
//
// The peak rates of the tensor cores and of L2 depend on the element types and on the traffic, so neither is a constant
// of the preset. Each is the rate that this run achieved, divided by the share of the time for which the resource was busy.
func rooflineOf(r *Result) *Roofline {
	seconds := r.Time.Seconds
	if seconds == 0 || r.Bandwidth.PeakGBps == 0 {
		return nil
	}
	line := &Roofline{
		Compute:       sm90.IssueSlots,
		Work:          r.Instructions,
		PeakPerSecond: float64(r.GPU.SMs) * schedulersPerSM * r.GPU.ClockMHz * 1e6,
		Levels:        memoryLevels(r),
	}
	if busy := analysis.Busiest(r.Resources, sm90.TensorCore); r.Tensor != nil && busy >= leastBusy {
		line.Compute, line.Work = sm90.TensorCore, r.Tensor.FLOPs
		// The busy share covers only the SMs that had work, and the roof is that of the whole chip.
		line.PeakPerSecond = float64(line.Work) / seconds / busy * float64(r.GPU.SMs) / float64(max(r.Launch.SMsUsed, 1))
	}
	movedBytes := slices.ContainsFunc(line.Levels, func(level RooflineLevel) bool { return level.Bytes > 0 })
	if line.Work == 0 || line.PeakPerSecond == 0 || !movedBytes {
		return nil
	}

	line.LowestRoof = line.Compute
	roof := line.PeakPerSecond
	for _, level := range line.Levels {
		if level.Bytes == 0 {
			continue
		}
		intensity := float64(line.Work) / float64(level.Bytes)
		if limit := intensity * level.PeakGBps * 1e9; limit < roof {
			line.LowestRoof, roof = level.Resource, limit
		}
	}
	line.PerSecond = float64(line.Work) / seconds
	line.Fraction = line.PerSecond / roof
	return line
}

func memoryLevels(r *Result) []RooflineLevel {
	levels := []RooflineLevel{{sm90.HBM, r.Bytes.DRAMRead + r.Bytes.DRAMWritten, r.Bandwidth.PeakGBps}}
	bytes := r.Bytes.L2Read - r.Bytes.L2Merged + r.Bytes.L2Written
	if busy := analysis.Busiest(r.Resources, sm90.L2, sm90.L2Link); bytes > 0 && busy >= leastBusy {
		levels = append(levels, RooflineLevel{sm90.L2, bytes, gbps(bytes, r.Time.Seconds) / busy})
	}
	return levels
}
