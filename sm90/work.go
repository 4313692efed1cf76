package sm90

import "github.com/hopsim/hopsim/internal/spin"

// What the host spends on each part of an operation, checker included, on a full chip. These decide only when a launch
// is looked at and when one that makes no progress is stopped, so they need be right only within a factor of two.
const (
	workOfEvent     spin.Work = 150
	workOfOperation spin.Work = 200
	// workOfSlot is for arithmetic. A front end adds more for what it computes lane by lane.
	workOfSlot spin.Work = 8
	// workOfLane is for an address that is resolved by itself, and workOfLine for a line that goes through the caches.
	workOfLane spin.Work = 40
	workOfLine spin.Work = 150
	// workOfWord is for four bytes of shared memory that a thread touches.
	workOfWord spin.Work = 10
	workOfCopy spin.Work = 1000
	// workOfRun is for a contiguous part of a bulk copy, for each of its receivers.
	workOfRun     spin.Work = 100
	workOfFinding spin.Work = 2500
	workOfFence   spin.Work = 500
	workOfWarp    spin.Work = 5000
	// workOfFreshByte is for each byte of a new page of global memory.
	workOfFreshByte spin.Work = 1
	// workOfPrint is for one thread's printf, and workOfCharacter for each byte that it gives.
	workOfPrint     spin.Work = 4000
	workOfCharacter spin.Work = 30

	// One unit of work copies bytesPerWork, or does flopsPerWork of an MMA.
	bytesPerWork = 4
	flopsPerWork = 8
)

// spend counts the work of so many things of a kind.
func (m *machine) spend(count int, each spin.Work) { m.watchdog.spin.Work += spin.Work(count) * each }

// spendOnShared counts an access to shared memory. Each lane costs a part of a word besides its bytes.
func (m *machine) spendOnShared(lanes, widthBytes int) { m.spend(lanes*(widthBytes+3)/4, workOfWord) }

// spendOnProduct counts the arithmetic of an MMA, unless that is left out.
func (m *machine) spendOnProduct(flops int64) {
	if !m.tensor.skips {
		m.spend(int(flops/flopsPerWork), 1)
	}
}
