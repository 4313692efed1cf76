package sm90

import (
	"fmt"
	"slices"

	"github.com/hopsim/hopsim/sm90/internal/sample"
)

// Tiles is the work of a launch whose clusters (or CTAs) take a row-major array of tiles in turn: of n clusters,
// cluster c takes tiles c, c + n and so on, as Warp.Tile tells it. It lets a persistent grid be sampled, and promises
// that tiles cost alike but for the array's edges, and that no tile needs another's result.
type Tiles struct {
	// Shape is outermost first.
	Shape []int64
	// Ahead is how many turns a cluster looks beyond the oldest that it has not finished.
	Ahead int
}

func (t *Tiles) check() error {
	n := int64(1)
	for _, extent := range t.Shape {
		if extent < 1 || extent > sample.MaxItems/n {
			return fmt.Errorf("tiles of shape %v are none, or more than the limit of 2^36", t.Shape)
		}
		n *= extent
	}
	return nil
}

// itemShape is the array of what the launch works through: its tiles, or else its clusters.
func (l *Launch) itemShape() []int64 {
	if l.Tiles != nil {
		return slices.Concat([]int64{1}, l.Tiles.Shape)
	}
	g := l.clusterGrid()
	return []int64{int64(g[2]), int64(g[1]), int64(g[0])}
}

func (l *Launch) clusterGrid() Dim3 {
	return Dim3{l.Grid[0] / l.Cluster[0], l.Grid[1] / l.Cluster[1], l.Grid[2] / l.Cluster[2]}
}

// firstCTA is the blockIdx of rank 0 of a cluster.
func (l *Launch) firstCTA(cluster int64) Dim3 {
	at := l.clusterGrid().At(cluster)
	return Dim3{at[0] * l.Cluster[0], at[1] * l.Cluster[1], at[2] * l.Cluster[2]}
}

// Tile gives the number of the tile that the warp's cluster takes in a turn, counted from 0, and whether there is one.
// It takes no time. Without Launch.Tiles, each cluster has one tile.
func (w *Warp) Tile(turn int64) (int64, bool) {
	tile, ok := w.m.dispatcher.Tile(w.cta.cluster.names.Index, turn)
	if ok && w.tape != nil {
		w.m.rehearsal.noteTile(w.cta.cluster, turn)
	}
	return tile, ok
}
