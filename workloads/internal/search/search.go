package search

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/hopsim/hopsim/internal/intmath"
	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/workloads/internal/analytic"
	"github.com/hopsim/hopsim/workloads/internal/builtin"
	"github.com/hopsim/hopsim/workloads/spec"
)

const (
	// batch is the number of points that run before the search looks at their results. It is fixed, so that the search
	// is the same on any number of cores.
	batch = 8
	// expandWithin is how much slower than the best a point may be, and still have its neighbours tried.
	expandWithin = 1.25
	// seedTiles bounds the tiles that are judged before anything has run, over all methods.
	seedTiles = 160
)

// Trial is what a run of a point showed.
type Trial struct {
	Point
	// Cycles is 0 if the run failed.
	Cycles sim.Cycles
	// Effort is a measure of what the run cost to simulate, in about the unit of a warp's instruction.
	Effort int64
}

// Budget ends a search after MostRuns, or once it has had LeastRuns and has spent Effort.
type Budget struct {
	LeastRuns, MostRuns int
	Effort              int64
}

// Search is a best-first walk over a space, on one model. It starts from the tiles that package analytic predicts to be
// fast. It never runs a point whose floor, the lower bound on its time, shows that it cannot win.
type Search struct {
	Space  *Space
	Model  Model
	Budget Budget
	// Wanted is how many of the fastest matter, at least 1: a point that cannot be among them is pruned.
	Wanted int
	// Run simulates points on the model, and returns their trials in order.
	Run func([]Point) ([]Trial, error)

	// Trials has the runs that succeeded, fastest first.
	Trials []Trial
	// Runs counts the points that were simulated, and Pruned those that their floor ruled out.
	Runs, Pruned int

	effort         int64
	seen, expanded map[Point]bool
	layouts        map[[2]int][]int // by method and tile
	forecasts      map[Point]forecast
}

// forecast is what the closed forms say of a point.
type forecast struct {
	legal                     bool
	floor, ceiling, conflicts int64
}

// score is the score by which points that have not run are ordered, lowest first. Most points have the same floor,
// which HBM sets, so a part of the ceiling, which adds up all their other work, is added to tell them apart.
func (f forecast) score() int64 { return f.floor + f.ceiling/8 }

// Walk searches, starting with the resolved spec that the space was made from.
func (s *Search) Walk(ctx context.Context, start *spec.Spec) error {
	s.seen, s.expanded, s.layouts, s.forecasts = map[Point]bool{}, map[Point]bool{}, map[[2]int][]int{}, map[Point]forecast{}
	queue := append([]Point{s.Space.PointOf(start)}, s.seeds(ctx)...)
	var err error
	for len(queue) > 0 && s.Spent() < 0.4 && err == nil {
		queue, err = s.runBatch(ctx, queue)
	}
	spare := queue
	for queue = nil; s.Spent() < 1 && err == nil; queue, err = s.runBatch(ctx, queue) {
		for len(queue) < batch {
			next, ok := s.nextToExpand()
			if !ok {
				break
			}
			queue = append(queue, s.neighbours(next)...)
		}
		if len(queue) == 0 {
			queue, spare = spare, nil
			if len(queue) == 0 {
				break
			}
		}
	}
	return cmp.Or(err, ctx.Err())
}

// Spent is the share of the budget that has been used.
func (s *Search) Spent() float64 {
	b, runs := s.Budget, float64(s.Runs)
	return max(runs/float64(b.MostRuns), min(runs/float64(b.LeastRuns), float64(s.effort)/float64(b.Effort)))
}

// runBatch runs the first points of the queue that are new, legal and might win, and returns the rest.
func (s *Search) runBatch(ctx context.Context, queue []Point) ([]Point, error) {
	var points []Point
	for ; len(queue) > 0 && len(points) < batch; queue = queue[1:] {
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		p := queue[0]
		if s.seen[p] {
			continue
		}
		s.seen[p] = true
		switch f := s.forecast(p); {
		case !f.legal:
		case len(s.Trials) >= s.Wanted && f.floor >= int64(s.Trials[s.Wanted-1].Cycles):
			s.Pruned++
		default:
			points = append(points, p)
		}
	}
	trials, err := s.Run(points)
	for _, t := range trials {
		s.Runs, s.effort = s.Runs+1, s.effort+t.Effort
		if t.Cycles > 0 {
			s.Trials = append(s.Trials, t)
		}
	}
	slices.SortStableFunc(s.Trials, func(a, b Trial) int { return cmp.Compare(a.Cycles, b.Cycles) })
	return queue, err
}

// nextToExpand is the fastest point whose neighbours have not been listed, if it is near enough the best.
func (s *Search) nextToExpand() (Point, bool) {
	for _, t := range s.Trials {
		if !s.expanded[t.Point] && float64(t.Cycles) <= expandWithin*float64(s.Trials[0].Cycles) {
			s.expanded[t.Point] = true
			return t.Point, true
		}
	}
	return Point{}, false
}

func (s *Search) plan(p Point) *builtin.Plan {
	plan, err := builtin.NewPlan(s.Space.At(s.Model.Spec, p), s.Model.GPU)
	if err != nil || plan.FaultsAtOnce() {
		return nil
	}
	return plan
}

func (s *Search) forecast(p Point) forecast {
	f, known := s.forecasts[p]
	if known {
		return f
	}
	if plan := s.plan(p); plan != nil {
		f.legal = true
		for _, e := range analytic.Expect(plan.Spec, s.Model.GPU) {
			switch e.Name {
			case "time":
				f.floor, f.ceiling = e.Min, e.Max
			case "shared.load.conflicts", "shared.store.conflicts", "shared.cp_async.conflicts":
				f.conflicts += e.Min
			}
		}
	}
	s.forecasts[p] = f
	return f
}

