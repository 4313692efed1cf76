package reports

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/hopsim/hopsim/sm90"
	"github.com/hopsim/hopsim/workloads"
)

const maxLedgerRows = 8

// ledgerRow is one barrier, or a run of an array's elements whose ledgers agree in all but their waits.
type ledgerRow struct {
	sm90.BarrierCounts // of the first, with the waits of all
	barriers           int
}

func (l ledgerRow) name() string {
	if l.Name == "" {
		return fmt.Sprintf("%#x", l.Address)
	}
	if l.barriers == 1 {
		return l.Name
	}
	array, first, _ := element(l.Name)
	return fmt.Sprintf("%s[%d..%d]", array, first, first+l.barriers-1)
}

// continuedBy reports whether b is the array's next element and has the same ledger.
func (l ledgerRow) continuedBy(b sm90.BarrierCounts) bool {
	array, first, ok := element(l.Name)
	if !ok || b.Name != fmt.Sprintf("%s[%d]", array, first+l.barriers) {
		return false
	}
	b.Name, b.Address, b.WaitCycles = l.Name, l.Address, l.WaitCycles
	return b == l.BarrierCounts
}

// element splits "full[2]".
func element(name string) (array string, index int, ok bool) {
	array, rest, _ := strings.Cut(name, "[")
	index, err := strconv.Atoi(strings.TrimSuffix(rest, "]"))
	return array, index, err == nil
}

func ledgerRows(barriers []sm90.BarrierCounts) []ledgerRow {
	var rows []ledgerRow
	for _, b := range barriers {
		if last := len(rows) - 1; last >= 0 && rows[last].continuedBy(b) {
			rows[last].barriers++
			rows[last].WaitCycles += b.WaitCycles
		} else {
			rows = append(rows, ledgerRow{b, 1})
		}
	}
	return rows
}

// ledger writes the table of mbarriers. Byte counts are not rounded, since a barrier that lacks even a few bytes hangs.
func ledger(p *page, r *workloads.Result) {
	var used []ledgerRow
	var unused []string
	for _, l := range ledgerRows(r.MBarrier.Barriers) {
		// An untouched barrier is only listed by name, unless the kernel hung: then it may be the cause.
		if r.Time.Finished && l.Arrivals == 0 && l.ExpectedBytes == 0 && l.CompletedBytes == 0 {
			unused = append(unused, l.name())
		} else {
			used = append(used, l)
		}
	}
	shown, more := capped(used, maxLedgerRows)
	if len(shown) == 0 {
		return
	}
	rows := [][]string{{"barriers, all CTAs", "count", "phases", "arrivals", "bytes expected", "completed", "cycles waited"}}
	for _, l := range shown {
		rows = append(rows, []string{
			indent + clip(l.name(), 20) + when(l.barriers > 1, " each"), count(l.Count), count(l.Phases), count(l.Arrivals),
			count(l.ExpectedBytes), count(l.CompletedBytes), count(int64(l.WaitCycles) / int64(l.barriers)),
		})
	}
	p.table("lrrrrrr", rows)
	p.more(indent, more, "row")
	if len(unused) > 0 {
		p.line(clip(indent+"never signalled: "+strings.Join(unused, ", "), pageColumns))
	}
}

// senders writes the bytes that each rank of a cluster sent to each other rank, if any copy crossed between CTAs.
// They are summed over all phases and clusters, so they are not what an expect_tx should announce.
func senders(p *page, r *workloads.Result) {
	const maxRanks = 8
	sent := r.MBarrier.SentBytes
	rows, crosses := [][]string{{"barrier bytes, in all"}}, false
	totals := make([]int64, len(sent))
	for from, row := range sent {
		cells := []string{fmt.Sprintf("%sfrom rank %d", indent, from)}
		for to, bytes := range row {
			cells, crosses = append(cells, size(bytes)), crosses || to != from && bytes > 0
			totals[to] += bytes
		}
		if slices.Max(row) > 0 {
			rows = append(rows, cells)
		}
	}
	if !crosses || len(sent) > maxRanks {
		return
	}
	last := []string{indent + "received"}
	for to, bytes := range totals {
		rows[0], last = append(rows[0], fmt.Sprintf("to rank %d", to)), append(last, size(bytes))
	}
	p.table("l"+strings.Repeat("r", len(sent)), append(rows, last))
}
