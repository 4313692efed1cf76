package hazard

import (
	"flag"
	"fmt"
	"maps"
	"math/big"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/sm90/gmem"
	"github.com/hopsim/hopsim/sm90/internal/names"
	"github.com/hopsim/hopsim/sm90/internal/record"
	"github.com/hopsim/hopsim/smem"
)

var gridPrograms = flag.Int("programs", 100, "how many random programs over a grid to try, of each kind")

// The shape of a random program. Its buffer has two lines of data, a line with flags, and a tensor map.
const (
	gridSlots, gridWarps = 3, 2
	gridSteps, gridSites = 40, 2000

	gridBase      = 1 << 40
	gridDataBytes = 256
	gridFlags     = gridBase + gridDataBytes
	gridMap       = gridFlags + 128
)

// gridProgram draws one operation at a time, and hands it to both the checker and the oracle.
type gridProgram struct {
	*rand.Rand
	*Checker
	gridOracle
	// tame makes more hand-overs succeed: only lane 0 fences, waits and uses strong accesses, and within a cluster of
	// several CTAs no scope is narrower than the cluster.
	tame  bool
	ranks int

	places        [gridSlots][]place
	clusters      int64
	memory        [gridDataBytes + 128]byte
	stamp         byte
	loads, stores []flight
	site          siteID
	trace         strings.Builder

	// pairs has each pair of sites that has a fault, with the most that may be said of the later one.
	pairs map[[2]siteID]level
	// due has the least that must be said of each site. A byte is spoiled after its first fault, which may hide the next.
	due     map[siteID]level
	spoiled map[spoiledByte]bool
	// polledWeakly is set once a plain read has raced with a strong write. The checker then takes it for a flag's read.
	polledWeakly bool
	// handedOver counts the accesses that conflict with another cluster's, and are in order.
	handedOver int
}

type spoiledByte struct {
	home    *oracleCTA
	address uint64
}

func newGridProgram(seed uint64, tame bool) *gridProgram {
	p := &gridProgram{Rand: rand.New(rand.NewPCG(seed, 9)), tame: tame, pairs: map[[2]siteID]level{}, due: map[siteID]level{}, spoiled: map[spoiledByte]bool{}}
	p.ranks, p.chains = 1+p.IntN(2), map[uint64][]flagWrite{}
	l := &names.Launch{
		Grid: [3]int{1000 * p.ranks, 1, 1}, Block: [3]int{32 * gridWarps, 1, 1}, Cluster: [3]int{p.ranks, 1, 1},
		Buffers: []*gmem.Buffer{{Name: "buffer", Address: gridBase}}, Sites: make([]sim.Site, gridSites),
	}
	for line := range l.Sites {
		l.Sites[line].Line = line
	}
	p.Checker = NewChecker(l, true)
	for slot := range gridSlots {
		p.begin(slot)
		// Some clusters do nothing, so that serial numbers have several digits.
		for range p.IntN(2) * p.IntN(70) {
			p.Consume(&record.ClusterBegin{Origin: record.Origin{Slot: slot}, Index: p.clusters})
			p.clusters++
		}
		p.begin(slot)
	}
	return p
}

// begin starts a cluster in place of the one that had a slot.
func (p *gridProgram) begin(slot int) {
	p.landAll()
	fmt.Fprintf(&p.trace, "cluster %d takes slot %d\n", p.clusters, slot)
	p.Consume(&record.ClusterBegin{Origin: record.Origin{Slot: slot}, Index: p.clusters, SharedBytes: 8 * (gridSites + 2)})
	p.places[slot] = nil
	for rank := range p.ranks {
		cta := &oracleCTA{cluster: p.clusters, mapAcquires: map[int]*big.Int{}}
		for warp := range gridWarps {
			at := place{record.Origin{Slot: slot, Rank: rank, Warp: warp}, new([32]gridThread)}
			p.each(at, smem.AllLanes, func(t *gridThread) { t.cta = cta })
			p.places[slot] = append(p.places[slot], at)
		}
	}
	p.clusters++
}

func (p *gridProgram) op(at place, lanes smem.Lanes, what ...any) record.Op {
	p.site++
	fmt.Fprintf(&p.trace, "%d: %v lanes %v %v\n", p.site, at.Origin, lanes, what)
	return record.Op{Origin: at.Origin, Site: p.site, Lanes: lanes}
}

