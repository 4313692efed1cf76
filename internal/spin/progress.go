package spin

// A loop that keeps changing things is no wait, and may still never end. Two things catch it.
//
// The front end looks ahead along a running thread's loops now and then, as outlook.go describes. That decides every loop
// whose end depends only on the thread's registers and on memory that nothing writes, however costly its iterations are.
//
// For the rest, the launch counts the work of simulating it, and gives up after maxIdleWork with no progress. Progress is
// whatever an endless loop runs out of: a warp going straight ahead or ending, a loop coming nearer to its end, a loop being
// steered by data that it has not met before, or a Go kernel coming to a new place in global memory.

// Work estimates what the host spends on a launch, from the operations alone, so that it is the same on every host.
// A unit is about a nanosecond of a server's core.
type Work int64

// Progress is the work of a launch, and how much of it has led nowhere. The zero value is ready.
type Progress struct {
	// Work is all so far. The machine and the front end add to it.
	Work Work
	// movedAt is Work at the last progress of any kind.
	movedAt Work
	// These are Work at the last call of Made, at the last new input, and when a warp last ended.
	madeAt, newInputAt, warpEndedAt Work
	// farLooks counts those since a warp last ended.
	farLooks int
	// inputs has those that have been met since the last call of Made, if newInputAt is later than that.
	inputs hashSet
	// Astray is set once the kernel has left its buffers, after which new inputs are no sign of progress.
	Astray bool
}

// Made notes that the launch has come nearer to its end.
func (p *Progress) Made() { p.madeAt, p.movedAt = p.Work, p.Work }

// WentAhead notes progress that may be part of an endless loop's first iterations.
func (p *Progress) WentAhead() { p.movedAt = p.Work }

// WarpEnded notes that kind of progress.
func (p *Progress) WarpEnded() {
	p.Made()
	p.warpEndedAt, p.farLooks = p.Work, 0
}

// WatchesLoops reports whether the front end is to be asked about its loops. A launch of short warps never gets that far.
func (p *Progress) WatchesLoops() bool { return p.Work-p.warpEndedAt > unwatchedWork }

// WantsInputs reports whether SteeredBy is to be called. A launch whose loops near their ends is spared the cost.
func (p *Progress) WantsInputs() bool { return p.Work-p.madeAt > unwatchedWork && !p.Astray }

// SteeredBy notes the hash of some data on which the end of a loop may depend. A loop that converges, or that searches,
// keeps meeting new data. An endless one nearly always comes to go over the same.
func (p *Progress) SteeredBy(hash uint64) {
	if p.newInputAt <= p.madeAt {
		p.inputs = hashSet{}
	}
	if isNew := p.inputs.add(hash); isNew {
		p.newInputAt = p.Work
		p.WentAhead()
	}
}

// Stuck reports whether the launch has gone too long without progress. A loop that has long met new data gets longer,
// because late in its convergence there may be only one such meeting in a whole pass over the data.
func (p *Progress) Stuck() bool {
	return p.Work-p.movedAt > max(maxIdleWork, 2*(p.newInputAt-p.madeAt))
}

// MayBeEndless reports whether the launch has come no nearer to its end for long enough to watch its loops and see some.
func (p *Progress) MayBeEndless() bool { return p.Work-p.madeAt > 2*unwatchedWork }

// Mix adds a value to a hash.
func Mix(hash, value uint64) uint64 {
	hash = (hash ^ value) * 0x9e37_79b9_7f4a_7c15
	return hash ^ hash>>32
}

// hashSet has a bit for each class of hashes. It starts afresh when half of them are set, so that a new hash is seen to be
// new at least half of the time.
type hashSet struct {
	words []uint64
	count int
}

const hashClassBits = 25

func (s *hashSet) add(hash uint64) (isNew bool) {
	if s.words == nil || s.count == 1<<hashClassBits/2 {
		*s = hashSet{words: make([]uint64, 1<<hashClassBits/64)}
	}
	class := hash >> (64 - hashClassBits)
	word, bit := &s.words[class/64], uint64(1)<<(class%64)
	if *word&bit != 0 {
		return false
	}
	*word |= bit
	s.count++
	return true
}
