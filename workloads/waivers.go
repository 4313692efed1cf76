package workloads

import (
	"fmt"

	"github.com/hopsim/hopsim/internal/waiver"
	"github.com/hopsim/hopsim/sm90"
	"github.com/hopsim/hopsim/workloads/spec"
)

func waiversOf(s *spec.Spec) (*waiver.List, error) {
	var list waiver.List
	for i, text := range s.Ignore {
		if err := list.Add(text); err != nil {
			return nil, s.Errorf(fmt.Sprint("ignore.", i), "%w", err)
		}
	}
	return &list, nil
}

// waive moves the findings that the spec accepts to Waived. A waiver is called unused only if the run could have used it.
func (r *Result) waive() {
	if r.Spec == nil || len(r.Spec.Ignore) == 0 {
		return
	}
	list, err := waiversOf(r.Spec)
	if err != nil {
		return // Resolving the spec has tried them.
	}
	r.Findings, r.Waived = list.Apply(r.Findings, r.Time.Finished)
	if r.Time.Finished && r.Hazards != sm90.HazardsUnchecked && !r.Sample.Partial() {
		r.Findings = append(r.Findings, list.Unused()...)
	}
}