// faults calls f for each byte in which the lanes of an operation meet an earlier event or each other.
func (p *gridProgram) faults(events []*gridEvent, knew *knowledge, f func(e, old *gridEvent, at uint64, least, most level)) {
	before := len(p.events)
	for _, e := range events {
		k := &e.by.knowledge
		if knew != nil {
			k = knew
		}
		for i, old := range p.events {
			for at := max(e.first, old.first); at < min(e.end, old.end); at++ {
				least, most := p.judge(e, k, i, at)
				f(e, old, at, least, most)
			}
		}
		p.events = append(p.events, e)
	}
	p.events = p.events[:before]
}

func (p *gridProgram) worst(events []*gridEvent, knew *knowledge) (worst level) {
	p.faults(events, knew, func(_, _ *gridEvent, _ uint64, _, most level) { worst = max(worst, most) })
	return worst
}

// admit reports whether the events of one operation are to run, and notes their faults if so.
func (p *gridProgram) admit(events []*gridEvent, knew *knowledge, mayFault bool) bool {
	worst := p.worst(events, knew)
	if worst > fine && !mayFault {
		return false
	}
	var spoiled []spoiledByte
	handedOver, polled := 0, p.polledWeakly
	p.faults(events, knew, func(e, old *gridEvent, at uint64, least, most level) {
		if most == fine {
			if e.home == nil && old.home == nil && (e.writes || old.writes) && !(e.strong && old.strong) && e.by.cta.cluster != old.by.cta.cluster {
				handedOver = 1
			}
			return
		}
		p.pairs[[2]siteID{e.site, old.site}] = worst
		p.polledWeakly = p.polledWeakly || most == fails && e.throughL1() && old.strong && !e.nonCoherent
		if b := (spoiledByte{e.home, at}); !p.spoiled[b] && !polled {
			p.due[e.site], spoiled = max(p.due[e.site], least), append(spoiled, b)
		}
	})
	for _, b := range spoiled {
		p.spoiled[b] = true
	}
	p.handedOver += handedOver
	return true
}

func (p *gridProgram) anyPlace() place { return p.places[p.IntN(gridSlots)][p.IntN(p.ranks*gridWarps)] }

func (p *gridProgram) anyLanes() smem.Lanes {
	return [...]smem.Lanes{1, 1, 2, 3, 0xf, 0xaa, smem.AllLanes, smem.Lanes(p.Uint32() | 4)}[p.IntN(8)]
}

func (p *gridProgram) syncLanes() smem.Lanes {
	if p.tame || p.IntN(2) == 0 {
		return 1
	}
	return p.anyLanes()
}

func (p *gridProgram) scope() record.Scope {
	scope := min(record.Scope(p.IntN(30)), record.GPUScope)
	if p.tame && p.ranks > 1 {
		return max(scope, record.ClusterScope)
	}
	return scope
}

// often is true nine times in ten.
func (p *gridProgram) often() bool { return p.IntN(10) > 0 }

// strongAccess is an access to a word by one of the kinds that can set a flag or read one.
func (p *gridProgram) strongAccess(address uint64, kind record.GlobalKind, semantics record.Semantics) record.GlobalAccess {
	r := record.GlobalAccess{Kind: kind, WidthBytes: 4, ElementBytes: 4, Addresses: record.Addresses{Base: address}}
	r.Lanes, r.Semantics, r.Scope = p.syncLanes(), semantics, p.scope()
	if kind == record.GlobalAtomic {
		r.Selects, r.Unread = p.IntN(3) == 0, semantics != record.Acquire && semantics != record.AcquireRelease && p.IntN(3) == 0
	}
	return r
}

// handOver orders one CTA before another through a flag. Any of its steps may be left out, or be too weak.
func (p *gridProgram) handOver(from, to place) {
	sometimes := func(step func()) {
		if p.often() {
			step()
		}
	}
	sometimes(func() { p.awaitLoads(from) })
	for _, w := range p.places[from.Slot][from.Rank*gridWarps:][:gridWarps] {
		sometimes(func() { p.waitGroup(w, 0) })
		sometimes(func() { p.waitGroup(w, min(1+p.IntN(6), 2)) })
	}
	sometimes(func() { p.syncThreads(from) })
	if p.IntN(2) == 0 {
		p.fence(from, [...]record.FenceKind{record.AsyncFence, record.AsyncGlobalFence, record.AsyncSharedFence}[p.IntN(3)])
	}
	flag, kinds := gridFlags+uint64(4*p.IntN(3)), [...]record.GlobalKind{record.GlobalLoad, record.GlobalAtomic, record.GlobalStore}
	semantics := [...]record.Semantics{record.Relaxed, record.Release}[p.IntN(2)]
	if semantics == record.Relaxed {
		sometimes(func() { p.fence(from, record.MemoryFence) })
	}
	if p.IntN(8) == 0 {
		p.work(from)
		p.syncThreads(from)
	}
	p.access(from, p.strongAccess(flag, kinds[1+p.IntN(2)], semantics), true)
	for p.IntN(4) == 0 {
		p.access([...]place{from, p.anyPlace()}[p.IntN(2)], p.strongAccess(flag, kinds[p.IntN(3)], record.Relaxed), true)
	}
	semantics = [...]record.Semantics{record.Relaxed, record.Acquire}[p.IntN(2)]
	p.access(to, p.strongAccess(flag, kinds[p.IntN(2)], semantics), true)
	if semantics == record.Relaxed && p.IntN(4) > 0 {
		p.fence(to, record.MemoryFence)
	}
	sometimes(func() { p.syncThreads(to) })
}

