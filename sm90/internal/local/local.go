// Package local gives local memory addresses, only so that the caches can tell its lines apart. It is not for users.
package local

const (
	// Base lies near the top of the caches' window, and leaves room for 512 KiB in each thread of mostWarps.
	Base      = 352 << 30
	mostWarps = 10_240
	// WordBytes is the unit in which the local memories of a warp's lanes are interleaved.
	WordBytes = 4
	lineBytes = 32 * WordBytes
	// A warp's lines lie in runs of this many, and the runs of all warps take turns, so that small frames lie close together.
	runLines = 16
)

// Address gives the line that holds one word of local memory for all lanes of a warp, in the order of the lanes.
// Warps that are resident together must have different numbers.
func Address(warp, word int) uint64 {
	run := word/runLines*mostWarps + warp%mostWarps
	return Base + uint64(run*runLines+word%runLines)*lineBytes
}
