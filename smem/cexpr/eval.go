package cexpr

import "cmp"

// spend counts operations against maxSteps, so that an endless loop is an error.
func (in *interpreter) spend(steps int) {
	in.steps += steps
	if in.steps > maxSteps {
		fail("the launch takes more than the limit of %d warp operations; check that its loops end, or use a smaller grid or fewer iterations", maxSteps)
	}
}

// execute runs a statement in the active lanes, and gives those that reach its end.
func (in *interpreter) execute(n *node, active uint32) uint32 {
	in.spend(1)
	switch n.kind {
	case sequence:
		for _, s := range n.operands {
			if active != 0 || s.kind == array || s.kind == declaration || s.kind == sequence {
				active = in.execute(s, active)
			}
		}
	case declaration:
		v := unknown(n.op + " is declared without a value")
		if len(n.operands) > 0 {
			v = in.eval(n.operands[0], active)
		}
		in.variables[n.slot] = v.convert(n.typ)
	case array:
		in.variables[n.slot] = in.declareArray(n)
	case bare:
		in.standAlone(n, active)
	case branch:
		yes, no, restore := in.split(in.eval(n.operands[0], active), active)
		defer restore()
		return in.executeAny(n.operands[1], yes) | in.executeAny(n.operands[2], no)
	case loop:
		return in.iterate(n, active)
	case jump:
		if in.unsure != "" {
			n.fail("cannot tell which lanes %s: %s", n.op, in.unsure)
		}
		switch n.op {
		case "break":
			in.broke |= active
		case "continue":
			in.continued |= active
		}
		return 0
	default:
		in.eval(n, active)
	}
	return active
}

func (in *interpreter) executeAny(n *node, active uint32) uint32 {
	if active == 0 {
		return 0
	}
	return in.execute(n, active)
}

// split divides the active lanes by a condition. If the condition is unknown, every lane takes both branches, and the
// code counts as possibly unreached (see warp.unsure) until the caller calls restore.
func (in *interpreter) split(condition value, active uint32) (yes, no uint32, restore func()) {
	if condition.array != nil && condition.unknown == "" {
		return active, 0, func() {}
	}
	if before := in.unsure; condition.unknown != "" {
		in.unsure = condition.unknown
		return active, active, func() { in.unsure = before }
	}
	in.relyOn(&condition)
	isTrue := condition.nonzero()
	return active & isTrue, active &^ isTrue, func() {}
}

// iterate runs a loop, and returns the lanes that reach the statement after it.
func (in *interpreter) iterate(n *node, active uint32) (left uint32) {
	start, condition, step, body := n.operands[0], n.operands[1], n.operands[2], n.operands[3]
	broke, continued, counters := in.broke, in.continued, in.counters
	defer func() { in.broke, in.continued, in.counters = broke, continued, counters }()
	in.execute(start, active)
	if len(start.operands) > 0 && (start.operands[0].kind == declaration || start.operands[0].kind == variable) {
		in.counters = append(in.counters, start.operands[0].slot)
	}
	for active != 0 {
		c := in.eval(condition, active)
		if c.unknown != "" {
			condition.fail("cannot tell when the loop ends: %s", c.unknown)
		}
		yes, no, _ := in.split(c, active)
		in.broke, in.continued = 0, 0
		active = in.executeAny(body, yes)
		left |= no | in.broke
		active = in.executeAny(step, active|in.continued)
	}
	return left
}