// lend has a CTA read a word, lend it to another that writes it, and read it again, perhaps from its L1.
func (p *gridProgram) lend(owner, borrower place) {
	word := record.GlobalAccess{Op: record.Op{Lanes: 1}, WidthBytes: 4, ElementBytes: 4, Addresses: record.Addresses{Base: gridBase + uint64(4*p.IntN(gridDataBytes/4))}}
	write := word
	write.Kind = record.GlobalStore
	if p.access(owner, word, false) {
		p.handOver(owner, borrower)
		p.access(borrower, write, false)
		p.handOver(borrower, owner)
		p.access(owner, word, true)
	}
}

// work draws until an access is clean, but now and then lets a faulty one through.
func (p *gridProgram) work(at place) {
	for i := 0; i < 4 && !p.anyAccess(at, p.IntN(12) == 0); i++ {
	}
}

func (p *gridProgram) anyAccess(at place, mayFault bool) bool {
	first, count := gridBase+uint64(16*p.IntN(gridDataBytes/16-2)), 16*(1+p.IntN(3))
	switch p.IntN(16) {
	case 0:
		return p.bulkLoad(at, first, count, false, mayFault)
	case 1:
		return p.bulkStore(at, first, count, p.IntN(3) == 0, mayFault)
	case 2, 3:
		return p.accessShared(at, mayFault)
	case 4:
		// A flag's word is data too.
		r := record.GlobalAccess{Kind: record.GlobalKind(p.IntN(2)), WidthBytes: 4, ElementBytes: 4, Addresses: record.Addresses{Base: gridFlags + uint64(4*p.IntN(3))}}
		r.Lanes, r.BypassL1 = 1, r.Kind == record.GlobalLoad
		return p.access(at, r, mayFault)
	}
	r := record.GlobalAccess{Kind: [...]record.GlobalKind{record.GlobalLoad, record.GlobalStore}[p.IntN(2)]}
	r.Lanes = p.anyLanes()
	switch p.IntN(12) {
	case 0, 1:
		r = p.strongAccess(0, record.GlobalKind(p.IntN(3)), record.Relaxed)
	case 2:
		r.Kind, r.Lanes = record.GlobalCpAsync, p.syncLanes()
	case 3:
		r.Kind, r.NonCoherent, r.NoAllocate = record.GlobalLoad, true, p.IntN(2) == 0
	case 4:
		r.Kind, r.BypassL1 = record.GlobalLoad, true
	}
	r.WidthBytes = [...]int{1, 2, 4, 4, 4, 8, 16}[p.IntN(7)]
	r.ElementBytes = min(r.WidthBytes, 4<<p.IntN(2))
	r.Addresses.Stride = int64(r.WidthBytes * [...]int{0, 1, 1, 1, 2}[p.IntN(5)])
	r.Addresses.Base = gridBase + uint64(p.IntN(gridDataBytes/r.WidthBytes)&^p.IntN(16)*r.WidthBytes)
	for l := range 32 {
		if l >= 1 && (r.Addresses.At(l) >= gridFlags || l > 8 && r.Addresses.Stride == 0) {
			r.Lanes &^= 1 << l
		}
	}
	return r.Lanes != 0 && p.access(at, r, mayFault)
}

// useMap may rewrite the tensor map, and then uses it. Either fence may be left out.
func (p *gridProgram) useMap(at place) {
	if p.IntN(2) == 0 && p.writeMap(at, p.IntN(4) == 0) && p.often() {
		p.fence(at, record.TensorMapFence)
	}
	if p.often() {
		p.acquireMap(at)
	}
	p.bulkLoad(at, gridBase, 0, true, p.IntN(4) == 0)
}

