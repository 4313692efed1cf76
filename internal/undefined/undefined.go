// Package undefined is where the machine and a front end meet to follow undefined values: those read from memory that
// nothing has written, or from a lane that is absent. Reading one is no mistake, so it is reported only once it is used.
//
// The machine knows which bits of memory are undefined, and the front end which bits of its registers are. Each access
// passes that knowledge from one to the other, beside its data. It never changes a value or a time. It is not for users.
package undefined

import (
	"slices"

	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/sim/dtype"
)

// Follower is an sm90.Program that follows values through its registers.
type Follower interface {
	// Follow is called before the first warp of a launch starts, unless hazards are not checked.
	Follow(*Tracker)
}

// Origin is the read that first gave an undefined value.
type Origin struct {
	// Site is the read's sm90.SiteID.
	Site int32
	// Describe words the read. It may be called until the reader's cluster has ended.
	Describe func() sim.Finding
	// MayBePadding is set if the bytes lie where a struct has its padding, and have only been copied since.
	MayBePadding bool
}

// Computed gives the origin of a value that is computed from this one. No program computes with padding.
func (o *Origin) Computed() *Origin {
	if o == nil || !o.MayBePadding {
		return o
	}
	return &Origin{Site: o.Site, Describe: o.Describe}
}

// Either chooses the origin of a value that is made of two. Either may be nil.
func Either(a, b *Origin) *Origin {
	if a == nil || a.MayBePadding && b != nil && !b.MayBePadding {
		return b
	}
	return a
}

// Use is what a kernel can do with an undefined value that makes it a mistake.
type Use uint8

// The uses. AsOperand stands for any other operand that steers the machine, such as a barrier's count.
const (
	InGlobalMemory Use = iota
	AsAddress
	InBranch
	AsOperand
)

// Tracker serves one launch.
type Tracker struct {
	// Stored describes the data of the store or atomic that is being issued, and Loaded that of the load or atomic that
	// has just been. The front end empties both after each instruction.
	Stored, Loaded Data
	// Atomic is the operation of the atomic that is being issued, or 0 for a cas, and Operands its data.
	Atomic   dtype.Op
	Operands []byte
	// Products has an entry for each warp whose latest wgmma read undefined bits of shared memory, until it takes it out.
	Products map[Warp]*Product

	// The sites of the reads that have had a warning, and of those that have had a note.
	settled, noted map[int32]bool
	findings       []sim.Finding
}

// Warp names a warp by its CTA's blockIdx and its index there.
type Warp struct {
	CTA   [3]int
	Index int
}

// Product has an origin for each undefined row and column of a warp's part of an MMA's result.
type Product struct {
	Rows    [16]*Origin
	Columns [256]*Origin
}

// NewTracker returns a tracker that has seen nothing undefined.
func NewTracker() *Tracker {
	return &Tracker{Products: map[Warp]*Product{}, settled: map[int32]bool{}, noted: map[int32]bool{}}
}

// Settled reports whether a value that was read at a site has been warned of. Further ones need not be followed.
func (t *Tracker) Settled(site int32) bool { return t.settled[site] }

// Report takes the use of a value by somebody at a site. Each line that reads undefined values gets one finding.
func (t *Tracker) Report(o *Origin, use Use, site sim.Site, who func() string) {
	harmless := o.MayBePadding && use == InGlobalMemory
	if t.settled[o.Site] || harmless && t.noted[o.Site] {
		return
	}
	f := o.Describe()
	f.Message += ", and the value " + [...]string{
		InGlobalMemory: "reaches global memory", AsAddress: "reaches an address", InBranch: "decides a branch", AsOperand: "steers an instruction",
	}[use]
	f.Related = []sim.Related{{Site: site, Message: who() + [...]string{
		InGlobalMemory: " writes it here", AsAddress: " uses that address here", InBranch: " branches on it here", AsOperand: " uses it here",
	}[use]}}
	f.Severity = sim.Warning
	if harmless {
		f.Severity, t.noted[o.Site] = sim.Note, true
		f.Details = append(f.Details, "the bytes are only copied, and follow written ones as a struct's padding does; if they are padding, that is harmless")
	} else {
		t.settled[o.Site] = true
	}
	i := slices.IndexFunc(t.findings, func(old sim.Finding) bool { return old.Code == f.Code && old.File == f.File && old.Line == f.Line })
	if i < 0 {
		t.findings = append(t.findings, f)
	} else if t.findings[i].Severity == sim.Note && f.Severity == sim.Warning {
		t.findings[i] = f
	}
}

// Findings lists what has been reported.
func (t *Tracker) Findings() []sim.Finding { return t.findings }
