package loader

import "slices"

// maxSteeredInstructions bounds the loops that are searched. In a longer one every instruction is taken to steer.
const maxSteeredInstructions = 4096

// steering finds the part of a loop that decides what its rounds do to memory, and when they end. The rest, such as
// a count of tries or the length of a back-off, may differ between rounds that are otherwise the same wait.
type steering struct {
	code       []instr
	top, latch int32
	// steers is indexed from top, and read holds the registers that those instructions read.
	steers []bool
	read   map[reg]bool
}

// narrowLatch keeps, of the registers that a loop carries, those that steer it, and notes whether a clock does.
func narrowLatch(code []instr, latch int32) {
	in := &code[latch]
	s := steering{code: code, top: in.targets[0], latch: latch, read: map[reg]bool{}}
	body := code[s.top:latch]
	if len(body) > maxSteeredInstructions {
		in.readsClock = slices.ContainsFunc(body, func(in instr) bool { return in.readsClock })
		return
	}
	s.steers = make([]bool, len(body)+1)
	for grew := true; grew; {
		grew = false
		for pc := latch - 1; pc >= s.top; pc-- {
			if !s.steers[pc-s.top] && s.matters(pc) {
				s.steers[pc-s.top], grew = true, true
				code[pc].eachUse(func(r reg) { s.read[r] = true })
				in.readsClock = in.readsClock || code[pc].readsClock
			}
		}
	}
	in.src = slices.DeleteFunc(in.src, func(r reg) bool { return !s.read[r] })
}

// matters reports whether an instruction steers, by what is known so far.
func (s *steering) matters(pc int32) bool {
	switch in := &s.code[pc]; {
	case in.naps || in.latch:
		return false
	case in.class != ordered && len(in.targets) > 0:
		from, to := s.governed(pc)
		return to > s.latch || slices.Contains(s.steers[from-s.top:to-s.top], true)
	case in.readsClock || in.class == arithmetic && in.meets == "":
		return slices.ContainsFunc(in.dst, func(r reg) bool { return s.read[r] })
	}
	return true
}

// governed gives the instructions that a branch may skip or repeat: up to where all of its paths meet again.
func (s *steering) governed(branch int32) (from, to int32) {
	from, to = branch, branch+1
	for pc := branch; pc < to && to <= s.latch; pc++ {
		for _, t := range s.code[pc].targets {
			from, to = min(from, t), max(to, t)
		}
	}
	return from, to
}
