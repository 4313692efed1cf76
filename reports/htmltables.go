package reports

import (
	"fmt"
	"slices"

	"github.com/hopsim/hopsim/internal/analysis"
	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/sm90"
	"github.com/hopsim/hopsim/workloads"
)

const maxHTMLRows = 64

type htmlTable struct {
	// Name is for screen readers.
	Name string
	// Align has an l or an r for each column.
	Align string
	Head  []string
	Rows  []htmlRow
	More  int
}

type htmlRow struct {
	Bad   bool
	Cells []string
}

// Right reports whether a column is aligned on the right.
func (t htmlTable) Right(column int) bool { return t.Align[column] == 'r' }

func (t *htmlTable) add(bad bool, cells ...string) {
	if len(t.Rows) == maxHTMLRows {
		t.More++
		return
	}
	row := htmlRow{Bad: bad}
	for _, cell := range cells {
		row.Cells = append(row.Cells, clip(cell, 200))
	}
	t.Rows = append(t.Rows, row)
}

func checksTable(r *workloads.Result) htmlTable {
	t := htmlTable{Name: "Checks", Align: "lrrll", Head: []string{"check", "expected", "simulated", "unit", "outcome"}}
	for _, passed := range []bool{false, true} {
		for _, c := range r.Checks {
			expected := count(c.Expected)
			if isRange(c) {
				expected += " to " + count(*c.ExpectedMax)
			}
			if c.OK == passed {
				t.add(!c.OK, c.Name, expected, count(c.Simulated), c.Unit, when(c.OK, "ok")+when(!c.OK, join(": ", "FAILED", c.Detail)))
			}
		}
	}
	return t
}

// ledgerTable has a row for each barrier. Those at fault come first.
func ledgerTable(r *workloads.Result) htmlTable {
	t := htmlTable{
		Name: "Barriers", Align: "llrrrrrr",
		Head: []string{"barrier", "remark", "count", "phases", "arrivals", "bytes expected", "bytes completed", "cycles waited"},
	}
	blamed := map[string]sim.Code{}
	for _, f := range slices.Backward(r.Findings) {
		if f.Severity == sim.Error {
			blamed[analysis.SubjectOf(&r.Result, f).Barrier] = f.Code
		}
	}
	delete(blamed, "")
	for _, atFault := range []bool{true, false} {
		for _, b := range r.MBarrier.Barriers {
			if remark, bad := barrierRemark(r, b, blamed[b.Name]); bad == atFault {
				t.add(bad, ledgerRow{b, 1}.name(), remark, count(b.Count), count(b.Phases), count(b.Arrivals),
					count(b.ExpectedBytes), count(b.CompletedBytes), count(b.WaitCycles))
			}
		}
	}
	if !slices.ContainsFunc(t.Rows, func(row htmlRow) bool { return row.Cells[1] != "" }) {
		t.deleteColumn(1)
	}
	return t
}

// barrierRemark says what is amiss with a barrier, and whether that is a fault. Bytes that were still on their way when
// something else stopped the kernel are not. The code is that of the first error that names the barrier, if any does.
func barrierRemark(r *workloads.Result, b sm90.BarrierCounts, code sim.Code) (remark string, bad bool) {
	if i := slices.IndexFunc(r.Awaited, func(a sm90.AwaitedBarrier) bool { return a.Barrier == b.Name }); i >= 0 && isDeadlocked(r) {
		a := r.Awaited[i]
		return fmt.Sprintf("stuck in %s; in CTA %d, %s", plural(a.CTAs, "CTA"), a.CTA, shortfall(a.BarrierState)), true
	}
	gap := b.ExpectedBytes - b.CompletedBytes
	switch {
	case gap < 0:
		remark = plural(-gap, "byte") + " more than expected"
	case gap > 0 && (r.Time.Finished || isDeadlocked(r)):
		remark = plural(gap, "byte") + " never came"
	case gap > 0:
		remark = plural(gap, "byte") + " still to come when the kernel stopped"
	}
	return join("; ", when(code != "", "see the "+string(code)+" finding"), remark), code != "" || gap != 0 && r.Time.Finished
}

func (t *htmlTable) deleteColumn(i int) {
	t.Align, t.Head = t.Align[:i]+t.Align[i+1:], slices.Delete(t.Head, i, i+1)
	for row := range t.Rows {
		t.Rows[row].Cells = slices.Delete(t.Rows[row].Cells, i, i+1)
	}
}
