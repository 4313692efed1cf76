package driver

import (
	"maps"
	"slices"
)

// Work is done when it is queued, but the chip may run it in any order that the streams allow. The device keeps that
// order as vector clocks, so that work which nothing orders can be judged by what it touched.

// Stream is a queue of work.
type Stream struct {
	// Name is what findings call it.
	Name string
	// blocking is set if it waits for the default stream, and the default stream for it.
	blocking bool
	// queued counts all its work, and retired the work that nothing more will be judged against.
	queued, retired uint64
	// known is the work that ends before the next in this stream begins.
	known Moment
	// last is the launch that was queued last, if nothing has been queued since. A dependent launch may overlap it.
	last *work
}

// Moment is a point in the order of work: for each stream, how much of its work has ended. An event records one.
type Moment map[*Stream]uint64

// join adds what another moment knows, and drops what no longer matters.
func (m Moment) join(other Moment) {
	for s, ended := range other {
		m[s] = max(m[s], ended)
	}
	maps.DeleteFunc(m, func(s *Stream, ended uint64) bool { return ended <= s.retired })
}

// order is a device's streams.
type order struct {
	defaultStream *Stream
	// blocking holds the streams that wait for the default one.
	blocking []*Stream
	// unfinished is the work that the host has not waited for, oldest first. The program's threads count as one,
	// since they can order each other in ways that are not seen here.
	unfinished []*work
}

func newOrder() order {
	return order{defaultStream: &Stream{Name: "the default stream", known: Moment{}}}
}

// DefaultStream is CUDA's legacy stream.
func (d *Device) DefaultStream() *Stream { return d.order.defaultStream }

// NewStream makes a stream. A blocking one is ordered with the default stream.
func (d *Device) NewStream(name string, blocking bool) *Stream {
	s := &Stream{Name: name, blocking: blocking, known: Moment{}}
	if blocking {
		d.order.blocking = append(d.order.blocking, s)
	}
	return s
}

// DestroyStream ends a stream. The work in it goes on.
func (d *Device) DestroyStream(s *Stream) {
	if s.blocking {
		d.order.defaultStream.known.join(s.known)
		d.order.blocking = slices.DeleteFunc(d.order.blocking, func(other *Stream) bool { return other == s })
	}
}

// catchUp gives a stream all that its next work will wait for.
func (o *order) catchUp(s *Stream) {
	if s.blocking {
		s.known.join(o.defaultStream.known)
	}
	if s == o.defaultStream {
		for _, other := range o.blocking {
			s.known.join(other.known)
		}
	}
}

// Record gives the moment at which the work now in a stream has ended, for an event.
func (d *Device) Record(s *Stream) Moment {
	d.order.catchUp(s)
	s.last = nil
	return maps.Clone(s.known)
}

// Wait makes a stream's later work wait for a moment.
func (d *Device) Wait(s *Stream, m Moment) {
	s.known.join(m)
	s.last = nil
}

// Synchronize notes that the host has waited for a moment, so that all later work comes after it.
func (d *Device) Synchronize(m Moment) {
	d.order.retire(func(_ int, w *work) bool { return w.endsBy(m) })
}

// SynchronizeAll notes that the host has waited for all work.
func (d *Device) SynchronizeAll() {
	d.order.retire(func(int, *work) bool { return true })
}

// retire drops some unfinished work, which must be the oldest of its streams.
func (o *order) retire(done func(index int, w *work) bool) {
	for i, w := range o.unfinished {
		if done(i, w) {
			w.stream.retired = w.number
		}
	}
	o.unfinished = slices.DeleteFunc(o.unfinished, (*work).retired)
}
