package builtin

import (
	"iter"

	"github.com/hopsim/hopsim/sm90"
	"github.com/hopsim/hopsim/workloads/spec"
)

// ring copies or broadcasts with the TMA unit alone. A producer fills the stages and a consumer drains them;
// each stage has a barrier that says it is full and one that says it is empty.
func (w *warp) ring() {
	w.Label("initialise the barriers")
	w.Leader(func() {
		readers := 1
		if w.multicast {
			readers = len(w.receivers)
		}
		for stage := range w.stages {
			w.InitBarrier(w.shared.fullBarrier(stage), 1)
			w.InitBarrier(w.shared.emptyBarrier(stage), readers)
		}
	})
	if w.multicast {
		// No CTA may signal another before that one has started and set up its barriers.
		w.SyncCluster()
	} else {
		w.SyncThreads()
	}

	if w.receiver >= 0 && w.Index() < 2 {
		w.Elect(w.takeTurns)
	}

	if w.multicast {
		w.Label("stay until no other CTA can signal this one")
		w.SyncCluster()
	}
}

// takeTurns is the producer in warp 0 and the consumer in warp 1, or both if there is only one warp.
func (w *warp) takeTurns() {
	produces := w.Index() == 0 && w.loadsTiles()
	consumes := w.Index() == 1 || w.Spec.Threads <= sm90.WarpSize
	if !produces && !consumes {
		return
	}
	ahead := int64(len(w.stages)) - 1
	for turn := -ahead; turn < 0 || w.hasTile(turn); turn++ {
		if produces && w.hasTile(turn+ahead) {
			w.produce(turn + ahead)
		}
		if consumes && turn >= 0 {
			w.consume(turn)
		}
	}
}

// loadsTiles is false in a CTA that another one multicasts to.
func (w *warp) loadsTiles() bool { return !w.multicast || w.receiver == 0 }

// stageOf gives the stage that a turn uses, and how often it has been used before.
func (w *warp) stageOf(turn int64) (stage, use int) {
	stages := int64(len(w.stages))
	return int(turn % stages), int(turn / stages)
}

func (w *warp) produce(turn int64) {
	origin := w.findTile(turn)
	stage, use := w.stageOf(turn)
	if use > 0 {
		w.Label("wait for an empty stage")
		w.Wait(w.shared.emptyBarrier(stage), (use-1)&1)
	}
	w.announce(stage, origin)

	w.Label("load the tile")
	load := sm90.Bulk{Kind: sm90.BulkLoad, Shared: w.shared.stage(stage), Barrier: w.shared.fullBarrier(stage)}
	if w.multicast {
		load.Multicast, load.Mask = true, uint16(*w.Spec.Mask)
	}
	if w.Spec.Method == spec.TMA {
		load.Rank, load.Map, load.Coords = w.rank, w.inMap, w.coords(origin)
		w.Bulk(load)
		return
	}
	tile := w.in.Window(origin, w.tile)
	for at, bytes := range w.runs(origin) {
		load.Global, load.Shared, load.Bytes = tile.Address(w.Warp, at), uint32(w.stages[stage].Address(w.Warp, at)), bytes
		w.Bulk(load)
	}
}

// announce makes the one arrival that a full barrier expects, and tells it how many bytes to wait for.
func (w *warp) announce(stage int, origin coord) {
	bytes := w.bytesOf(w.box)
	switch {
	case w.Spec.ExpectTx != nil:
		bytes = int64(*w.Spec.ExpectTx)
	case w.Spec.Method == spec.Bulk:
		bytes = w.bytesOf(w.inside(origin))
	}
	w.Label("announce the tile's bytes")
	w.ArriveExpect(w.shared.fullBarrier(stage), int(bytes))
}

func (w *warp) consume(turn int64) {
	origin := w.findTile(turn)
	stage, use := w.stageOf(turn)
	if !w.loadsTiles() {
		// The multicast's bytes may land before this. That is safe: the phase cannot complete without this arrival.
		w.announce(stage, origin)
	}
	w.Label("wait for a full stage")
	w.Wait(w.shared.fullBarrier(stage), use&1)

	// Both copies are in the async proxy, so no fence is needed between them.
	w.Label("store the tile")
	store := sm90.Bulk{Kind: sm90.BulkStore, Shared: w.shared.stage(stage)}
	if w.Spec.Method == spec.TMA {
		store.Rank, store.Map, store.Coords = w.rank, w.outMaps[w.receiver], w.coords(origin)
		w.Bulk(store)
	} else {
		tile := w.out().Window(origin, w.tile)
		for at, bytes := range w.runs(origin) {
			store.Global, store.Shared, store.Bytes = tile.Address(w.Warp, at), uint32(w.stages[stage].Address(w.Warp, at)), bytes
			w.Bulk(store)
		}
	}
	w.Commit(sm90.BulkGroup)
	w.Label("wait until the store has read the stage")
	w.WaitBulkRead(0)

	w.Label("release the stage")
	empty := w.shared.emptyBarrier(stage)
	if !w.loadsTiles() {
		empty = sm90.MapShared(empty, w.receivers[0])
	}
	w.Arrive(empty)
}

// inside is the extent of the tile at origin, clipped to the tensor.
func (p *Plan) inside(origin coord) (extent coord) {
	for d := range p.rank {
		extent[d] = min(p.tile[d], p.domain[d]-origin[d])
	}
	return extent
}

// runs yields the start and the size of each plain bulk copy of the tile at origin.
func (p *Plan) runs(origin coord) iter.Seq2[coord, int] {
	return func(yield func(coord, int) bool) {
		extent, outer := p.inside(origin), p.inner
		row := p.domain[p.inner]
		if d := p.inner - 1; d >= 0 && p.tile[p.inner] == row && p.pad == 0 && p.In.Strides[d] == row && p.replica.Strides[d] == row {
			outer = d
		}
		bytes := int(cappedProduct(extent[outer:p.rank]...) * p.elementBytes)
		for i := range cappedProduct(extent[:outer]...) {
			var at coord
			for d := outer - 1; d >= 0; d-- {
				at[d], i = i%extent[d], i/extent[d]
			}
			if !yield(at, bytes) {
				return
			}
		}
	}
}