func (in *interpreter) eval(n *node, active uint32) value {
	in.spend(1)
	switch n.kind {
	case constant:
		return uniform(n.typ, n.number).convert(n.typ)
	case variable:
		return in.variable(n.slot, active)
	case prefix:
		return in.prefix(n, in.eval(n.operands[0], active), active)
	case binary:
		return in.arithmetic(n, n.op, in.eval(n.operands[0], active), in.eval(n.operands[1], active), active)
	case choice:
		return in.choose(n, active)
	case assignment, postfix:
		return in.assign(n, active)
	case addressOf:
		return in.locate(n.operands[0], active)
	case sizeOf:
		v := in.locate(n.operands[0], 0)
		if operand := n.operands[0]; operand.kind == variable || v.array == nil {
			return unknown("it depends on " + n.text() + "; write the number, or sizeof a type")
		}
		return uniform(n.typ, v.targetBytes())
	case call:
		return in.call(n, active)
	case sequence:
		in.eval(n.operands[0], active)
		return in.eval(n.operands[1], active)
	}
	if !inMemory(n) {
		return in.eval(n.operands[0], active).convert(n.typ)
	}
	return in.read(n, in.locate(n, active), active)
}

func (in *interpreter) prefix(n *node, v value, active uint32) value {
	switch n.op {
	case "!":
		return in.arithmetic(n, "==", v, uniform(intType(), 0), active)
	case "~":
		return in.arithmetic(n, "^", v, uniform(intType(), -1), active)
	}
	return in.arithmetic(n, n.op, uniform(intType(), 0), v, active)
}

func (in *interpreter) choose(n *node, active uint32) value {
	condition := in.eval(n.operands[0], active)
	yes, no, restore := in.split(condition, active)
	defer restore()
	a, b := in.eval(n.operands[1], yes), in.eval(n.operands[2], no)
	if a.array == nil && b.array == nil && a.unknown == "" && b.unknown == "" {
		t := common(a.ctype, b.ctype)
		a, b = a.convert(t), b.convert(t)
	}
	switch {
	case no == 0 && (b.unknown != "" || b.array != a.array):
		b = a
	case yes == 0 && (a.unknown != "" || a.array != b.array):
		a = b
	}
	v := blend(condition.nonzero(), a, b)
	v.absorb(&condition)
	return v
}

func (in *interpreter) assign(n *node, active uint32) value {
	target, v := n.operands[0], in.eval(n.operands[1], active)
	if d := in.declarations[target.slot]; inMemory(target) || d != nil && (d.shared || d.global) {
		in.escape(n, target.text()+" is given", &v, active)
	}
	if inMemory(target) {
		p := in.locate(target, active)
		if n.op != "" {
			in.read(target, p, active)
		}
		in.record(target, &p, Use{Op: "store"}, active)
		return unknown("it depends on a value in memory")
	}
	if target.kind != variable || target.slot < slotLane {
		target.fail("this cannot be assigned to")
	}
	old := in.variable(target.slot, active)
	if n.op != "" {
		v = in.arithmetic(n, n.op, old, v, active)
	}
	v = v.convert(old.ctype)
	if old.array != nil && old.pointer {
		v.extents = old.extents // They are part of the variable's type.
	}
	if in.unsure != "" {
		v.unknown = cmp.Or(v.unknown, in.unsure)
		v.mayBe(&old)
	}
	if d := in.declarations[target.slot]; d != nil && d.global {
		v.unknown = target.op + " is one variable for all threads, and they write it"
		old = v
	}
	in.set(target.slot, v, active)
	if n.kind == postfix {
		return old
	}
	return v
}

func (in *interpreter) variable(slot int, active uint32) value {
	v := in.variables[slot]
	if v.unset&active != 0 {
		v.unknown = v.whyUnset
	}
	v.unset, v.exposed = 0, false
	return v
}

// set gives a variable a value in the active lanes.
func (in *interpreter) set(slot int, v value, active uint32) {
	switch old := &in.variables[slot]; {
	case active == 0:
		return
	case old.exposed:
		v.unknown, v.exposed = exposedReason(in.names[slot]), true
		v.mayBe(old)
	case active == in.alive:
	case old.unknown != "":
		v.unset, v.whyUnset = ^active, old.unknown
		v.mayBe(old)
	default:
		v = blend(active, v, *old)
		v.unset, v.whyUnset = old.unset&^active, old.whyUnset
	}
	in.variables[slot] = v
}
