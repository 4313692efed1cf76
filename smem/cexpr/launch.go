package cexpr

import (
	"fmt"
	"slices"
	"strings"

	"github.com/hopsim/hopsim/sim"
)

// interpreter runs a program over a launch.
type interpreter struct {
	*program
	options     Options
	block, grid [3]int64
	element     ctype
	// explicit is set if only the arrays declared __shared__ are shared.
	explicit bool
	outer    []counter
	steps    int
	// varies has a bit, by slot, for each outer counter on which an address or a branch has depended.
	varies uint32

	attempt
	warp
}

// counter is an axis of the grid or a loop around the text.
type counter struct {
	slot               int
	start, step, count int64
}

// attempt is what one attempt at running the launch has found. See launch for why there can be several.
type attempt struct {
	// repeats is the number of blocks and iterations that each executed one stands for.
	repeats  int64
	arrays   []*sharedArray
	declared map[*node]*sharedArray
	accesses map[accessKey]*Access
	requests map[requestKey]int
	// loaded has the expressions that have read shared memory.
	loaded   map[*node]bool
	reported map[findingKey]bool
	findings []sim.Finding
	// initial are the variables as each warp finds them.
	initial []value
}

// warp is the state of the running warp.
type warp struct {
	variables               []value
	use                     Use
	alive, broke, continued uint32
	// unsure is set inside a branch whose condition is unknown, and says why it is unknown.
	unsure string
	// counters are the slots of the loops that the running code is in.
	counters []int
}

func newInterpreter(p *program, o Options) *interpreter {
	in := &interpreter{program: p, options: o, block: o.Block, element: elementType(o.Element.String(), o.Element)}
	if o.Block == [3]int64{} {
		in.block[0] = warpSize
	}
	for i := range 3 {
		if in.block[i] < 0 || in.block[i] > maxThreads || o.Grid[i] < 0 || o.Grid[i] >= 1<<31 {
			fail("a block's extents go up to %d, and a grid's up to 2^31-1", maxThreads)
		}
		in.block[i], in.grid[i] = max(in.block[i], 1), max(o.Grid[i], 1)
	}
	if in.threads() > maxThreads {
		fail("a block has at most %d threads, not %d", maxThreads, in.threads())
	}
	if len(o.Loops) > maxLoops {
		fail("there are %d loops; the limit is %d", len(o.Loops), maxLoops)
	}
	for i, extent := range slices.Backward(in.grid[:]) {
		in.outer = append(in.outer, counter{slotBlock + i, 0, 1, extent})
	}
	for i, l := range o.Loops {
		distance, step := int64(l.End)-int64(l.Start), int64(l.Step)
		if distance == 0 || step == 0 || distance < 0 != (step < 0) {
			fail("loop %s never runs: it goes from %d to %d in steps of %d", l.Name, l.Start, l.End, l.Step)
		}
		in.outer = append(in.outer, counter{slotLoops + i, int64(l.Start), step, distance/step + truth(distance%step != 0)})
	}
	in.explicit = p.kernel || slices.ContainsFunc(p.arrayNodes, func(n *node) bool { return n.shared })
	return in
}

func (in *interpreter) threads() int64 { return in.block[0] * in.block[1] * in.block[2] }

// launch runs the whole launch, while skipping work that cannot change the result. Most kernels make the same shared
// accesses in every block, so at first each outer counter takes only its first value. Whenever an address or a branch
// turns out to depend on a counter, the launch starts again with that counter taking all its values.
func (in *interpreter) launch() *Trace {
	for {
		in.begin()
		counters := slices.Clone(in.outer)
		for i, c := range counters {
			if in.varies>>c.slot&1 == 0 {
				if in.repeats > maxRepeats/c.count {
					fail("blocks times iterations exceed the limit of 2^36")
				}
				in.repeats *= c.count
				counters[i].count = 1
			}
		}
		if in.runCombinations(counters, in.varies) {
			return in.trace()
		}
	}
}

func (in *interpreter) begin() {
	in.attempt = attempt{
		repeats: 1, declared: map[*node]*sharedArray{}, accesses: map[accessKey]*Access{},
		requests: map[requestKey]int{}, loaded: map[*node]bool{}, reported: map[findingKey]bool{},
		initial: make([]value, len(in.names)),
	}
	for slot, name := range in.names {
		in.initial[slot] = unknown(fmt.Sprintf("%s has no value; give it one with -D %[1]s=VALUE or --loop %[1]s=0:N", name))
	}
	for _, slot := range in.undeclared {
		if name := in.names[slot]; slices.Contains(in.deviceHeader, name) {
			in.initial[slot].origin = "the parameter " + name
		}
	}
	for i := range 3 {
		in.initial[slotBlockDim+i], in.initial[slotGridDim+i] = uniform(uintType(), in.block[i]), uniform(uintType(), in.grid[i])
	}
	in.initial[slotWarpSize] = uniform(intType(), warpSize)
	if in.explicit || len(in.arrayNodes) > 0 {
		return
	}
	for _, slot := range in.pointers {
		if name := in.names[slot]; len(in.arrays) > 0 {
			fail("either of %s and %s could be in shared memory; declare what is, as in: extern __shared__ float %[2]s[];", in.arrays[0].Name, name)
		}
		in.initial[slot] = in.newArray(in.names[slot], in.element, nil).start()
	}
}

