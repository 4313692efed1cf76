// Package legal refuses what ptxas refuses. A compiler that stops at PTX, as nvcc -ptx does, has never shown its output
// to ptxas, and a kernel that cannot be assembled has no behaviour to simulate. Users are not meant to call it.
//
// The rules are those of the PTX ISA, and tests hold them to ptxas 12.9.
package legal

import (
	"fmt"
	"slices"
	"strings"

	"github.com/hopsim/hopsim/internal/ptx/syntax"
)

// Check returns an error if ptxas would reject an instruction's modifiers, or the instruction itself for a target.
func Check(in *syntax.Instruction, target Target) error {
	mods := modifiers(in.Modifiers)
	var err error
	switch {
	case mods.has("async"):
	case in.Opcode == "ld" || in.Opcode == "ldu" || in.Opcode == "st":
		err = checkAccess(in.Opcode, mods)
	case in.Opcode == "atom" || in.Opcode == "red":
		err = checkAtomic(in.Opcode, mods)
	}
	if err != nil {
		return fmt.Errorf("ptxas rejects it, because %w", err)
	}
	if needs := oldestTarget(in); needs > target {
		return fmt.Errorf("ptxas rejects it, because it needs %v and the module's target is %v; compile with -arch=sm_90a", needs, target)
	}
	return nil
}

// modifiers is those of one instruction. Its methods take names with spaces between them.
type modifiers []string

// among gives the modifiers that are among some names.
func (m modifiers) among(names string) (found []string) {
	for name := range strings.FieldsSeq(names) {
		for _, mod := range m {
			if mod == name {
				found = append(found, mod)
			}
		}
	}
	return found
}

// one gives a modifier that is among some names, or "".
func (m modifiers) one(names string) string {
	for name := range strings.FieldsSeq(names) {
		if slices.Contains(m, name) {
			return name
		}
	}
	return ""
}

func (m modifiers) has(names string) bool { return m.one(names) != "" }

// exclusive returns an error if two modifiers are among some names.
func (m modifiers) exclusive(names string) error {
	if found := m.among(names); len(found) > 1 {
		return fmt.Errorf(".%s does not go with .%s", found[0], found[1])
	}
	return nil
}

// apart returns an error if there is a modifier of each of two kinds.
func (m modifiers) apart(these, those string) error {
	if a, b := m.one(these), m.one(those); a != "" && b != "" {
		return fmt.Errorf(".%s does not go with .%s", a, b)
	}
	return nil
}

// lacks returns an error if an opcode has one of some modifiers.
func (m modifiers) lacks(opcode, names string) error {
	if mod := m.one(names); mod != "" {
		return fmt.Errorf("%s has no .%s", opcode, mod)
	}
	return nil
}

// needs returns an error if there is one of some modifiers, and none of some others.
func (m modifiers) needs(these, those string) error {
	if mod := m.one(these); mod != "" && !m.has(those) {
		return fmt.Errorf(".%s needs .%s", mod, strings.Join(strings.Fields(those), " or ."))
	}
	return nil
}
