package cexpr

import (
	"cmp"
	"slices"
	"strings"
)

func (m *machine) spend(steps int) {
	m.steps += steps
	if m.steps > maxSteps {
		fail("the launch takes more than the limit of %d warp operations; check that its loops end, or use a smaller grid or fewer iterations", maxSteps)
	}
}

// execute runs a statement in the active lanes, and gives those that reach its end.
func (m *machine) execute(n *node, active uint32) uint32 {
	m.spend(1)
	switch n.kind {
	case sequence:
		for _, s := range n.operands {
			if active != 0 || s.kind == array || s.kind == declaration || s.kind == sequence {
				active = m.execute(s, active)
			}
		}
	case declaration:
		v := unknown(n.op + " is declared without a value")
		if len(n.operands) > 0 {
			v = m.eval(n.operands[0], active)
		}
		m.variables[n.slot] = v.convert(n.typ)
	case array:
		m.variables[n.slot] = m.declareArray(n)
	case bare:
		m.standAlone(n, active)
	case branch:
		yes, no, restore := m.split(m.eval(n.operands[0], active), active)
		defer restore()
		return m.executeAny(n.operands[1], yes) | m.executeAny(n.operands[2], no)
	case loop:
		return m.iterate(n, active)
	case jump:
		if m.unsure != "" {
			n.fail("cannot tell which lanes %s: %s", n.op, m.unsure)
		}
		switch n.op {
		case "break":
			m.broke |= active
		case "continue":
			m.continued |= active
		}
		return 0
	default:
		m.eval(n, active)
	}
	return active
}

func (m *machine) executeAny(n *node, active uint32) uint32 {
	if active == 0 {
		return 0
	}
	return m.execute(n, active)
}

// split divides the active lanes by a condition. If that is unknown, all take both ways, unsure until restore.
func (m *machine) split(condition value, active uint32) (yes, no uint32, restore func()) {
	if condition.array != nil {
		return active, 0, func() {}
	}
	if before := m.unsure; condition.unknown != "" {
		m.unsure = condition.unknown
		return active, active, func() { m.unsure = before }
	}
	m.varies |= condition.varies
	holds := condition.nonzero()
	return active & holds, active &^ holds, func() {}
}

func (m *machine) iterate(n *node, active uint32) (left uint32) {
	start, condition, step, body := n.operands[0], n.operands[1], n.operands[2], n.operands[3]
	broke, continued, counters := m.broke, m.continued, m.counters
	defer func() { m.broke, m.continued, m.counters = broke, continued, counters }()
	m.execute(start, active)
	if len(start.operands) > 0 && (start.operands[0].kind == declaration || start.operands[0].kind == variable) {
		m.counters = append(m.counters, start.operands[0].slot)
	}
	for active != 0 {
		c := m.eval(condition, active)
		if c.unknown != "" {
			condition.fail("cannot tell when the loop ends: %s", c.unknown)
		}
		yes, no, _ := m.split(c, active)
		m.broke, m.continued = 0, 0
		active = m.executeAny(body, yes)
		left |= no | m.broke
		active = m.executeAny(step, active|m.continued)
	}
	return left
}

func (m *machine) eval(n *node, active uint32) value {
	m.spend(1)
	switch n.kind {
	case constant:
		return uniform(n.typ, n.number).convert(n.typ)
	case variable:
		return m.variable(n.slot, active)
	case prefix:
		return m.prefix(n, m.eval(n.operands[0], active), active)
	case binary:
		return m.arithmetic(n, n.op, m.eval(n.operands[0], active), m.eval(n.operands[1], active), active)
	case choice:
		return m.choose(n, active)
	case assignment, postfix:
		return m.assign(n, active)
	case addressOf:
		return m.locate(n.operands[0], active)
	case sizeOf:
		v := m.locate(n.operands[0], 0)
		if operand := n.operands[0]; operand.kind == variable || v.array == nil {
			return unknown("it depends on " + n.text() + "; write the number, or sizeof a type")
		}
		return uniform(n.typ, v.targetBytes())
	case call:
		return m.call(n, active)
	case sequence:
		m.eval(n.operands[0], active)
		return m.eval(n.operands[1], active)
	}
	if !inMemory(n) {
		return m.eval(n.operands[0], active).convert(n.typ)
	}
	return m.read(n, m.locate(n, active), active)
}

