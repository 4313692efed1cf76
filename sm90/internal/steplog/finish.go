package steplog

import (
	"cmp"
	"slices"
	"strings"

	"github.com/hopsim/hopsim/internal/steps"
	"github.com/hopsim/hopsim/sim"
)

// maxSteps bounds a finished log.
const maxSteps = 600

// Finish completes the log of a launch that has ended at a cycle.
func (t *Recorder) Finish(end sim.Cycles, deadlocked bool) steps.Log {
	log := t.log
	if len(log.Barriers) == 0 && len(log.Copies) == 0 {
		return steps.Log{}
	}
	log.Buffers = t.buffers()
	for i := range log.Copies {
		c := &log.Copies[i]
		first := log.Placements[c.Placement][0]
		c.Buffer = slices.IndexFunc(log.Buffers, func(b steps.Buffer) bool { return first < b.Chunks[1] })
	}

	events := slices.DeleteFunc(log.Steps, func(s steps.Step) bool {
		// A warp that ran ahead may have steps from after the log filled up, and the others of that time are missing.
		return t.fullAt != nil && s.At >= *t.fullAt || isAccess(s) && !touches(s.Chunks, log.Buffers)
	})
	slices.SortStableFunc(events, func(a, b steps.Step) int { return cmp.Compare(a.At, b.At) })
	log.Steps = nil
	for _, s := range events {
		log.Steps = appendJoined(log.Steps, s)
	}
	if t.fullAt == nil {
		log.Steps = append(log.Steps, t.ending(events, end, deadlocked))
	}
	log.Steps = log.Steps[:min(len(log.Steps), maxSteps)]
	for i := range log.Steps {
		log.Steps[i].At -= t.start
	}
	return log
}

// ending is the step that follows the events.
func (t *Recorder) ending(events []steps.Step, end sim.Cycles, deadlocked bool) steps.Step {
	s := steps.Step{Kind: steps.Stopped, At: end}
	switch {
	case t.runningCTAs == 0:
		s = steps.Step{Kind: steps.Finished}
		for _, at := range t.warpTimes {
			s.At = max(s.At, at)
		}
	case deadlocked:
		s.Kind = steps.Stuck
	}
	if len(events) > 0 {
		s.At = max(s.At, events[len(events)-1].At)
	}
	return s
}

// buffers divides the shared memory that copies use. Copies that overlap share a buffer, and so do small ones that
// follow each other in one variable, such as the rows or the slices of a tile.
func (t *Recorder) buffers() (buffers []steps.Buffer) {
	const smallChunks, gapChunks = 2048 / steps.ChunkBytes, 128 / steps.ChunkBytes
	var extents []steps.Range
	for _, placement := range t.log.Placements {
		extents = append(extents, steps.Range{slices.Min(placement), slices.Max(placement) + 1})
	}
	slices.SortFunc(extents, func(a, b steps.Range) int { return cmp.Or(cmp.Compare(a[0], b[0]), cmp.Compare(a[1], b[1])) })
	variable := func(name string) string {
		before, _, _ := strings.Cut(name, "+")
		return before
	}
	for _, e := range extents {
		name := t.names.Shared(uint32(e[0] * steps.ChunkBytes))
		if len(buffers) > 0 {
			last := &buffers[len(buffers)-1]
			follows := e[1]-e[0] < smallChunks && e[0] <= last.Chunks[1]+gapChunks && variable(name) == variable(last.Name)
			if follows || e[0] < last.Chunks[1] {
				last.Chunks[1] = max(last.Chunks[1], e[1])
				continue
			}
		}
		buffers = append(buffers, steps.Buffer{Name: name, Chunks: e})
	}
	return buffers
}

func isAccess(s steps.Step) bool { return s.Kind == steps.Read || s.Kind == steps.Write }

func touches(chunks []steps.Range, buffers []steps.Buffer) bool {
	return slices.ContainsFunc(buffers, func(b steps.Buffer) bool { return slices.ContainsFunc(chunks, b.Chunks.Overlaps) })
}

// appendJoined adds a step to a list. An init, a test or an access joins an earlier one of its CTA and its line, if only
// steps of its own sort have come in between.
func appendJoined(list []steps.Step, s steps.Step) []steps.Step {
	joins := isAccess(s) || s.Kind == steps.Init || s.Kind == steps.Wait || s.Kind == steps.Pass
	for i := len(list) - 1; joins && i >= 0; i-- {
		earlier := &list[i]
		if earlier.Kind != s.Kind && !(isAccess(*earlier) && isAccess(s)) {
			break
		}
		sameLine := earlier.Site.File == s.Site.File && earlier.Site.Line == s.Site.Line
		if earlier.Kind == s.Kind && earlier.Rank == s.Rank && sameLine && earlier.Barrier == s.Barrier && earlier.Phase == s.Phase {
			earlier.Warps |= s.Warps
			earlier.Chunks = union(slices.Concat(earlier.Chunks, s.Chunks))
			earlier.Changes = append(earlier.Changes, s.Changes...)
			return list
		}
	}
	return append(list, s)
}
