package reports

import (
	"embed"
	"fmt"
	"html/template"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/hopsim/hopsim/workloads"
)

//go:embed html
var htmlFiles embed.FS

// The most bytes that each part of the page may take. Together with the fixed parts, they keep the page under 5 MB.
const (
	findingsBytes = 400_000
	sourceBytes   = 1_000_000
	picturesBytes = 1_000_000
	pipelineBytes = 2_000_000
	outputBytes   = 100_000
)

const maxHTMLText = 1000

// HTML writes a run's report as one page that needs no other file. Several of its parts need sm90.Options.Record.
func HTML(w io.Writer, r *workloads.Result) error { return HTMLViews(w, r) }

// HTMLViews writes a page with only the named views of HTML's page, in the order given, to be shown in a frame. The page
// tells its parent how tall it is, in messages of the form {hopsimHeight: pixels}. With no names, it writes HTML's page.
//
// The views are verdict, findings, costs, summary, source, calls, banks, swizzle, box, steps, timeline, barriers, ledger,
// multicast, bytes, roofline, resources, checks and output.
func HTMLViews(w io.Writer, r *workloads.Result, names ...string) error {
	if err := checkArguments(w, r); err != nil {
		return err
	}
	views := allViews()
	if len(names) > 0 {
		all := views
		views = nil
		for _, name := range names {
			i := slices.IndexFunc(all, func(v htmlView) bool { return v.ID == name })
			if i < 0 {
				return fmt.Errorf("the report has no view %q, or it is named twice", name)
			}
			views = append(views, all[i])
			all = slices.Delete(all, i, i+1)
		}
	}
	return writePage(w, "report.tmpl", newHTMLPage(analyzed(r), views, len(names) > 0))
}

// writePage fills in one of the templates.
func writePage(w io.Writer, name string, data any) error {
	t, err := template.New(name).Funcs(template.FuncMap{
		"css": func(names ...string) (template.CSS, error) {
			text, err := concatenate(names)
			return template.CSS(text), err
		},
		// A page has no other files to import from, so its modules become one. Their top-level names must differ.
		"js": func(names ...string) (template.JS, error) {
			text, err := concatenate(names)
			return template.JS(importLine.ReplaceAllString(text, "")), err
		},
	}).ParseFS(htmlFiles, "html/*.tmpl")
	if err != nil {
		return err
	}
	return t.Execute(w, data)
}

// importLine matches the imports of values and those of types, which stand in comments.
var importLine = regexp.MustCompile(`(?m)^(/\*\* @)?import .*\n`)

func concatenate(names []string) (string, error) {
	var all strings.Builder
	for _, name := range names {
		text, err := htmlFiles.ReadFile("html/" + name)
		if err != nil {
			return "", err
		}
		all.Write(text)
	}
	return all.String(), nil
}

// budget is the bytes that a part of the page may still take.
type budget int

// spend takes the size of the escaped texts and of their markup from the budget, and reports whether they fit.
func (b *budget) spend(markupBytes int, texts ...string) bool {
	*b -= budget(markupBytes)
	for _, text := range texts {
		*b -= budget(len(template.HTMLEscapeString(text)) + 4*strings.Count(text, "+")) // html/template escapes + too
	}
	return *b >= 0
}
