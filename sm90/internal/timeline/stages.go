package timeline

import (
	"fmt"
	"maps"
	"strings"

	"github.com/hopsim/hopsim/sim"
)

// maxStages is the most stages that a variable is split into. One that is filled at more places is no ring.
const maxStages = 16

// batch is the copies to or from one variable that are waited for together: those of one phase of an mbarrier, or of
// one warp's commit group. PTX does not say where the stages of a ring lie, so a batch is taken to fill one.
type batch struct {
	phase int64
	// start is the lowest shared address of its copies, which names the stage.
	start uint32
}

// batchKey has either the barrier of a batch or its warp.
type batchKey struct {
	cta                     int64
	variable, barrier, warp string
}

// cpAsyncKey finds the batch of a cp.async again when it lands.
type cpAsyncKey struct {
	cta      int64
	warp     int
	issuedAt sim.Cycles
}

// joinBatch adds a copy that starts at an offset to the open batch of its key, or opens one.
func (t *Recorder) joinBatch(key batchKey, phase int64, offset uint32) *batch {
	key.variable = t.variable(offset)
	b := t.batches[key]
	if b == nil || b.phase != phase {
		b = &batch{phase: phase, start: offset}
		t.batches[key] = b
	}
	b.start = min(b.start, offset)
	return b
}

// commit closes a warp's batches.
func (t *Recorder) commit(c *cta, warp string) {
	maps.DeleteFunc(t.batches, func(key batchKey, _ *batch) bool { return key.cta == c.index && key.warp == warp })
}

// variable names the variable at a shared offset, or its element if it is known to be an array.
func (t *Recorder) variable(offset uint32) string {
	name, _, _ := strings.Cut(t.names.Shared(offset), "+")
	return name
}

// nameStages sets Span.Stage in the variables whose batches start at several places.
func (t *Recorder) nameStages() {
	// Each warp's cp.async cover a part of every stage, and so start at places of their own.
	keyOf := func(s *Span) batchKey {
		key := batchKey{cta: s.CTA, variable: s.Track}
		if s.Name == cpAsyncName {
			key.warp = s.Issuer
		}
		return key
	}
	starts := map[batchKey]map[uint32]bool{}
	for i := range t.recording.Timeline {
		s := &t.recording.Timeline[i]
		if s.batch == nil || strings.HasSuffix(s.Track, "]") {
			continue
		}
		if starts[keyOf(s)] == nil {
			starts[keyOf(s)] = map[uint32]bool{}
		}
		starts[keyOf(s)][s.batch.start] = true
	}
	for i := range t.recording.Timeline {
		s := &t.recording.Timeline[i]
		if n := len(starts[keyOf(s)]); s.batch == nil || n < 2 || n > maxStages {
			continue
		}
		s.Stage = t.names.Shared(s.batch.start)
		if s.Stage == s.Track {
			s.Stage = fmt.Sprint(s.Track, "+0")
		}
	}
}
