package ir

import (
	"fmt"
	"strings"
)

// String lists the code, an instruction to a line, for tests and for debugging: "3: @!r2 r5 = add.s32 r4, 1".
func (p *Program) String() string {
	var b strings.Builder
	for pc := range p.Code {
		fmt.Fprintf(&b, "%d: %s\n", pc, p.Format(&p.Code[pc]))
	}
	return b.String()
}

// Format gives one instruction as String lists it.
func (p *Program) Format(in *Instr) string {
	var words []string
	switch {
	case in.Guard.Present && in.Guard.Negated:
		words = append(words, "@!"+p.formatOperands(in.Guard.Reg))
	case in.Guard.Present:
		words = append(words, "@"+p.formatOperands(in.Guard.Reg))
	}
	if len(in.Dst) > 0 {
		words = append(words, p.formatOperands(in.Dst...), "=")
	}
	words = append(words, formatOperation(in))
	if len(in.Src) > 0 {
		words = append(words, p.formatOperands(in.Src...))
	}
	for _, t := range in.Targets {
		words = append(words, fmt.Sprintf("->%d", t))
	}
	return strings.Join(words, " ")
}

func formatOperation(in *Instr) string {
	switch form := in.Form.(type) {
	case *Arith:
		return strings.Join(append([]string{form.Name}, form.Modifiers...), ".")
	case *Access:
		space := [...]string{"generic", "global", "shared", "local", "const", "param"}[form.Space]
		return fmt.Sprintf("%v.%s.%dB%+d", in.Op, space, form.WidthBytes, int64(form.Offset))
	case Special:
		return form.String()
	}
	return in.Op.String()
}

func (p *Program) formatOperands(regs ...Reg) string {
	words := make([]string, len(regs))
	for i, r := range regs {
		words[i] = fmt.Sprintf("r%d", r)
		if r.IsConstant() {
			words[i] = p.Constants[^r].String()
		}
	}
	return strings.Join(words, ", ")
}

// String gives the constant as a listing has it.
func (c Constant) String() string {
	switch c.Kind {
	case VariableAddress:
		return fmt.Sprintf("&%s%+d", c.Variable.Name, int64(c.Bits))
	case ParamAddress:
		return fmt.Sprintf("&params%+d", int64(c.Bits))
	case ParamValue:
		return fmt.Sprintf("params[%d:%d]", c.Bits, c.Bits+uint64(c.Element.Bytes))
	case LaunchSpecial:
		return c.Special.String()
	}
	return fmt.Sprint(int64(c.Bits))
}
