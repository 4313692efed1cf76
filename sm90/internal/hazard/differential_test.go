package hazard

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/smem"
)

const (
	testWarps = 3
	dataBytes = 384
	steps     = 80
)

// program draws one operation at a time, and hands it to both the checker and the oracle.
type program struct {
	*rand.Rand
	oracle
	cluster *Cluster
	log     *Log
	// tame keeps to what the checker follows exactly: only lane 0 or the whole warp synchronises.
	tame bool
	// reusable keeps to what lets a later cluster have this one's verdict: no fault and no atomic.
	reusable bool

	site     siteID
	warp     int
	fresh    []*Barrier
	complete []completed
	trace    strings.Builder

	faults map[breach]bool
	// due holds the sites that are the first to fault in some byte, and spoiled those bytes.
	due     []siteID
	spoiled map[uint32]bool
}

type completed struct {
	barrier *Barrier
	past    *past
}

func newProgram(seed uint64, tame bool) *program {
	log := new(Log)
	return newProgramIn(newCluster(&grid{log: log, actors: actorComponents{}}, 1, testWarps, dataBytes+steps*barrierBytes), seed, tame)
}

// newProgramIn starts a program in place of the one that a cluster has run.
func newProgramIn(c *Cluster, seed uint64, tame bool) *program {
	p := &program{Rand: rand.New(rand.NewPCG(seed, 4)), cluster: c, log: c.log, tame: tame, faults: map[breach]bool{}, spoiled: map[uint32]bool{}}
	p.cluster.Begin(numberedSites())
	for i := range steps {
		p.fresh = append(p.fresh, p.checker().InitBarrier(Op{Lanes: 1}, uint32(dataBytes+i*barrierBytes)))
	}
	p.syncThreads()
	return p
}

func (p *program) checker() *Warp { return p.cluster.Warp(0, p.warp) }

func (p *program) op(lanes smem.Lanes, what ...any) Op {
	fmt.Fprintf(&p.trace, "%d: warp %d lanes %v %v\n", p.site, p.warp, lanes, what)
	return Op{Site: p.site, Lanes: lanes}
}

func (p *program) anyLanes() smem.Lanes {
	return [...]smem.Lanes{1, 2, 3, 0xf, 0xaa, 1 << 31, smem.AllLanes, smem.Lanes(p.Uint32() | 4)}[p.IntN(8)]
}

func (p *program) syncLanes() smem.Lanes {
	if p.tame || p.IntN(2) == 0 {
		return [...]smem.Lanes{1, smem.AllLanes, smem.AllLanes}[p.IntN(3)]
	}
	return p.anyLanes()
}

func (p *program) step() {
	p.site, p.warp = p.site+1, p.IntN(testWarps)
	w, lanes, group := p.checker(), p.syncLanes(), Group(p.IntN(int(Groups)))
	switch p.IntN(20) {
	case 0:
		p.syncThreads()
	case 1:
		var all past
		w.Sync(p.op(lanes, "syncwarp").Lanes)
		p.each(p.warp, lanes, func(t *oracleThread) { all.join(&t.past) })
		p.each(p.warp, lanes, func(t *oracleThread) { t.join(&all) })
	case 2, 3:
		w.ProxyFence(p.op(lanes, "proxy fence"))
		p.each(p.warp, lanes, func(t *oracleThread) { t.fenced.Or(&t.fenced, &t.before) })
	case 4:
		w.Commit(p.op(lanes, "commit", group), group)
		p.each(p.warp, lanes, func(t *oracleThread) { t.commit(group) })
	case 5, 6:
		p.waitGroup(group, lanes)
	case 7, 8:
		p.cluster.Complete(p.arrive(lanes).barrier, nil, p.site)
	case 9, 10, 11:
		p.wait(lanes)
	case 12, 13:
		p.retry(p.copy)
	default:
		p.retry(p.access)
	}
}

// retry draws until an operation is clean, but now and then lets a faulty one through.
func (p *program) retry(draw func(mayFault bool) bool) {
	for i := 0; i < 6 && !draw(p.IntN(40) == 0 && !p.reusable); i++ {
	}
}

