package sim

import (
	"cmp"
	"fmt"
)

// Code names a kind of finding.
type Code string

// The kinds of finding. docs/findings.md describes each.
const (
	Deadlock        Code = "deadlock"
	TxMismatch      Code = "tx-mismatch"
	BarrierMisuse   Code = "barrier-misuse"
	MissedPhase     Code = "missed-phase"
	Race            Code = "race"
	ProxyFence      Code = "proxy-fence"
	ClusterLifetime Code = "cluster-lifetime"
	MulticastMask   Code = "multicast-mask"
	Misaligned      Code = "misaligned"
	OutOfBounds     Code = "out-of-bounds"
	TensorMap       Code = "tensor-map"
	Uninitialized   Code = "uninitialized"
	StoreOverrun    Code = "store-overrun"
	SwizzleBase     Code = "swizzle-base"
	SwizzleMismatch Code = "swizzle-mismatch"
	// WarpSync is a wrong member mask, the use of a value from an absent lane, or an aligned instruction that some threads skip.
	WarpSync Code = "warp-sync"
	// DependentLaunch is an access before griddepcontrol.wait that conflicts with the launch before.
	DependentLaunch Code = "dependent-launch"
	// Trap is a failed assert, a trap, or an instruction used in a way that the chip rejects.
	Trap Code = "trap"
	// UnusedWaiver is the note on a waiver that matches no finding.
	UnusedWaiver Code = "unused-waiver"
)

// Severity says whether a finding makes the kernel wrong.
type Severity string

// Only an Error fails a run.
const (
	Error   Severity = "error"
	Warning Severity = "warning"
	Note    Severity = "note"
)

// Space names a kind of memory.
type Space string

// The memories that threads can race on.
const (
	GlobalSpace Space = "global"
	SharedSpace Space = "shared"
)

// Frame is a line of a source file.
type Frame struct {
	File string `json:"file"`
	Line int    `json:"line"`
}

// Site is the place in a kernel's source that an operation comes from.
type Site struct {
	File string `json:"file"`
	Line int    `json:"line"`
	// Text is the source line, or the label that a Go kernel gave the operation.
	Text string `json:"text,omitempty"`
	// Chain is the whole call chain, innermost first, where the line was inlined or calls inlined code.
	Chain []Frame `json:"chain,omitempty"`
}

// String gives "file:line".
func (s Site) String() string { return fmt.Sprintf("%s:%d", s.File, s.Line) }

// Related is another place that takes part in a finding.
type Related struct {
	Site
	Message string `json:"message"`
}

// Finding is one thing to tell a kernel's author: what happened, where, and what would fix it.
type Finding struct {
	Code     Code     `json:"code"`
	Severity Severity `json:"severity"`
	Message  string   `json:"message"`
	// Space is the memory that a race is on. It is empty for other findings, and for a race on a register.
	Space Space `json:"space,omitempty"`
	Site
	Related []Related `json:"related,omitempty"`
	// Details are further lines of evidence, such as a barrier's ledger.
	Details []string `json:"details,omitempty"`
	Fix     string   `json:"fix,omitempty"`
	// Count is how often it happened; the rest describes the first time.
	Count int64 `json:"count"`
}

// Findings collects findings in order of first occurrence, folding repeats into a count.
// The zero value is empty.
type Findings struct {
	list  []Finding
	index map[findingKey]int
}

// Two findings are repeats if they agree in kind and places. One tensor map can break several rules,
// so for those the message counts too. A race is the same whichever side came first, and a line misses its phase once.
type findingKey struct {
	code        Code
	severity    Severity
	space       Space
	site, other Frame
	message     string
}

// Add records f, or counts it if it repeats an earlier finding. Its severity is Error unless set.
func (fs *Findings) Add(f Finding) {
	f.Severity = cmp.Or(f.Severity, Error)
	key := findingKey{code: f.Code, severity: f.Severity, space: f.Space, site: Frame{f.File, f.Line}}
	if len(f.Related) > 0 {
		key.other = Frame{f.Related[0].File, f.Related[0].Line}
	}
	switch f.Code {
	case TensorMap:
		key.message = f.Message
	case MissedPhase:
		key.other = Frame{}
	case Race:
		if cmp.Or(cmp.Compare(key.site.File, key.other.File), cmp.Compare(key.site.Line, key.other.Line)) > 0 {
			key.site, key.other = key.other, key.site
		}
	}
	f.Count = cmp.Or(f.Count, 1)
	if i, ok := fs.index[key]; ok {
		fs.list[i].Count += f.Count
		return
	}
	if fs.index == nil {
		fs.index = map[findingKey]int{}
	}
	fs.index[key] = len(fs.list)
	fs.list = append(fs.list, f)
}

// List returns errors, then warnings, then notes. It is never nil.
func (fs *Findings) List() []Finding {
	list := make([]Finding, 0, len(fs.list))
	for _, severity := range []Severity{Error, Warning, Note} {
		for _, f := range fs.list {
			if f.Severity == severity {
				list = append(list, f)
			}
		}
	}
	return list
}
