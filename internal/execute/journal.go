package execute

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/hopsim/hopsim/internal/analysis"
	"github.com/hopsim/hopsim/internal/driver"
	"github.com/hopsim/hopsim/internal/waiver"
	"github.com/hopsim/hopsim/reports"
	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/sm90"
	"github.com/hopsim/hopsim/workloads"
)

// maxNotes bounds the notes that are printed, since a loop can make any number that differ in an address.
const maxNotes = 50

// journal prints findings as they happen, and sums the launches of all processes. It is their cuda.Observer.
type journal struct {
	options Options
	preset  *sm90.Preset

	mu      sync.Mutex
	kernels []*kernelRecord
	byName  map[string]*kernelRecord
	// printed is by a kernel's bare name, so that all instances of a template show a mistake once.
	printed map[string]*sim.Findings
	// passedOver has the bare names of the kernels that Options.Kernels left out.
	passedOver []string
	notChecked sim.NotChecked
	notes      map[string]bool
	refused    []string
	launches   launchLog
	waivers    *waiver.List
	// sources has the files in which the launches' lines lie.
	sources map[string]bool
}

type kernelRecord struct {
	totals           workloads.KernelTotals
	findings, waived sim.Findings
	longestSeconds   float64
}

func newJournal(o Options, preset *sm90.Preset) (*journal, error) {
	for _, pattern := range o.Kernels {
		if _, err := path.Match(pattern, ""); err != nil {
			return nil, fmt.Errorf("%q is not a pattern of kernels: %w", pattern, err)
		}
	}
	o.Messages = cmp.Or(o.Messages, o.Stderr)
	waivers := new(waiver.List)
	for _, text := range o.Ignore {
		if err := waivers.Add(text); err != nil {
			return nil, err
		}
	}
	return &journal{
		waivers: waivers, sources: map[string]bool{},
		options: o, preset: preset, byName: map[string]*kernelRecord{}, printed: map[string]*sim.Findings{}, notes: map[string]bool{},
		launches: launchLog{options: o, preset: preset, waivers: waivers, byKey: map[likeKey]*launchEntry{}, distinct: map[string]int{}},
	}, nil
}

// selects reports whether a kernel is to be checked: whether a pattern matches its name, whole, bare or mangled.
func (j *journal) selects(k *driver.Kernel) bool {
	return len(j.options.Kernels) == 0 || slices.ContainsFunc(j.options.Kernels, func(pattern string) bool {
		return slices.ContainsFunc([]string{k.Name, k.BareName(), k.Entry.Name}, func(name string) bool {
			matches, _ := path.Match(pattern, name) // newJournal has tried the patterns.
			return matches
		})
	})
}

func (j *journal) Hazards() sm90.HazardChecks {
	switch {
	case j.options.Run.NoHazards:
		return sm90.HazardsUnchecked
	case j.options.Run.Strict:
		return sm90.HazardsStrict
	}
	return sm90.HazardsChecked
}

func (j *journal) Options(k *driver.Kernel) sm90.Options {
	o := j.options.Run
	if !j.selects(k) {
		o = sm90.Options{NoHazards: true, MaxInstructions: o.MaxInstructions}
	}
	if j.options.Progress != nil {
		j.withScreen(func() {})
		o.Progress = func(done, total int64) {
			j.mu.Lock()
			defer j.mu.Unlock()
			j.options.Progress(done, total)
		}
	}
	return o
}

// withScreen calls f with the journal locked and the progress bar out of the way.
func (j *journal) withScreen(f func()) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.options.ClearProgress != nil {
		j.options.ClearProgress()
	}
	f()
}

func (j *journal) Launched(o *driver.Outcome) {
	j.withScreen(func() {
		// A kernel that was not chosen is reported all the same if it fails, since the program will be told that it did.
		if !j.selects(o.Kernel) && o.Result.Time.Finished && !o.Wild {
			if name := o.Kernel.BareName(); !slices.Contains(j.passedOver, name) {
				j.passedOver = append(j.passedOver, name)
			}
			return
		}
		k := j.recordOf(o.Kernel.Name)
		k.add(o)
		j.notChecked.Add(o.Result.NotChecked...)
		for i := range o.Result.Sites {
			j.sources[o.Result.Sites[i].File] = true
		}
		if fresh := j.unprinted(o.Kernel.BareName(), j.judge(k, o.Result.Findings, o.Result.Time.Finished)); len(fresh) > 0 {
			j.printFindings(fmt.Sprintf("launch %d of %s, grid %v, block %v", k.totals.Launches, analysis.ShortKernelName(o.Kernel.Name), o.Grid, o.Block), fresh)
			if o.Kernel.Entry.Source.Line == 0 {
				j.note("these places are lines of PTX; compile with -lineinfo to see your own lines, and your buffers' names")
			}
		}
		if err := j.launches.add(o, j.note); err != nil {
			j.fail(err)
		}
	})
}

// CopyRaced gives the call a row of its own among the kernels.
func (j *journal) CopyRaced(call string, races []sim.Finding) {
	j.withScreen(func() {
		if fresh := j.unprinted(call, j.judge(j.recordOf(call), races, true)); len(fresh) > 0 {
			j.printFindings("a call of "+call, fresh)
		}
	})
}

