package alu

type evalFunc = func(o *Operands, n int)

// each1, each2 and each3 apply f lane by lane. They are small enough to be inlined together with a function
// literal, which makes a loop without calls.
func each1(o *Operands, n int, f func(a uint64) uint64) {
	d, a := o.Dst[0][:n], o.Src[0][:n]
	for i := range d {
		d[i] = f(a[i])
	}
}

func each2(o *Operands, n int, f func(a, b uint64) uint64) {
	d, a, b := o.Dst[0][:n], o.Src[0][:n], o.Src[1][:n]
	for i := range d {
		d[i] = f(a[i], b[i])
	}
}

func each3(o *Operands, n int, f func(a, b, c uint64) uint64) {
	d, a, b, c := o.Dst[0][:n], o.Src[0], o.Src[1], o.Src[2]
	for i := range d {
		d[i] = f(a[i], b[i], c[i])
	}
}

// laneFunc computes one lane of a rarer instruction. Sources that the instruction lacks hold anything.
type laneFunc func(a, b, c uint64) uint64

// eval calls f for each lane of an instruction with so many sources.
func (f laneFunc) eval(sources int) evalFunc {
	second, third := min(1, sources-1), min(2, sources-1)
	return func(o *Operands, n int) {
		d, a, b, c := o.Dst[0][:n], o.Src[0], o.Src[second], o.Src[third]
		for i := range d {
			d[i] = f(a[i], b[i], c[i])
		}
	}
}

// laneOp is a [newOp] that calls f for each lane.
func laneOp(f laneFunc, dst string, srcs ...string) Op { return newOp(f.eval(len(srcs)), dst, srcs...) }

// over applies f to each half of t if t is packed.
func (f laneFunc) over(t string) laneFunc {
	if !isPacked(t) {
		return f
	}
	return func(a, b, c uint64) uint64 { return f(a, b, c)&0xFFFF | f(a>>16, b>>16, c>>16)&0xFFFF<<16 }
}

func bit(b bool) uint64 {
	if b {
		return 1
	}
	return 0
}
