package sweepfile

import (
	"bufio"
	"cmp"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/hopsim/hopsim/workloads"
)

const (
	maxLineBytes = 4 << 20
	idLength     = len("s0123456789abcdef")
)

// errNotASweep is a file that does not start with a sweep's heading.
var errNotASweep = errors.New("it is not a file that hopsim sweep --csv wrote")

// Resume gives r the rows that the file at path has for it, if any. It is an error if writing r there would
// destroy work that is still needed: another sweep that is unfinished, or another shard of this one.
func Resume(path string, r *workloads.SweepResult) error {
	const remedy = "remove it to start afresh, or give --csv another name"
	old, err := load(path)
	switch {
	case errors.Is(err, fs.ErrNotExist) || errors.Is(err, errNotASweep):
		return nil
	case err != nil:
		return fmt.Errorf("%w; %s", err, remedy)
	case old.ID == r.ID && old.Shard != r.Shard:
		return fmt.Errorf("%s holds %s of this sweep, not %s; give each its own file", path, shardName(old.Shard), shardName(r.Shard))
	case old.ID == r.ID:
		r.Rows = old.Rows
	case len(old.Missing()) > 0:
		return fmt.Errorf("%s holds an unfinished sweep that is not this one: %s; %s", path, difference(old, r), remedy)
	}
	return nil
}

func shardName(s workloads.Shard) string {
	if s.Count == 0 {
		return "the whole"
	}
	return fmt.Sprintf("shard %d/%d", s.Index, s.Count)
}

// difference says how the sweep r differs from the one that was wanted, as far as their files show it.
func difference(r, wanted *workloads.SweepResult) string {
	switch {
	case !slices.Equal(paths(r), paths(wanted)):
		return fmt.Sprintf("it varies %q, not %q", paths(r), paths(wanted))
	case r.Points != wanted.Points:
		return fmt.Sprintf("it has %d points, not %d", r.Points, wanted.Points)
	}
	return "its values, its flags, its spec, a file that the spec names or the version of hopsim differs"
}

func paths(r *workloads.SweepResult) (list []string) {
	for _, a := range r.Vary {
		list = append(list, a.Path)
	}
	return list
}

func load(path string) (*workloads.SweepResult, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	r, err := read(f)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return r, nil
}

// read returns the rows in the file's order. The axes have their paths but no values, and the ID is empty if there are
// no rows. An incomplete last line, which a killed sweep leaves behind, is dropped.
func read(from io.Reader) (*workloads.SweepResult, error) {
	lines := bufio.NewScanner(transform.NewReader(from, unicode.BOMOverride(unicode.UTF8.NewDecoder())))
	lines.Buffer(nil, maxLineBytes)
	lines.Scan()
	if err := lines.Err(); err != nil && !errors.Is(err, bufio.ErrTooLong) {
		return nil, err
	}
	in, err := newReader(lines.Text())
	if err != nil {
		return nil, err
	}
	var damage error
	for line := 2; lines.Scan(); line++ {
		if strings.TrimSpace(lines.Text()) == "" {
			continue
		}
		if damage != nil {
			return nil, damage
		}
		cells, err := cellsOf(lines.Text())
		if err != nil || len(cells) != in.width || len(cells[in.width-1]) != idLength {
			damage = fmt.Errorf("line %d is not a whole row", line)
		} else if err := in.add(cells); err != nil {
			return nil, fmt.Errorf("line %d: %w", line, err)
		}
	}
	return in.result, lines.Err()
}

func cellsOf(line string) ([]string, error) { return csv.NewReader(strings.NewReader(line)).Read() }

type reader struct {
	result  *workloads.SweepResult
	width   int
	sharded bool
	// figures is how many of figureColumns the file has.
	figures int
	seen    map[int]bool
}

func newReader(firstLine string) (*reader, error) {
	names, _ := cellsOf(firstLine) // A line that is not CSV has no names.
	status := slices.Index(names, "status")
	if status < 2 || names[0] != "point" {
		return nil, errNotASweep
	}
	r := &workloads.SweepResult{Schema: workloads.Schema, Rows: []workloads.SweepRow{}}
	for _, name := range names[1:status] {
		r.Vary = append(r.Vary, workloads.SweepAxis{Path: fromText(name)})
	}
	sharded := slices.Contains(names[status:], "shard")
	if sharded {
		r.Shard.Count = 1
	}
	want, figures := heading(r), len(figureColumns(&workloads.Figures{}))
	if len(names) < len(want) {
		want, figures = slices.Delete(want, status+1+firstReleaseFigures, status+1+figures), firstReleaseFigures
	}
	if !slices.Equal(names, want) {
		return nil, errors.New("its columns are not those that this version of hopsim writes")
	}
	return &reader{r, len(names), sharded, figures, map[int]bool{}}, nil
}

func (in *reader) add(cells []string) error {
	next := func() (cell string) {
		cell, cells = cells[0], cells[1:]
		return cell
	}
	r := in.result
	row := workloads.SweepRow{Values: map[string]string{}}
	row.Point, _ = strconv.Atoi(next()) // What is no number is out of range below.
	for _, a := range r.Vary {
		row.Values[a.Path] = fromText(next())
	}
	row.Status = workloads.Status(next())
	if row.Status == workloads.StatusOK || cells[0] != "" {
		row.Figures = &workloads.Figures{}
	}
	for _, c := range figureColumns(cmp.Or(row.Figures, &workloads.Figures{}))[:in.figures] {
		if err := c.parse(next()); err != nil && row.Figures != nil {
			return err
		}
	}
	row.Reason, row.Kernel = fromText(next()), fromText(next())
	points, _ := strconv.Atoi(next())
	var shard workloads.Shard
	if in.sharded {
		if _, err := fmt.Sscanf(next(), shardFormat, &shard.Index, &shard.Count); err != nil || shard.Index < 1 || shard.Index > shard.Count {
			return errors.New("its shard is not of the form 1 of 4")
		}
	}
	id := next()
	if len(r.Rows) == 0 {
		r.ID, r.Points, r.Shard = id, points, shard
	}
	switch {
	case id != r.ID || points != r.Points || shard != r.Shard:
		return errors.New("the row is of another sweep or shard than the first")
	case max(points, shard.Count) > workloads.MaxSweepPoints || row.Point < 1 || row.Point > points || in.sharded && (row.Point-1)%shard.Count != shard.Index-1:
		return errors.New("the row's point is not one of this file's")
	case in.seen[row.Point]:
		return fmt.Errorf("point %d is there twice", row.Point)
	}
	in.seen[row.Point], r.Rows = true, append(r.Rows, row)
	return nil
}
