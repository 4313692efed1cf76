package analytic

// A point is a coordinate, outermost axis first.
type point [maxRank]int64

// residues counts the tiles of a class by their distance from the class's representative, in bytes modulo fetchBytes.
// Two tiles at the same such distance touch the same number of sectors, so the rest of the address does not matter.
type residues [fetchBytes]int64

// plus is the distribution of the sum of two independent distances.
func (r *residues) plus(other *residues) (sum residues) {
	for i, m := range r {
		if m == 0 {
			continue
		}
		for j, n := range other {
			sum[(i+j)%fetchBytes] += m * n
		}
	}
	return sum
}

// A class is a set of tiles that the tensor's edges clip in the same way, and that start at the same offset within
// their aligned boxes. One of them can then be counted for all.
type class struct {
	tile    point // the representative
	count   int64
	in, out residues
}

// interior reports whether a tile and its box touch no edge.
func (a axis) interior(tile int64) bool {
	return a.start(tile) >= 0 && a.start(tile)+a.box <= a.In && (tile+1)*a.tile <= a.Out
}

// axisClasses groups the tiles along axis i. Each tile that touches an edge is a class of its own. The others are
// grouped by their offset within an aligned box.
func (w *workload) axisClasses(i int) []class {
	a, align := w.axes[i], int64(1)
	if i == w.last {
		align = w.align
	}
	var classes []class
	add := func(c *class, tile, count int64) {
		distance := (tile - c.tile[i]) * a.tile
		c.count += count
		c.in[mod(distance*a.Stride*a.inStep, fetchBytes)] += count
		c.out[mod(distance*a.outStep, fetchBytes)] += count
	}
	open := func(tile int64) int {
		classes = append(classes, class{})
		classes[len(classes)-1].tile[i] = tile
		return len(classes) - 1
	}
	first, end := int64(0), a.tiles()
	for ; first < end && !a.interior(first); first++ {
		c := open(first)
		add(&classes[c], first, 1)
	}
	for ; first < end && !a.interior(end-1); end-- {
		c := open(end - 1)
		add(&classes[c], end-1, 1)
	}
	// Shifts and residues both repeat every fetchBytes tiles.
	byShift := map[int64]int{}
	for tile := first; tile < min(end, first+fetchBytes); tile++ {
		shift := mod(a.start(tile), align)
		if _, ok := byShift[shift]; !ok {
			byShift[shift] = open(tile)
		}
		add(&classes[byShift[shift]], tile, ceilDiv(end-tile, fetchBytes))
	}
	return classes
}

// eachClass visits every combination of the axes' classes. The residues of in
// count each tile once per loader, and those of out once per receiver.
func (w *workload) eachClass(visit func(*class)) {
	perAxis := make([][]class, len(w.axes))
	for i := range perAxis {
		perAxis[i] = w.axisClasses(i)
	}
	var extend func(c class, i int)
	extend = func(c class, i int) {
		if i == len(perAxis) {
			visit(&c)
			return
		}
		for _, along := range perAxis[i] {
			next := class{c.tile, c.count * along.count, c.in.plus(&along.in), c.out.plus(&along.out)}
			next.tile[i] = along.tile[i]
			extend(next, i+1)
		}
	}
	root := class{count: 1, in: residues{0: w.loaders}}
	for replica := range w.receivers {
		root.out[replica*w.replicaStep%fetchBytes]++
	}
	extend(root, 0)
}
