package lower

import (
	"fmt"
	"slices"
	"strings"

	"github.com/hopsim/hopsim/internal/ptx/ir"
	"github.com/hopsim/hopsim/internal/ptx/syntax"
	"github.com/hopsim/hopsim/sm90"
)

// statement is a PTX instruction that is being lowered. A function that lowers it takes the modifiers that it obeys,
// and any that remain refuse it. After a failure the methods give harmless values, so that callers need not check each.
type statement struct {
	kernel   *kernel
	frame    *frame
	in       *syntax.Instruction
	mnemonic string
	// mods holds the modifiers that have not been taken yet.
	mods []string
	err  error
}

// fail refuses the instruction. The first reason is kept.
func (s *statement) fail(format string, args ...any) {
	if s.err == nil {
		s.err = fmt.Errorf(format, args...)
	}
}

// emit appends an instruction under the statement's guard, and returns its pc.
func (s *statement) emit(in ir.Instr) int32 {
	if g := s.in.Guard; g != nil {
		plain := *g
		plain.Negated = false
		in.Guard = ir.Guard{Reg: s.source(plain, "pred"), Present: true, Negated: g.Negated}
	}
	return s.emitAlways(in)
}

// emitAlways appends an instruction that ignores the statement's guard, and returns its pc.
func (s *statement) emitAlways(in ir.Instr) int32 {
	k := s.kernel
	in.Mnemonic, in.Line, in.Site = s.mnemonic, int32(s.in.Line), k.sites.index(s.in, s.frame.callSite)
	in.OwnCTA = ownCTAAddresses(s, &in)
	k.program.Code = append(k.program.Code, in)
	return k.here() - 1
}

// take removes the first modifier that is one of the names, and returns it or "".
func (s *statement) take(names ...string) string {
	i := slices.IndexFunc(s.mods, func(mod string) bool { return slices.Contains(names, mod) })
	if i < 0 {
		return ""
	}
	name := s.mods[i]
	s.mods = slices.Delete(s.mods, i, i+1)
	return name
}

// took is take, reporting only whether there was such a modifier.
func (s *statement) took(names ...string) bool { return s.take(names...) != "" }

// need takes one of some modifiers, which the instruction must have.
func (s *statement) need(names ...string) string {
	name := s.take(names...)
	if name == "" {
		s.fail("only the forms with .%s are implemented", strings.Join(names, ", ."))
		return names[0]
	}
	return name
}

// needAll takes each of some modifiers.
func (s *statement) needAll(names ...string) {
	for _, name := range names {
		s.need(name)
	}
}

func (s *statement) needType() string {
	return s.need("b32", "b8", "b16", "b64", "b128", "u8", "u16", "u32", "u64", "s8", "s16", "s32", "s64",
		"f16", "f16x2", "bf16", "bf16x2", "f32", "f64", "pred")
}

// takeVectorLength takes .v2, .v4 or .v8, or gives 1.
func (s *statement) takeVectorLength() int {
	if v := s.take("v2", "v4", "v8"); v != "" {
		return int(v[1] - '0')
	}
	return 1
}

// takeOrder takes the semantics and the scope, or gives the defaults.
func (s *statement) takeOrder(semantics sm90.Semantics, scope sm90.Scope) ir.Order {
	switch s.take("weak", "relaxed", "acquire", "release", "acq_rel", "sc") {
	case "relaxed":
		semantics = sm90.Relaxed
	case "acquire":
		semantics = sm90.Acquire
	case "release":
		semantics = sm90.Release
	case "acq_rel", "sc":
		semantics = sm90.AcquireRelease
	}
	switch s.take("cta", "cluster", "gpu", "gl", "sys") {
	case "cta":
		scope = sm90.CTAScope
	case "cluster":
		scope = sm90.ClusterScope
	case "gpu", "gl", "sys":
		scope = sm90.GPUScope
	}
	return ir.Order{Semantics: semantics, Scope: scope}
}

// takeSpace takes the first state space among the modifiers.
func (s *statement) takeSpace() ir.Space {
	switch s.take("global", "shared", "shared::cta", "shared::cluster", "local", "const", "param", "param::entry", "param::func") {
	case "":
		return ir.Generic
	case "global":
		return ir.Global
	case "local":
		return ir.Local
	case "const":
		return ir.Const
	case "param", "param::entry", "param::func":
		return ir.Param
	}
	return ir.Shared
}

// needShared takes the space of an instruction that works on shared memory, by its own or by a generic address.
// Both have the same low 32 bits.
func (s *statement) needShared() {
	if space := s.takeSpace(); space != ir.Shared && space != ir.Generic {
		s.fail("it works on shared memory only")
	}
}

// takeHints drops the modifiers that only advise the caches, and returns how many operands they add.
func (s *statement) takeHints() int {
	for s.took("L1::evict_normal", "L1::evict_unchanged", "L1::evict_first", "L1::evict_last", "L1::no_allocate",
		"L2::evict_normal", "L2::evict_first", "L2::evict_last", "L2::64B", "L2::128B", "L2::256B") {
	}
	return bit(s.took("L2::cache_hint"))
}
