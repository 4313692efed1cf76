// Package sweepfile keeps a sweep's rows as CSV. One file serves as the report, as the record that an interrupted sweep
// resumes from, and as a shard to merge: each row is one line, and says which sweep it belongs to. It is not for users.
package sweepfile

import (
	"cmp"
	"encoding/csv"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/hopsim/hopsim/workloads"
)

// A column is a heading and a pointer to the field below it.
type column struct {
	name  string
	field any
}

func figureColumns(f *workloads.Figures) []column {
	return []column{
		{"cycles", (*int64)(&f.Cycles)}, {"seconds", &f.Seconds}, {"gbps", &f.GBps}, {"bound", (*string)(&f.Bound)},
		{"dram_bytes", &f.DRAMBytes}, {"l2_bytes", &f.L2Bytes}, {"wavefronts", &f.Wavefronts}, {"conflicts", &f.Conflicts},
		{"sectors", &f.Sectors}, {"instructions", &f.Issued}, {"shared_bytes", &f.SharedBytes}, {"occupancy", &f.Occupancy},
		{"sampled", &f.Sampled}, {"mean_error", &f.MeanError}, {"estimate_cycles", (*int64)(&f.EstimateCycles)},
	}
}

// firstReleaseFigures is how many of those columns the files of the first release have.
const firstReleaseFigures = 13

// heading returns the names of the columns. The last is the sweep's ID, whose fixed length tells a whole line from one
// that was cut short.
func heading(r *workloads.SweepResult) []string {
	names := []string{"point"}
	for _, a := range r.Vary {
		names = append(names, asText(a.Path))
	}
	names = append(names, "status")
	for _, c := range figureColumns(&workloads.Figures{}) {
		names = append(names, c.name)
	}
	names = append(names, "reason", "kernel", "points")
	if r.Shard.Count > 0 {
		names = append(names, "shard")
	}
	return append(names, "sweep")
}

// shardFormat avoids the form 1/4, which a spreadsheet would take for a date.
const shardFormat = "%d of %d"

func record(r *workloads.SweepResult, row workloads.SweepRow) []string {
	cells := []string{strconv.Itoa(row.Point)}
	for _, a := range r.Vary {
		cells = append(cells, asText(row.Values[a.Path]))
	}
	cells = append(cells, string(row.Status))
	for _, c := range figureColumns(cmp.Or(row.Figures, &workloads.Figures{})) {
		if row.Figures == nil {
			c.field = new("")
		}
		cells = append(cells, c.format())
	}
	cells = append(cells, asText(row.Reason), asText(row.Kernel), strconv.Itoa(r.Points))
	if r.Shard.Count > 0 {
		cells = append(cells, fmt.Sprintf(shardFormat, r.Shard.Index, r.Shard.Count))
	}
	return append(cells, r.ID)
}

func (c column) format() string {
	switch field := c.field.(type) {
	case *int64:
		return strconv.FormatInt(*field, 10)
	case *float64:
		return strconv.FormatFloat(*field, 'f', -1, 64)
	case *bool:
		return strconv.FormatBool(*field)
	}
	return asText(*c.field.(*string))
}

func (c column) parse(cell string) (err error) {
	switch field := c.field.(type) {
	case *int64:
		*field, err = strconv.ParseInt(cell, 10, 64)
	case *float64:
		*field, err = strconv.ParseFloat(cell, 64)
		if !(*field >= 0 && *field < 1e300) {
			err = strconv.ErrRange
		}
	case *bool:
		*field, err = strconv.ParseBool(cell)
	case *string:
		*field = fromText(cell)
	}
	if err != nil {
		return fmt.Errorf("%.40q is no value for %s", cell, c.name)
	}
	return nil
}

// asText puts an apostrophe before what a spreadsheet would run as a formula. A negative number stays a number.
func asText(s string) string {
	if s == "" || !strings.ContainsRune("=+-@\t\r'", rune(s[0])) || regexp.MustCompile(`^-\d+(\.\d+)?$`).MatchString(s) {
		return s
	}
	return "'" + s
}

func fromText(cell string) string { return strings.TrimPrefix(cell, "'") }

// Write writes a heading and the rows, in the order of their points.
func Write(w io.Writer, r *workloads.SweepResult) error {
	records := [][]string{heading(r)}
	for _, row := range byPoint(r.Rows) {
		records = append(records, record(r, row))
	}
	return csv.NewWriter(w).WriteAll(records)
}

// Append writes one more row of r.
func Append(w io.Writer, r *workloads.SweepResult, row workloads.SweepRow) error {
	return csv.NewWriter(w).WriteAll([][]string{record(r, row)})
}

func byPoint(rows []workloads.SweepRow) []workloads.SweepRow {
	return slices.SortedFunc(slices.Values(rows), func(a, b workloads.SweepRow) int { return cmp.Compare(a.Point, b.Point) })
}