func (j *journal) recordOf(name string) *kernelRecord {
	if j.byName[name] == nil {
		j.byName[name] = &kernelRecord{totals: workloads.KernelTotals{Kernel: name}}
		j.kernels = append(j.kernels, j.byName[name])
	}
	return j.byName[name]
}

func (k *kernelRecord) add(o *driver.Outcome) {
	r, t := o.Result, &k.totals
	t.Launches++
	if o.Reused {
		t.Reused++
	}
	if r.Sample.Partial() {
		t.Sampled++
	}
	if r.Time.Finished && r.Time.Schedule == 0 {
		t.Seconds += r.Time.Seconds
		if r.Time.Seconds >= k.longestSeconds {
			k.longestSeconds, t.Bound = r.Time.Seconds, r.Time.Bound
		}
	}
	t.Conflicts += analysis.TotalShared(r.Shared).Conflicts
	conflictsAt := func(s *sm90.SiteCounts) int64 { return analysis.TotalShared(s.Shared).Conflicts }
	if sites := analysis.Conflicted(r.Sites); len(sites) > 0 && (t.MostConflicted == nil || conflictsAt(sites[0]) > conflictsAt(t.MostConflicted)) {
		t.MostConflicted = sites[0]
	}
}

// judge adds findings to a kernel's, and gives those that are not waived.
func (j *journal) judge(k *kernelRecord, findings []sim.Finding, finished bool) []sim.Finding {
	kept, waived := j.waivers.Apply(findings, finished)
	for _, f := range kept {
		k.findings.Add(f)
	}
	for _, f := range waived {
		k.waived.Add(f)
	}
	return kept
}

// unprinted gives the findings of a kernel that none of its earlier launches had.
func (j *journal) unprinted(name string, findings []sim.Finding) (fresh []sim.Finding) {
	if j.printed[name] == nil {
		j.printed[name] = new(sim.Findings)
	}
	printed := j.printed[name]
	for _, f := range findings {
		key := f
		if f.Severity == sim.Note {
			// A note that differs only in its numbers, as it does across an autotuner's builds, is a repeat.
			key.Message = strings.Map(dropDigit, f.Message)
		}
		known := len(printed.List())
		printed.Add(key)
		if len(printed.List()) > known {
			fresh = append(fresh, withShortPaths(f))
		}
	}
	return fresh
}

func dropDigit(c rune) rune {
	if unicode.IsDigit(c) {
		return -1
	}
	return c
}

func (j *journal) printFindings(heading string, findings []sim.Finding) {
	// Nothing can be done about a standard error that cannot be written.
	_ = reports.Findings(j.options.Messages, "hopsim: "+heading+":", findings)
}

func (j *journal) Note(text string) { j.withScreen(func() { j.note(text) }) }

func (j *journal) note(text string) {
	if j.notes[text] || len(j.notes) > maxNotes {
		return
	}
	j.notes[text] = true
	if len(j.notes) > maxNotes {
		text = fmt.Sprintf("there have been %d notes, and no more will be shown", maxNotes)
	}
	j.print("note: " + text)
}

func (j *journal) Failed(err error) { j.withScreen(func() { j.fail(err) }) }

func (j *journal) fail(err error) {
	if !slices.Contains(j.refused, err.Error()) {
		j.refused = append(j.refused, err.Error())
		j.print(err.Error())
	}
}

func (j *journal) print(text string) {
	fmt.Fprintln(j.options.Messages, "hopsim:", strings.ReplaceAll(text, "\n", "\n  "))
}

// printOutput passes on what a process's kernels printed and it did not wait for.
func (j *journal) printOutput(text []byte) {
	if len(text) > 0 {
		j.withScreen(func() { _, _ = j.options.Stdout.Write(text) })
	}
}

// close is called when every process has ended.
func (j *journal) close(e ending) *Record {
	if len(j.kernels) == 0 && len(j.passedOver) > 0 {
		j.fail(fmt.Errorf("no kernel matches %s; the program launched %s", strings.Join(j.options.Kernels, " or "), strings.Join(j.passedOver, ", ")))
	}
	r := &Record{Notable: j.launches.notable, Inputs: slices.Sorted(maps.Keys(j.sources)), ProgramResult: workloads.ProgramResult{
		Schema: workloads.Schema, Status: e.status, Signal: e.signal, Refused: j.refused, Hazards: j.Hazards(),
		GPU:     workloads.GPU{Name: j.preset.Name, SMs: j.preset.SMs(), ClockMHz: j.preset.ClockMHz},
		Kernels: []workloads.KernelTotals{}, Launches: j.launches.results(), NotChecked: append(sim.NotChecked{}, j.notChecked...),
	}}
	if len(j.passedOver) > 0 {
		r.NotChecked.Add("the kernels that --kernel leaves out")
	}
	for _, k := range j.kernels {
		if s := k.totals.MostConflicted; s != nil {
			k.totals.MostConflicted = new(*s)
			k.totals.MostConflicted.Site = shortSite(s.Site)
		}
		k.totals.Findings, k.totals.Waived = k.findings.List(), k.waived.List()
		r.Kernels = append(r.Kernels, k.totals)
	}
	// A waiver is called unused only if the program could have used it.
	if o := j.options; e.status == 0 && !o.Run.NoHazards && !o.Run.Sample && len(j.passedOver)+len(j.refused) == 0 {
		r.Findings = j.waivers.Unused()
	}
	if len(r.Findings) > 0 {
		j.printFindings("waivers", r.Findings)
	}
	return r
}
