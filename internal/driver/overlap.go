package driver

import (
	"fmt"
	"slices"
	"sync"

	"github.com/hopsim/hopsim/internal/touched"
	"github.com/hopsim/hopsim/sim"
)

const (
	// Work is judged against at most so much earlier work that the host has not waited for.
	maxUnfinishedWork   = 256
	maxUnfinishedBlocks = 1 << 20
)

// work is a launch, a copy or a fill.
type work struct {
	// name is the kernel's or the call's.
	name string
	// number counts the work of its stream, from 1.
	stream *Stream
	number uint64
	// launches is the device's count of them when it was queued.
	launches uint64

	allocations []*Allocation
	// accesses is worked out only if it is needed. blocks is its size, or 0 until then.
	accesses func() *touched.Accesses
	blocks   int
	// overlapped is the launch that this one was allowed to begin before the end of, if any.
	overlapped *work
	// notChecked says what was left out in judging it against other work.
	notChecked sim.NotChecked
}

func (w *work) endsBy(m Moment) bool { return m[w.stream] >= w.number }

func (w *work) retired() bool { return w.stream.retired >= w.number }

// Range is rows of bytes that a copy or a fill reads or writes.
type Range struct {
	In                         *Allocation
	Address                    uint64
	RowBytes, Rows, PitchBytes int64
	Written                    bool
}

func (r Range) eachRow(f func(address uint64, bytes int64)) {
	if r.PitchBytes == r.RowBytes {
		r.RowBytes, r.Rows = r.RowBytes*r.Rows, 1
	}
	for row := range r.Rows {
		f(r.Address+uint64(row*r.PitchBytes), r.RowBytes)
	}
}

// Queue puts a copy or a fill, which has been carried out, in a stream. It gives its races with the work of other streams.
func (d *Device) Queue(s *Stream, name string, ranges []Range) []sim.Finding {
	w := &work{name: name}
	for _, r := range ranges {
		if r.Written {
			r.eachRow(d.unwritten.WriteRange)
		}
		if !slices.Contains(w.allocations, r.In) {
			w.allocations = append(w.allocations, r.In)
		}
	}
	w.accesses = sync.OnceValue(func() *touched.Accesses {
		a := &touched.Accesses{Sites: make([]sim.Site, 1)}
		for _, r := range ranges {
			var access touched.Access
			if r.Written {
				access.Kind = touched.Write
			}
			r.eachRow(func(address uint64, bytes int64) { a.AddRange(access, address, bytes) })
		}
		return a
	})
	findings := d.enqueue(s, w, false)
	s.last = nil
	return findings
}

// enqueue orders work after its stream's, and judges it against all that may still be running.
func (d *Device) enqueue(s *Stream, w *work, dependent bool) []sim.Finding {
	if !d.CheckOrder {
		return nil
	}
	o := &d.order
	o.catchUp(s)
	var findings sim.Findings
	for _, earlier := range o.unfinished {
		if !earlier.endsBy(s.known) {
			d.judgeStreams(&findings, earlier, s, w)
		}
	}
	if dependent && s.last != nil && !s.last.retired() {
		w.overlapped = s.last
		d.judgeDependent(&findings, w)
	}
	s.queued++
	w.stream, w.number, s.known[s], s.last = s, s.queued, s.queued, w
	w.launches = d.launches
	o.unfinished = append(o.unfinished, w)
	blocks := 0
	for i, kept := range slices.Backward(o.unfinished) {
		blocks += kept.blocks
		if newer := len(o.unfinished) - 1 - i; newer > 0 && (newer >= maxUnfinishedWork || blocks > maxUnfinishedBlocks) {
			o.retire(func(index int, _ *work) bool { return index <= i })
			break
		}
	}
	return findings.List()
}

// overlaps compares two pieces of work. The launches of a timing loop share their accesses, and are compared once.
func (d *Device) overlaps(earlier, later *work) []touched.Overlap {
	if !slices.ContainsFunc(earlier.allocations, func(a *Allocation) bool { return slices.Contains(later.allocations, a) }) {
		return nil
	}
	pair := [2]*touched.Accesses{earlier.accesses(), later.accesses()}
	list, known := d.compared[pair]
	if !known {
		if len(d.compared) >= maxUnfinishedWork {
			clear(d.compared)
		}
		list = touched.Overlaps(pair[0], pair[1])
		d.compared[pair] = list
	}
	return slices.DeleteFunc(slices.Clone(list), func(o touched.Overlap) bool {
		a := d.Find(o.Address)
		return a != nil && earlier.launches < a.sinceLaunch
	})
}

