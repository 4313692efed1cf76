package hazard

// push puts the access at the head of a history, in place of those there that it covers and follows.
func (v *visit) push(n *node, lane uint8, repeats bool) *node {
	for ; n != nil && n.bytes&^v.bytes == 0 && !repeats; n, lane = n.next, lane+n.laneToNext {
		// A later atomic is no race with this one, so it does not stand for a plain access before it.
		if ok, _ := v.follows(n.access, n.lanes<<(lane%32), ordered); !ok || v.access.strong && !n.access.strong {
			break
		}
	}
	if n == nil {
		return v.node(recipe{})
	}
	return v.node(recipe{next: n, laneToNext: lane - v.lane, repeats: repeats})
}

// node gives the access's node for the current word, reusing one that was made alike.
func (v *visit) node(r recipe) *node {
	r.lanes, r.bytes = v.lanes>>v.lane, v.bytes
	if r.next == nil {
		r.laneToNext = 0
	}
	a := v.access
	hash := uint32(a.warp.id)<<24 ^ uint32(r.laneToNext)<<16 ^ uint32(r.bytes)<<8 ^ uint32(r.lanes)
	if r.next != nil {
		hash += (uint32(r.next.depth)<<8 + uint32(r.next.laneToNext) + uint32(r.next.access.warp.id)<<16) * 31
	}
	made := &v.made[hash*0x9e3779b1>>26]
	if made.access == a && made.from == r {
		return made.node
	}
	n := &a.first
	// A node inside its access must end a history, or each access would keep all before it alive.
	if n.access != nil || r.next != nil {
		n = new(node)
	}
	next, skipped := r.next, uint8(0)
	switch {
	case next == nil:
	case a.kind.writes() && !a.strong && !r.repeats:
		next, skipped = filter(next, func(old *node) bool { return old.bytes&^r.bytes != 0 })
	case v.cluster.tooLong(next):
		next, skipped = v.cluster.thin(next)
	}
	*n = node{access: a, lanes: r.lanes, bytes: r.bytes, laneToNext: r.laneToNext + skipped, repeats: r.repeats}
	*made = madeNode{a, r, n.link(next)}
	return n
}
