package reports

import (
	"fmt"
	"io"
	"slices"
	"strings"
)

const (
	pageColumns  = 100
	labelColumns = 10
	indent       = "  "
)

// page collects the lines of a text report. All text goes through the line method, which escapes control characters.
type page struct {
	text   strings.Builder
	gapDue bool
	// fields and rows also keep the labelled fields and table rows unformatted, for the HTML report to lay out itself.
	fields []field
	rows   [][]string
}

type field struct{ Label, Text string }

func (p *page) line(s string) {
	if p.gapDue {
		p.text.WriteByte('\n')
		p.gapDue = false
	}
	p.text.WriteString(strings.TrimRight(printable(s), " "))
	p.text.WriteByte('\n')
}

// gap puts an empty line before the next one, if there is a next one.
func (p *page) gap() { p.gapDue = p.text.Len() > 0 }

// wrap writes text, broken into lines. The first line starts with the prefix first, and the others with rest. It breaks
// only at spaces and line ends, so that a long path or symbol can be copied whole.
func (p *page) wrap(first, rest, text string) {
	prefix := printable(first)
	for paragraph := range strings.SplitSeq(strings.TrimRight(text, "\n"), "\n") {
		line := ""
		for word := range strings.SplitAfterSeq(printable(paragraph), " ") {
			if line != "" && width(prefix+line+strings.TrimSuffix(word, " ")) > pageColumns {
				p.line(prefix + line)
				prefix, line = rest, ""
			}
			line += word
		}
		p.line(prefix + line)
		prefix = rest
	}
}

// field writes text beside a label in the margin. An empty label continues the field above.
func (p *page) field(label, text string) {
	p.fields = append(p.fields, field{label, clip(text, maxHTMLText)})
	p.wrap(fmt.Sprintf("%-*s", labelColumns, label), strings.Repeat(" ", labelColumns), text)
}

// more says that a list was cut short.
func (p *page) more(prefix string, n int, noun string) {
	if n > 0 {
		p.line(fmt.Sprintf("%s... and %s; --json has them all", prefix, plural(n, "more "+noun)))
	}
}

// table writes rows in columns. align has an l (left) or an r (right) for each column. If the last column is aligned on
// the left, it is cut at the edge of the page.
func (p *page) table(align string, rows [][]string) {
	p.rows = append(p.rows, rows...)
	for _, line := range columns(align, rows) {
		p.line(line)
	}
}

// twoUp is table with the second half of the rows beside the first, if the page is wide enough.
func (p *page) twoUp(align string, rows [][]string) {
	half := (len(rows) + 1) / 2
	pairs := slices.Clone(rows[:half])
	for i, row := range rows[half:] {
		pairs[i] = slices.Concat(pairs[i], row)
	}
	if half > 0 && width(columns(align+align, pairs)[0]) <= pageColumns {
		align, rows = align+align, pairs
	}
	p.table(align, rows)
}

func columns(align string, rows [][]string) []string {
	widths := make([]int, len(align))
	for _, row := range rows {
		for i, cell := range row {
			widths[i] = max(widths[i], width(printable(cell)))
		}
	}
	lines := make([]string, len(rows))
	for r, row := range rows {
		for i, cell := range row {
			if i > 0 {
				lines[r] += "  "
			}
			switch {
			case align[i] == 'r':
				lines[r] += fmt.Sprintf("%*s", widths[i], printable(cell))
			case i == len(align)-1:
				lines[r] += clip(cell, pageColumns-width(lines[r]))
			default:
				lines[r] += fmt.Sprintf("%-*s", widths[i], printable(cell))
			}
		}
	}
	return lines
}

func (p *page) writeTo(w io.Writer) error {
	_, err := io.WriteString(w, p.text.String())
	return err
}
