package reports

import (
	"io"
	"slices"

	"github.com/hopsim/hopsim/internal/argument"
	"github.com/hopsim/hopsim/sm90"
)

// Presets writes a table with one row for each GPU.
func Presets(w io.Writer, presets []*sm90.Preset) error {
	switch {
	case w == nil:
		return argument.Missing("writer")
	case slices.Contains(presets, nil):
		return argument.Missing("preset")
	}
	rows := [][]string{{"name", "SMs", "clock", "L2", "HBM peak", "description"}}
	for _, g := range presets {
		rows = append(rows, []string{
			g.Name, count(g.SMs()), megahertz(g.ClockMHz), rounded(g.L2MiB) + " MiB", rate(g.HBMPeakGBps), g.Description,
		})
	}
	var p page
	p.table("lrrrrl", rows)
	return p.writeTo(w)
}

// Preset writes every parameter of a GPU, with where its value comes from.
func Preset(w io.Writer, preset *sm90.Preset) error {
	if err := checkArguments(w, preset); err != nil {
		return err
	}
	rows := [][]string{{"parameter", "value", "origin"}}
	for _, parameter := range preset.Parameters() {
		rows = append(rows, []string{parameter.Name, parameter.Value, parameter.Origin})
	}
	var p page
	p.wrap("", indent, join(": ", preset.Name, preset.Description))
	p.gap()
	p.table("lll", rows)
	return p.writeTo(w)
}