func (m *machine) prefix(n *node, v value, active uint32) value {
	switch n.op {
	case "!":
		return m.arithmetic(n, "==", v, uniform(intType(), 0), active)
	case "~":
		return m.arithmetic(n, "^", v, uniform(intType(), -1), active)
	}
	return m.arithmetic(n, n.op, uniform(intType(), 0), v, active)
}

func (m *machine) choose(n *node, active uint32) value {
	condition := m.eval(n.operands[0], active)
	yes, no, restore := m.split(condition, active)
	defer restore()
	a, b := m.eval(n.operands[1], yes), m.eval(n.operands[2], no)
	if a.array == nil && b.array == nil && a.unknown == "" && b.unknown == "" {
		t := common(a.ctype, b.ctype)
		a, b = a.convert(t), b.convert(t)
	}
	switch {
	case no == 0 && b.unknown != "":
		b = a
	case yes == 0 && a.unknown != "":
		a = b
	}
	v := blend(condition.nonzero(), a, b)
	v.absorb(&condition)
	return v
}

func (m *machine) assign(n *node, active uint32) value {
	target, v := n.operands[0], m.eval(n.operands[1], active)
	if inMemory(target) {
		p := m.locate(target, active)
		if n.op != "" {
			m.read(target, p, active)
		}
		m.record(target, &p, Use{Op: "store"}, active)
		return unknown("it depends on a value in memory")
	}
	if target.kind != variable || target.slot < slotLane {
		target.fail("this cannot be assigned to")
	}
	old := m.variable(target.slot, active)
	if n.op != "" {
		v = m.arithmetic(n, n.op, old, v, active)
	}
	v = v.convert(old.ctype)
	v.unknown = cmp.Or(v.unknown, m.unsure)
	m.set(target.slot, v, active)
	if n.kind == postfix {
		return old
	}
	return v
}

func (m *machine) variable(slot int, active uint32) value {
	v := m.variables[slot]
	if v.unset&active != 0 {
		v.unknown = v.whyUnset
	}
	v.unset = 0
	return v
}

// set gives a variable a value in the active lanes.
func (m *machine) set(slot int, v value, active uint32) {
	switch old := &m.variables[slot]; {
	case active == 0:
		return
	case active == m.alive:
	case old.unknown != "":
		v.unset, v.whyUnset = ^active, old.unknown
	default:
		v = blend(active, v, *old)
		v.unset, v.whyUnset = old.unset&^active, old.whyUnset
	}
	m.variables[slot] = v
}

func (m *machine) call(n *node, active uint32) value {
	args := make([]value, len(n.operands))
	for i, operand := range n.operands {
		args[i] = m.eval(operand, active)
	}
	switch {
	case len(args) == 2 && (n.op == "min" || n.op == "max"):
		return m.arithmetic(n, n.op, args[0], args[1], active)
	case len(args) == 1 && n.op == "abs":
		return m.arithmetic(n, "max", args[0], m.arithmetic(n, "-", uniform(intType(), 0), args[0], active), active)
	case len(args) == 1 && n.op == "{}":
		return args[0]
	case len(args) > 0 && strings.HasPrefix(n.op, "atomic"):
		m.record(n, &args[0], Use{Op: "atomic"}, active)
	default:
		if i := slices.IndexFunc(args, func(v value) bool { return v.array != nil }); i >= 0 && active != 0 {
			m.escape(n, args[i].array)
		}
	}
	return unknown(cannotCall(n.op))
}

func cannotCall(name string) string {
	return "it depends on " + name + "(), which hopsim cannot call; define it as a macro, as in -D '" + name + "(i)=(i)'"
}
