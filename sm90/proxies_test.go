package sm90_test

import (
	"testing"

	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/sm90"
	"github.com/hopsim/hopsim/tma"
	"github.com/hopsim/hopsim/workloads/kernel"
)

// These tests go through the pairs of accesses in the PTX ISA's "Async Proxy" and "membar/fence".

func TestWriteThenStoreNeedsAFenceOnTheWay(t *testing.T) {
	type step = func(*warp)
	write := func(w *warp) { writeWords(w, "fill", ownWords(w, tile), 0) }
	fence := func(w *warp) { w.Fence(sm90.AsyncFence) }
	leaderFence := func(w *warp) { w.Leader(func() { fence(w) }) }
	sync := (*warp).SyncThreads
	byWriters, byIssuer := []step{write, fence, sync}, []step{write, sync, leaderFence}
	for name, c := range map[string]struct {
		wrong, right []step
		code         sim.Code
	}{
		"before the write":         {[]step{fence, write, sync}, byWriters, sim.ProxyFence},
		"the issuer's, too early":  {[]step{write, leaderFence, sync}, byIssuer, sim.ProxyFence},
		"for global memory only":   {[]step{write, func(w *warp) { w.Fence(sm90.AsyncGlobalFence) }, sync}, byWriters, sim.ProxyFence},
		"a memory fence":           {[]step{write, func(w *warp) { w.Fence(sm90.MemoryFence) }, sync}, byIssuer, sim.ProxyFence},
		"a fence is not a barrier": {[]step{write, fence}, byWriters, sim.Race},
	} {
		t.Run(name, func(t *testing.T) {
			story{threads: 64, code: c.code, at: "store", write: func(r *rig, broken bool) func(*warp) {
				out := plainLoad(r.alloc(256))
				return func(w *warp) {
					for _, step := range pick(broken, c.wrong, c.right) {
						step(w)
					}
					startStore(w, out)
					w.WaitBulkRead(0)
				}
			}}.tell(t)
		})
	}
}

func TestLoadedBytesNeedOnlyTheWait(t *testing.T) {
	for name, use := range map[string]func(w *warp, out sm90.Bulk){
		"read":  func(w *warp, _ sm90.Bulk) { readWords(w, "use", ownWords(w, tile)) },
		"write": func(w *warp, _ sm90.Bulk) { writeWords(w, "use", ownWords(w, tile), 0) },
		"store": func(w *warp, out sm90.Bulk) { startStore(w, out); w.WaitBulkRead(0) },
	} {
		t.Run(name, func(t *testing.T) {
			story{threads: 64, strict: true, code: sim.Race, at: "load", words: []string{"a wait for phase 0 of full"}, write: func(r *rig, broken bool) func(*warp) {
				b := plainLoad(r.alloc(256))
				return func(w *warp) {
					// One warp waits for all. A barrier alone does not complete the copy, however long it has had.
					setUp(w, 1)
					if w.Index() == 1 {
						load(w, b, 256)
						if !broken {
							w.Wait(bar, 0)
						}
					}
					w.Compute(20_000)
					w.SyncThreads()
					use(w, b)
				}
			}}.tell(t)
		})
	}
}

func TestLoadOverAThreadsWriteWarns(t *testing.T) {
	story{code: sim.ProxyFence, severity: sim.Warning, at: "load", write: func(r *rig, broken bool) func(*warp) {
		b := plainLoad(r.alloc(128))
		return func(w *warp) {
			writeWords(w, "fill", ownWords(w, tile), 0)
			if !broken {
				w.Fence(sm90.AsyncFence)
			}
			setUp(w, 1)
			load(w, b, 128)
			w.Wait(bar, 0)
		}
	}}.tell(t)
}

func TestAStoresSourceIsFreeAfterItsIssuerWaits(t *testing.T) {
	right := func(w *warp) { w.Leader(func() { w.WaitBulkRead(0) }); w.SyncThreads() }
	for name, wrong := range map[string]func(*warp){
		"no wait":              (*warp).SyncThreads,
		"no barrier":           func(w *warp) { w.WaitBulkRead(0) },
		"one group is left":    func(w *warp) { w.WaitBulkRead(1); w.SyncThreads() },
		"another lane waits":   func(w *warp) { w.If(2, func() { w.WaitBulkRead(0) }); w.SyncThreads() },
		"the wrong group kind": func(w *warp) { w.WaitGroup(sm90.CpAsyncGroup, 0); w.SyncThreads() },
	} {
		t.Run(name, func(t *testing.T) {
			story{threads: 64, strict: true, code: sim.Race, at: "store", write: func(r *rig, broken bool) func(*warp) {
				b := plainLoad(r.alloc(256))
				return func(w *warp) {
					receive(w, b, 256)
					readWords(w, "a read needs no fence before a store", ownWords(w, tile))
					startStore(w, b)
					pick(broken, wrong, right)(w)
					writeWords(w, "reuse", ownWords(w, tile), 0)
				}
			}}.tell(t)
		})
	}
}

