package hazard

import "slices"

// gridClock is what some lanes know of the grid's clusters, layer by layer. It never changes, and nil knows nothing.
type gridClock [layers]*gridVector

// crosses reports whether a layer means anything to another cluster.
func (l layer) crosses() bool { return l != executed && l != flushed && l != published }

// at gives what a layer knows of one cluster.
func (g *gridClock) at(l layer, cluster uint32) vector {
	if g == nil {
		return nil
	}
	return g[l].at(cluster)
}

// join gives what either knows, taking from the other only the layers from first on.
func (g *gridClock) join(o *gridClock, first layer) *gridClock {
	if g == o || o == nil {
		return g
	}
	var sum gridClock
	if g != nil {
		sum = *g
	}
	for l := first; l < layers; l++ {
		sum[l] = sum[l].join(o[l])
	}
	switch {
	case sum == *o:
		return o
	case g != nil && sum == *g, sum == gridClock{}:
		return g
	}
	return new(sum)
}

// include gives a clock in which one layer also has what another does.
func (g *gridClock) include(to, from layer) *gridClock {
	if g == nil || !to.crosses() {
		return g
	}
	var more gridClock
	more[to] = g[from]
	return g.join(&more, to)
}

// exported gives what a clock of this cluster can tell the others.
func (c *Cluster) exported(from *clock) *gridClock {
	var own gridClock
	for l, v := range from.of {
		if len(v) > 0 && layer(l).crosses() {
			own[l] = c.grid.vectors.single(c.serial, v)
		}
	}
	return from.others.join(&own, ordered)
}

// receive sets a clock of this cluster to what another cluster has exported, which may be about this one too.
func (c *Cluster) receive(into *clock, from *gridClock) {
	into.reset()
	into.others = from
	for l := range into.of {
		into.of[l].join(from.at(layer(l), c.serial))
	}
	into.of[published].join(into.of[released])
	into.of[executed].join(into.of[released])
}

// gridVector has a vector for each cluster, as a tree that is indexed by the digits of the cluster's serial number.
// It never changes, and nil is empty. Equal subtrees are mostly one object, so the clusters of a grid that do the same
// take almost no room, and a join visits only the paths in which its two sides differ.
type gridVector struct {
	pool *vectorPool
	id   uint64
	// A leaf has a height of 0 and a vector. The others have children.
	height   int
	children [1 << digitBits]*gridVector
	vector   vector
}

const digitBits = 3

func digit(cluster uint32, height int) uint32 {
	return cluster >> (digitBits * (height - 1)) % (1 << digitBits)
}

func (t *gridVector) at(cluster uint32) vector {
	if t != nil && uint64(cluster)>>(digitBits*t.height) != 0 {
		return nil
	}
	for t != nil && t.height > 0 {
		t = t.children[digit(cluster, t.height)]
	}
	if t == nil {
		return nil
	}
	return t.vector
}

func (t *gridVector) join(o *gridVector) *gridVector {
	switch {
	case t == o || o == nil:
		return t
	case t == nil:
		return o
	case t.id > o.id:
		t, o = o, t
	}
	p := t.pool
	recent := &p.joins[mix(mix(0, t.id), o.id)>>(64-poolBits)]
	if recent.a == t && recent.b == o {
		return recent.sum
	}
	a, b := p.raise(t, o.height), p.raise(o, t.height)
	sum := gridVector{height: a.height}
	for i := range sum.children {
		sum.children[i] = a.children[i].join(b.children[i])
	}
	if a.height == 0 {
		sum.vector.join(a.vector)
		sum.vector.join(b.vector)
	}
	var result *gridVector
	switch {
	case a.equal(&sum):
		result = a
	case b.equal(&sum):
		result = b
	default:
		result = p.intern(&sum)
	}
	*recent = joined{t, o, result}
	return result
}

func (t *gridVector) equal(o *gridVector) bool {
	return t.height == o.height && t.children == o.children && slices.Equal(t.vector, o.vector)
}

// vectorPool remembers the trees and the joins that a launch has made lately.
type vectorPool struct {
	made  uint64
	trees []*gridVector
	joins []joined
}

const poolBits = 13

type joined struct{ a, b, sum *gridVector }

// mix adds a number to a hash, whose high bits are the good ones.
func mix(hash, n uint64) uint64 { return (hash<<23 | hash>>41 ^ n) * 0x9e3779b97f4a7c15 }

// intern gives a tree that equals a draft.
func (p *vectorPool) intern(draft *gridVector) *gridVector {
	if p.trees == nil {
		p.trees, p.joins = make([]*gridVector, 1<<poolBits), make([]joined, 1<<poolBits)
	}
	var hash uint64
	for i, child := range draft.children {
		if child != nil {
			hash = mix(hash, child.id<<digitBits|uint64(i))
		}
	}
	for _, k := range draft.vector {
		hash = mix(mix(hash, uint64(k.all)<<32|uint64(k.some)), uint64(k.lanes))
	}
	recent := &p.trees[hash>>(64-poolBits)]
	if *recent == nil || !(*recent).equal(draft) {
		p.made++
		*recent = &gridVector{pool: p, id: p.made, height: draft.height, children: draft.children, vector: slices.Clone(draft.vector)}
	}
	return *recent
}

// single gives the tree that knows of one cluster alone.
func (p *vectorPool) single(cluster uint32, v vector) *gridVector {
	t := p.intern(&gridVector{vector: v})
	for uint64(cluster)>>(digitBits*t.height) != 0 {
		t = p.parent(t, digit(cluster, t.height+1))
	}
	return t
}

// raise gives a tree that knows the same, and has at least a height.
func (p *vectorPool) raise(t *gridVector, height int) *gridVector {
	for t.height < height {
		t = p.parent(t, 0)
	}
	return t
}

func (p *vectorPool) parent(child *gridVector, digit uint32) *gridVector {
	draft := gridVector{height: child.height + 1}
	draft.children[digit] = child
	return p.intern(&draft)
}
