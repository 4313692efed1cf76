package workloads

import (
	"slices"

	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/sm90"
	"github.com/hopsim/hopsim/workloads/spec"
)

// Schema is the version of Result's JSON form.
const Schema = 1

// Result is a finished run. Its JSON form is what `hopsim run --json` prints.
type Result struct {
	Schema int `json:"schema"`
	// Spec has every default filled in; running it gives the same result.
	Spec *spec.Spec `json:"spec"`
	GPU  GPU        `json:"gpu"`
	sm90.Result
	// Registers is nil unless the kernel is a compiled one.
	Registers *Registers `json:"registers,omitempty"`
	Bandwidth Bandwidth  `json:"bandwidth"`
	// Accuracy is nil if the time predicts nothing: the kernel did not finish, or ran under a random schedule.
	Accuracy *Accuracy `json:"accuracy,omitempty"`
	// Advice says in a sentence what would help against Time.Bound. It is empty if the time predicts nothing.
	Advice string `json:"advice,omitempty"`
	// AdviceCaveat is set if the advice rests on a rate that has not been measured.
	AdviceCaveat string `json:"advice_caveat,omitempty"`
	// Roofline is nil if the time predicts nothing, or if too few bytes of global memory moved.
	Roofline *Roofline `json:"roofline,omitempty"`
	// Halo is set for a stencil that stages its input in shared memory.
	Halo   *Halo   `json:"halo,omitempty"`
	Checks []Check `json:"checks"`
	// Waived has the findings that the spec's ignore accepts. They are not among Findings.
	Waived []sim.Finding `json:"waived,omitempty"`
	// Estimate is set for a built-in kind that ran in full, with no random schedule.
	Estimate *Estimate `json:"estimate,omitempty"`
	// Buffers holds global memory after the run. If Sample is partial, so is the output in them.
	Buffers []Buffer `json:"-"`
	// Sources has the lines of the files that Sites name, for a PTX kernel that ran with Options.Record.
	Sources map[string][]string `json:"-"`
	// SourcePaths says where the files that sites name were found on this machine.
	SourcePaths map[string]string `json:"-"`
}

// GPU is the chip that a run used.
type GPU struct {
	Name     string  `json:"name"`
	SMs      int     `json:"sms"`
	ClockMHz float64 `json:"clock_mhz"`
}

// Bandwidth is a run's speed beside HBM's peak, in decimal GB/s.
type Bandwidth struct {
	// PayloadGBps is global bytes read plus written, over the time.
	PayloadGBps float64 `json:"payload_gbps"`
	// EffectiveGBps counts each element of a built-in kind's input and output once, however often it moved.
	EffectiveGBps float64 `json:"effective_gbps,omitempty"`
	DRAMGBps      float64 `json:"dram_gbps"`
	PeakGBps      float64 `json:"peak_gbps"`
}

// Halo is what a stencil's tile loads beyond the input that belongs to it alone.
type Halo struct {
	// Box is the shape that is loaded for each tile.
	Box []int `json:"box"`
	// The bytes of one box: the tile's own share, the window's overlap, and what alignment adds.
	TileBytes      int64 `json:"tile_bytes"`
	OverlapBytes   int64 `json:"overlap_bytes"`
	AlignmentBytes int64 `json:"alignment_bytes"`
	// ReadAmplification is global bytes read over the size of the input.
	ReadAmplification float64 `json:"read_amplification"`
}

// Estimate is the time that the spec alone suggests, with its terms. docs/checks.md describes it.
type Estimate struct {
	Cycles sim.Cycles `json:"cycles"`
	// RooflineCycles is the work of the busiest unit of Resource, and LatencyCycles the time if nothing queued.
	Resource       sm90.Resource `json:"resource"`
	RooflineCycles sim.Cycles    `json:"roofline_cycles"`
	LatencyCycles  sim.Cycles    `json:"latency_cycles"`
	// FillCycles pass before the first data is there, and DrainCycles after the last store has left its SM.
	FillCycles  sim.Cycles `json:"fill_cycles"`
	DrainCycles sim.Cycles `json:"drain_cycles"`
	// Rounds is how many tiles each place on the chip has in turn. Of the shorter of the roofline and the latency, one
	// part in Rounds + 1 adds to the longer.
	Rounds int64 `json:"rounds"`
}

// Check compares one simulated figure with what the spec alone predicts.
type Check struct {
	// Name is "output", "expect." and a buffer's name, "time", or the JSON path of a counter, such as "bytes.global_read".
	Name string `json:"name"`
	// Expected is the exact value, or the least if there is an ExpectedMax.
	Expected    int64  `json:"expected"`
	ExpectedMax *int64 `json:"expected_max,omitempty"`
	Simulated   int64  `json:"simulated"`
	// Unit is bytes, cycles, or what is counted. The output check counts right elements.
	Unit string `json:"unit"`
	OK   bool   `json:"ok"`
	// Detail says more about a failure, such as the first wrong element.
	Detail string `json:"detail,omitempty"`
}

// OK reports whether the run has no error finding and no failed check.
func (r *Result) OK() bool { return passes(r.Findings, r.Checks) }

func passes(findings []sim.Finding, checks []Check) bool {
	return !slices.ContainsFunc(findings, func(f sim.Finding) bool { return f.Severity == sim.Error }) &&
		!slices.ContainsFunc(checks, func(c Check) bool { return !c.OK })
}
