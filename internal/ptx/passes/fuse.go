package passes

import (
	"slices"
	"strings"

	"github.com/hopsim/hopsim/internal/ptx/ir"
)

// FuseMultiplyAdds makes an fma of a floating-point mul and an add or a sub that have no rounding modifier, which
// changes the result's last bits. Like ptxas, it does so within a basic block, and only if no mul is left over.
func FuseMultiplyAdds(p *ir.Program) {
	f := fuser{uses: findUses(p), replaced: map[int32][]ir.Instr{}, forms: map[string]*ir.Arith{}}
	for _, b := range p.Blocks() {
		// Where both terms are products, the first is the one that is fused.
		for _, second := range []bool{false, true} {
			for pc := b.First; pc < b.End; pc++ {
				if isUnrounded(&p.Code[pc], "mul") {
					f.fuse(pc, b.End, second)
				}
			}
		}
	}
	if len(f.replaced) == 0 {
		return
	}
	p.Rewrite(func(code []ir.Instr, pc int, in ir.Instr) []ir.Instr {
		if replacement, ok := f.replaced[int32(pc)]; ok {
			return append(code, replacement...)
		}
		return append(code, in)
	})
}

type fuser struct {
	*uses
	replaced map[int32][]ir.Instr
	forms    map[string]*ir.Arith
}

// isUnrounded reports whether an instruction is a floating-point one of some names, with no rounding modifier.
func isUnrounded(in *ir.Instr, names ...string) bool {
	form, ok := in.Form.(*ir.Arith)
	return ok && slices.Contains(names, form.Name) && !ir.IsInteger(form.Srcs[0]) && in.Op == ir.Compute &&
		!slices.ContainsFunc(form.Modifiers, func(m string) bool { return m[0] == 'r' || m[0] == 's' && m != "sat" || m[0] == 'u' })
}

// term is a product's place in a sum.
type term struct {
	sum     int32
	source  int
	negated bool
}

// fuse puts the mul at pc into all the sums that read it, if nothing else does. It may be the second term only if second is set.
func (f *fuser) fuse(pc, end int32, second bool) {
	mul := &f.p.Code[pc]
	product := mul.Form.(*ir.Arith)
	var terms []term
	var gone []int32
	// follow finds the readers of the product, or of its negative, and reports whether all are sums that can take it.
	var follow func(from int32, negated bool) bool
	follow = func(from int32, negated bool) bool {
		r := f.p.Code[from].Dst[0]
		if _, alone := f.writer(r); !alone || len(f.readers[r]) == 0 {
			return false
		}
		gone = append(gone, from)
		return !slices.ContainsFunc(f.readers[r], func(at int32) bool {
			in := &f.p.Code[at]
			if _, taken := f.replaced[at]; taken || at <= from || at >= end || !isUnrounded(in, "add", "sub", "neg") {
				return true
			}
			form, source := in.Form.(*ir.Arith), slices.Index(in.Src, r)
			switch {
			case source < 0 || form.Srcs[0] != product.Srcs[0] || has(form, "ftz") != has(product, "ftz"):
				return true
			case form.Name == "neg":
				return !follow(at, !negated)
			}
			terms = append(terms, term{at, source, negated != (form.Name == "sub" && source == 1)})
			return source == 1 && !second || slices.ContainsFunc(terms[:len(terms)-1], func(t term) bool { return t.sum == at }) ||
				f.writtenBetween(mul.Src[0], pc, at) || f.writtenBetween(mul.Src[1], pc, at)
		})
	}
	if _, taken := f.replaced[pc]; taken || has(product, "sat") || !follow(pc, false) {
		return
	}
	for _, t := range terms {
		code := f.fused(mul, t)
		if code == nil {
			return
		}
		f.replaced[t.sum] = code
	}
	for _, at := range gone {
		f.replaced[at] = nil
	}
}

func has(form *ir.Arith, modifier string) bool { return slices.Contains(form.Modifiers, modifier) }

// fused gives the code of a sum with a product in it, or nil if its type has no such fma.
func (f *fuser) fused(mul *ir.Instr, t term) (code []ir.Instr) {
	sum := f.p.Code[t.sum]
	form := sum.Form.(*ir.Arith)
	fma, neg := f.form("fma", append([]string{"rn"}, form.Modifiers...), 4), f.form("neg", form.Srcs[:1], 2)
	if fma == nil || neg == nil {
		return nil
	}
	signed := func(r ir.Reg, negated bool) ir.Reg {
		if !negated {
			return r
		}
		negative := ir.Instr{Op: ir.Compute, Form: neg, Dst: []ir.Reg{f.p.NewRegister(8 * ir.TypeBytes(form.Srcs[0]))}, Src: []ir.Reg{r}}
		negative.Mnemonic, negative.Line, negative.Site = sum.Mnemonic, sum.Line, sum.Site
		code = append(code, negative)
		return negative.Dst[0]
	}
	sum.Form, sum.Src = fma, []ir.Reg{signed(mul.Src[0], t.negated), mul.Src[1], signed(sum.Src[1-t.source], form.Name == "sub" && t.source == 0)}
	return append(code, sum)
}

// form decodes an instruction once. It gives nil if there is no such instruction.
func (f *fuser) form(name string, modifiers []string, operands int) *ir.Arith {
	key := name + strings.Join(modifiers, ".")
	if _, known := f.forms[key]; !known {
		_, f.forms[key], _ = ir.NewArith(name, modifiers, operands)
	}
	return f.forms[key]
}
