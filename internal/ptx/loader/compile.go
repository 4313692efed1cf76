package loader

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math/bits"
	"slices"
	"strings"

	"github.com/hopsim/hopsim/internal/ptx/link"
	"github.com/hopsim/hopsim/internal/ptx/syntax"
	"github.com/hopsim/hopsim/sim"
)

// maxInstructions bounds a kernel once its calls are inlined.
const maxInstructions = 2_000_000

// compiler turns an entry and all that it calls into one program.
type compiler struct {
	entry          *Entry
	linked         *link.Kernel
	clockMHz       float64
	registersKnown bool
	lates          map[any]reg
	p              *program
	registers      int
	constants      map[uint64]reg
	carry          reg
	sources        sources
	// barriers has a bit for each named barrier in use.
	barriers uint16
	refused  map[*syntax.Instruction]error

	// The instruction being decoded.
	frame *frame
	in    *syntax.Instruction
	mods  modifiers
	err   error
}

// frame is one inlined call of a function.
type frame struct {
	function *syntax.Function
	caller   *frame
	// callSite is the source position of the call, innermost first.
	callSite []sim.Frame
	// Register i of the function is firstReg + 2i; the one after it holds the high half of a .b128.
	firstReg reg
	// offsets places the function's parameters and local variables in local memory, up to localEnd.
	offsets  map[*syntax.Variable]int64
	localEnd int64

	start int32
	// branches lists the instructions whose targets still index the function's body.
	branches []int32
	// resumes lists where recursive calls of this frame go on.
	resumes []int32
}

func compile(l *Kernel, registersKnown bool) (*program, error) {
	c := &compiler{
		entry: l.Entry, linked: l.linked, clockMHz: l.instance.preset.ClockMHz, registersKnown: registersKnown, lates: map[any]reg{},
		p: &program{aluCycles: sim.Cycles(l.instance.preset.ALUCycles), reachable: map[[2]int32]bool{}}, constants: map[uint64]reg{},
		sources: newSources(l), refused: map[*syntax.Instruction]error{},
	}
	c.carry = c.temporary()
	c.inline(c.newFrame(l.Entry.function))
	c.p.code = append(c.p.code, instr{run: (*warp).exit, class: ordered, ends: true, exits: true, source: c.lastSource()})
	if len(c.p.code) > maxInstructions {
		return nil, fmt.Errorf("%s has more than the limit of %d instructions once its calls are inlined", l.Entry.Name, maxInstructions)
	}
	if c.p.frameBytes > maxLocalBytes {
		return nil, fmt.Errorf("%s needs %d bytes of local memory for each thread; the limit is %d", l.Entry.Name, c.p.frameBytes, maxLocalBytes)
	}
	if len(c.refused) > 0 {
		return nil, c.refusal()
	}
	p := c.p
	p.code = arrange(c.foldConstants(p.code))
	markUnread(p.code, c.registers)
	markDeferred(p.code, c.registers)
	p.inert = prepareProducts(p.code, c.registers)
	p.slots = allocate(p.code, c.registers)
	bindShortcuts(p.code, c.constant(0))
	p.sites = c.sources.sites
	p.namedBarriers = bits.Len16(c.barriers)
	return p, nil
}

func (c *compiler) lastSource() int32 {
	if len(c.p.code) == 0 {
		return c.sources.index(&syntax.Instruction{Line: c.entry.function.Line}, nil)
	}
	return c.p.code[len(c.p.code)-1].source
}

// refusal lists each instruction that cannot run, with all of its lines.
func (c *compiler) refusal() error {
	var reasons []string
	lines := map[string][]string{}
	for _, in := range slices.SortedFunc(maps.Keys(c.refused), func(a, b *syntax.Instruction) int {
		return cmp.Or(cmp.Compare(a.Line, b.Line), cmp.Compare(a.Text, b.Text))
	}) {
		reason := fmt.Sprintf("%s: %v", mnemonic(in), c.refused[in])
		if len(in.Frames) > 0 {
			site := c.sources.sites[c.sources.index(in, nil)]
			reason += fmt.Sprintf(" (from %v)", site)
		}
		if lines[reason] == nil {
			reasons = append(reasons, reason)
		}
		lines[reason] = append(lines[reason], fmt.Sprint(in.Line))
	}
	text := fmt.Sprintf("%s uses instructions that hopsim cannot run:", c.entry.Name)
	for _, reason := range reasons {
		text += fmt.Sprintf("\n  %s:%s: %s", c.entry.module.name, lines[reason][0], reason)
		if more := lines[reason][1:]; len(more) > 0 {
			text += "; also at line " + strings.Join(more, ", ")
		}
	}
	return errors.New(text)
}

