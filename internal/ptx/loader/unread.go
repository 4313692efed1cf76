package loader

import "slices"

// markUnread finds the instructions whose results nothing reads. Compilers write most reductions as such an atom.
func markUnread(code []instr, registers int) {
	read := make([]bool, registers)
	for pc := range code {
		in := &code[pc]
		for _, r := range in.src {
			if r >= 0 {
				read[r] = true
			}
		}
	}
	for pc := range code {
		code[pc].unread = !slices.ContainsFunc(code[pc].dst, func(r reg) bool { return read[r] })
	}
}
