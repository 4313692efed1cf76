package hazard

import "github.com/hopsim/hopsim/internal/spin"

// What the checker spends on a record depends on the histories and clocks that it meets, which the machine cannot
// know. So it counts the work of those parts itself.
const (
	// workOfJudging is for an earlier access that is set against the present one.
	workOfJudging spin.Work = 50
	// workOfMark is for an entry in the history of a line of global memory, and workOfNewMark for one that no line has yet.
	workOfMark    spin.Work = 30
	workOfNewMark spin.Work = 600
	// workOfPassing is for such an entry that a walk along the history comes to.
	workOfPassing spin.Work = 25
	// workOfClock is for a clock that is copied or changed.
	workOfClock spin.Work = 800
	// workOfFences is for lanes that come to have fences of their own.
	workOfFences spin.Work = 5000
)

// work is all that the checker has counted.
func (k *Checker) work() spin.Work { return k.grid.work + k.grid.shadow.work }