func (p *gridProgram) run() {
	at := p.anyPlace()
	for range gridSteps {
		switch p.IntN(20) {
		case 0:
			p.syncWarp(at)
		case 1:
			p.syncThreads(at)
		case 2:
			p.syncCluster(at)
		case 3:
			p.fence(at, [...]record.FenceKind{record.MemoryFence, record.AsyncFence}[p.IntN(2)])
		case 4:
			if p.IntN(2) == 0 {
				p.begin(p.IntN(gridSlots))
			}
			at = p.anyPlace()
		case 5:
			p.useMap(at)
		case 10:
			p.lend(at, p.anyPlace())
		case 6, 7, 8, 9:
			to := p.anyPlace()
			p.handOver(at, to)
			at = to
		default:
			p.work(p.places[at.Slot][at.Rank*gridWarps+p.IntN(gridWarps)])
		}
	}
	p.landAll()
}

// reported gives what the checker has said of each pair of sites.
func (p *gridProgram) reported() map[[2]siteID]level {
	said := map[[2]siteID]level{}
	note := func(f *sim.Finding, l level) {
		if f.Severity == sim.Error {
			l = fails
		}
		pair := [2]siteID{siteID(f.Line), siteID(f.Related[0].Line)}
		said[pair] = max(said[pair], l)
	}
	for _, f := range p.grid.found.found {
		if f.problem.strict() {
			note(&f.Finding, strictOnly)
		} else {
			note(&f.Finding, warns)
		}
	}
	for _, f := range p.log.Findings() {
		if f.Code == sim.Race {
			note(&f, warns)
		}
	}
	return said
}

// compare fails the test on a false alarm. It returns the level that is due at each site where the checker said less.
func (p *gridProgram) compare(t *testing.T, seed uint64) (missed map[siteID]level) {
	gravest := map[siteID]level{}
	for pair, l := range p.reported() {
		if l > p.pairs[pair] {
			t.Fatalf("seed %d: %v has level %d, not at most %d\n%s", seed, pair, l, p.pairs[pair], &p.trace)
		}
		gravest[pair[0]] = max(gravest[pair[0]], l)
	}
	missed = maps.Clone(p.due)
	maps.DeleteFunc(missed, func(site siteID, l level) bool { return gravest[site] >= l })
	return missed
}

func (p *gridProgram) requireNoMiss(t *testing.T, seed uint64, missed map[siteID]level) {
	for site, l := range missed {
		t.Fatalf("seed %d: %d lacks a finding of level %d, among %v\n%s", seed, site, l, p.pairs, &p.trace)
	}
}

func TestGridCheckerAgreesWithTheWholeGraph(t *testing.T) {
	for _, tame := range []bool{true, false} {
		t.Run(fmt.Sprint("tame=", tame), func(t *testing.T) {
			t.Parallel()
			var due [fails + 1]int
			handedOver, problems := 0, map[globalProblem]int{}
			for seed := range uint64(*gridPrograms) {
				p := newGridProgram(seed, tame)
				p.run()
				p.requireNoMiss(t, seed, p.compare(t, seed))
				for _, l := range p.due {
					due[l]++
				}
				for _, f := range p.grid.found.found {
					problems[f.problem]++
				}
				handedOver += p.handedOver
			}
			t.Logf("strict faults, warnings and errors: %v", due[1:])
			t.Logf("%d accesses in order after another cluster's; pairs by problem: %v", handedOver, problems)
			assert.Greater(t, min(due[fails], due[strictOnly], handedOver), *gridPrograms/3)
		})
	}
}

func TestACheckerPastItsLimitsInventsNothingAndSaysSo(t *testing.T) {
	for name, limit := range map[string]func(*gridProgram){
		"repeats": func(p *gridProgram) {
			kept := uint16(4 + p.IntN(60))
			p.grid.shadow.keptReads, p.grid.shadow.keptWrites = kept, kept
		},
		"histories": func(p *gridProgram) { p.grid.shadow.keptEntries = 4 + p.IntN(40) },
		"lanes":     func(p *gridProgram) { p.grid.laneAccesses = exactLaneAccesses - p.IntN(3) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			incomplete, due, missed := 0, 0, 0
			for seed := range uint64(*gridPrograms) {
				p := newGridProgram(seed, false)
				limit(p)
				p.run()
				misses := p.compare(t, seed)
				if len(p.NotChecked()) == 0 {
					p.requireNoMiss(t, seed, misses)
				} else {
					incomplete++
				}
				due, missed = due+len(p.due), missed+len(misses)
			}
			t.Logf("%d programs passed a limit, and %d of %d faults were missed in them", incomplete, missed, due)
			assert.Greater(t, incomplete, *gridPrograms/20)
		})
	}
}
