package timeline

import (
	"reflect"
	"slices"

	"github.com/hopsim/hopsim/sm90/internal/record"
	"github.com/hopsim/hopsim/tma"
)

// maxMaps bounds Recording.Maps.
const maxMaps = 16

// addBox counts a tensor copy of any CTA, and keeps it if it is the best example of its kind so far.
func (t *Recorder) addBox(r *record.Bulk) {
	maps, store := &t.recording.Maps, r.Kind == record.BulkStore
	i := slices.IndexFunc(*maps, func(u MapUse) bool {
		return u.Store == store && u.Buffer == r.Box.Tensor && areAlike(u.first, r.Box.Map)
	})
	if i < 0 {
		if len(*maps) == maxMaps {
			t.recording.OtherMapCopies++
			return
		}
		i = len(*maps)
		*maps = append(*maps, MapUse{Buffer: r.Box.Tensor, Store: store, first: r.Box.Map})
	}
	use := &(*maps)[i]
	use.Copies++
	if r.InsideBytes >= int64(r.TxBytes) {
		if use.Interior == nil {
			use.Interior = t.boxOf(r)
		}
		return
	}
	use.EdgeCopies++
	if old := use.Edge; old == nil || r.InsideBytes > 0 && (old.InsideBytes == 0 || r.InsideBytes < old.InsideBytes) {
		use.Edge = t.boxOf(r)
	}
}

// areAlike reports whether two maps differ at most in where their tensors start. Triton builds such a map in each CTA.
func areAlike(a, b *tma.Map) bool {
	if a == b {
		return true
	}
	moved := *b
	moved.Address = a.Address
	return reflect.DeepEqual(a, &moved)
}

func (t *Recorder) boxOf(r *record.Bulk) *BoxCopy {
	coords := make([]int32, r.Box.Rank)
	copy(coords, r.Box.Coords[:])
	return &BoxCopy{
		Map: r.Box.Map, Coords: coords, SharedAddress: r.Offset, Runs: slices.Clone(r.Runs), InsideBytes: r.InsideBytes, Site: t.names.Site(r.Site),
	}
}