func (d *Device) judgeStreams(findings *sim.Findings, earlier *work, s *Stream, later *work) {
	overlaps := d.overlaps(earlier, later)
	if slices.ContainsFunc(overlaps, isFlag) {
		// The two may order each other through memory, which only a run of both at once could tell.
		later.notChecked.Add("races between kernels in different streams, of which one polls a flag that the other sets")
		return
	}
	for _, o := range overlaps {
		if o.Earlier.Kind.Has(touched.Strong) && o.Later.Kind.Has(touched.Strong) {
			continue
		}
		if o.Harmless && !d.Strict {
			later.notChecked.Add("races between streams in which either order gives the same bytes (--strict)")
			continue
		}
		f := d.describe(o, earlier, later)
		f.Code, f.Space = sim.Race, sim.GlobalSpace
		f.Message += fmt.Sprintf(" in %s, and nothing orders that with %s in %s", s.Name, earlier.name, earlier.stream.Name)
		f.Fix = "put both in one stream, or record an event after the first and have the second's stream wait for it"
		if o.Harmless {
			f.Severity, f.Details = sim.Warning, []string{"the write changes nothing this time, so either order gives the same bytes"}
		}
		findings.Add(f)
	}
}

// isFlag reports whether an overlap is a strong read of a strong write.
func isFlag(o touched.Overlap) bool {
	return o.Earlier.Kind.Has(touched.Strong|touched.Write) && o.Later.Kind.Has(touched.Strong) && !o.Later.Kind.Has(touched.Write)
}

// judgeDependent judges a programmatic dependent launch against the launches that it may overlap: the one before it
// and, if that lets its dependents start before it has waited itself, the one before that, and so on.
func (d *Device) judgeDependent(findings *sim.Findings, later *work) {
	const maxChain = 8
	chain := 0
	for w := later; w.overlapped != nil; w = w.overlapped {
		chain++
		if chain > maxChain || w.overlapped.retired() || w != later && !w.accesses().TriggersEarly {
			// No later launch will look further back either.
			w.overlapped = nil
			return
		}
		for _, o := range d.overlaps(w.overlapped, later) {
			d.judgeEarlyAccess(findings, o, w.overlapped, later)
		}
	}
}

func (d *Device) judgeEarlyAccess(findings *sim.Findings, o touched.Overlap, earlier, later *work) {
	switch {
	case o.Earlier.Kind.Has(touched.Strong) && o.Later.Kind.Has(touched.Strong):
	case !o.Earlier.Kind.Has(touched.Write) && !earlier.accesses().Triggers:
		// With no trigger the later kernel starts when the earlier one's CTAs have exited, and so have done their reading.
	case o.Later.Kind.Has(touched.Early):
		f := d.describe(o, earlier, later)
		f.Code = sim.DependentLaunch
		f.Message += fmt.Sprintf(" before griddepcontrol.wait, while %s may still be running", earlier.name)
		f.Fix = "move the access after cudaGridDependencySynchronize(), or gdc_wait in Triton"
		if !later.accesses().Waits {
			f.Fix = "call cudaGridDependencySynchronize(), or gdc_wait in Triton, before the access; or launch without programmatic stream serialization"
		}
		findings.Add(f)
	case o.Later.Kind.Has(touched.NonCoherent):
		f := d.describe(o, earlier, later)
		f.Code, f.Severity = sim.DependentLaunch, sim.Warning
		f.Message += " with ld.global.nc, which the compiler may move above griddepcontrol.wait"
		f.Fix = "drop __restrict__ and __ldg from the pointers to what the earlier kernel writes"
		findings.Add(f)
	}
}

// describe begins the finding about an overlap, at the later access unless that is a copy's.
func (d *Device) describe(o touched.Overlap, earlier, later *work) sim.Finding {
	verb := func(a touched.Access) string {
		if a.Kind.Has(touched.Write) {
			return "writes"
		}
		return "reads"
	}
	place := fmt.Sprintf("%#x", o.Address)
	if a := d.Find(o.Address); a != nil {
		place = fmt.Sprintf("byte %d of %s", o.Address-a.Address, a.Name)
	}
	f := sim.Finding{Message: fmt.Sprintf("%s %s %s", later.name, verb(o.Later), place), Site: later.accesses().Sites[o.Later.Site]}
	other := sim.Related{Site: earlier.accesses().Sites[o.Earlier.Site], Message: fmt.Sprintf("%s %s it", earlier.name, verb(o.Earlier))}
	if other.File != "" {
		other.Message += " here"
	}
	f.Related = []sim.Related{other}
	if f.File == "" {
		f.Site = other.Site
	}
	return f
}