func (p *program) syncThreads() {
	var all past
	p.op(smem.AllLanes, "syncthreads")
	for i := range testWarps {
		p.cluster.Warp(0, i).ArriveNamed(Op{Lanes: smem.AllLanes}, 0)
		p.each(i, smem.AllLanes, func(t *oracleThread) { all.join(&t.past) })
	}
	p.cluster.PassNamed(0, 0, 1<<testWarps-1, true)
	for i := range testWarps {
		p.each(i, smem.AllLanes, func(t *oracleThread) { t.join(&all) })
	}
}

func (p *program) waitGroup(g Group, lanes smem.Lanes) {
	if p.tame {
		lanes = smem.AllLanes
		p.checker().Commit(p.op(lanes, "commit", g), g)
		p.each(p.warp, lanes, func(t *oracleThread) { t.commit(g) })
	}
	keep := p.IntN(2)
	if p.tame && g == CpAsyncGroup {
		keep = 0
	}
	p.checker().WaitGroup(p.op(lanes, "wait_group", g, keep), g, keep)
	p.each(p.warp, lanes, func(t *oracleThread) { t.waitGroup(g, keep) })
}

func (p *program) arrive(lanes smem.Lanes) completed {
	c := completed{p.fresh[len(p.complete)], new(past)}
	op := p.op(lanes, "arrive", len(p.complete))
	op.Strong, op.Release = true, true
	p.checker().Arrive(op, c.barrier)
	p.each(p.warp, lanes, func(t *oracleThread) { c.past.join(&t.past) })
	p.complete = append(p.complete, c)
	return c
}

func (p *program) wait(lanes smem.Lanes) {
	if i := len(p.complete) - 1 - p.IntN(3); i >= 0 {
		op := p.op(lanes, "wait", i)
		op.Strong, op.Acquire = true, true
		p.checker().Wait(op, p.complete[i].barrier, true)
		p.each(p.warp, lanes, func(t *oracleThread) { t.join(p.complete[i].past) })
	}
}

// admit reports whether the events of one operation, by lane, are to run, and notes their faults if so.
func (p *program) admit(lanes smem.Lanes, eventOf func(lane int) event, mayFault bool) bool {
	faults, bytes, before := map[breach]bool{}, map[uint32]bool{}, len(p.events)
	for l := range lanes.All() {
		p.faultsOf(&p.threads[p.warp][l], eventOf(l), faults, bytes)
		p.events = append(p.events, eventOf(l))
	}
	p.events = p.events[:before]
	if len(faults) > 0 && !mayFault {
		return false
	}
	for b := range bytes {
		if !p.spoiled[b] {
			p.due = append(p.due, p.site)
			break
		}
	}
	maps.Copy(p.faults, faults)
	maps.Copy(p.spoiled, bytes)
	return true
}

func (p *program) access(mayFault bool) bool {
	x := Access{Kind: [...]Kind{Load, Load, Load, Store, Store, Atomic, CpAsync}[p.IntN(7)], Offsets: new([32]uint32), Data: allDifferent{}}
	if x.Kind == Atomic && p.reusable {
		x.Kind = Store
	}
	x.WidthBytes = 1 << p.IntN(5)
	if x.Kind == CpAsync {
		x.WidthBytes = max(x.WidthBytes, 4)
	}
	lanes, slots := p.anyLanes(), dataBytes/x.WidthBytes
	base, stride := p.IntN(slots)&^p.IntN(64), [...]int{0, 1, 1, 1, 2, 5}[p.IntN(6)]
	for l := range x.Offsets {
		x.Offsets[l] = uint32((base + l*stride) % slots * x.WidthBytes)
	}
	x.Distinct, x.Strided = stride == 1 && slots >= 32, base+31*stride < slots
	eventOf := func(l int) event { return event{p.site, x.Kind, x.Offsets[l], x.Offsets[l] + uint32(x.WidthBytes)} }
	if !p.admit(lanes, eventOf, mayFault) {
		return false
	}
	x.Op = p.op(lanes, "kind", x.Kind, "width", x.WidthBytes, "from", x.Offsets[0], "stride", stride)
	x.Strong = x.Kind == Atomic
	checked := x
	if x.Strided && p.site%2 == 0 {
		checked.Offsets, checked.Base, checked.Stride = nil, x.Offsets[0], uint32(stride*x.WidthBytes)
	}
	p.checker().Access(&checked)
	for l := range lanes.All() {
		p.add(&p.threads[p.warp][l], eventOf(l))
	}
	return true
}

