// Package reports renders results as text, JSON, HTML, traces and pictures. Users call it with what packages workloads,
// smem and tma return. It only lays out what a result holds: advice and rooflines are worked out in package workloads.
//
// The build tag noplots leaves out the functions that draw slides, and with them the plotting library and its fonts,
// which are several megabytes. HTML does not need them.
package reports

import (
	"encoding/json"
	"io"

	"github.com/hopsim/hopsim/internal/argument"
	"github.com/hopsim/hopsim/workloads"
)

// Text writes a run's report for a terminal: the verdict, the findings, and then the figures.
// Sections with nothing to say are left out, and long lists are cut short; JSON has everything.
func Text(w io.Writer, r *workloads.Result) error {
	if err := checkArguments(w, r); err != nil {
		return err
	}
	r = analyzed(r)
	var p page
	for _, section := range []func(*page, *workloads.Result){
		verdict, findings, summary, traffic, conflicts, merging, coalescing, localMemory, costliestLines, ledger, senders, checks, estimate, output,
	} {
		section(&p, r)
		p.gap()
	}
	return p.writeTo(w)
}

// JSON writes v as indented JSON and a newline.
func JSON(w io.Writer, v any) error {
	if w == nil {
		return argument.Missing("writer")
	}
	e := json.NewEncoder(w)
	e.SetIndent("", "  ")
	e.SetEscapeHTML(false)
	return e.Encode(v)
}

// checkArguments refuses a nil writer, or nothing to write.
func checkArguments[T any](w io.Writer, subject *T) error {
	switch {
	case w == nil:
		return argument.Missing("writer")
	case subject == nil:
		return argument.Missing("subject of the report")
	}
	return nil
}

// analyzed returns a result that has its advice and roofline. One that was stored by an older release, or built by hand,
// has neither; it is completed in a copy, so that the caller's result does not change.
func analyzed(r *workloads.Result) *workloads.Result {
	if r.Advice != "" || r.Roofline != nil {
		return r
	}
	complete := *r
	complete.Analyze()
	return &complete
}
