package smem

import "slices"

// Collision is a bank that one group of lanes needs more than once.
type Collision struct {
	// Bank is the bank. Accesses of 8 or 16 bytes collide alike in the 1 or 3 banks after it.
	Bank int
	// Lanes are all the lanes of the group that touch the bank.
	Lanes Lanes
	// Words is how many wavefronts the bank needs: its distinct words, or for an atomic its lanes.
	Words int
}

// Explain lists the collisions behind the conflicts that [Count] reports: worst first, then by
// lane group and bank. It is empty exactly when there are no conflicts.
func Explain(op Op, widthBytes int, lanes Lanes, addr *[32]uint32) []Collision {
	var collisions []Collision
	size := groupSize(op, unitShift(op, widthBytes), lanes, addr)
	for first := 0; first < 32; first += size {
		var byBank [Banks]Lanes
		for l := range (lanes & laneRange(first, size)).All() {
			byBank[bankOf(addr[l])] |= 1 << l
		}
		for bank, sharers := range byBank {
			if sharers.Count() < 2 {
				continue
			}
			if words := bankDepth(op, sharers, addr); words > 1 {
				collisions = append(collisions, Collision{bank, sharers, words})
			}
		}
	}
	slices.SortStableFunc(collisions, func(a, b Collision) int { return b.Words - a.Words })
	return collisions
}
