package workloads

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/hopsim/hopsim/internal/intmath"
	"github.com/hopsim/hopsim/sm90"
	"github.com/hopsim/hopsim/workloads/spec"
)

// Tuning is the result of Tune. Its JSON form is what `hopsim tune --json` prints.
type Tuning struct {
	Schema int `json:"schema"`
	// Start is the spec as it was given.
	Start Finalist `json:"start"`
	// Best has the finalists that passed every check, fastest first. The start competes too.
	Best []Finalist `json:"best"`
	// Failed has those that did not.
	Failed []Finalist `json:"failed,omitempty"`
	// Accuracy is that of the fastest. TieWithin is its mean error, or 0.1 if that has not been measured.
	Accuracy  *Accuracy `json:"accuracy,omitempty"`
	TieWithin float64   `json:"tie_within"`
	// Kept lists the keys that could have been searched and were not.
	Kept   []string   `json:"kept"`
	Search TuneSearch `json:"search"`
}

// TuneSearch says how much a search looked at.
type TuneSearch struct {
	// Space has the --vary options of a sweep of the whole space, and Points is its size, illegal points included.
	Space  []string `json:"space"`
	Points int      `json:"points"`
	// Simulated counts the points that ran on the model, and Pruned those that came up and that their floor ruled out.
	Simulated int `json:"simulated"`
	Pruned    int `json:"pruned"`
	// The model's tensor and chip, and whether they are smaller than the real ones.
	ModelShape []int64 `json:"model_shape"`
	ModelSMs   int     `json:"model_sms"`
	Scaled     bool    `json:"scaled"`
}

// Finalist is a point that ran at its real size, and was checked.
type Finalist struct {
	// Spec is the user's own with the searched keys filled in, and with absolute paths.
	Spec *spec.Spec `json:"spec"`
	Outcome
	// Tie is whether it is within TieWithin of the fastest, which the fastest is too.
	Tie bool `json:"tie"`
	// Why says how it gains on the start, and what sets it apart from the other finalists.
	Why string `json:"why,omitempty"`

	accuracy *Accuracy
	ctas     int64
	smsUsed  int
}

func newFinalist(s *spec.Spec, r *Result, err error) Finalist {
	f := Finalist{Spec: s.Clone(), Outcome: outcomeOf(r, err)}
	if err != nil {
		return f
	}
	ran := r.Spec
	f.Spec.Method, f.Spec.Tile, f.Spec.Swizzle, f.Spec.Pad, f.Spec.Stages, f.Spec.Threads = ran.Method, ran.Tile, ran.Swizzle, ran.Pad, ran.Stages, ran.Threads
	f.accuracy, f.smsUsed, f.ctas = r.Accuracy, r.Launch.SMsUsed, r.Launch.Grid.Count()
	return f
}

// rank fills in the result from the finalists. entries[0] is the start, that is, the spec as it was given.
func (t *Tuning) rank(entries []Finalist) {
	t.Start, t.Best = entries[0], []Finalist{}
	for i, f := range entries {
		if f.Status == StatusOK {
			t.Best = append(t.Best, f)
		} else if i > 0 {
			t.Failed = append(t.Failed, f)
		}
	}
	if len(t.Best) == 0 {
		return
	}
	slices.SortStableFunc(t.Best, func(a, b Finalist) int { return cmp.Compare(a.Cycles, b.Cycles) })
	t.Accuracy, t.TieWithin = t.Best[0].accuracy, t.Best[0].TieWithin()
	ties := func(f Finalist) bool { return t.Best[0].tiesWith(f.rankedSeconds()) }
	t.Start.Tie = ties(t.Start)
	// The start stays among the best only if it ties with the fastest.
	t.Best = slices.DeleteFunc(t.Best, func(f Finalist) bool { return f.Spec == t.Start.Spec && !t.Start.Tie })
	for i, f := range t.Best {
		t.Best[i].Tie = ties(f)
		t.Best[i].Why = strings.Join(slices.Concat(t.gains(f), t.distinctions(f)), "; ")
	}
}

// A cost is a figure of which less is better.
type cost struct {
	name string
	of   func(Finalist) int64
	// bounds are the resources that get busier as the figure grows.
	bounds []sm90.Resource
}

