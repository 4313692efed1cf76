package sm90

import "github.com/hopsim/hopsim/sim"

// Result is what one launch did. Its JSON names are part of hopsim's interface.
type Result struct {
	Time     Time           `json:"time"`
	Launch   LaunchInfo     `json:"launch"`
	Bytes    Bytes          `json:"bytes"`
	Shared   SharedCounts   `json:"shared"`
	Global   GlobalCounts   `json:"global"`
	Local    LocalCounts    `json:"local"`
	TMA      TMACounts      `json:"tma"`
	MBarrier MBarrierCounts `json:"mbarrier"`
	// Tensor is nil unless the kernel used the tensor cores.
	Tensor *Tensor `json:"tensor,omitempty"`
	// Instructions counts issue slots, one for each instruction of each warp.
	Instructions int64 `json:"instructions"`
	// Resources says how busy each kind of resource was, busiest first.
	Resources []Utilization `json:"resources"`
	// Sites has the counters of each source line that ran, by file and line.
	Sites []SiteCounts `json:"sites"`
	// Findings has errors, then warnings, then notes. Causes come before what usually follows from them.
	Findings []sim.Finding `json:"findings"`
	Hazards  HazardChecks  `json:"hazards"`
	// NotChecked says what this run did not examine, so that no finding could come of it.
	NotChecked sim.NotChecked `json:"not_checked"`
	// Sample is set if Options.Sample was.
	Sample *Sample `json:"sample,omitempty"`
	// Output is what the kernel printed.
	Output string `json:"output,omitempty"`
	// Recording is empty without Options.Record.
	Recording `json:"-"`
}

// HazardChecks says how far a launch was judged by happens-before.
type HazardChecks string

// Options.NoHazards and Options.Strict choose among these.
const (
	HazardsUnchecked HazardChecks = "unchecked"
	HazardsChecked   HazardChecks = "checked"
	HazardsStrict    HazardChecks = "strict"
)

// Time runs from the first CTA's start until the last write reaches L2. It leaves out the cost of launching.
type Time struct {
	Cycles  sim.Cycles `json:"cycles"`
	Seconds float64    `json:"seconds"`
	// Bound is the busiest resource, or Latency or LastWave if none was near its limit.
	Bound Resource `json:"bound"`
	// Finished is false if a deadlock or a fault stopped the kernel. Every figure then ends at that point.
	Finished bool `json:"finished"`
	// Schedule is Options.Schedule. If it is not 0, every time includes random delays and predicts nothing.
	Schedule uint64 `json:"schedule,omitempty"`
}

// Resource names a kind of contended hardware.
type Resource string

// The resources that can bound a kernel.
const (
	HBM        Resource = "hbm"
	L2         Resource = "l2"
	L2Link     Resource = "l2-link"
	GPCPort    Resource = "gpc-port"
	SMPort     Resource = "sm-port"
	SharedPipe Resource = "shared" // the data pipe of shared memory and L1
	L1Tags     Resource = "l1-tags"
	TMAUnit    Resource = "tma"
	DSMEM      Resource = "dsmem"
	IssueSlots Resource = "issue"
	Dispatch   Resource = "cta-dispatch"
	TensorCore Resource = "tensor-core" // listed only if the kernel used it
	// Latency is no resource: the kernel had too little in flight to fill any.
	Latency Resource = "latency"
	// LastWave is none either: the chip stood largely idle while a last, part-filled wave of CTAs ran.
	LastWave Resource = "last-wave"
)

// Utilization is the share of the run, 0 to 1, for which the units of one kind were busy.
// Parts of an SM or GPC are averaged over those that had work.
type Utilization struct {
	Resource Resource `json:"resource"`
	Busy     float64  `json:"busy"`
}

// LaunchInfo is the shape of a launch and how it filled the chip.
type LaunchInfo struct {
	Grid        Dim3      `json:"grid"`
	Block       Dim3      `json:"block"`
	Cluster     Dim3      `json:"cluster"`
	SharedBytes int       `json:"shared_bytes"`
	Occupancy   Occupancy `json:"occupancy"`
	SMsUsed     int       `json:"sms_used"`
	// ResidentClusters is how many clusters, or lone CTAs, fit on the chip at once. Waves is how many times over the
	// grid needs that room, rounded up.
	ResidentClusters int64 `json:"resident_clusters"`
	Waves            int64 `json:"waves"`
}

// Tensor is what the tensor cores did in a launch.
type Tensor struct {
	TensorCounts
	TFLOPPerSecond float64 `json:"tflop_per_second"`
	// Skipped is set if Options.Sample left the arithmetic out, so that what the kernel stored means nothing.
	Skipped bool `json:"skipped,omitempty"`
	// KeptBecause says why a sample of a compiled kernel has done the arithmetic.
	KeptBecause string `json:"kept_because,omitempty"`
}

// Sample says what became of Options.Sample. docs/sampling.md describes it.
type Sample struct {
	// Unit is what Simulated and Total count: "CTAs", or "tiles" if the launch has Tiles, or "instructions" if every CTA
	// ran and only iterations of their loops were skipped.
	Unit      string `json:"unit"`
	Simulated int64  `json:"simulated"`
	Total     int64  `json:"total"`
	// Ranges lists what was simulated. CTAs are numbered x fastest, a cluster at a time.
	Ranges []Range `json:"ranges"`
	// SkippedCycles is the time of the iterations that the simulated CTAs skipped in steady loops.
	SkippedCycles sim.Cycles `json:"skipped_cycles,omitempty"`
	// Reason says why nothing was extrapolated, if so.
	Reason string `json:"reason,omitempty"`
	// Extrapolated names the parts of the result that are estimates, and NotChecked what was left unexamined.
	Extrapolated []string `json:"extrapolated,omitempty"`
	NotChecked   []string `json:"not_checked,omitempty"`
}

// Range is consecutive CTAs or tiles.
type Range struct {
	First int64 `json:"first"`
	Count int64 `json:"count"`
}

// Partial reports whether some of the launch was not simulated. It is false of nil.
func (s *Sample) Partial() bool { return s != nil && s.Simulated < s.Total }