func TestExitWithACopyInFlightWarns(t *testing.T) {
	story{code: sim.Race, severity: sim.Warning, at: "store", words: []string{"wait_group.read 0"}, write: func(r *rig, broken bool) func(*warp) {
		b := plainLoad(r.alloc(256))
		return func(w *warp) {
			receive(w, b, 256)
			startStore(w, b)
			if !broken {
				w.WaitBulkRead(0)
			}
		}
	}}.tell(t)
}

func TestInitNeedsABarrierButNoFence(t *testing.T) {
	story{threads: 64, strict: true, code: sim.BarrierMisuse, at: "wait", words: []string{"nothing orders that after its init"}, write: func(r *rig, broken bool) func(*warp) {
		b := plainLoad(r.alloc(256))
		return func(w *warp) {
			w.Leader(func() { w.InitBarrier(bar, 1); load(w, b, 256) })
			w.Compute(5000 * w.Index())
			if !broken {
				w.SyncThreads()
			}
			await(w, "wait", bar, 0)
		}
	}}.tell(t)
}

func TestPeersBarriersNeedAClusterBarrier(t *testing.T) {
	relaxed := func(w *warp) { w.ClusterArrive(sm90.Relaxed); w.ClusterWait() }
	fenced := func(w *warp) { w.Fence(sm90.BarrierInitFence); relaxed(w) }
	kernelWith := func(wrong, right func(*warp)) func(*rig, bool) func(*warp) {
		return func(_ *rig, broken bool) func(*warp) {
			return func(w *warp) {
				w.Leader(func() { w.InitBarrier(bar, 32) })
				pick(broken, wrong, right)(w)
				w.Label("arrive")
				w.Arrive(sm90.MapShared(bar, 1-w.Rank()))
				await(w, "wait", bar, 0)
			}
		}
	}
	story{ctas: 2, write: kernelWith((*warp).SyncThreads, (*warp).SyncCluster), code: sim.ClusterLifetime, at: "arrive"}.tell(t)
	story{ctas: 2, write: kernelWith(relaxed, fenced), code: sim.BarrierMisuse, severity: sim.Warning, at: "arrive"}.tell(t)
}

func TestInitFenceReleasesNoData(t *testing.T) {
	story{ctas: 2, code: sim.Race, at: "use", words: []string{"relaxed"}, write: func(_ *rig, broken bool) func(*warp) {
		return func(w *warp) {
			writeWords(w, "fill", ownWords(w, tile), 0)
			w.Fence(sm90.BarrierInitFence)
			w.ClusterArrive(pick(broken, sm90.Relaxed, sm90.Release))
			w.ClusterWait()
			readWords(w, "use", ownWords(w, remote(tile, 1-w.Rank())))
			w.SyncCluster()
		}
	}}.tell(t)
}

func TestRemoteDataNeedsClusterScope(t *testing.T) {
	story{ctas: 2, code: sim.Race, at: "use", words: []string{"only at .cta scope"}, write: func(r *rig, broken bool) func(*warp) {
		return func(w *warp) {
			setUp(w, 32)
			writeWords(w, "send", ownWords(w, remote(tile, 1-w.Rank())), 0)
			r.arriveAs(w, sm90.MapShared(bar, 1-w.Rank()), sm90.Release, pick(broken, sm90.CTAScope, sm90.ClusterScope))
			w.Wait(bar, 0)
			readWords(w, "use", ownWords(w, tile))
		}
	}}.tell(t)
}

func TestAMapThatTheKernelWritesNeedsBothFences(t *testing.T) {
	for _, left := range []string{"release", "acquire"} {
		story{code: sim.ProxyFence, at: "load", words: []string{"no fence.proxy.tensormap::generic." + left}, write: func(r *rig, broken bool) func(*warp) {
			from := r.tensorMap(tma.Map{Type: tma.TypeU8, Address: r.alloc(128).Address, Dims: []uint64{128}, Box: []uint32{128}})
			to := r.alloc(128).Address
			return func(w *warp) {
				w.Store(kernel.Global(4, every(to, 4)), readWords(w, "copy the map", kernel.Global(4, every(from, 4))))
				if !broken || left != "release" {
					w.Fence(sm90.TensorMapFence)
				}
				setUp(w, 1)
				if !broken || left != "acquire" {
					m, op := r.raw(w, "acquire", sm90.Acquire, sm90.GPUScope)
					m.AcquireTensorMap(op, to)
				}
				load(w, tensorCopy(to, 0), 128)
				w.Wait(bar, 0)
			}
		}}.tell(t)
	}
}
