package builtin

import (
	"github.com/hopsim/hopsim/sm90"
	"github.com/hopsim/hopsim/workloads/kernel"
	"github.com/hopsim/hopsim/workloads/layout"
	"github.com/hopsim/hopsim/workloads/spec"
)

// staged brings each of the CTA's tiles into shared memory, where all threads use it.
// Fetches run ahead, into the stages that earlier turns have finished with.
func (w *warp) staged() {
	if w.Spec.Method == spec.TMA {
		w.Label("initialise the barriers")
		w.Leader(func() {
			for stage := range w.stages {
				w.InitBarrier(w.shared.fullBarrier(stage), 1)
			}
		})
		w.SyncThreads()
	}
	ahead := int64(len(w.stages)) - 1
	for turn := range ahead {
		w.fetch(turn)
	}
	for turn := range w.turns {
		w.fetch(turn + ahead)
		stage, origin := w.await(turn), w.findTile(turn)
		switch {
		case w.copies():
			w.writeTile(stage.Tensor, origin)
		case w.Spec.Kind == spec.Stencil:
			w.stagedStencil(stage, origin)
		case w.Spec.Method == spec.TMA:
			w.transposeAndStore(stage.Tensor, origin)
		default:
			w.writeTransposed(stage.Tensor, origin)
		}
		if w.hasTile(turn + 1) {
			w.Label("wait until every thread is done with the stage")
			w.SyncThreads()
		}
	}
}

// fetch starts to bring in the box of a turn's tile, if the CTA has a tile in that turn.
func (w *warp) fetch(turn int64) {
	if w.hasTile(turn) {
		stage, use := w.stageOf(turn)
		switch w.Spec.Method {
		case spec.TMA:
			w.Leader(func() { w.fetchByTMA(stage, use, w.findTile(turn)) })
		case spec.CpAsync:
			w.fetchByCpAsync(w.stages[stage], w.findTile(turn))
		default:
			w.fetchByLoads(w.stages[stage], w.findTile(turn))
		}
	}
	if w.Spec.Method == spec.CpAsync {
		// An empty group keeps the count of pending groups the same in every turn.
		w.Label("commit the copies")
		w.Commit(sm90.CpAsyncGroup)
	}
}

// await returns a turn's stage once every thread may read all of it.
func (w *warp) await(turn int64) layout.Writable {
	stage, use := w.stageOf(turn)
	w.Label("wait for the tile")
	switch w.Spec.Method {
	case spec.TMA:
		w.Wait(w.shared.fullBarrier(stage), use&1)
	case spec.CpAsync:
		// A thread waits for its own copies only; the barrier covers the others'.
		w.WaitGroup(sm90.CpAsyncGroup, len(w.stages)-1)
		w.SyncThreads()
	default:
		w.SyncThreads()
	}
	return w.stages[stage]
}

func (w *warp) fetchByTMA(stage, use int, origin coord) {
	if use > 0 {
		w.Label("order the threads' accesses before the next load")
		w.Fence(sm90.AsyncFence)
	}
	w.announce(stage, origin)
	w.Label("load the box")
	w.Bulk(sm90.Bulk{
		Kind: sm90.BulkLoad, Shared: w.shared.stage(stage), Barrier: w.shared.fullBarrier(stage),
		Rank: w.rank, Map: w.inMap, Coords: w.coords(w.boxOrigin(origin)),
	})
}

func (w *warp) fetchByCpAsync(stage layout.Writable, origin coord) {
	from := w.in.Window(w.boxOrigin(origin), w.box).Vectorize(int(w.vector))
	to := stage.Vectorize(int(w.vector))
	w.Label("copy a row into the tile")
	for pass := range w.boxSweep.Passes() {
		to.CopyAsync(w.Warp, from, w.boxSweep.Points(pass, w.Index()))
	}
}

func (w *warp) fetchByLoads(stage layout.Writable, origin coord) {
	if w.window != nil {
		w.fetchWithHalo(stage, origin)
		return
	}
	from := w.in.Window(origin, w.tile).Vectorize(int(w.vector))
	to := stage.Vectorize(int(w.vector))
	w.move(w.boxSweep, func(v *kernel.Value, p layout.Points) sm90.Lanes {
		w.Label("load a row of the input")
		return from.Load(w.Warp, v, p)
	}, func(v *kernel.Value, p layout.Points) {
		w.Label("write a row of the tile")
		to.Store(w.Warp, v, p)
	})
}

// movesInFlight is how many loads move issues at once.
const movesInFlight = 4

// move sweeps a box through registers: each lane that load returns is passed to store.
// Like an unrolled loop, it issues several loads before it waits for the first.
func (w *warp) move(sweep *layout.Distribution, load func(*kernel.Value, layout.Points) sm90.Lanes, store func(*kernel.Value, layout.Points)) {
	for first := 0; first < sweep.Passes(); first += movesInFlight {
		var points [movesInFlight]layout.Points
		batch := points[:min(movesInFlight, sweep.Passes()-first)]
		for i := range batch {
			batch[i] = sweep.Points(first+i, w.Index())
			if batch[i].Lanes != 0 {
				batch[i].Lanes = load(&w.values[i], batch[i])
			}
		}
		for i, p := range batch {
			if p.Lanes != 0 {
				store(&w.values[i], p)
			}
		}
	}
}
