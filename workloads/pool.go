package workloads

import (
	"cmp"
	"context"
	"fmt"
	"runtime"

	"golang.org/x/sync/semaphore"

	"github.com/hopsim/hopsim/internal/hostmemory"
	"github.com/hopsim/hopsim/sm90"
	"github.com/hopsim/hopsim/sm90/gmem"
	"github.com/hopsim/hopsim/workloads/spec"
)

// Host says how much of this computer a sweep or a search may use. It never changes a result.
type Host struct {
	// Jobs is the most runs at a time; 0 means one for each core.
	Jobs int
	// MemoryBytes bounds the memory of all the runs under way; 0 means 8 GiB. A run that needs more than that runs
	// alone. It counts for no more than half of hopsim's budget of memory, which docs/model.md states.
	MemoryBytes int64
}

const (
	defaultHostBytes = 8 << 30
	// machineBytes allows for a run's caches, warps and shared memories.
	machineBytes = 128 << 20
)

// pool runs specs side by side, within a Host's limits.
type pool struct {
	jobs   int
	bytes  int64
	memory *semaphore.Weighted
}

func newPool(h Host) *pool {
	// A run's checker is not in its estimate, so the runs are to fill only half of the room that there is.
	bytes := min(cmp.Or(max(h.MemoryBytes, 0), defaultHostBytes), max(hostmemory.RoomBytes()/2, 1))
	return &pool{cmp.Or(max(h.Jobs, 0), runtime.GOMAXPROCS(0)), bytes, semaphore.NewWeighted(bytes)}
}

// inParallel calls work for each item, and collect, on the caller's goroutine, with each result as it comes.
// It returns as soon as ctx ends or collect fails; the work under way is cancelled and its results dropped.
func inParallel[T, R any](ctx context.Context, p *pool, items []T, work func(context.Context, T) R, collect func(T, R) error) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	type finished struct {
		item   T
		result R
	}
	queue, results := make(chan T, len(items)), make(chan finished, len(items))
	for _, item := range items {
		queue <- item
	}
	close(queue)
	for range min(p.jobs, len(items)) {
		go func() {
			for item := range queue {
				if ctx.Err() != nil {
					return
				}
				if result := work(ctx, item); ctx.Err() == nil {
					results <- finished{item, result}
				}
			}
		}()
	}
	for range items {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case f := <-results:
			if err := collect(f.item, f.result); err != nil {
				return err
			}
		}
	}
	return nil
}

// run is Run, once there is memory for it. The result has no buffers, and a panic is an error.
func (p *pool) run(ctx context.Context, s *spec.Spec, o sm90.Options) (*Result, error) {
	return p.runWith(ctx, s, func() (*Result, error) { return Run(ctx, s, o) })
}

// runWith is run with another way to simulate s.
func (p *pool) runWith(ctx context.Context, s *spec.Spec, simulate func() (*Result, error)) (r *Result, err error) {
	defer func() {
		if v := recover(); v != nil {
			r, err = nil, fmt.Errorf("internal error: %v; this is a bug in hopsim", v)
		}
	}()
	bytes, err := bufferBytes(s)
	if err != nil {
		return nil, err
	}
	weight := min(bytes+machineBytes, p.bytes)
	if err := p.memory.Acquire(ctx, weight); err != nil {
		return nil, err
	}
	defer p.memory.Release(weight)
	if bytes > machineBytes {
		defer runtime.GC() // Left to itself the collector would let the heap grow to twice what is in use.
	}
	r, err = simulate()
	if err == nil {
		r.Buffers = nil
	}
	return r, err
}

// bufferBytes bounds the host memory that the buffers of a run take.
func bufferBytes(s *spec.Spec) (bytes int64, err error) {
	if s.Kind != spec.PTX {
		plan, _, err := resolve(s)
		if err != nil {
			return 0, err
		}
		return min((plan.In.Span()+plan.Out.Span())*int64(plan.In.DType.Size()), gmem.MaxTouchedBytes), nil
	}
	s, err = Resolve(s)
	if err != nil {
		return 0, err
	}
	for _, b := range s.Buffers {
		bytes = min(bytes+arrayOf(&b.Tensor).Span()*int64(b.DType.Size()), gmem.MaxTouchedBytes)
	}
	if s.Warmup > 0 {
		bytes *= 2 // the snapshot that undoes a warm-up
	}
	return bytes, nil
}
