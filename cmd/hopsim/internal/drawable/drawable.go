// Package drawable puts the answers of hopsim banks and hopsim tensormap in the form of a run's result, so that the
// playground can show them with the pictures of the HTML report. It is not for users.
package drawable

import (
	"slices"

	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/sim/dtype"
	"github.com/hopsim/hopsim/sm90"
	"github.com/hopsim/hopsim/smem"
	"github.com/hopsim/hopsim/tma"
	"github.com/hopsim/hopsim/workloads"
	"github.com/hopsim/hopsim/workloads/spec"
)

// Result gives a result that the report can draw, or nil if an answer has no picture. A survey fills in only what the
// view "banks" needs, and a judgement only what "swizzle" needs.
func Result(answer any) *workloads.Result {
	switch answer := answer.(type) {
	case *workloads.Result:
		return answer
	case *smem.Survey:
		return ofSurvey(answer)
	case *tma.Judgement:
		return ofJudgement(answer)
	}
	return nil
}

// ofSurvey has a site for each access, with its worst request.
func ofSurvey(s *smem.Survey) *workloads.Result {
	if slices.ContainsFunc(s.Findings, func(f sim.Finding) bool { return f.Code == sim.Misaligned }) {
		return nil // The chip serves no such request.
	}
	r := finished()
	for _, a := range s.Accesses {
		worst := &sm90.BankAccess{Op: a.Op, WidthBytes: a.WidthBytes, Wavefronts: a.Worst.Wavefronts, Ideal: a.Worst.Ideal, Collisions: a.Worst.Collisions}
		for _, l := range a.Worst.Lanes {
			worst.Lanes |= 1 << l.Lane
			worst.Addresses[l.Lane] = l.Address
		}
		r.Sites = append(r.Sites, sm90.SiteCounts{Site: sim.Site{File: "index", Line: max(a.Line, 1), Text: a.Text}, Worst: worst})
	}
	return r
}

// ofJudgement has the box of the first valid map as its tile, counted in bytes.
func ofJudgement(j *tma.Judgement) *workloads.Result {
	i := slices.IndexFunc(j.Maps, func(v tma.Verdict) bool { return v.Copy != nil })
	if i < 0 {
		return nil
	}
	box, r := j.Maps[i].Copy, finished()
	r.Spec = &spec.Spec{Kind: spec.Copy, Tensor: &spec.Tensor{DType: dtype.U8}, Tile: []int{box.Rows, box.ExpectBytes / box.Rows}}
	for _, swizzle := range []smem.Swizzle{smem.Swizzle32B, smem.Swizzle64B, smem.Swizzle128B} {
		if swizzle.PeriodBytes() == box.PeriodBytes {
			r.Spec.Swizzle = &swizzle
		}
	}
	return r
}

func finished() *workloads.Result {
	return &workloads.Result{Result: sm90.Result{Time: sm90.Time{Finished: true}}}
}
