package workloads

import (
	"slices"

	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/sm90"
)

// ProgramResult is what a program did on the simulated GPU. Its JSON form is what `hopsim exec --report` writes.
type ProgramResult struct {
	Schema int `json:"schema"`
	// Status is the program's exit status, or 128 plus the number of the signal that ended it.
	Status int `json:"status"`
	// Signal describes that signal.
	Signal  string            `json:"signal,omitempty"`
	GPU     GPU               `json:"gpu"`
	Hazards sm90.HazardChecks `json:"hazards"`
	// NotChecked has what any launch did not examine, and the kernels that were passed over.
	NotChecked sim.NotChecked `json:"not_checked"`
	// Refused says what the program needed that hopsim could not do.
	Refused []string `json:"refused,omitempty"`
	// Kernels and Launches are in the order of first launch.
	Kernels  []KernelTotals  `json:"kernels"`
	Launches []ProgramLaunch `json:"launches"`
}

// KernelTotals sums the launches of the kernels of one name.
type KernelTotals struct {
	Kernel   string `json:"kernel"`
	Launches int64  `json:"launches"`
	// Reused counts the launches that took the result of an earlier one, and Sampled those that were simulated in part.
	Reused  int64 `json:"reused"`
	Sampled int64 `json:"sampled"`
	// Seconds is the time of the launches that finished, without the cost of launching. Bound is that of the longest.
	Seconds   float64       `json:"seconds"`
	Bound     sm90.Resource `json:"bound,omitempty"`
	Conflicts int64         `json:"conflicts"`
	// MostConflicted is the line that had the most bank conflicts in any one launch.
	MostConflicted *sm90.SiteCounts `json:"most_conflicted,omitempty"`
	Findings       []sim.Finding    `json:"findings"`
}

// ProgramLaunch stands for launches of one kernel with the same shape, the same numbers as arguments, and buffers of the
// same sizes. The result is that of the last of those with the most findings.
type ProgramLaunch struct {
	Kernel string `json:"kernel"`
	Count  int64  `json:"count"`
	// Saved is the path of its spec, if one was written.
	Saved string `json:"saved,omitempty"`
	*Result
}

// OK reports whether the program succeeded and no kernel has an error finding.
func (r *ProgramResult) OK() bool {
	return r.Status == 0 && len(r.Refused) == 0 && !slices.ContainsFunc(r.Kernels, func(k KernelTotals) bool {
		return slices.ContainsFunc(k.Findings, func(f sim.Finding) bool { return f.Severity == sim.Error })
	})
}