func mnemonic(in *syntax.Instruction) string {
	return strings.Join(append([]string{in.Opcode}, in.Modifiers...), ".")
}

func (c *compiler) newFrame(f *syntax.Function) *frame {
	fr := &frame{function: f, caller: c.frame, firstReg: reg(c.registers), offsets: map[*syntax.Variable]int64{}}
	c.registers += 2 * len(f.Registers)
	if c.frame != nil {
		fr.localEnd, fr.callSite = c.frame.localEnd, slices.Concat(c.in.Frames, c.frame.callSite)
	}
	for _, v := range f.Variables {
		if v.Space == "local" || v.Space == "param" {
			c.placeLocal(fr, v)
		}
	}
	return fr
}

func (c *compiler) placeLocal(fr *frame, v *syntax.Variable) {
	fr.offsets[v] = link.AlignUp(fr.localEnd, v.Align)
	fr.localEnd = fr.offsets[v] + min(v.Bytes, maxLocalBytes+1)
	c.p.frameBytes = max(c.p.frameBytes, int(link.AlignUp(fr.localEnd, 16)))
}

// inline appends a function's body. Its returns go to the instruction after it.
func (c *compiler) inline(fr *frame) {
	outer, call, mods, err := c.frame, c.in, c.mods, c.err
	c.frame, fr.start = fr, c.here()
	body := fr.function.Body
	starts := make([]int32, len(body)+1)
	for i := 0; i < len(body) && len(c.p.code) <= maxInstructions; i++ {
		starts[i] = c.here()
		if fr.caller == nil {
			fr.callSite = c.sources.missingCaller(&body[i])
		}
		c.in, c.mods, c.err = &body[i], slices.Clone(body[i].Modifiers), nil
		if c.decode(); len(c.mods) > 0 {
			c.fail("the modifier .%s is not implemented here", c.mods[0])
		}
		if c.err != nil {
			c.refused[&body[i]] = c.err
		}
	}
	starts[len(body)] = c.here()
	for _, pc := range fr.branches {
		for j, t := range c.p.code[pc].targets {
			c.p.code[pc].targets[j] = starts[t]
		}
	}
	if len(fr.resumes) > 0 {
		c.emitUnwind(fr)
	}
	c.frame, c.in, c.mods, c.err = outer, call, mods, err
}

func (c *compiler) here() int32 { return int32(len(c.p.code)) }

// fail refuses the current instruction. Decoding goes on with harmless operands.
func (c *compiler) fail(format string, args ...any) {
	if c.err == nil {
		c.err = fmt.Errorf(format, args...)
	}
}

// emit appends an instruction under the current guard.
func (c *compiler) emit(in instr) {
	if g := c.in.Guard; g != nil {
		plain := *g
		plain.Negated = false
		in.guard, in.guarded, in.negated = c.source(plain, "pred"), true, g.Negated
	}
	c.emitAlways(in)
}

// emitAlways appends an instruction that ignores the current guard, and returns its pc.
func (c *compiler) emitAlways(in instr) int32 {
	in.source = c.sources.index(c.in, c.frame.callSite)
	c.p.code = append(c.p.code, in)
	return c.here() - 1
}

// decode appends the code of the current instruction.
func (c *compiler) decode() {
	switch c.in.Opcode {
	case "mov":
		c.decodeMove()
	case "cvta", "isspacep", "mapa", "getctarank":
		c.decodeAddressing()
	case "ld", "ldu":
		c.decodeLoad()
	case "st":
		c.decodeStore()
	case "atom", "red":
		c.decodeAtomic()
	case "ldmatrix", "stmatrix":
		c.decodeMatrix()
	case "prefetch", "prefetchu", "applypriority", "discard", "createpolicy":
		c.decodeHint()
	case "cp":
		c.decodeCopy()
	case "tensormap":
		c.decodeTensorMap()
	case "mbarrier":
		c.decodeMBarrier()
	case "bar", "barrier":
		c.decodeBarrier()
	case "fence", "membar":
		c.decodeFence()
	case "shfl", "vote", "match", "redux", "elect", "activemask", "movmatrix":
		c.decodeCollective()
	case "bra", "brx", "ret", "exit", "trap", "brkpt", "nanosleep", "griddepcontrol", "setmaxnreg", "pmevent":
		c.decodeControl()
	case "mma", "wgmma", "wmma":
		c.decodeTensorCore()
	case "call":
		c.decodeCall()
	default:
		c.decodeArithmetic()
	}
}
