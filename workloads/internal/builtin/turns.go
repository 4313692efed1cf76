package builtin

// A CTA works through its tiles one after another, and a turn is a place in that order, counted from 0.

// hasTile reports whether the CTA has a tile in a turn.
func (w *warp) hasTile(turn int64) bool {
	_, ok := w.Tile(turn)
	return ok
}

// turns yields each turn in which the CTA has a tile.
func (w *warp) turns(yield func(int64) bool) {
	for turn := int64(0); w.hasTile(turn) && yield(turn); turn++ {
	}
}

// findTile gives the first element of the CTA's tile in a turn.
func (w *warp) findTile(turn int64) coord {
	w.Label("find the tile")
	w.Compute(w.in.TileSlots())
	tile, _ := w.Tile(turn)
	return w.tileOrigin(tile)
}
