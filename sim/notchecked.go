package sim

import "slices"

// NotChecked lists what a run did not examine. Each entry is a short phrase that can follow "Not checked:".
type NotChecked []string

// Add appends the entries that the list lacks. It never writes to an array that a copy of the list shares.
func (n *NotChecked) Add(entries ...string) {
	for _, what := range entries {
		if !slices.Contains(*n, what) {
			*n = append(slices.Clip(*n), what)
		}
	}
}
