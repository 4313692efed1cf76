package fault

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/sm90/gmem"
	"github.com/hopsim/hopsim/sm90/internal/names"
	"github.com/hopsim/hopsim/sm90/internal/record"
)

// Log has the findings that the machine makes as it runs. Those of package hazard join them at the end.
type Log struct {
	// Stopped is set by a fault or a refusal. Operations do nothing from then on, and report nothing.
	Stopped bool
	// Err is the refusal that stopped the launch, if one did.
	Err error
	// NotChecked has what the machine met and could not judge.
	NotChecked sim.NotChecked

	Names  *names.Launch
	Memory *gmem.Memory
	// ExplainAddress is hostside.Options.ExplainAddress.
	ExplainAddress func(address uint64) (what, fix string)

	findings sim.Findings
	overruns []overrun
	// dynamicNeeds has, for each line that overruns dynamic shared memory, the size that would hold its accesses.
	dynamicNeeds map[sim.Frame]int64
}

// Report adds a finding at a site, and lets the launch go on.
func (l *Log) Report(site record.SiteID, f sim.Finding) {
	if !l.Stopped {
		f.Site = l.Names.Site(site)
		l.findings.Add(f)
	}
}

// Fault reports an error past which nothing can run.
func (l *Log) Fault(site record.SiteID, f sim.Finding) {
	l.Report(site, f)
	l.Stopped = true
}

// Refuse ends the launch without a result, because it needs something that is not modelled or has passed a limit.
func (l *Log) Refuse(site record.SiteID, err error) {
	if !l.Stopped {
		l.Err, l.Stopped = l.ErrorAt(site, err), true
	}
}

// ErrorAt puts a site's file and line before an error.
func (l *Log) ErrorAt(site record.SiteID, err error) error {
	if l.Names.Site(site).File == "" {
		return err
	}
	return fmt.Errorf("%v: %w", l.Names.Site(site), err)
}

// Add adds a finding that has its site already. It may be about something from before the launch stopped.
func (l *Log) Add(f sim.Finding) { l.findings.Add(f) }

// Any reports whether there is a finding.
func (l *Log) Any() bool { return len(l.findings.List()) > 0 }

// Has reports whether there is a finding of a kind.
func (l *Log) Has(code sim.Code) bool {
	return slices.ContainsFunc(l.findings.List(), func(f sim.Finding) bool { return f.Code == code })
}

// Findings lists errors, then warnings, then notes, each with causes before their consequences, and one finding
// for each mistake. Asynchronous has the lines that issue copies or wgmmas.
func (l *Log) Findings(asynchronous Lines) []sim.Finding {
	all := l.findings.List()
	list := slices.DeleteFunc(slices.Clone(all), func(f sim.Finding) bool {
		return slices.ContainsFunc(all, func(cause sim.Finding) bool { return restates(f, cause) })
	})
	facts := lineFacts{asynchronous: asynchronous, overrun: map[sim.Frame]*gmem.Buffer{}}
	for _, o := range l.overruns {
		facts.overrun[o.line] = cmp.Or(facts.overrun[o.line], o.buffer)
		i := slices.IndexFunc(list, func(f sim.Finding) bool { return f.Code == sim.OutOfBounds && lineOf(f.Site) == o.line })
		if i >= 0 && list[i].Count > 1 {
			list[i].Details = append(list[i].Details, o.String())
		}
	}
	l.tellDynamicSize(list)
	severities := []sim.Severity{sim.Error, sim.Warning, sim.Note}
	raced := slices.ContainsFunc(list, passesWrongValue)
	slices.SortStableFunc(list, func(a, b sim.Finding) int {
		return cmp.Or(
			cmp.Compare(slices.Index(severities, a.Severity), slices.Index(severities, b.Severity)),
			cmp.Compare(causalOrder(a.Code, raced), causalOrder(b.Code, raced)),
		)
	})
	return facts.fold(list)
}

func lineOf(s sim.Site) sim.Frame { return sim.Frame{File: s.File, Line: s.Line} }

// causalOrder is low for the kinds of finding that bring others about. Those that are not listed, such as bad
// addresses, masks and maps, come first. But if the launch has raced, a wrong value may be behind a bad address or a
// failed assert, whereas an access that is skipped causes no race.
func causalOrder(code sim.Code, raced bool) int {
	order := []sim.Code{
		sim.TxMismatch, sim.MissedPhase, sim.BarrierMisuse, sim.Deadlock, sim.ClusterLifetime, sim.Race, sim.ProxyFence, sim.Uninitialized,
	}
	if raced {
		order = append(order, sim.OutOfBounds, sim.Misaligned, sim.Trap)
	}
	return slices.Index(order, code)
}

// passesWrongValue reports whether a finding can leave one line with a wrong value from another. A line that races with
// itself is left out: one wrong index often makes its threads both collide and overrun.
func passesWrongValue(f sim.Finding) bool {
	return f.Severity == sim.Error && (f.Code == sim.Race || f.Code == sim.ProxyFence) && hasTwoLines(f)
}

// restates reports whether a finding only shows how this run's timing played out on a line that has a race:
// a read that came before the write that it races with.
func restates(f, cause sim.Finding) bool {
	if f.Code != sim.Uninitialized || cause.Code != sim.Race || cause.Severity != sim.Error {
		return false
	}
	line := lineOf(f.Site)
	return lineOf(cause.Site) == line || len(cause.Related) > 0 && lineOf(cause.Related[0].Site) == line
}
