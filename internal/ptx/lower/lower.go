// Package lower turns a kernel's syntax into an ir.Program. It decodes modifiers and operands, inlines calls, and finds
// the source line of each instruction. It is the one place where an instruction is refused. Users are not meant to call it.
package lower

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hopsim/hopsim/internal/ptx/ir"
	"github.com/hopsim/hopsim/internal/ptx/legal"
	"github.com/hopsim/hopsim/internal/ptx/link"
	"github.com/hopsim/hopsim/internal/ptx/syntax"
)

// maxInstructions bounds a kernel once its calls are inlined.
const maxInstructions = 2_000_000

// Options adjusts how a kernel is lowered.
type Options struct {
	// Source, if set, gives the text of a file that the line tables name, or nil.
	Source func(file string) []byte
	// OwnFiles has patterns for the files to which instructions are to be charged.
	OwnFiles []string
	// RegistersKnown says that the kernel starts with a known number of registers. Without that, setmaxnreg has no effect.
	RegistersKnown bool
	// LeftOut lists functions that an indirect call could reach, but that the kernel was linked without, for the reason
	// LeftOutBecause. A call of one stops the run with that error.
	LeftOut        []*syntax.Function
	LeftOutBecause error
}

// Kernel lowers an entry and all that it calls. Its error lists every instruction that is not implemented.
func Kernel(linked *link.Kernel, o Options) (*ir.Program, error) {
	p, entry := &ir.Program{}, linked.Entry
	k := &kernel{
		linked: linked, options: o, program: p, carry: p.NewRegister(1),
		sites:      newSites(linked.Module.Name, newOwnFrames(entry, o.OwnFiles), o.Source),
		arithmetic: map[instructionForm]decodedArithmetic{}, legal: map[instructionForm]bool{}, refused: map[*syntax.Instruction]error{},
	}
	k.inline(k.newFrame(entry, nil))
	exit := ir.Instr{Op: ir.Exit}
	if n := len(p.Code); n > 0 {
		exit.Line, exit.Site = p.Code[n-1].Line, p.Code[n-1].Site
	} else {
		exit.Line, exit.Site = int32(entry.Line), k.sites.index(&syntax.Instruction{Line: entry.Line}, nil)
	}
	p.Code = append(p.Code, exit)
	switch {
	case len(p.Code) > maxInstructions:
		return nil, fmt.Errorf("%s has more than the limit of %d instructions once its calls are inlined", entry.Name, maxInstructions)
	case p.FrameBytes > ir.MaxLocalBytes:
		return nil, fmt.Errorf("%s needs %d bytes of local memory for each thread; the limit is %d", entry.Name, p.FrameBytes, ir.MaxLocalBytes)
	case len(k.refused) > 0:
		return nil, k.refusal()
	}
	p.Sites = k.sites.list
	return p, nil
}

// kernel is a program that is being built.
type kernel struct {
	linked  *link.Kernel
	options Options
	program *ir.Program
	// carry is the flag of add.cc and its kin.
	carry      ir.Reg
	frames     int
	sites      sites
	arithmetic map[instructionForm]decodedArithmetic
	legal      map[instructionForm]bool
	refused    map[*syntax.Instruction]error
}

// checkLegal is legal.Check, once for each form.
func (k *kernel) checkLegal(s *statement) error {
	key := instructionForm{s.mnemonic, len(s.in.Operands)}
	if k.legal[key] && !slices.ContainsFunc(s.in.Operands, func(o syntax.Operand) bool { return o.Kind == syntax.Special }) {
		return nil
	}
	err := legal.Check(s.in, k.linked.Module.Target)
	k.legal[key] = err == nil
	return err
}

// here is the pc of the next instruction to be emitted.
func (k *kernel) here() int32 { return int32(len(k.program.Code)) }

// refusal lists each instruction that cannot run, with all of its lines.
func (k *kernel) refusal() error {
	var reasons []string
	lines := map[string][]string{}
	for _, in := range slices.SortedFunc(maps.Keys(k.refused), func(a, b *syntax.Instruction) int {
		return cmp.Or(cmp.Compare(a.Line, b.Line), cmp.Compare(a.Text, b.Text))
	}) {
		reason := fmt.Sprintf("%s: %v", mnemonic(in), k.refused[in])
		if len(in.Frames) > 0 {
			site := k.sites.index(in, nil)
			reason += fmt.Sprintf(" (from %v)", k.sites.list[site])
		}
		if lines[reason] == nil {
			reasons = append(reasons, reason)
		}
		lines[reason] = append(lines[reason], fmt.Sprint(in.Line))
	}
	text := fmt.Sprintf("%s uses instructions that hopsim cannot run:", k.linked.Entry.Name)
	for _, reason := range reasons {
		text += fmt.Sprintf("\n  %s:%s: %s", k.linked.Module.Name, lines[reason][0], reason)
		if more := lines[reason][1:]; len(more) > 0 {
			text += "; also at line " + strings.Join(more, ", ")
		}
	}
	return errors.New(text)
}

func mnemonic(in *syntax.Instruction) string {
	return strings.Join(append([]string{in.Opcode}, in.Modifiers...), ".")
}

// lowerStatement emits the code of one PTX instruction.
func lowerStatement(s *statement) {
	switch s.in.Opcode {
	case "mov":
		lowerMove(s)
	case "cvta", "isspacep", "mapa", "getctarank":
		lowerAddressing(s)
	case "ld", "ldu":
		lowerLoad(s)
	case "st":
		lowerStore(s)
	case "atom", "red":
		lowerAtomic(s)
	case "ldmatrix", "stmatrix":
		lowerMatrixAccess(s)
	case "prefetch", "prefetchu", "applypriority", "discard", "createpolicy":
		lowerHint(s)
	case "cp":
		lowerCopy(s)
	case "tensormap":
		lowerTensorMap(s)
	case "mbarrier":
		lowerMBarrier(s)
	case "bar", "barrier":
		lowerBarrier(s)
	case "fence", "membar":
		lowerFence(s)
	case "shfl", "vote", "match", "redux", "elect", "activemask", "movmatrix":
		lowerExchange(s)
	case "bra", "brx", "ret", "exit", "trap", "brkpt", "nanosleep", "griddepcontrol", "setmaxnreg", "pmevent":
		lowerControl(s)
	case "mma", "wgmma", "wmma":
		lowerTensorCore(s)
	case "call":
		lowerCall(s)
	default:
		lowerArithmetic(s)
	}
}

func bit(b bool) int {
	if b {
		return 1
	}
	return 0
}
