package reports

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/sm90"
	"github.com/hopsim/hopsim/workloads"
)

// Trace writes a run's recording as Chrome trace JSON, which Perfetto opens. Each CTA is a process, and its warps,
// copies and barrier phases are threads. The run needs sm90.Options.Record.
//
// A warp's track has its life, and within that each sleep, each stall of 20 cycles or more, and the issue of each copy.
// A multicast appears in each receiver. Slices that would partly overlap, such as copies in flight together, continue on
// tracks marked (2), (3) and so on. Times are rounded to nanoseconds.
func Trace(w io.Writer, r *workloads.Result) error {
	if err := checkArguments(w, r); err != nil {
		return err
	}
	t := tracer{clockMHz: cmp.Or(r.GPU.ClockMHz, 1000), pids: map[int64]int{}, rows: map[traceRow][]*traceSlice{}, events: []traceEvent{}}
	for i, c := range r.CTAs {
		t.pids[c.Index] = i + 1
		name := fmt.Sprintf("%s on SM %d", c.Name, c.SM) + when(c.FullAt > 0, ", recorded up to cycle "+count(c.FullAt))
		t.describe("process", i+1, 0, name, i)
	}
	for _, s := range r.Timeline {
		t.addSpan(s)
	}
	t.writeRows()
	for _, s := range r.BarrierStates {
		t.addCounter(s, "pending", "arrivals", s.Pending)
		t.addCounter(s, "tx-count", "bytes", s.TxBytes)
	}
	return json.NewEncoder(w).Encode(struct {
		Events []traceEvent   `json:"traceEvents"`
		Unit   string         `json:"displayTimeUnit"`
		Other  map[string]any `json:"otherData"`
	}{t.events, "ns", map[string]any{"run": caption(r), "verdict": verdictLine(r), "clock_mhz": r.GPU.ClockMHz}})
}

// traceEvent is an event of the Trace Event Format.
type traceEvent struct {
	Name     string         `json:"name"`
	Category string         `json:"cat,omitempty"`
	Phase    string         `json:"ph"`
	At       nanoseconds    `json:"ts"`
	Length   nanoseconds    `json:"dur,omitempty"`
	Process  int            `json:"pid"`
	Thread   int            `json:"tid,omitempty"`
	Flow     int            `json:"id,omitempty"`
	Binding  string         `json:"bp,omitempty"`
	Args     map[string]any `json:"args,omitempty"`
}

type nanoseconds int64

// MarshalJSON writes microseconds, with 0.01 ns added. Perfetto multiplies by 1000 and truncates, so without that
// margin a rounding error could make two slices that touch overlap.
func (n nanoseconds) MarshalJSON() ([]byte, error) {
	return fmt.Appendf(nil, "%d.%03d01", n/1000, n%1000), nil
}

// traceRow is a track of one CTA. It takes as many threads as its slices need.
type traceRow struct {
	pid, group int
	name       string
}

// traceSlice is a complete event, and the ends of the arrows at it.
type traceSlice struct {
	traceEvent
	// A copy is drawn as an arrow from its issue to its completion. landing is the ID of the arrow that ends at the end
	// of this slice, and leaving that of the arrow that starts at it. 0 means none.
	landing, leaving int
}

func (s *traceSlice) end() nanoseconds { return s.At + s.Length }

type tracer struct {
	clockMHz       float64
	pids           map[int64]int
	rows           map[traceRow][]*traceSlice
	events         []traceEvent
	flows, threads int
}

func (t *tracer) time(c sim.Cycles) nanoseconds {
	return nanoseconds(math.Round(float64(c) * 1000 / t.clockMHz))
}

// describe names and places a process or a thread.
func (t *tracer) describe(kind string, pid, tid int, name string, index int) {
	t.events = append(t.events,
		traceEvent{Name: kind + "_name", Phase: "M", Process: pid, Thread: tid, Args: map[string]any{"name": name}},
		traceEvent{Name: kind + "_sort_index", Phase: "M", Process: pid, Thread: tid, Args: map[string]any{"sort_index": index}})
}

func (t *tracer) addCounter(s sm90.BarrierState, name, unit string, n int) {
	t.events = append(t.events, traceEvent{Name: s.Barrier + " " + name, Phase: "C", At: t.time(s.At), Process: t.pids[s.CTA], Args: map[string]any{unit: n}})
}

