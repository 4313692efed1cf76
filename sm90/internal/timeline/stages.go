package timeline

import (
	"maps"
	"slices"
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

// nameStages sets Span.Stage. A store of bytes that a bulk load also fills, as in an epilogue, belongs to that load's stage.
func (t *Recorder) nameStages() {
	var loads, stores []*Span
	filled := map[stageKey][]*Span{} // one load for each place
	for i := range t.recording.Timeline {
		s := &t.recording.Timeline[i]
		switch key := stageKeyOf(s); {
		case s.batch == nil || strings.HasSuffix(s.Track, "]"):
		case s.Kind == SpanStore:
			stores = append(stores, s)
		default:
			loads = append(loads, s)
			if !slices.ContainsFunc(filled[key], func(load *Span) bool { return load.offset == s.offset }) {
				filled[key] = append(filled[key], s)
			}
		}
	}
	t.nameByBatch(loads)
	var apart []*Span
	for _, s := range stores {
		places := filled[stageKeyOf(s)]
		if i := slices.IndexFunc(places, func(load *Span) bool { return s.offset-load.offset < uint32(load.Bytes) }); i >= 0 {
			s.Stage = places[i].Stage
		} else {
			apart = append(apart, s)
		}
	}
	t.nameByBatch(apart)
}

// stageKey names the copies whose stages are counted together. Each warp's cp.async cover a part of every stage, and so
// start at places of their own.
type stageKey struct {
	cta            int64
	variable, warp string
}

func stageKeyOf(s *Span) stageKey {
	if s.Name == cpAsyncName {
		return stageKey{s.CTA, s.Track, s.Issuer}
	}
	return stageKey{cta: s.CTA, variable: s.Track}
}

// nameByBatch names a stage for each copy of a variable whose batches start at several places.
func (t *Recorder) nameByBatch(copies []*Span) {
	starts := map[stageKey]map[uint32]bool{}
	for _, s := range copies {
		key := stageKeyOf(s)
		if starts[key] == nil {
			starts[key] = map[uint32]bool{}
		}
		starts[key][s.batch.start] = true
	}
	for _, s := range copies {
		if n := len(starts[stageKeyOf(s)]); n < 2 || n > maxStages {
			continue
		}
		s.Stage = t.names.Shared(s.batch.start)
		if s.Stage == s.Track {
			s.Stage += "+0"
		}
	}
}
