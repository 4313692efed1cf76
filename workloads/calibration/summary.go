package calibration

import (
	"math"
	"slices"
)

// Summary is the error over a group, or over one class of it.
type Summary struct {
	Group Group  `json:"group"`
	Class string `json:"class,omitempty"`
	Rows  int    `json:"rows"`
	// MeanError and WorstError are magnitudes, as fractions.
	MeanError  float64 `json:"mean_error"`
	WorstError float64 `json:"worst_error"`
	WorstID    string  `json:"worst_id"`
}

func (s *Summary) add(p Prediction) {
	size := math.Abs(p.Error)
	s.Rows++
	s.MeanError += (size - s.MeanError) / float64(s.Rows)
	if size > s.WorstError || s.Rows == 1 {
		s.WorstError, s.WorstID = size, p.ID
	}
}

// Summarize gives the error of each group that has rows, followed by that of each of its classes.
func Summarize(predictions []Prediction) []Summary {
	summaries := []Summary{}
	add := func(p Prediction, class string) {
		i := slices.IndexFunc(summaries, func(s Summary) bool { return s.Group == p.Group && s.Class == class })
		if i < 0 {
			i, summaries = len(summaries), append(summaries, Summary{Group: p.Group, Class: class})
		}
		summaries[i].add(p)
	}
	for _, p := range predictions {
		add(p, "")
		if p.Class != "" {
			add(p, p.Class)
		}
	}
	order := []Group{Latency, Bandwidth, Counters, Kernels, Pipelines, Profiles}
	slices.SortStableFunc(summaries, func(a, b Summary) int { return slices.Index(order, a.Group) - slices.Index(order, b.Group) })
	return summaries
}

// Family is the error over the variants of one kernel, and how well they are ranked.
type Family struct {
	Name string `json:"name"`
	Role Role   `json:"role"`
	Summary
	// Pairs counts the pairs of variants whose measurements differ by over 5%, and Ordered those predicted in that order.
	Pairs   int `json:"pairs"`
	Ordered int `json:"ordered"`
}

func families(predictions []Prediction) []Family {
	const tie = 1.05
	list := []Family{}
	for i, p := range predictions {
		if p.Group != Pipelines {
			continue
		}
		j := slices.IndexFunc(list, func(f Family) bool { return f.Name == p.Family })
		if j < 0 {
			j, list = len(list), append(list, Family{Name: p.Family, Role: p.Role, Summary: Summary{Group: p.Group}})
		}
		f := &list[j]
		f.add(p)
		for _, q := range predictions[:i] {
			if q.Family == p.Family && max(p.Measured, q.Measured) > tie*min(p.Measured, q.Measured) {
				f.Pairs++
				if (p.Measured-q.Measured)*(p.Predicted-q.Predicted) > 0 {
					f.Ordered++
				}
			}
		}
	}
	return list
}