func costs() []cost {
	return []cost{
		{"shared wavefronts", func(f Finalist) int64 { return f.Wavefronts }, []sm90.Resource{sm90.SharedPipe}},
		{"HBM traffic", func(f Finalist) int64 { return f.DRAMBytes }, []sm90.Resource{sm90.HBM}},
		{"L2 traffic", func(f Finalist) int64 { return f.L2Bytes }, []sm90.Resource{sm90.L2, sm90.L2Link, sm90.GPCPort, sm90.SMPort, sm90.L1Tags}},
		{"instructions", func(f Finalist) int64 { return f.Issued }, []sm90.Resource{sm90.IssueSlots, sm90.TMAUnit}},
		{"CTAs", func(f Finalist) int64 { return f.ctas }, []sm90.Resource{sm90.Dispatch}},
	}
}

// gains names what a finalist saves over the start. The saving on the resource that bounded the start comes first, and
// then the others, largest first.
func (t *Tuning) gains(f Finalist) (gains []string) {
	const most = 3
	start := t.Start
	switch {
	case f.Spec == start.Spec:
		return []string{"the spec as it was"}
	case start.Status != StatusOK || f.Cycles >= start.Cycles:
		return nil
	case start.Conflicts > 0 && f.Conflicts == 0:
		gains = append(gains, "no bank conflicts")
	}
	if start.Bound == sm90.Latency {
		if f.smsUsed > start.smsUsed {
			gains = append(gains, fmt.Sprintf("work for %d SMs, not %d", f.smsUsed, start.smsUsed))
		}
		if now, before := inFlight(f), inFlight(start); now > before {
			gains = append(gains, fmt.Sprintf("%.1fx the data in flight", float64(now)/float64(before)))
		}
	}
	share := func(c cost) float64 { return float64(c.of(f)+1) / float64(c.of(start)+1) }
	saved := slices.DeleteFunc(costs(), func(c cost) bool {
		if slices.Contains(c.bounds, start.Bound) {
			return share(c) > 0.99
		}
		return share(c) > 0.9 || c.name == "CTAs" // Fewer CTAs are no gain unless dispatch was the bound.
	})
	order := func(c cost) float64 {
		if slices.Contains(c.bounds, start.Bound) {
			return 0
		}
		return share(c)
	}
	slices.SortStableFunc(saved, func(a, b cost) int { return cmp.Compare(order(a), order(b)) })
	for _, c := range saved {
		gains = append(gains, fmt.Sprintf("%s down %.0f%%", c.name, 100*(1-share(c))))
	}
	if len(gains) == 0 {
		return []string{"the same work, better overlapped"}
	}
	return gains[:min(len(gains), most)]
}

// inFlight is the most elements that the resident CTAs can be waiting for at once. With asynchronous copies that is all
// their stages. With plain loads it is four elements for each thread, since a thread issues four loads before it waits.
func inFlight(f Finalist) int64 {
	const passesAhead = 4
	s := f.Spec
	each := int64(s.Stages) * int64(intmath.Product(s.Tile))
	if s.Method == spec.LdSt || s.Method == spec.Direct {
		each = min(each, int64(passesAhead*s.Threads))
	}
	return each * min(f.ctas, f.Occupancy*int64(f.smsUsed))
}

// distinctions names the costs in which a finalist beats every other by more than a tenth. They help the user choose
// among finalists that tie in time.
func (t *Tuning) distinctions(f Finalist) (list []string) {
	for _, c := range []cost{
		{name: "least shared memory", of: func(f Finalist) int64 { return f.SharedBytes }},
		{name: "fewest instructions", of: func(f Finalist) int64 { return f.Issued }},
		{name: "fewest bank conflicts", of: func(f Finalist) int64 { return f.Conflicts }},
		{name: "least L2 traffic", of: func(f Finalist) int64 { return f.L2Bytes }},
	} {
		if len(t.Best) > 1 && !slices.ContainsFunc(t.Best, func(other Finalist) bool { return other.Spec != f.Spec && 10*c.of(other) <= 11*c.of(f) }) {
			list = append(list, "the "+c.name+" of these")
		}
	}
	return list
}
