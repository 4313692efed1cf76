package reports

import (
	"cmp"
	"fmt"
	"io"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hopsim/hopsim/internal/argument"
	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/workloads"
)

// Review is what SARIF shows on the lines of a repository.
type Review struct {
	Findings []sim.Finding
	// Checks that failed are shown too.
	Checks []workloads.Check
	// Root is the absolute path of the repository, and Subject that of the spec or the program. What has no line of its
	// own is shown at the top of the subject.
	Root, Subject string
	// Path says where a file that a site names lies, or gives "" if it is not on this machine. If it is nil, none is.
	Path func(file string) string
}

// These are the parts of SARIF 2.1.0 that GitHub's code scanning reads.
type (
	sarifText struct {
		Text string `json:"text"`
	}
	sarifRule struct {
		ID    string    `json:"id"`
		Title sarifText `json:"shortDescription"`
		About sarifText `json:"fullDescription"`
		Help  sarifText `json:"help"`
	}
	sarifResult struct {
		RuleID    string          `json:"ruleId"`
		Level     sim.Severity    `json:"level"`
		Message   sarifText       `json:"message"`
		Locations []sarifLocation `json:"locations"`
		Related   []sarifLocation `json:"relatedLocations,omitempty"`
	}
	sarifLocation struct {
		ID       int `json:"id,omitempty"`
		Physical struct {
			Artifact struct {
				URI string `json:"uri"`
			} `json:"artifactLocation"`
			Region struct {
				StartLine int `json:"startLine"`
			} `json:"region"`
		} `json:"physicalLocation"`
		Message sarifText `json:"message,omitzero"`
	}
)

// SARIF writes findings and failed checks in the format that code review tools read.
func SARIF(w io.Writer, r Review) error {
	if w == nil {
		return argument.Missing("writer")
	}
	if r.Path == nil {
		r.Path = func(string) string { return "" }
	}
	results := []sarifResult{}
	for _, f := range r.Findings {
		results = append(results, r.result(f))
	}
	for _, c := range failedChecks(r.Checks) {
		message := fmt.Sprintf("the check %s failed: %s", c.Name, cmp.Or(c.Detail, count(c.Simulated)+" "+c.Unit+" is not what the spec predicts"))
		results = append(results, r.result(sim.Finding{Code: failedCheckRule, Severity: sim.Error, Message: message}))
	}
	rules := []sarifRule{}
	for _, result := range results {
		if !slices.ContainsFunc(rules, func(rule sarifRule) bool { return rule.ID == result.RuleID }) {
			rules = append(rules, newSARIFRule(result.RuleID))
		}
	}
	type object = map[string]any
	return JSON(w, object{
		"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0",
		"runs": []object{{"tool": object{"driver": object{"name": "hopsim", "rules": rules}}, "results": results}},
	})
}

// newSARIFRule describes a code. Each result's own message has the cause and the fix.
func newSARIFRule(code string) sarifRule {
	about, page := "A finding of the kind "+code+", on a simulated Hopper GPU.", "findings.md"
	if code == failedCheckRule {
		about, page = "A run on a simulated Hopper GPU failed one of its checks.", "gating.md"
	}
	return sarifRule{code, sarifText{"hopsim: " + code}, sarifText{about}, sarifText{"The rules are in hopsim's docs/" + page + "."}}
}

const failedCheckRule = "check"

func (r *Review) result(f sim.Finding) sarifResult {
	lines := []string{f.Message}
	at, found := r.locate(f.Site)
	if !found && f.File != "" {
		lines[0] = place(f.Site) + ": " + f.Message
	}
	result := sarifResult{RuleID: string(f.Code), Level: f.Severity, Locations: []sarifLocation{at}}
	related, _ := capped(f.Related, maxRelated)
	for _, other := range related {
		lines = append(lines, join(": ", place(sim.Site{File: filepath.Base(other.File), Line: other.Line}), other.Message))
		if there, found := r.locate(other.Site); found {
			there.ID, there.Message.Text = len(result.Related)+1, other.Message
			result.Related = append(result.Related, there)
		}
	}
	details, _ := capped(f.Details, maxDetails)
	result.Message.Text = join("\n", strings.Join(append(lines, details...), "\n"), when(f.Fix != "", "Fix: "+f.Fix))
	return result
}

// locate gives the innermost of a site's calls that lies in the repository, since a review shows no other file. Failing
// that it gives the site's own file, and then the subject.
func (r *Review) locate(s sim.Site) (l sarifLocation, found bool) {
	path, line := r.Subject, 1
	for _, frame := range append([]sim.Frame{{File: s.File, Line: s.Line}}, s.Chain...) {
		here := r.Path(frame.File)
		if here != "" && frame.Line > 0 && (!found || r.relative(path) == "" && r.relative(here) != "") {
			path, line, found = here, frame.Line, true
		}
	}
	uri := url.URL{Path: filepath.ToSlash(r.relative(path))}
	if uri.Path == "" {
		uri = url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/")}
	}
	l.Physical.Artifact.URI, l.Physical.Region.StartLine = uri.String(), line
	return l, found
}

// relative gives a path from the root, or "" if it leads outside.
func (r *Review) relative(path string) string {
	inside, err := filepath.Rel(r.Root, path)
	return when(err == nil && filepath.IsLocal(inside), inside)
}
