package workloads

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/hopsim/hopsim/internal/analysis"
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
	// Findings has those that belong to no kernel: the notes on unused waivers.
	Findings []sim.Finding `json:"findings,omitempty"`
	// Checks has those of --fail-on and --max-time.
	Checks []Check `json:"checks,omitempty"`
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
	// Waived has the findings that --ignore accepts. They are not among Findings.
	Waived []sim.Finding `json:"waived,omitempty"`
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

// OK reports whether the program succeeded, with no error finding and no failed check.
func (r *ProgramResult) OK() bool {
	return r.Status == 0 && len(r.Refused) == 0 && passes(r.AllFindings(), r.Checks)
}

// AllFindings lists those of every kernel, and then the program's own.
func (r *ProgramResult) AllFindings() (all []sim.Finding) {
	for _, k := range r.Kernels {
		all = append(all, k.Findings...)
	}
	return append(all, r.Findings...)
}

// Seconds is the time of all the kernels, without the cost of launching.
func (r *ProgramResult) Seconds() (seconds float64) {
	for _, k := range r.Kernels {
		seconds += k.Seconds
	}
	return seconds
}

// Outcome sums up a program that has kept its launches. LastWords is what it printed last, for the reason if it failed.
// Counters are totals. The figures that cannot be added are those of the launches that took the most time.
func (r *ProgramResult) Outcome(lastWords string) Outcome {
	var findings sim.Findings
	for _, f := range r.AllFindings() {
		findings.Add(f)
	}
	var o Outcome
	o.Status, o.Reason = verdict(findings.List(), r.Checks)
	switch {
	case o.Status != StatusOK:
	case len(r.Refused) > 0:
		return Outcome{Status: StatusError, Reason: oneLine(r.Refused[0])}
	case r.Status != 0:
		o.Status, o.Reason = StatusFault, strings.TrimSuffix(fmt.Sprintf("the program exited with status %d: %s", r.Status, lastWords), ": ")
	case len(r.Launches) == 0:
		return Outcome{Status: StatusError, Reason: strings.TrimSuffix("the program launched no kernel: "+oneLine(lastWords), ": ")}
	}
	o.Reason = oneLine(o.Reason)
	if len(r.Launches) == 0 || slices.ContainsFunc(r.Launches, func(l ProgramLaunch) bool { return !l.Time.Finished }) {
		return o
	}
	longest := slices.MaxFunc(r.Launches, func(a, b ProgramLaunch) int {
		return cmp.Compare(a.Time.Seconds*float64(a.Count), b.Time.Seconds*float64(b.Count))
	})
	o.Kernel = oneLine(analysis.ShortKernelName(longest.Kernel) + " on " + r.GPU.Name)
	f := figuresOfRun(longest.Result)
	o.Figures = &Figures{Seconds: r.Seconds(), Bound: f.Bound, SharedBytes: f.SharedBytes, Occupancy: f.Occupancy, MeanError: f.MeanError}
	o.Cycles = sim.Cycles(math.Round(o.Seconds * r.GPU.ClockMHz * 1e6))
	var payload int64
	for _, l := range r.Launches {
		f := figuresOfRun(l.Result)
		payload += l.Count * (l.Bytes.GlobalRead + l.Bytes.GlobalWritten)
		o.DRAMBytes += l.Count * f.DRAMBytes
		o.L2Bytes += l.Count * f.L2Bytes
		o.Wavefronts += l.Count * f.Wavefronts
		o.Conflicts += l.Count * f.Conflicts
		o.Sectors += l.Count * f.Sectors
		o.Issued += l.Count * f.Issued
		o.Sampled = o.Sampled || f.Sampled
	}
	o.GBps = gbps(payload, o.Seconds)
	return o
}
