package regfile

import "github.com/hopsim/hopsim/internal/ptx/ir"

// Much of the arithmetic that is not affine, such as that of a swizzle or of a fragment's place, depends only on a
// thread's index. Each CTA then computes what the one before it did. A Memo saves that work, and lets the warps of all
// CTAs share one vector for each result, which stays in the host's cache.

const (
	memoSources = 4
	// A Memo is given up once it has had so many more misses than hits. Each warp of a CTA begins with a miss.
	memoPatience = 4 * 32
)

// Memo has what one instruction gave the last time that each warp of a CTA ran it. The zero value is empty.
type Memo struct {
	last []outcome
	// shortfall is the misses so far less the hits, but never less than 0.
	shortfall int
}

// outcome has only affine and frozen values, so equal values have equal lanes.
type outcome struct {
	sources [memoSources]Value
	result  Value
}

// Recall is Compute by way of the instruction's Memo, for a warp that has an index in its CTA. It reports whether that is
// worth while, and otherwise does nothing.
func (f *File) Recall(in *ir.Instr, affine *Affine, m *Memo, warp int, active Lanes) bool {
	if m.shortfall > memoPatience || active != f.Live || len(in.Dst) != 1 || len(in.Src) > memoSources {
		return false
	}
	var sources [memoSources]Value
	uniform := true
	for i, r := range in.Src {
		v := f.Get(r)
		if v.isOwned() {
			return false
		}
		sources[i], uniform = *v, uniform && v.Uniform()
	}
	if uniform {
		return false
	}
	if warp >= len(m.last) {
		m.last = append(m.last, make([]outcome, warp+1-len(m.last))...)
	}
	last, to := &m.last[warp], &f.values[in.Dst[0]]
	if last.sources == sources {
		m.shortfall = max(m.shortfall-1, 0)
		f.release(to)
		*to = last.result
		return true
	}
	f.Compute(in, affine, active)
	if to.Spread() {
		to.Base = frozen
	}
	*last = outcome{sources, *to}
	m.shortfall++
	if m.shortfall > memoPatience {
		m.last = nil
	}
	return true
}
