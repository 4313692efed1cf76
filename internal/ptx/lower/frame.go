package lower

import (
	"slices"

	"github.com/hopsim/hopsim/internal/ptx/ir"
	"github.com/hopsim/hopsim/internal/ptx/link"
	"github.com/hopsim/hopsim/internal/ptx/syntax"
	"github.com/hopsim/hopsim/sim"
)

// frame is one inlined copy of a function.
type frame struct {
	function *syntax.Function
	id       int
	caller   *frame
	// callSite is the source position of the call, innermost first.
	callSite []sim.Frame
	firstReg ir.Reg
	// offsets places the function's parameters and local variables in local memory, up to localEnd.
	offsets  map[*syntax.Variable]int64
	localEnd int64

	start int32
	// branches lists the instructions whose targets still index the function's body.
	branches []int32
	// resumes lists the Resume of each recursive call of this frame.
	resumes []int32
}

// register gives one of the function's registers. The one after it holds the high half of a .b128.
func (f *frame) register(index int) ir.Reg { return f.firstReg + 2*ir.Reg(index) }

// newFrame gives a function its registers and its local memory. Call is nil for the entry.
func (k *kernel) newFrame(f *syntax.Function, call *statement) *frame {
	fr := &frame{function: f, id: k.frames, firstReg: ir.Reg(len(k.program.Registers)), offsets: map[*syntax.Variable]int64{}}
	k.frames++
	for _, r := range f.Registers {
		width := 1
		if r.Type != "pred" {
			width = 8 * ir.TypeBytes(r.Type)
		}
		k.program.NewRegister(min(width, 64))
		k.program.NewRegister(max(width-64, 0))
	}
	if call != nil {
		fr.caller, fr.localEnd, fr.callSite = call.frame, call.frame.localEnd, slices.Concat(call.in.Frames, call.frame.callSite)
	}
	for _, v := range f.Variables {
		if v.Space == "local" || v.Space == "param" {
			k.placeLocal(fr, v)
		}
	}
	return fr
}

func (k *kernel) placeLocal(fr *frame, v *syntax.Variable) {
	fr.offsets[v] = link.AlignUp(fr.localEnd, v.Align)
	fr.localEnd = fr.offsets[v] + min(v.Bytes, ir.MaxLocalBytes+1)
	k.program.FrameBytes = max(k.program.FrameBytes, int(link.AlignUp(fr.localEnd, 16)))
}

// inline appends a function's body. Its returns go to the instruction after it.
func (k *kernel) inline(fr *frame) {
	fr.start = k.here()
	body := fr.function.Body
	starts := make([]int32, len(body)+1)
	var s statement
	for i := 0; i < len(body) && k.here() <= maxInstructions; i++ {
		starts[i] = k.here()
		if fr.caller == nil {
			fr.callSite = k.sites.missingCaller(&body[i])
		}
		s = statement{kernel: k, frame: fr, in: &body[i], mnemonic: mnemonic(&body[i]), mods: slices.Clone(body[i].Modifiers)}
		lowerStatement(&s)
		if len(s.mods) > 0 {
			s.fail("the modifier .%s is not implemented here", s.mods[0])
		}
		if s.err == nil {
			s.err = k.checkLegal(&s)
		}
		if s.err != nil {
			k.refused[&body[i]] = s.err
		}
	}
	starts[len(body)] = k.here()
	for _, pc := range fr.branches {
		targets := k.program.Code[pc].Targets
		for j, t := range targets {
			targets[j] = starts[t]
		}
	}
	if len(fr.resumes) > 0 {
		s.emitAlways(ir.Instr{Op: ir.Return, Targets: slices.Clone(fr.resumes), Form: &ir.Recursion{Function: fr.id}})
	}
}
