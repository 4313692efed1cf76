package workloads

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"strings"

	"github.com/hopsim/hopsim/internal/analysis"
	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/sm90"
	"github.com/hopsim/hopsim/workloads/spec"
)

// Status is how a run ended.
type Status string

// The ways that a run can end.
const (
	StatusOK      Status = "ok"      // there may be warnings
	StatusHang    Status = "hang"    // a deadlock
	StatusFault   Status = "fault"   // another error finding, or a failed check
	StatusIllegal Status = "illegal" // a bad spec
	StatusError   Status = "error"   // a limit was passed, or something is not modelled
)

// Outcome is a run in brief.
type Outcome struct {
	Status Status `json:"status"`
	// Reason is one line on what went wrong or, for a run that is OK, its first warning.
	Reason string `json:"reason,omitempty"`
	// Kernel names what ran, and on which GPU.
	Kernel string `json:"kernel,omitempty"`
	// Figures is nil unless the kernel finished.
	*Figures
}

// Figures are the numbers by which runs are compared.
type Figures struct {
	Cycles  sim.Cycles    `json:"cycles"`
	Seconds float64       `json:"seconds"`
	Bound   sm90.Resource `json:"bound"`
	// GBps is the effective bandwidth of a built-in kind, and the payload bandwidth of a compiled kernel.
	GBps        float64 `json:"gbps"`
	DRAMBytes   int64   `json:"dram_bytes"`
	L2Bytes     int64   `json:"l2_bytes"`
	Wavefronts  int64   `json:"wavefronts"`
	Conflicts   int64   `json:"conflicts"`
	Sectors     int64   `json:"sectors"`
	Issued      int64   `json:"instructions"`
	SharedBytes int64   `json:"shared_bytes"`
	// Occupancy is the CTAs that an SM has room for.
	Occupancy int64 `json:"occupancy"`
	// Sampled marks figures that were scaled up from part of the run.
	Sampled bool `json:"sampled"`
	// MeanError is that of the kernel's class against hardware, or 0 if it has not been measured.
	MeanError float64 `json:"mean_error"`
	// EstimateCycles is that of Result.Estimate, or 0.
	EstimateCycles sim.Cycles `json:"estimate_cycles"`
}

// assumedError stands in for the error of a class of kernel that has not been compared with hardware.
const assumedError = 0.1

// TieWithin is by what share another time must be longer than this one before the model can tell them apart.
func (f *Figures) TieWithin() float64 { return cmp.Or(f.MeanError, assumedError) }

// tiesWith reports whether the model cannot tell a time that is no shorter from this one.
func (f *Figures) tiesWith(seconds float64) bool { return seconds <= f.Seconds*(1+f.TieWithin()) }

func (o Outcome) rankedSeconds() float64 {
	if o.Status != StatusOK || o.Figures == nil {
		return math.Inf(1)
	}
	return o.Seconds
}

// outcomeOf sums up what Run returned.
func outcomeOf(r *Result, err error) Outcome {
	if _, bad := errors.AsType[*spec.Error](err); bad {
		return Outcome{Status: StatusIllegal, Reason: reasonOf(err)}
	} else if err != nil {
		return Outcome{Status: StatusError, Reason: reasonOf(err)}
	}
	o := Outcome{Kernel: r.Spec.Entry + " on " + r.GPU.Name}
	if t := r.Spec.Tensor; t != nil {
		o.Kernel = fmt.Sprintf("%s of %v %s by %s on %s", r.Spec.Kind, t.DType, strings.ReplaceAll(fmt.Sprint(t.Shape), " ", ", "), r.Spec.Method, r.GPU.Name)
	}
	o.Status, o.Reason = verdict(r.Findings, r.Checks)
	o.Kernel, o.Reason = oneLine(o.Kernel), oneLine(o.Reason)
	if r.Time.Finished {
		o.Figures = figuresOfRun(r)
	}
	return o
}

func figuresOfRun(r *Result) *Figures {
	shared := analysis.TotalShared(r.Shared)
	f := &Figures{
		Cycles: r.Time.Cycles, Seconds: r.Time.Seconds, Bound: r.Time.Bound,
		GBps:      cmp.Or(r.Bandwidth.EffectiveGBps, r.Bandwidth.PayloadGBps),
		DRAMBytes: r.Bytes.DRAMRead + r.Bytes.DRAMWritten, L2Bytes: r.Bytes.L2Read + r.Bytes.L2Written,
		Wavefronts: shared.Wavefronts, Conflicts: shared.Conflicts, Sectors: analysis.TotalGlobal(r.Global).Sectors,
		Issued: r.Instructions, SharedBytes: int64(r.Launch.SharedBytes), Occupancy: int64(r.Launch.Occupancy.CTAsPerSM),
		Sampled: r.Sample.Partial(),
	}
	if r.Estimate != nil {
		f.EstimateCycles = r.Estimate.Cycles
	}
	if r.Accuracy != nil {
		f.MeanError = r.Accuracy.MeanError
	}
	return f
}

// verdict gives a run's status, and one line on its most serious finding or failed check.
func verdict(findings []sim.Finding, checks []Check) (Status, string) {
	for _, f := range findings {
		if f.Code == sim.Deadlock {
			return StatusHang, describe(f)
		}
	}
	// Findings come errors first, and then warnings.
	if len(findings) > 0 && findings[0].Severity == sim.Error {
		return StatusFault, describe(findings[0])
	}
	for _, c := range checks {
		if !c.OK {
			return StatusFault, fmt.Sprintf("check %s failed: %s", c.Name, cmp.Or(c.Detail, fmt.Sprintf("%d %s is not what the spec predicts", c.Simulated, c.Unit)))
		}
	}
	if len(findings) > 0 && findings[0].Severity == sim.Warning {
		return StatusOK, "warning: " + describe(findings[0])
	}
	return StatusOK, ""
}

func describe(f sim.Finding) string {
	if f.Line == 0 {
		return fmt.Sprintf("%s: %s", f.Code, f.Message)
	}
	return fmt.Sprintf("%s at %v: %s", f.Code, f.Site, f.Message)
}

// reasonOf leaves out where a bad key was written, which may differ between the machines of one sweep.
func reasonOf(err error) string {
	if e, ok := errors.AsType[*spec.Error](err); ok {
		err = &spec.Error{Key: e.Key, Message: e.Message}
	}
	return oneLine(err.Error())
}

func oneLine(text string) string {
	return strings.Join(strings.Fields(strings.ToValidUTF8(strings.ReplaceAll(text, "\n ", "; "), "?")), " ")
}