// runCombinations runs every warp at every combination of the counters' values. known has the counters that are known to matter.
// It stops and returns false as soon as another one turns out to matter too.
func (in *interpreter) runCombinations(counters []counter, known uint32) bool {
	if len(counters) == len(in.options.Loops) {
		defer in.endBlock()
	}
	if len(counters) == 0 {
		for first := int64(0); first < in.threads(); first += warpSize {
			in.runWarp(first)
		}
		return in.varies == known
	}
	c, t := counters[0], intType()
	if c.slot < slotLoops {
		t = uintType()
	}
	for i := range c.count {
		in.initial[c.slot] = uniform(t, c.start+i*c.step)
		in.initial[c.slot].varies = 1 << c.slot
		if !in.runCombinations(counters[1:], known) {
			return false
		}
	}
	return true
}

func (in *interpreter) runWarp(first int64) {
	in.spend(1 + len(in.initial)/8)
	in.warp = warp{variables: append(in.variables[:0], in.initial...), alive: allLanes >> max(0, first+warpSize-in.threads())}
	set := func(slot int, t ctype, divisor, modulus int64) {
		in.variables[slot] = value{ctype: t}
		for l := range int64(warpSize) {
			in.variables[slot].lanes[l] = int64(uint32(first+l) / uint32(divisor) % uint32(modulus))
		}
	}
	set(slotThread, uintType(), 1, in.block[0])
	set(slotThread+1, uintType(), in.block[0], in.block[1])
	set(slotThread+2, uintType(), in.block[0]*in.block[1], in.block[2])
	set(slotLane, intType(), 1, warpSize)
	set(slotWarp, intType(), warpSize, maxThreads)
	set(slotTid, intType(), 1, maxThreads)

	in.use = in.options.Use
	active := in.alive
	for _, n := range in.main {
		guarded := in.guarded(n, active)
		active = active&^guarded | in.execute(n, guarded)
	}
	in.use, active = in.options.WriteUse, in.alive
	for _, n := range in.write {
		active = in.execute(n, active)
	}
}

// guarded returns the lanes that run a top-level statement, given Options.Guard. The guard may use variables that the
// text declares, so while it is still unknown, declarations and assignments run in every lane.
func (in *interpreter) guarded(n *node, active uint32) uint32 {
	if in.guard == nil {
		return active
	}
	v := in.eval(in.guard, active)
	switch {
	case v.unknown == "":
		yes, _, _ := in.split(v, active)
		return yes
	case n.kind != sequence && n.kind != assignment, n == in.main[len(in.main)-1]:
		in.guard.fail("cannot tell the guard: %s", v.unknown)
	}
	return active
}

// where names the running block, warp and iteration, leaving out any of which there is only one.
func (in *interpreter) where(lane int) string {
	var parts []string
	add := func(slot int) {
		if v := &in.variables[slot]; v.unknown == "" && v.array == nil {
			parts = append(parts, fmt.Sprintf("%s=%d", in.names[slot], v.lanes[lane]))
		}
	}
	for _, c := range in.outer {
		if c.count > 1 && in.varies>>c.slot&1 != 0 {
			add(c.slot)
		}
	}
	if in.threads() > warpSize {
		add(slotWarp)
	}
	for _, slot := range in.counters {
		add(slot)
	}
	return strings.Join(parts, ", ")
}

func (in *interpreter) thread(lane int) string {
	if where := in.where(lane); where != "" {
		return fmt.Sprintf("lane %d (%s)", lane, where)
	}
	return fmt.Sprintf("lane %d", lane)
}

func (in *interpreter) trace() *Trace {
	t := &Trace{Launch: in.describe(), Findings: in.findings}
	for _, a := range in.arrays {
		if len(a.Accesses) > 0 {
			t.Arrays = append(t.Arrays, &a.Array)
		}
		// Report bytes that are read but never written only if the block's shape was given. Otherwise just one warp
		// ran, and the stores of the others are missing.
		if a.unwritten != "" && (a.stored || in.kernel) && !a.escaped && in.options.Block != [3]int64{} {
			t.Findings = append(t.Findings, sim.Finding{Code: sim.Uninitialized, Severity: sim.Note, Message: a.unwritten, Count: 1})
		}
	}
	switch {
	case len(t.Arrays) > 0:
	case len(in.main) == 1 && in.main[0].kind == call && len(in.arrays) == 0:
		in.main[0].fail("cannot tell the address: %s", cannotCall(in.main[0].op))
	case len(t.Findings) > 0:
		fail("%s; %s", t.Findings[0].Message, t.Findings[0].Fix)
	default:
		fail("no lane accesses shared memory; give an index such as 32*lane, or check the guard and the __shared__ declarations")
	}
	return t
}

func (in *interpreter) describe() string {
	extents := func(d [3]int64) string {
		return strings.TrimSuffix(strings.TrimSuffix(fmt.Sprintf("%dx%dx%d", d[0], d[1], d[2]), "x1"), "x1")
	}
	parts := []string{"blocks of " + extents(in.block) + " threads", "grid " + extents(in.grid)}
	if in.options.Block == [3]int64{} {
		parts[0] = "one warp to a block, with threadIdx.x = lane"
	}
	if in.grid == [3]int64{1, 1, 1} {
		parts = []string{strings.NewReplacer("blocks", "one block", " to a block", "").Replace(parts[0])}
	}
	for _, l := range in.options.Loops {
		parts = append(parts, fmt.Sprintf("%s from %d until %d by %d", l.Name, l.Start, l.End, l.Step))
	}
	if in.guard != nil {
		parts = append(parts, "if "+in.guard.text())
	}
	return strings.Join(parts, "; ")
}