func (p *program) copy(mayFault bool) bool {
	unit := [...]int{16, lineBytes}[p.IntN(2)]
	first := uint32(p.IntN(dataBytes/unit) * unit)
	e := event{p.site, BulkWrite + Kind(p.IntN(2)), first, min(first+uint32(unit*(1+p.IntN(3))), dataBytes)}
	if !p.admit(1, func(int) event { return e }, mayFault) {
		return false
	}
	x, i := Copy{Kind: e.kind, Ranges: []Range{{e.first, e.end - e.first}}}, p.add(&p.threads[p.warp][0], e)
	if e.kind == BulkWrite {
		c := p.arrive(1)
		c.past.before.SetBit(&c.past.before, i, 1)
		x.Barrier = c.barrier
		p.checker().Send(Op{Site: p.site, Lanes: 1}, c.barrier, 0)
		defer p.cluster.Complete(c.barrier, nil, p.site)
	}
	x.Op = p.op(1, "kind", e.kind, "bytes", e.first, e.end)
	p.checker().Copy(&x)
	return true
}

// The checker forgets an access once a later one stands for it, so after one fault in a byte it need not see the next.
func TestCheckerAgreesWithTheWholeGraph(t *testing.T) {
	for _, tame := range []bool{true, false} {
		t.Run(fmt.Sprint("tame=", tame), func(t *testing.T) {
			t.Parallel()
			due, missed, codes := 0, 0, map[sim.Code]int{}
			for seed := range uint64(600) {
				p := newProgram(seed, tame)
				for range steps {
					p.step()
				}
				reported := map[siteID]bool{}
				for _, f := range p.log.Findings() {
					if f.Code == sim.Uninitialized {
						continue
					}
					require.NotEmpty(t, f.Related, f.Message)
					if !p.faults[breach{f.Code, siteID(f.Line), siteID(f.Related[0].Line)}] {
						t.Fatalf("seed %d: false alarm at %d against %d: %s\n%s", seed, f.Line, f.Related[0].Line, f.Message, &p.trace)
					}
					reported[siteID(f.Line)] = true
					codes[f.Code]++
				}
				for _, site := range p.due {
					due++
					if !reported[site] && tame {
						t.Fatalf("seed %d: %d is missed among %v\n%s", seed, site, p.faults, &p.trace)
					} else if !reported[site] {
						missed++
					}
				}
			}
			t.Logf("%d faults due, %d missed; reported: %v", due, missed, codes)
			assert.Greater(t, min(codes[sim.Race], 20*codes[sim.ProxyFence]), 500)
			assert.Less(t, missed, due/100)
		})
	}
}

// Each of two lanes fences and then sets a flag, in either order.
func TestALaneKeepsItsFenceWhenAnotherFences(t *testing.T) {
	p := newProgram(0, true)
	writer, reader, flags := p.cluster.Warp(0, 0), p.cluster.Warp(0, 1), []flagBytes{{bytes: byteRange(64, 68)}}
	fence := func(w *Warp, lanes smem.Lanes) {
		w.MemoryFence(Op{Lanes: lanes, Strong: true, Acquire: true, Release: true})
	}
	writer.AccessRange(Op{Lanes: 1}, Store, 0, Range{0, 4})
	fence(writer, 1)
	fence(writer, 2)
	writer.signal(Op{Lanes: 1, Strong: true}, flags)
	reader.observe(Op{Lanes: 1, Strong: true}, flags)
	fence(reader, 1)
	reader.AccessRange(Op{Lanes: 1}, Load, 0, Range{0, 4})
	assert.Empty(t, p.log.Findings())
}
