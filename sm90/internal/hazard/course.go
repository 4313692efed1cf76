package hazard

import (
	"slices"

	"github.com/hopsim/hopsim/smem"
)

// course is all that one cluster did to the shadows of its CTAs, and what its lanes knew each time. It does not say
// how the warps were interleaved, nor what they stored, and it points into no cluster.
type course struct {
	// streams has the steps of each warp in order, and then those of each warp's wgmmas.
	streams [][]step
	// steps counts them all, and bytes is roughly their size. Runs counts the deferredRuns that they would make in the
	// order in which they came, and lastStream is that of the latest.
	steps, bytes, runs int
	lastStream         uint16
	// costly is set once threads or wgmmas have accessed data. Bulk copies take no longer to check than to put off.
	costly bool
}

// step is a visit to a shadow, or news of an asynchronous access.
type step struct {
	stepKey
	// views has the lanes that take part, with what they know.
	views []view
	// offsets is nil unless lanes access bytes that are not evenly spaced.
	offsets *[32]uint32
	// ranges is nil unless the step is a sweep.
	ranges []Range
	// plain is the zero value unless the step is a course's, and a brief could stand for it.
	plain plainStep
}

// plainStep is a weak and evenly spaced load or store in a warp's own CTA, by lanes that all know the same.
type plainStep struct {
	site         siteID
	time         uint32
	base, stride uint32
	lanes        smem.Lanes
	widthBytes   uint8
	kind         Kind
	rank         uint16
}

type action uint8

const (
	visitLanes action = iota
	visitRanges
	// advance is a wait that covers an asynchronous access, or its hand-over to a barrier.
	advance
)

// stepKey is the part of a step that has a fixed size.
type stepKey struct {
	site siteID
	// These are the access's progress. An asynchronous access has no time until it is waited for.
	time      uint32
	waited    smem.Lanes
	completes tick
	// Evenly spaced lanes have a base and a stride. The base of an advance is the access's place in its stream.
	base, stride uint32

	stream           uint16
	rank, widthBytes uint8
	action           action
	kind             Kind
	strong           bool
	layout           Layout
}

// keyOf begins the key of a step that concerns an access.
func keyOf(a *access, act action, rank int) stepKey {
	key := stepKey{action: act, stream: uint16(a.warp.id), rank: uint8(rank), site: a.site, kind: a.kind, strong: a.strong, layout: a.layout, waited: a.waited}
	if !a.kind.asynchronous() || a.waited != 0 {
		key.time = a.time
	}
	if b := a.completes.barrier; b != nil {
		key.completes = tick{int32(b.component), a.completes.number + 1}
	}
	if a.kind == MatrixRead {
		// Any warp of the warpgroup may end a batch, so it has no place among the steps of one.
		key.stream += uint16(len(a.warp.cluster.warps))
	}
	return key
}

// repeats reports whether a step is the same as one of a course.
func (s *step) repeats(earlier *step) bool {
	if s.stepKey != earlier.stepKey || len(s.views) != len(earlier.views) || (s.offsets == nil) != (earlier.offsets == nil) {
		return false
	}
	for i, v := range s.views {
		if was := earlier.views[i]; v.lanes != was.lanes || !v.clock.matches(was.clock) {
			return false
		}
		// The other lanes' offsets are left over from earlier accesses.
		for lanes := v.lanes; s.offsets != nil && lanes != 0; lanes &= lanes - 1 {
			if l := lanes.First(); s.offsets[l] != earlier.offsets[l] {
				return false
			}
		}
	}
	return slices.Equal(s.ranges, earlier.ranges)
}

// add appends a copy of a step.
func (c *course) add(s *step) {
	const stepBytes, clockBytes, componentBytes, rangeBytes = 144, 256, 24, 8
	kept := step{stepKey: s.stepKey, views: slices.Clone(s.views), ranges: slices.Clone(s.ranges)}
	c.steps, c.bytes = c.steps+1, c.bytes+stepBytes+rangeBytes*len(s.ranges)
	c.costly = c.costly || s.action == visitLanes || s.kind == MatrixRead
	if c.runs == 0 || s.stream != c.lastStream || s.action != visitLanes || s.kind > Store {
		c.runs, c.lastStream = c.runs+1, s.stream
	}
	if s.action == visitLanes && s.kind <= Store && !s.strong && s.offsets == nil && len(s.views) == 1 {
		kept.plain = plainStep{s.site, s.time, s.base, s.stride, s.views[0].lanes, s.widthBytes, s.kind, uint16(s.rank)}
	}
	if s.offsets != nil {
		kept.offsets = new(*s.offsets)
		c.bytes += wordBytes * len(s.offsets)
	}
	for i, v := range s.views {
		if v.clock.snapshot == nil {
			v.clock.snapshot = &clock{frozen: true}
			c.bytes += clockBytes
			for _, l := range sharedLayers {
				v.clock.snapshot.of[l] = slices.Clone(v.clock.of[l])
				c.bytes += componentBytes * len(v.clock.of[l])
			}
		}
		kept.views[i].clock = v.clock.snapshot
	}
	c.streams[s.stream] = append(c.streams[s.stream], kept)
}

// beginning gives a course that has so many of the first steps of each stream.
func (c *course) beginning(taken []int32) *course {
	part := &course{streams: make([][]step, len(taken))}
	for i, n := range taken {
		if n > 0 {
			part.streams[i], part.steps = c.streams[i][:n:n], part.steps+int(n)
		}
	}
	if part.steps > 0 {
		part.bytes, part.runs, part.costly = c.bytes/c.steps*part.steps, c.runs*part.steps/c.steps, c.costly
	}
	return part
}

// beginsLike reports whether so many of the first steps of each stream are those of another course.
func (c *course) beginsLike(other *course, taken []int32) bool {
	for i, n := range taken {
		if int(n) > len(c.streams[i]) {
			return false
		}
		for j := range n {
			if !other.streams[i][j].repeats(&c.streams[i][j]) {
				return false
			}
		}
	}
	return true
}

// hasNext reports whether the step that follows those taken in its stream is the same as one that is being made.
func (c *course) hasNext(s *step, taken []int32) bool {
	stream, i := c.streams[s.stream], int(taken[s.stream])
	return i < len(stream) && s.repeats(&stream[i])
}

// sharedLayers is the layers that can decide whether an access to shared memory has a problem, and which.
var sharedLayers = [...]layer{ordered, exchanged, fenced, published}

// matches reports whether a clock knows just what a snapshot does, in the sharedLayers.
func (c *clock) matches(snapshot *clock) bool { return c.snapshot == snapshot || c.compare(snapshot) }

func (c *clock) compare(snapshot *clock) bool {
	if c == snapshot {
		return true
	}
	for _, l := range sharedLayers {
		for i := range max(len(c.of[l]), len(snapshot.of[l])) {
			if !c.of[l].at(i).equal(snapshot.of[l].at(i)) {
				return false
			}
		}
	}
	c.snapshot = snapshot
	return true
}
