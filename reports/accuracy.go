package reports

import (
	"fmt"
	"io"
	"slices"

	"github.com/hopsim/hopsim/workloads"
	"github.com/hopsim/hopsim/workloads/calibration"
)

// Accuracy writes each measurement beside its prediction, then the rows that are left out, then each group's error.
func Accuracy(w io.Writer, r *calibration.Report) error {
	if err := checkArguments(w, r); err != nil {
		return err
	}
	var p page
	for _, s := range r.Groups {
		if s.Class == "" {
			predictions(&p, r, s.Group)
			p.gap()
		}
	}
	if len(r.LeftOut) > 0 {
		rows := [][]string{{"left out", "why"}}
		for _, row := range r.LeftOut {
			rows = append(rows, []string{row.ID, row.LeftOut})
		}
		p.table("ll", rows)
		p.gap()
	}
	if len(r.Families) > 0 {
		families(&p, r.Families)
		p.gap()
	}
	if len(r.Groups) > 0 {
		rows := [][]string{{"group", "rows", "mean error", "worst", "in"}}
		for _, s := range r.Groups {
			name := string(s.Group)
			if s.Class != "" {
				name = indent + s.Class
			}
			rows = append(rows, []string{name, count(s.Rows), finePercent(s.MeanError), finePercent(s.WorstError), s.WorstID})
		}
		p.table("lrrrl", rows)
	}
	return p.writeTo(w)
}

// families writes a line for each family, and one for all those of each role.
func families(p *page, list []calibration.Family) {
	rows := [][]string{{"family", "role", "rows", "mean error", "worst", "pairs in order"}}
	add := func(f calibration.Family) {
		rows = append(rows, []string{
			f.Name, string(f.Role), count(f.Rows), finePercent(f.MeanError), finePercent(f.WorstError), fmt.Sprintf("%d of %d", f.Ordered, f.Pairs),
		})
	}
	for _, role := range []calibration.Role{calibration.Fitted, calibration.HeldOut} {
		all := calibration.Family{Name: indent + "together", Role: role}
		for _, f := range list {
			if f.Role != role {
				continue
			}
			add(f)
			all.Rows, all.Pairs, all.Ordered = all.Rows+f.Rows, all.Pairs+f.Pairs, all.Ordered+f.Ordered
			all.MeanError += (f.MeanError - all.MeanError) * float64(f.Rows) / float64(all.Rows)
			all.WorstError = max(all.WorstError, f.WorstError)
		}
		if all.Rows > 0 {
			add(all)
		}
	}
	p.table("llrrrr", rows)
}

func predictions(p *page, r *calibration.Report, g calibration.Group) {
	rows := [][]string{{string(g), "measured", "predicted", "unit", "error", "role"}}
	for _, x := range r.Rows {
		if x.Group == g {
			rows = append(rows, []string{
				x.ID, rounded(x.Measured), rounded(x.Predicted), x.Unit, fmt.Sprintf("%+.1f%%", 100*x.Error), string(x.Role),
			})
		}
	}
	p.table("lrrlrl", rows)
}

// finePercent writes a fraction as a percentage with one decimal.
func finePercent(share float64) string { return fmt.Sprintf("%.1f%%", 100*share) }

// accuracyLine writes the line of a run's report that says how far its time can be believed.
func accuracyLine(p *page, a *workloads.Accuracy) {
	switch {
	case a == nil:
	case !a.Validated:
		p.field("accuracy", "unvalidated: no measurement covers "+a.Reason)
	case a.Rows == 1:
		p.field("accuracy", fmt.Sprintf("%s off on the one %s measured on real GPUs", finePercent(a.MeanError), a.Class))
	default:
		p.field("accuracy", fmt.Sprintf("%s mean error, %s worst, over %d %s kernels measured on real GPUs",
			finePercent(a.MeanError), finePercent(a.WorstError), a.Rows, a.Class))
	}
}

// inGroups returns the predictions that belong to any of the given groups.
func inGroups(r *calibration.Report, groups ...calibration.Group) []calibration.Prediction {
	return slices.DeleteFunc(slices.Clone(r.Rows), func(x calibration.Prediction) bool { return !slices.Contains(groups, x.Group) })
}