func (t *tracer) addSpan(s sm90.Span) {
	row := traceRow{pid: t.pids[s.CTA], group: warpTracks, name: s.Track}
	slice := &traceSlice{traceEvent: traceEvent{
		Name: s.Name, Category: string(s.Kind), At: t.time(s.Start), Length: max(t.time(s.End)-t.time(s.Start), 1),
		Args: map[string]any{"start_cycle": s.Start, "cycles": s.End - s.Start},
	}}
	switch s.Kind {
	case sm90.SpanWait:
		slice.Name = "asleep on " + s.Name
	case sm90.SpanStall:
		slice.Name = join(" at ", s.Name, place(s.Site))
	case sm90.SpanLoad, sm90.SpanStore:
		row.group, row.name = copyTracks, "copies: "+s.Track
	case sm90.SpanPhase:
		row.group, row.name = barrierTracks, "phases: "+s.Track
	}
	if s.Unfinished {
		slice.Name += " (never ended)"
	}
	if s.Bytes > 0 {
		slice.Args["bytes"] = s.Bytes
	}
	for name, text := range map[string]string{
		"line": place(s.Site), "source": clip(strings.TrimSpace(s.Site.Text), 200), "barrier": s.Barrier,
		"issuer": when(s.Issuer != "", fmt.Sprintf("%s of CTA %d", s.Issuer, s.IssuerCTA)),
	} {
		if text != "" {
			slice.Args[name] = text
		}
	}
	t.rows[row] = append(t.rows[row], slice)
	if pid, recorded := t.pids[s.IssuerCTA]; recorded && s.Issuer != "" {
		if !s.Unfinished {
			t.flows++
			slice.landing = t.flows
		}
		t.addIssue(traceRow{pid, warpTracks, s.Issuer}, slice)
	}
}

// addIssue adds the slice at which a copy's arrow starts, on the track of the warp that issued it. The slice lasts 1
// ns, so it cannot partly overlap another, which the format forbids.
func (t *tracer) addIssue(warp traceRow, of *traceSlice) {
	t.rows[warp] = append(t.rows[warp], &traceSlice{
		traceEvent: traceEvent{Name: "issue " + of.Name, Category: "issue", At: of.At, Length: 1}, leaving: of.landing,
	})
}

func (t *tracer) writeRows() {
	for _, row := range slices.SortedFunc(maps.Keys(t.rows), func(a, b traceRow) int {
		return cmp.Or(a.pid-b.pid, a.group-b.group, compareNames(a.name, b.name))
	}) {
		for i, thread := range spreadOverThreads(t.rows[row], row.group == warpTracks) {
			// Thread IDs are unique in the trace, and none is a process's.
			t.threads++
			tid := len(t.pids) + t.threads
			t.describe("thread", row.pid, tid, row.name+when(i > 0, fmt.Sprintf(" (%d)", i+1)), tid)
			t.writeThread(row.pid, tid, thread)
		}
	}
}

func (t *tracer) writeThread(pid, tid int, thread []*traceSlice) {
	add := func(phase string, e traceEvent) {
		e.Phase, e.Process, e.Thread = phase, pid, tid
		t.events = append(t.events, e)
	}
	for i, s := range thread {
		// The receivers of a multicast share one issue.
		if i == 0 || s.leaving == 0 || thread[i-1].At != s.At || thread[i-1].Name != s.Name {
			add("X", s.traceEvent)
		}
		if s.leaving != 0 {
			add("s", traceEvent{Name: "copy", Category: "copy", At: s.At, Flow: s.leaving})
		}
		if s.landing != 0 {
			add("X", traceEvent{Name: "complete", Category: "complete", At: s.end() - 1, Length: 1})
			add("f", traceEvent{Name: "copy", Category: "copy", At: s.end() - 1, Flow: s.landing, Binding: "e"})
		}
	}
}

// spreadOverThreads spreads slices over as many trace threads as it takes for no two on one thread to overlap. If within is set, a
// slice may also lie wholly inside another.
func spreadOverThreads(all []*traceSlice, within bool) (threads [][]*traceSlice) {
	slices.SortStableFunc(all, func(a, b *traceSlice) int { return cmp.Or(cmp.Compare(a.At, b.At), cmp.Compare(b.Length, a.Length)) })
	var open [][]nanoseconds // for each thread, the ends of the slices that are still open
	for _, s := range all {
		i := 0
		for ; i < len(open); i++ {
			open[i] = slices.DeleteFunc(open[i], func(end nanoseconds) bool { return end <= s.At })
			if n := len(open[i]); n == 0 || within && s.end() <= open[i][n-1] {
				break
			}
		}
		if i == len(open) {
			open, threads = append(open, nil), append(threads, nil)
		}
		open[i], threads[i] = append(open[i], s.end()), append(threads[i], s)
	}
	return threads
}
