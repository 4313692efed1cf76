package reports

import (
	"fmt"
	"io"

	"github.com/hopsim/hopsim/workloads/calibration"
)

// Probes writes a real GPU's times and behaviour beside the predictions, then what could not be compared, then a summary.
func Probes(w io.Writer, r *calibration.ProbeReport) error {
	if err := checkArguments(w, r); err != nil {
		return err
	}
	var p page
	section := func(align string, rows [][]string) {
		if len(rows) > 1 {
			p.table(align, rows)
			p.gap()
		}
	}
	p.field("card", fmt.Sprintf("%s, simulated as %s at %.0f MHz", r.Card, r.GPU, r.ClockMHz))
	for _, note := range r.Notes {
		p.field("note", note)
	}
	p.gap()

	rows := [][]string{{"time", "measured", "predicted", "unit", "error"}}
	for _, t := range r.Times {
		rows = append(rows, []string{t.Probe, rounded(t.Measured), rounded(t.Predicted), t.Unit, fmt.Sprintf("%+.1f%%", 100*t.Error)})
	}
	section("lrrlr", rows)

	rows = [][]string{{"behaviour", "metric", "measured", "predicted", "verdict"}}
	agreeing := 0
	for _, b := range r.Behaviour {
		verdict := "differs"
		if b.Agrees {
			verdict = "agrees"
			agreeing++
		}
		rows = append(rows, []string{b.Probe, b.Metric, b.Measured, b.Predicted, verdict})
	}
	section("lllll", rows)
	section("ll", problemRows("failed on the GPU", r.Failed))
	section("ll", problemRows("not compared", r.Unknown))
	rows = [][]string{{"family", "times", "mean error", "worst"}}
	for _, f := range r.Families() {
		rows = append(rows, []string{f.Name, count(f.Times), finePercent(f.MeanError), finePercent(f.WorstError)})
	}
	section("lrrr", rows)

	p.field("behaviour", fmt.Sprintf("%d of %d agree", agreeing, len(r.Behaviour)))
	p.field("probes", fmt.Sprintf("%d failed, %d not compared, %d not in the file", len(r.Failed), len(r.Unknown), len(r.Absent)))
	return p.writeTo(w)
}

func problemRows(title string, problems []calibration.ProbeProblem) [][]string {
	rows := [][]string{{title, "why"}}
	for _, x := range problems {
		rows = append(rows, []string{x.Probe, x.Cause})
	}
	return rows
}
