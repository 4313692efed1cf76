package reports

import (
	"fmt"
	"io"
	"strings"

	"github.com/hopsim/hopsim/workloads"
)

// Tuning writes the finalists of a search as a table, then why each wins, and what was searched.
func Tuning(w io.Writer, t *workloads.Tuning) error {
	if err := checkArguments(w, t); err != nil {
		return err
	}
	var p page
	tuneVerdict(&p, t)
	p.gap()
	tuneTable(&p, t)
	p.gap()
	for i, f := range t.Best {
		p.field(when(i == 0, "why"), fmt.Sprintf("%d: %s", i+1, join("; ", f.Why, "bound by "+resourceName(f.Bound), f.Reason)))
	}
	if t.Start.Status != workloads.StatusOK {
		p.field("start", join(": ", string(t.Start.Status), t.Start.Reason))
	}
	for _, f := range t.Failed {
		p.field("dropped", join(": ", join(", ", string(f.Spec.Method), tiling(f.Spec), plural(f.Spec.Threads, "thread")), f.Reason))
	}
	p.gap()
	tuneSearch(&p, t)
	return p.writeTo(w)
}

func tuneVerdict(p *page, t *workloads.Tuning) {
	if len(t.Best) == 0 {
		p.line("No point ran without a fault.")
		return
	}
	best, start := t.Best[0], t.Start
	text := fmt.Sprintf("%s: %s", best.Kernel, duration(best.Seconds))
	switch {
	case start.Status != workloads.StatusOK:
	case start.Cycles == best.Cycles:
		text += "; nothing beat the spec as it is"
	case start.Tie:
		text += fmt.Sprintf(", a tie with the spec as it is (%s)", duration(start.Seconds))
	default:
		text += fmt.Sprintf(", down from %s (%.2fx)", duration(start.Seconds), start.Seconds/best.Seconds)
	}
	p.wrap("", indent, text)
}

func tuneTable(p *page, t *workloads.Tuning) {
	if len(t.Best) == 0 {
		return
	}
	rows := [][]string{{"", "method", "tile", "swizzle", "pad", "stages", "threads", "time", "vs best", "", "GB/s", "shared"}}
	sampled, ties := false, len(t.Best) > 1 && t.Best[1].Tie
	add := func(name string, f workloads.Finalist) {
		s := f.Spec
		sampled = sampled || f.Sampled
		rows = append(rows, []string{
			name, string(s.Method), shape(s.Tile), orZero(s.Swizzle).String(), count(orZero(s.Pad)), count(s.Stages), fmt.Sprint(s.Threads),
			when(f.Sampled, "~") + duration(f.Seconds), slower(f.Seconds, t.Best[0].Seconds), when(ties && f.Tie, "tie"), rounded(f.GBps), size(f.SharedBytes),
		})
	}
	for i, f := range t.Best {
		add(count(i+1), f)
	}
	if t.Start.Status == workloads.StatusOK && !t.Start.Tie {
		add("start", t.Start)
	}
	p.table("llllrrrrrlrr", rows)
	if ties {
		basis := "assumed, since this kind of kernel has not been measured"
		if t.Accuracy.Validated {
			basis = "the model's mean error for this kind of kernel"
		}
		p.wrap("", "", fmt.Sprintf("A tie is within %.1f%%: %s.", 100*t.TieWithin, basis))
	}
	if sampled {
		p.line("~ is extrapolated from a sample; hopsim run gives the time in full.")
	}
}

func tuneSearch(p *page, t *workloads.Tuning) {
	s := t.Search
	p.field("searched", fmt.Sprintf("a space of %s: %s simulated", plural(s.Points, "point"), count(s.Simulated))+
		when(s.Scaled, fmt.Sprintf(" on a scale model (%s on %d SMs)", shape(s.ModelShape), s.ModelSMs))+
		when(s.Pruned > 0, ", and "+count(s.Pruned)+" more ruled out by their floor"))
	if len(t.Kept) > 0 {
		p.field("kept", strings.Join(t.Kept, ", ")+when(t.Kept[0] == "method", "; --set method=null searches the methods too"))
	}
}
