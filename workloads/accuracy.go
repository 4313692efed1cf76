package workloads

import (
	_ "embed"
	"encoding/json"
	"slices"

	"github.com/hopsim/hopsim/sm90"
	"github.com/hopsim/hopsim/workloads/spec"
)

// measuredErrors is written by `go run ./cmd/hopsim/internal/record`.
//
//go:embed accuracy.json
var measuredErrors []byte

// Accuracy says how far times are from those of real GPUs, for kernels that do what this one did.
type Accuracy struct {
	// Class is one of those in docs/accuracy.md.
	Class     string `json:"class"`
	Validated bool   `json:"validated"`
	// Reason names what has no measurement, if the class is not validated.
	Reason string `json:"reason,omitempty"`
	// Rows is how many measured kernels the errors are over. The errors are magnitudes, as fractions.
	Rows       int     `json:"rows"`
	MeanError  float64 `json:"mean_error,omitempty"`
	WorstError float64 `json:"worst_error,omitempty"`
}

// shortSeconds is about the shortest kernel that has been compared with hardware.
const shortSeconds = 1.5e-6

func accuracyOf(s *spec.Spec, r *sm90.Result) *Accuracy {
	if !r.Time.Finished || r.Time.Schedule != 0 {
		return nil
	}
	var measured struct {
		Presets []string
		Classes []Accuracy
	}
	if err := json.Unmarshal(measuredErrors, &measured); err != nil {
		panic(err)
	}
	class, reason := classify(s, r)
	i := slices.IndexFunc(measured.Classes, func(a Accuracy) bool { return a.Class == class })
	switch {
	case i < 0:
	case !slices.Contains(sm90.PresetNames(), s.GPU):
		reason = "a preset file"
	case !slices.Contains(measured.Presets, s.GPU):
		reason = "whole kernels on " + s.GPU
	case r.Time.Seconds < shortSeconds:
		reason = "launches this short, which take less than the cost of launching"
	default:
		return &measured.Classes[i]
	}
	return &Accuracy{Class: class, Reason: reason}
}

// classify puts a kernel in one of the classes of docs/accuracy.md, going by its counters. Mechanisms that no measured
// kernel uses are tested first, so that a kernel with one of them is never called validated.
func classify(s *spec.Spec, r *sm90.Result) (class, description string) {
	read, written := r.Bytes.GlobalRead, r.Bytes.GlobalWritten
	sharedLoads, sharedStores := r.Shared.Load.Requests, r.Shared.Store.Requests
	accesses := r.Global.Load.Requests + r.Global.Store.Requests + sharedLoads + sharedStores + r.TMA.Loads
	// A kernel that asks for far more sectors than L2 serves is reading its data again from L1, as a stencil does.
	rereads := 2*r.Global.Load.Sectors*32 > 3*r.Bytes.L2Read && read > 2*written
	switch {
	case r.Tensor != nil && r.Tensor.Wgmmas == 0:
		return "mma-sync", "kernels that use mma.sync"
	case r.Tensor != nil:
		return "tensor-core", "kernels that use the tensor cores"
	case r.Bytes.Remote > 0:
		return "dsmem", "whole kernels that use distributed shared memory"
	case r.TMA.Stores > 0:
		return "tma-store", "TMA stores"
	case r.TMA.Loads > 0 && 16*written > read:
		return "tma-tile", "TMA loads mixed with threads' stores"
	case r.Bytes.MulticastSaved > 0:
		return "multicast", "multicast"
	case r.TMA.Loads > 0 && fedBarriers(r) > 1:
		return "tma-pipeline", "TMA pipelines of several stages"
	case r.Global.CpAsync.Requests > 0:
		return "cp-async", "whole kernels that use cp.async"
	case r.Global.Atomic.Requests+r.Shared.Atomic.Requests > 0:
		return "atomic", "atomics"
	case read+written == 0, r.Time.Bound == sm90.IssueSlots && r.Instructions > 50*accesses:
		return "compute", "kernels that mostly compute"
	case r.TMA.Loads > 0:
		return "tma-stream", "streams of TMA loads"
	case sharedLoads > 0 && s.Kind != spec.Stencil && similar(sharedLoads, sharedStores, 4) && similar(read, written, 1.1):
		return "transpose", "transposes"
	case sharedLoads+sharedStores > 0:
		return "shared-tile", "kernels that reuse a tile in shared memory"
	case s.Kind == spec.Stencil, rereads && read <= 32*written:
		return "stencil", "stencils"
	case rereads:
		return "cache-reuse", "kernels that reuse much data in L1"
	}
	return "stream", "streams"
}

// fedBarriers counts the barriers of a CTA that copies completed on.
func fedBarriers(r *sm90.Result) (n int) {
	for _, b := range r.MBarrier.Barriers {
		if b.CompletedBytes > 0 {
			n++
		}
	}
	return n
}

func similar(a, b int64, factor float64) bool { return float64(max(a, b)) <= factor*float64(min(a, b)) }
