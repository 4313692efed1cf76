package alu

import "math"

// The .approx instructions give the correctly rounded result, which is within the error that the PTX ISA allows.

// decodeIterated decodes div, rcp, sqrt and rsqrt: an estimate, which the exact forms refine in software.
func decodeIterated(f *form) Op {
	name := f.nextType("f32 f64")
	ftz := (name == "f32" || oneOf(f.opcode, "rcp rsqrt")) && f.has("ftz")
	if name == "f64" && ftz && f.has("approx") {
		return decodeUpperWord(f)
	}
	modes := roundings
	switch {
	case f.opcode == "rsqrt":
		modes = "approx"
	case name == "f32" && f.opcode == "div":
		modes += " approx full"
	case name == "f32":
		modes += " approx"
	}
	t, mode := floatOf(name, ftz), f.required(modes)
	t.mode = roundingOf(mode)

	op := quotientOp(f.opcode, name, mode, t)
	switch {
	case name == "f64":
		return op.costing(cost{26, 22})
	case mode == "approx" || mode == "full":
		return op.costing(slowUnit()).issuing(approximation(f.opcode, name, ftz))
	}
	return op.costing(cost{12, 10})
}

// approximation is the instructions of an .approx or a .full. Without .ftz, most scale a subnormal before and after the MUFU.
func approximation(opcode, t string, ftz bool) int {
	const scaling = 3
	instructions := 1 + int(bit(opcode == "div" || opcode == "sin" || opcode == "cos" || isPacked(t)))
	if t == "f32" && !ftz && !oneOf(opcode, "sin cos tanh") {
		instructions += scaling
	}
	return instructions
}

func quotientOp(opcode, name, mode string, t float) Op {
	switch {
	case opcode == "rcp":
		return t.op(name, 1, func(a, _, _ float64) float64 { return t.quotient(1, a) })
	case opcode == "sqrt":
		return t.op(name, 1, func(a, _, _ float64) float64 { return t.root(a) })
	case opcode == "rsqrt":
		return t.op(name, 1, func(a, _, _ float64) float64 { return reciprocalRoot(a) })
	case mode == "approx":
		return t.op(name, 2, func(a, b, _ float64) float64 {
			if math.Abs(b) > 0x1p126 { // The reciprocal is flushed.
				return a * math.Copysign(0, b)
			}
			return a / b
		})
	}
	return t.op(name, 2, func(a, b, _ float64) float64 { return t.quotient(a, b) })
}

func reciprocalRoot(x float64) float64 { return 1 / math.Sqrt(x) }

// decodeUpperWord decodes rcp.approx.ftz.f64 and rsqrt.approx.ftz.f64, which read and write 32 bits only.
func decodeUpperWord(f *form) Op {
	const upper = math.MaxUint32 << 32
	t, root := floatOf("f64", true), f.opcode == "rsqrt"
	return laneOp(func(a, _, _ uint64) uint64 {
		x := t.value(a & upper)
		if root {
			x = math.Sqrt(x)
		}
		if math.IsNaN(x) {
			return nan32 << 32
		}
		return (t.bits(1/x) + 1<<31) & upper
	}, "f64", "f64").costing(slowUnit()).issuing(1)
}

func decodeTranscendental(f *form) Op {
	f.required("approx")
	choices, fn := "f32", math.Sin
	switch f.opcode {
	case "cos":
		fn = math.Cos
	case "lg2":
		fn = math.Log2
	case "ex2":
		choices, fn = "f32 "+halfTypes, func(x float64) float64 { return math.Exp(x * math.Ln2) }
	case "tanh":
		choices, fn = "f32 "+halfTypes, math.Tanh
	}
	name, ftz := f.nextType(choices), false
	if f.opcode == "ex2" && oneOf(name, "bf16 bf16x2") {
		ftz = f.required("ftz") != ""
	} else if f.opcode != "tanh" && name == "f32" {
		ftz = f.has("ftz")
	}
	t, c := floatOf(name, ftz), slowUnit()
	if isPacked(name) {
		c.slots *= 2
	}
	op := t.op(name, 1, func(a, _, _ float64) float64 { return fn(a) }).costing(c).issuing(approximation(f.opcode, name, ftz))
	if f.opcode == "ex2" && name == "f32" {
		least := float32(bit(ftz)) * 0x1p-126
		op.Eval = func(o *Operands, n int) { ex2F32(o, n, least) }
	}
	return op
}
