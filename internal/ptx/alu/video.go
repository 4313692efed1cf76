package alu

import "strings"

// The video instructions, in the forms whose operands have no selectors. On sm_90 all but vabsdiff and vabsdiff4
// are emulated.

func isVideo(opcode string) bool {
	return oneOf(opcode, "vadd vsub vabsdiff vmin vmax vset vshl vshr "+
		"vadd2 vsub2 vavrg2 vabsdiff2 vmin2 vmax2 vset2 vadd4 vsub4 vavrg4 vabsdiff4 vmin4 vmax4 vset4")
}

// videoOperation gives the primary operation, on values extended to 64 bits.
func videoOperation(f *form, name string) func(a, b int64) int64 {
	switch name {
	case "vadd":
		return func(a, b int64) int64 { return a + b }
	case "vsub":
		return func(a, b int64) int64 { return a - b }
	case "vavrg":
		return func(a, b int64) int64 { return (a + b + int64(bit(a+b >= 0))) >> 1 }
	case "vabsdiff":
		return func(a, b int64) int64 { return max(a-b, b-a) }
	case "vmin":
		return func(a, b int64) int64 { return min(a, b) }
	case "vmax":
		return func(a, b int64) int64 { return max(a, b) }
	case "vset":
		holds := outcomesOf(f.required("eq ne lt le gt ge"))
		return func(a, b int64) int64 { return int64(of(holds, float64(a), float64(b))) }
	}
	clamp := f.required("clamp wrap") == "clamp"
	if name == "vshl" {
		return func(a, b int64) int64 {
			return int64(integer{34, true}.extend(uint64(a) << bitCount(uint64(b), clamp)))
		}
	}
	return func(a, b int64) int64 { return a >> bitCount(uint64(b), clamp) }
}

func decodeVideo(f *form) Op {
	name, width := strings.TrimRight(f.opcode, "24"), uint(32)
	if name != f.opcode {
		width /= uint(f.opcode[len(name)] - '0')
	}
	dst, bTypes := "u32", "u32 s32"
	if name != "vset" {
		dst = f.nextType("u32 s32")
	}
	if oneOf(name, "vshl vshr") {
		bTypes = "u32"
	}
	srcs := []string{f.nextType("u32 s32"), f.nextType(bTypes), dst}
	d, x, y := integer{width, dst == "s32"}, integer{width, srcs[0] == "s32"}, integer{width, srcs[1] == "s32"}
	operation, second := videoOperation(f, name), f.optional("add")
	if width == 32 && second == "" {
		second = f.optional("min max")
	}
	sat := name != "vset" && (width == 32 || second == "") && f.has("sat")
	if width == 32 && second == "" {
		srcs = srcs[:2]
	}
	op := laneOp(func(a, b, c uint64) (merged uint64) {
		for at := uint(0); at < 32; at += width {
			r := operation(int64(x.extend(a>>at)), int64(y.extend(b>>at)))
			if sat {
				r = int64(d.clamp(r))
			}
			switch second {
			case "add":
				c += uint64(r)
				merged = c
			case "min":
				merged = uint64(min(r, int64(d.extend(c))))
			case "max":
				merged = uint64(max(r, int64(d.extend(c))))
			default:
				merged |= uint64(r) & d.mask() << at
			}
		}
		return merged
	}, dst, srcs...)
	if oneOf(f.opcode, "vabsdiff vabsdiff4") {
		return op
	}
	return op.costing(cost{4 * int(32/width), 4})
}
