package sm90_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/sm90"
	"github.com/hopsim/hopsim/workloads/kernel"
)

// lines runs a kernel's operations as the numbered lines of one file.
type lines struct {
	*rig
	w *warp
}

func (l lines) at(line int) (*sm90.Warp, sm90.Op) {
	m, op := l.raw(l.w, "", sm90.Weak, sm90.CTAScope)
	op.Site = m.Site(sim.Site{File: "k.cu", Line: line})
	return m, op
}

// access is a word for each lane, in one of some arrays of 64 words, in this warp's half or the other's.
func (l lines) access(line, array, otherWarp int) (*sm90.Warp, *sm90.Access) {
	m, op := l.at(line)
	base := uint64(tile + 256*array + 128*(l.w.Index()^otherWarp))
	return m, &sm90.Access{Op: op, Space: sm90.Shared, WidthBytes: 4, Addresses: sm90.Addresses{Base: base, Stride: 4}}
}

func (l lines) write(line, array int) {
	m, a := l.access(line, array, 0)
	m.Store(a, pattern(128 + line)[line:])
}

func (l lines) read(line, array int) {
	m, a := l.access(line, array, 1)
	m.Load(a, make([]byte, 128))
}

// store copies arrays out, and waits for that.
func (l lines) store(line, first, arrays int, to uint64) {
	l.w.Leader(func() {
		m, op := l.at(line)
		m.Bulk(op, &sm90.Bulk{Kind: sm90.BulkStore, Shared: uint32(tile + 256*first), Global: to + uint64(1024*line), Bytes: 256 * arrays})
		l.w.Commit(sm90.BulkGroup)
		l.w.WaitGroup(sm90.BulkGroup, 0)
	})
}

func TestOneMistakeIsOneFinding(t *testing.T) {
	for name, c := range map[string]struct {
		code sim.Code
		// want has the lines that each finding names.
		want [][]int
		body func(l lines, out uint64)
	}{
		"a fence after several writes": {sim.ProxyFence, [][]int{{1, 2, 3, 5}}, func(l lines, out uint64) {
			for array := range 3 {
				l.write(1+array, array)
			}
			l.w.SyncThreads()
			l.store(5, 0, 3, out)
		}},
		"a fence before several copies": {sim.ProxyFence, [][]int{{1, 3, 4}}, func(l lines, out uint64) {
			l.write(1, 0)
			l.w.SyncThreads()
			l.store(3, 0, 1, out)
			l.store(4, 0, 1, out)
		}},
		"a fence for two tiles": {sim.ProxyFence, [][]int{{1, 2, 4, 5}}, func(l lines, out uint64) {
			l.write(1, 0)
			l.write(2, 1)
			l.w.SyncThreads()
			l.store(4, 0, 1, out)
			l.store(5, 1, 1, out)
		}},
		"two fences": {sim.ProxyFence, [][]int{{1, 3}, {4, 6}}, func(l lines, out uint64) {
			for array := range 2 {
				l.write(1+3*array, array)
				l.w.SyncThreads()
				l.store(3+3*array, array, 1, out)
			}
		}},
		"a barrier for two tiles, in a loop": {sim.Race, [][]int{{1, 2, 3, 4}}, func(l lines, _ uint64) {
			for range 2 {
				l.write(1, 0)
				l.write(2, 1)
				l.read(3, 0)
				l.read(4, 1)
			}
		}},
		"a loop that is unrolled by hand": {sim.Race, [][]int{{1, 2, 3, 4}}, func(l lines, _ uint64) {
			for i := range 2 {
				l.write(1+2*i, 0)
				l.read(2+2*i, 0)
			}
		}},
		"the size of each of two buffers": {sim.OutOfBounds, [][]int{{1, 3}, {2}}, func(l lines, out uint64) {
			for i, end := range []uint64{out + 8192, l.alloc(256).Address + 256, out + 8192} {
				m, op := l.at(1 + i)
				m.Load(&sm90.Access{Op: op, Space: sm90.Global, WidthBytes: 4, Addresses: sm90.Addresses{Base: end, Stride: 4}}, make([]byte, 128))
			}
		}},
		"a barrier for shared memory, and a race on global memory": {sim.Race, [][]int{{1, 3}, {3, 2}}, func(l lines, out uint64) {
			l.write(1, 0)
			l.read(3, 0)
			m, op := l.at(2 + l.w.Index())
			m.Store(&sm90.Access{Op: op, Space: sm90.Global, WidthBytes: 4, Addresses: sm90.Addresses{Base: out, Stride: 4}}, pattern(130)[1+l.w.Index():])
		}},
		"two barriers": {sim.Race, [][]int{{1, 2}, {3, 4}}, func(l lines, _ uint64) {
			for array := range 2 {
				l.write(1+2*array, array)
				l.read(2+2*array, array)
			}
		}},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t).shape(1, 64)
			out := r.alloc(8192).Address
			found := r.run(func(w *warp) { c.body(lines{r, w}, out) }).Findings
			require.Len(t, found, len(c.want), spell(found...))
			for i, f := range found {
				named := []int{f.Line}
				for _, other := range f.Related {
					named = append(named, other.Line)
				}
				assert.Equal(t, c.code, f.Code)
				assert.ElementsMatch(t, c.want[i], named)
			}
		})
	}
}

func TestARaceIsListedBeforeTheBadAddressThatItCauses(t *testing.T) {
	write := func(r *rig, broken bool) func(*warp) {
		out := r.alloc(256).Address
		return func(w *warp) {
			writeWords(w, "clear", ownWords(w, tile), 1<<20)
			w.SyncThreads()
			if w.Index() == 0 {
				w.Compute(50000)
				writeWords(w, "set the indices", ownWords(w, tile), 0)
			}
			if !broken {
				w.SyncThreads()
			}
			if w.Index() == 1 {
				index := readWords(w, "get the indices", kernel.Shared(4, every(tile, 4)))
				w.Label("scatter")
				w.Store(kernel.Global(4, func(l int) uint64 { return out + 4*uint64(index.Uint32(l)) }), index)
			}
		}
	}
	found := story{threads: 64, code: sim.Race, write: write}.tell(t).Findings
	require.Len(t, found, 2)
	assert.Equal(t, []sim.Code{sim.Race, sim.OutOfBounds}, []sim.Code{found[0].Code, found[1].Code})
}
