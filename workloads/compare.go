package workloads

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/hopsim/hopsim/internal/analysis"
	"github.com/hopsim/hopsim/sm90"
)

// Comparison is two runs side by side: A, usually the older, and B. Its JSON form is what `hopsim compare --json` prints.
type Comparison struct {
	Schema int         `json:"schema"`
	A      ComparedRun `json:"a"`
	B      ComparedRun `json:"b"`
	// Speedup is A's time over B's. It is 0 if either predicts nothing: the kernel did not finish, or ran under a random
	// schedule.
	Speedup float64 `json:"speedup,omitempty"`
	// Tie is set if the slower run is within TieWithin of the faster, whose Figures.TieWithin that is.
	Tie       bool    `json:"tie"`
	TieWithin float64 `json:"tie_within,omitempty"`
	// Caveats are sentences that say why the figures may mislead.
	Caveats []string `json:"caveats"`
	// Keys has those keys of the two specs that differ, once their defaults are filled in.
	Keys     []ComparedKey     `json:"keys"`
	Counters []ComparedCounter `json:"counters"`
	// Findings has the new ones, then those of both runs, and then those that are gone.
	Findings []ComparedFinding `json:"findings"`
	// Lines has the source lines whose counters differ, the largest change first.
	Lines []ComparedLine `json:"lines"`
}

// ComparedRun is one side of a Comparison.
type ComparedRun struct {
	// Name is the caller's word for the run, such as its file.
	Name string `json:"name"`
	Outcome
	FailedChecks []Check `json:"failed_checks,omitempty"`
	// Resources says how busy each kind of resource was, busiest first.
	Resources []sm90.Utilization `json:"resources"`
	// Advice is that of the Result, with its caveat.
	Advice string `json:"advice,omitempty"`
}

// Compare sets two results side by side. Either may have been stored as JSON, by this release or an earlier one.
func Compare(nameA string, a *Result, nameB string, b *Result) (*Comparison, error) {
	if a == nil || b == nil || a.Spec == nil || b.Spec == nil {
		return nil, errors.New("a comparison needs two results, each with its spec")
	}
	keys, err := compareKeys(a.Spec, b.Spec)
	if err != nil {
		return nil, err
	}
	lines := pairLines(a, b)
	c := &Comparison{
		Schema: Schema, A: comparedRun(nameA, a), B: comparedRun(nameB, b),
		Caveats: slices.Concat(caveatsOfRun("A", a), caveatsOfRun("B", b), caveatsOfPair(a, b)),
		Keys:    keys, Counters: compareCounters(a, b), Findings: compareFindings(a.Findings, b.Findings, lines), Lines: changedLines(lines),
	}
	if c.Caveats == nil {
		c.Caveats = []string{}
	}
	if predictsTime(a) && predictsTime(b) {
		faster := c.Faster()
		c.Speedup, c.TieWithin = c.A.Seconds/c.B.Seconds, faster.TieWithin()
		c.Tie = faster.tiesWith(max(c.A.Seconds, c.B.Seconds))
	}
	return c, nil
}

// Faster returns the run that took less time, or A if they took the same. Both must have finished.
func (c *Comparison) Faster() *ComparedRun {
	if c.B.Seconds < c.A.Seconds {
		return &c.B
	}
	return &c.A
}

func predictsTime(r *Result) bool {
	return r.Time.Finished && r.Time.Schedule == 0 && r.Time.Seconds > 0
}

func comparedRun(name string, r *Result) ComparedRun {
	run := ComparedRun{Name: name, Outcome: outcomeOf(r, nil), Resources: r.Resources}
	run.FailedChecks = slices.DeleteFunc(slices.Clone(r.Checks), func(c Check) bool { return c.OK })
	run.Advice = strings.TrimSpace(r.Advice + " " + r.AdviceCaveat)
	return run
}

// caveatsOfRun gives the reasons not to take one run's figures as they stand.
func caveatsOfRun(side string, r *Result) (caveats []string) {
	add := func(applies bool, text string) {
		if applies {
			caveats = append(caveats, side+" "+text)
		}
	}
	add(!r.Time.Finished, "did not finish, so its counters and findings end where it stopped.")
	add(r.Time.Finished && !r.OK(), "is at fault, and may take another time once it is mended.")
	add(r.Time.Schedule != 0, "ran under a random schedule, so its time and stalls predict nothing.")
	add(r.Sample.Partial(), "is a sample: its figures are extrapolated, and its findings are those of the part that ran.")
	add(r.Hazards == sm90.HazardsUnchecked, "was not checked for hazards, so it shows no races.")
	// The first release wrote no such list, and later ones write it even if it is empty.
	add(r.NotChecked == nil, "was stored by an earlier release, whose timing, counters and checks differ. Run it again to see only what the kernel changed.")
	return caveats
}

// caveatsOfPair gives the differences between two runs that are not the kernel's doing.
func caveatsOfPair(a, b *Result) (caveats []string) {
	if a.GPU != b.GPU {
		caveats = append(caveats, fmt.Sprintf("A ran on %s at %g MHz and B on %s at %g MHz. The speedup is of seconds, not of cycles.",
			a.GPU.Name, a.GPU.ClockMHz, b.GPU.Name, b.GPU.ClockMHz))
	}
	if (a.Spec.Warmup == 0) != (b.Spec.Warmup == 0) {
		caveats = append(caveats, "Only one of them ran after a warm-up, which leaves data in L2.")
	}
	if (a.Hazards == sm90.HazardsStrict) != (b.Hazards == sm90.HazardsStrict) {
		caveats = append(caveats, "Only one of them ran with --strict, which adds findings.")
	}
	least, most := min(a.Bytes.GlobalWritten, b.Bytes.GlobalWritten), max(a.Bytes.GlobalWritten, b.Bytes.GlobalWritten)
	if a.Time.Finished && b.Time.Finished && analysis.ClearlyLess(least, most) {
		caveats = append(caveats, "They write different numbers of bytes, so they may not do the same work.")
	}
	return caveats
}
