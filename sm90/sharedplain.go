package sm90

import (
	"github.com/hopsim/hopsim/internal/hostvector"
	"github.com/hopsim/hopsim/sm90/internal/record"
	"github.com/hopsim/hopsim/smem"
)

// Most accesses to shared memory are plain: a whole warp loads or stores one word in each lane, weakly, at rising and
// evenly spaced addresses in its own CTA. This file is their short way. It does just what Load and Store otherwise do.

const wordBytes = 4

// isPlain reports whether an access to shared memory is plain, and has no fault.
func (w *Warp) isPlain(a *Access, data []byte) bool {
	base, stride := uint64(uint32(a.Base)), uint64(a.Stride)
	return a.Lanes == smem.AllLanes && a.WidthBytes == wordBytes && a.PerLane == nil && a.Semantics == Weak && a.Merging == nil &&
		stride-1 < MaxSharedBytes && (base|stride)%wordBytes == 0 && base >= SharedBase &&
		base+(WarpSize-1)*stride+wordBytes <= uint64(SharedBase+w.m.launch.SharedBytes) &&
		len(data) >= WarpSize*wordBytes && !w.m.log.Stopped
}

func (u *sharedUnit) accessPlainly(w *Warp, a *Access, kind smem.Op, data []byte) Token {
	m, r := w.m, &u.plain
	if w.tape != nil {
		w.tape.Covered = true
	} else if kind == smem.Load {
		m.watchdog.noteRead(w, a)
	}
	w.describe(&r.Op, a.Op)
	r.At, r.Kind, r.WidthBytes = w.issue(a.Site), kind, wordBytes
	base, stride := uint32(a.Base), int32(a.Stride)
	r.Target.Local, r.Target.Base, r.Target.Stride = smem.AllLanes, base, stride
	r.Cost = smem.CountStrided(kind, wordBytes, smem.AllLanes, base, stride)
	if kind == smem.Store {
		m.watchdog.spin.Changed()
		r.Stored = u.describeStore(w, &r.Target, wordBytes, data)
	}
	switch words, memory := (*hostvector.Words)(data), w.cta.memory; {
	case kind == smem.Load && stride == wordBytes:
		*words = hostvector.Words(memory[base:])
	case kind == smem.Load:
		hostvector.Gather(words, memory, base, stride)
	case m.tensor.voidsShared:
	case stride == wordBytes:
		*(*hostvector.Words)(memory[base:]) = *words
	default:
		hostvector.Scatter(memory, base, stride, words)
	}
	m.spendOnShared(WarpSize, wordBytes)
	m.observers.emitShared(r)
	if kind == smem.Store {
		r.Stored = record.Stored{}
	}
	if w.tape != nil {
		w.tape.shared(r)
		return 0
	}
	w.fetchNextShared(&r.Target, wordBytes)
	return w.clock.Shared(r)
}
