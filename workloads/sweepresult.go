package workloads

import (
	"cmp"
	"slices"
)

// SweepResult is the rows of a sweep, or of one shard. Its JSON form is what `hopsim sweep --json` prints.
type SweepResult struct {
	Schema int `json:"schema"`
	// ID is the same for two sweeps only if they would give the same rows. Every shard has its sweep's.
	ID   string      `json:"sweep"`
	Vary []SweepAxis `json:"vary"`
	// Points is the size of the whole sweep.
	Points int        `json:"points"`
	Shard  Shard      `json:"shard,omitzero"`
	Rows   []SweepRow `json:"rows"`
}

// SweepAxis is a key that varies, with its values as they were written.
type SweepAxis struct {
	Path   string   `json:"path"`
	Values []string `json:"values"`
}

// Shard is the points Index, Index + Count, Index + 2 Count and so on. The zero value is the whole sweep.
type Shard struct {
	Index int `json:"index"`
	Count int `json:"count"`
}

// SweepRow is one point of a sweep.
type SweepRow struct {
	// Point counts from 1, with the last key of Vary changing fastest.
	Point int `json:"point"`
	// Values has an entry for each path of Vary.
	Values map[string]string `json:"values"`
	Outcome
	// Tie is set by Rank on the fastest row, and on those within its TieWithin.
	Tie bool `json:"tie"`
}

// Missing lists the shard's points that have no row yet.
func (r *SweepResult) Missing() (missing []int) {
	done := make(map[int]bool, len(r.Rows))
	for _, row := range r.Rows {
		done[row.Point] = true
	}
	for point := max(r.Shard.Index, 1); point <= r.Points; point += max(r.Shard.Count, 1) {
		if !done[point] {
			missing = append(missing, point)
		}
	}
	return missing
}

// Rank sorts the rows: those that are OK, fastest first, and then the others. Equals stay in the order of their points.
func (r *SweepResult) Rank() {
	slices.SortFunc(r.Rows, func(a, b SweepRow) int {
		return cmp.Or(cmp.Compare(a.rankedSeconds(), b.rankedSeconds()), cmp.Compare(a.Point, b.Point))
	})
	for i, row := range r.Rows {
		best := r.Rows[0]
		r.Rows[i].Tie = row.Status == StatusOK && row.Figures != nil && best.tiesWith(row.Seconds)
	}
}
