package reports

import (
	"cmp"
	"fmt"
	"io"
	"strings"

	"github.com/hopsim/hopsim/workloads/layout"
)

// Layout writes a layout with its picture, or how it compares with another.
func Layout(w io.Writer, d *layout.Description) error {
	if err := checkArguments(w, d); err != nil {
		return err
	}
	var p page
	if d.Comparison != nil {
		layoutComparison(&p, d)
		return p.writeTo(w)
	}
	p.field("layout", d.Layout)
	p.field("size", join(", ", count(d.Size)+when(len(d.Shape) > 1, " as "+cuteTuple(d.Shape)), when(d.Coordinates == nil, "cosize "+count(d.Cosize)),
		when(d.ElementBits > 0, fmt.Sprintf("elements of %d bits", d.ElementBits))))
	if d.OnElements != "" {
		p.field("swizzle", join(" = ", when(d.OnBytes != "", d.OnBytes+" on bytes"), d.OnElements+" on elements"))
	}
	if d.TMA != nil {
		p.field("TMA", "swizzle "+d.TMA.String()+when(d.ElementBits == 0, "; give --dtype for the largest box"))
	}
	if b := d.Box; b != nil {
		p.field("box", fmt.Sprintf("at most %s, or boxDim %s innermost first: %s of %s", cuteTuple(b.Shape),
			strings.NewReplacer("(", "{", ")", "}").Replace(cuteTuple(b.Dims)),
			cmp.Or(when(b.Copies == 1, "1 copy"), count(b.Copies)+" copies"), plural(b.Bytes, "byte")))
	}
	if d.At != "" {
		p.field("at", d.At)
	}
	layoutNotes(&p, d.Notes)
	p.gap()
	layoutPicture(&p, d)
	return p.writeTo(w)
}

func layoutNotes(p *page, notes []string) {
	for _, note := range notes {
		p.field("note", note)
	}
}

func cuteTuple(values []int64) string {
	return strings.NewReplacer("[", "(", "]", ")", " ", ",").Replace(fmt.Sprint(values))
}

func layoutPicture(p *page, d *layout.Description) {
	pic := &d.Picture
	if len(pic.Cells) == 0 {
		return
	}
	cell, margin := len(fmt.Sprint(int64(len(pic.Cells[0])-1)*pic.ColumnStep)), len(fmt.Sprint(int64(len(pic.Cells)-1)*pic.RowStep))
	for _, row := range pic.Cells {
		for _, text := range row {
			cell = max(cell, len(text))
		}
	}
	shown := min(len(pic.Cells[0]), max(1, (pageColumns-margin-6)/(cell+1)))
	line := func(label string, text func(column int) string) {
		s := fmt.Sprintf("%*s", margin+2, label)
		for c := range shown {
			s += fmt.Sprintf(" %*s", cell, text(c))
		}
		p.line(s + when(int64(shown)*pic.ColumnStep < pic.Columns, " ..."))
	}
	line("", func(c int) string { return fmt.Sprint(int64(c) * pic.ColumnStep) })
	p.line(strings.Repeat(" ", margin+1) + "+" + strings.Repeat("-", shown*(cell+1)))
	for r, row := range pic.Cells {
		line(fmt.Sprint(int64(r)*pic.RowStep, " |"), func(c int) string { return row[c] })
	}
	if int64(len(pic.Cells))*pic.RowStep < pic.Rows {
		p.line("...")
	}
	axes := "Mode 0 runs down and " + [...]string{"mode 1", "the other modes"}[min(max(len(d.Shape)-2, 0), 1)] + " across"
	if len(d.Shape) == 1 {
		axes = "The index runs across"
	}
	step := max(pic.RowStep, pic.ColumnStep)
	p.wrap("", "", axes+when(d.Coordinates == nil, "; offsets count elements")+"."+when(step > 1, fmt.Sprintf(" One in %d is shown.", step)))
}

func layoutComparison(p *page, d *layout.Description) {
	c := d.Comparison
	if c.Equal {
		p.line("SAME: both layouts give the same offset at all " + count(d.Size) + " coordinates.")
	} else {
		p.wrap("", indent, fmt.Sprintf("DIFFERENT: %s of %s are misread", count(c.Misread), plural(d.Size, "element"))+
			when(c.Chunks > 0, fmt.Sprintf(", in %s of %s of 16 bytes", count(c.MisreadChunks), plural(c.Chunks, "chunk")))+
			when(c.Unwritten > 0, fmt.Sprintf("; %s of them from unwritten memory", count(c.Unwritten)))+".")
	}
	p.gap()
	p.field("writer", d.Layout)
	p.field("reader", c.Reader)
	if m := c.First; m != nil {
		finds := "nothing was written"
		if m.Finds != nil {
			finds = cuteTuple(m.Finds) + " lies"
		}
		p.field("first", fmt.Sprintf("%s is written at offset %d but read from %d, where %s", cuteTuple(m.Coordinate), m.Written, m.Read, finds))
		p.field("fix", c.Fix)
	}
	if d.At != "" {
		p.field("at", d.At+" in the writer")
	}
	layoutNotes(p, d.Notes)
	layoutNotes(p, c.Notes)
}