// seeds returns the points to start from, one for each method and tile. It lists the most promising point of every
// method first, then the second of every method, and so on.
func (s *Search) seeds(ctx context.Context) (seeds []Point) {
	sp := s.Space
	step := intmath.CeilDiv(len(sp.Methods)*len(sp.Tiles), seedTiles)
	place := map[Point]int{}
	for method := range sp.Methods {
		var own []Point
		// Only every step-th tile is tried. If none of those is legal for the method, try the tiles in between.
		for first := 0; first < step && len(own) == 0; first++ {
			for tile := first; tile < len(sp.Tiles) && ctx.Err() == nil; tile += step {
				if p, ok := s.makeLegal(s.typicalPoint(method, tile)); ok {
					own = append(own, p)
				}
			}
		}
		slices.SortStableFunc(own, s.byScore)
		for i, p := range own {
			place[p] = i
		}
		seeds = append(seeds, own...)
	}
	slices.SortStableFunc(seeds, func(a, b Point) int { return cmp.Compare(place[a], place[b]) })
	return seeds
}

func (s *Search) byScore(a, b Point) int {
	return cmp.Compare(s.forecast(a).score(), s.forecast(b).score())
}

// typicalPoint gives a tile the stages and threads that one would try first: one stage, and a thread for every eight elements.
// A copy by the TMA unit, whose threads touch no data, gets two warps and eight stages.
func (s *Search) typicalPoint(method, tile int) Point {
	sp, kind := s.Space, s.Model.Spec.Kind
	stages, threads := 1, min(max(intmath.Product(sp.Tiles[tile])/8, 64), 512)
	if m := sp.Methods[method]; (kind == spec.Copy || kind == spec.Broadcast) && (m == spec.TMA || m == spec.Bulk) {
		stages, threads = 8, 64
	}
	return Point{method: method, tile: tile, stages: nearest(sp.Stages, stages), threads: nearest(sp.Threads, threads)}
}

func nearest(values []int, want int) int {
	distance := func(n int) float64 { return math.Abs(math.Log(float64(n) / float64(want))) }
	return slices.Index(values, slices.MinFunc(values, func(a, b int) int { return cmp.Compare(distance(a), distance(b)) }))
}

// makeLegal gives a point the best swizzle or padding for its tile. If the point is not legal, it tries fewer stages and
// then other numbers of threads. It reports whether it found a legal point.
func (s *Search) makeLegal(p Point) (Point, bool) {
	threads := []int{p.threads}
	if s.Model.Spec.CTAsPerSM != nil || s.Model.Spec.ThreadLayout != "" { // Only these keys can make a number of threads illegal.
		for i := range slices.Backward(s.Space.Threads) {
			threads = append(threads, i)
		}
	}
	stages := p.stages
	for _, p.threads = range threads {
		for p.stages = stages; p.stages >= 0; p.stages-- {
			for _, p.layout = range s.goodLayouts(p) {
				if s.plan(p) != nil {
					return p, true
				}
			}
		}
	}
	return p, false
}

// goodLayouts lists the few swizzles or paddings that suit a point's method and tile, best first. Bank conflicts hardly
// depend on the stages or threads, so the list is worked out once for each method and tile. If the plain layout has no
// conflicts, it is the only one listed.
func (s *Search) goodLayouts(p Point) []int {
	const kept = 3
	key := [2]int{p.method, p.tile}
	if len(s.layouts[key]) > 0 {
		return s.layouts[key]
	}
	var legal []Point
	for p.layout = range s.Space.Layouts {
		if f := s.forecast(p); f.legal {
			legal = append(legal, p)
			if p.layout == 0 && f.conflicts == 0 {
				break
			}
		}
	}
	slices.SortStableFunc(legal, s.byScore)
	for _, q := range legal[:min(kept, len(legal))] {
		s.layouts[key] = append(s.layouts[key], q.layout)
	}
	return s.layouts[key]
}

// neighbours lists the points one step from p that have not been seen. Some may be illegal.
func (s *Search) neighbours(p Point) (near []Point) {
	sp := s.Space
	add := func(q Point) {
		if q.tile < 0 || q.stages < 0 || q.stages >= len(sp.Stages) || q.threads < 0 || q.threads >= len(sp.Threads) {
			return
		}
		if q.tile != p.tile || q.method != p.method {
			var ok bool
			q, ok = s.makeLegal(q)
			if !ok {
				return
			}
		}
		if !s.seen[q] {
			near = append(near, q)
		}
	}
	for _, step := range []int{-1, 1} {
		add(Point{p.method, p.tile, p.layout, p.stages, p.threads + step})
		add(Point{p.method, p.tile, p.layout, p.stages + step, p.threads})
	}
	for d := range sp.Tiles[p.tile] {
		for _, step := range []int{-1, 1} {
			tile := scaled(sp.Tiles[p.tile], d, step)
			add(Point{p.method, sp.tileIndex(tile), 0, p.stages, p.threads})
			add(Point{p.method, sp.tileIndex(tile), 0, p.stages, p.threads + step}) // as much work for each thread
			for other := range d {
				add(Point{p.method, sp.tileIndex(scaled(tile, other, -step)), 0, p.stages, p.threads}) // the same size
			}
		}
	}
	for _, layout := range s.goodLayouts(p) {
		add(Point{p.method, p.tile, layout, p.stages, p.threads})
	}
	for method := range sp.Methods {
		add(Point{method, p.tile, p.layout, p.stages, p.threads})
	}
	return near
}

// scaled doubles one extent of a copy of a tile if step is 1, and halves it if step is -1.
func scaled(tile []int, d, step int) []int {
	tile = slices.Clone(tile)
	tile[d] = tile[d] << (1 + step) >> 1
	return tile
}
