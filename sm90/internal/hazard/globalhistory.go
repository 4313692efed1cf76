package hazard

import (
	"slices"

	"github.com/hopsim/hopsim/sm90/internal/record"
)

// This file decides which marks a line keeps.

const (
	// Reads get less room, because every CTA may read one table or tensor map.
	keptReads  = 64
	keptWrites = 256
	// A line that has had to lose a mark is thinned again only once in so many tries.
	thinEvery = 256
)

// enter adds the current mark to a line's history, in place of those that it stands for.
func (v *globalVisit) enter(l *globalLine) {
	m, s, serial := &v.now, &v.shadow, v.warp.cluster.serial
	if e := s.head(l); m.hides() && m.bytes().covers(e.read.or(e.written)) {
		if m.bytes() == wholeLine {
			*l = globalLine{}
		}
		l.set(0, 0)
	}
	for l.history() != 0 && v.replaces(&s.head(l).mark, l.cluster) {
		s.pop(l)
	}
	if v.full(l) {
		essential := m.hides() || m.kind == threadAtom
		v.crowded++
		if essential || l.lost()&m.class() == 0 || v.crowded%thinEvery == 0 {
			v.thin(l)
		}
		// With marks from two clusters, a line still shows any write that follows no other cluster.
		if !essential && v.full(l) && (s.head(l).mixed || l.cluster == serial) {
			l.lose(m.class() | m.excuse())
			return
		}
	}
	s.push(l, m, serial)
}

// full reports whether a line has no room for the current mark.
func (v *globalVisit) full(l *globalLine) bool {
	e := v.shadow.head(l)
	if v.now.kind.writes() {
		return e.repeatedWrites >= v.shadow.keptWrites && e.written.covers(v.now.bytes())
	}
	return e.repeatedReads >= v.shadow.keptReads && e.read.covers(v.now.bytes())
}

// replaces reports whether nothing at all is lost if the current mark takes the place of the newest one.
func (v *globalVisit) replaces(old *mark, cluster uint32) bool {
	if old.excuses() && !v.now.hides() {
		return *old == v.now && cluster == v.warp.cluster.serial
	}
	return v.standsFor(old, cluster)
}

// standsFor reports whether any access that races with an earlier mark would race with the current one too.
func (v *globalVisit) standsFor(old *mark, cluster uint32) bool {
	m := &v.now
	switch {
	case old.first < m.first || old.end > m.end:
		return false
	case m.hides():
		return true
	case old.kind != m.kind || old.traits != m.traits || old.scope != m.scope || old.elementBytes != m.elementBytes:
		return false
	case (m.throughL1() || m.is(strong) && m.scope != record.GPUScope) && !v.sameCTA(old, cluster):
		// It matters which CTA has the old copy in its L1, or which one the scope includes.
		return false
	}
	return v.unordered(old, cluster).empty()
}

// thin drops all marks of a line that the current one, or a newer one in the line, stands for.
func (v *globalVisit) thin(l *globalLine) {
	// These have the bytes of the newer hiding writes, of the newer atoms, and of those atoms that have been dropped.
	var hidden, updated, unobserved byteSet
	// newest has, for the reads and for the writes that begin at each byte, the place after the last one in kept.
	var newest [2][lineBytes]uint16
	dropped := false
	v.kept = v.kept[:0]
	for e, cluster := range v.shadow.marks(l) {
		bytes, chained := e.bytes(), e.kind == threadAtom && e.class() == strongWrite
		alike := &newest[0][e.first]
		if e.kind.writes() {
			alike = &newest[1][e.first]
		}
		switch {
		case hidden.covers(bytes):
			dropped = true
		case chained && updated.covers(bytes):
			// Whoever follows an atom has observed the writes before it.
			dropped, unobserved = true, unobserved.or(bytes)
		case v.standsFor(&e.mark, cluster):
			dropped = true
			if chained {
				unobserved = unobserved.or(bytes)
			} else if !v.now.hides() {
				l.lose(e.excuse())
			}
		case *alike != 0 && v.kept[*alike-1].repeats(e.mark, cluster) && e.excuse()&^l.lost() == 0:
			// Without this, lanes that each go round on a word of their own would have the line thinned at every turn.
			dropped = true
		default:
			v.kept = append(v.kept, actor{e.mark, cluster})
			*alike = uint16(len(v.kept))
			if e.is(strong) && e.kind.writes() && unobserved.meets(bytes) {
				l.lose(observing)
			}
		}
		if e.hides() {
			hidden = hidden.or(bytes)
		} else if chained {
			updated = updated.or(bytes)
		}
	}
	if dropped {
		l.set(0, 0)
		for _, a := range slices.Backward(v.kept) {
			v.shadow.push(l, &a.mark, a.cluster)
		}
	}
}

// repeats reports whether an actor's load or store is an earlier one over again, by the same threads. It then stands for that.
func (a *actor) repeats(old mark, cluster uint32) bool {
	old.time, old.done = a.time, a.done
	return a.kind <= threadStore && a.cluster == cluster && a.mark == old
}
