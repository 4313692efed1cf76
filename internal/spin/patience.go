package spin

// These are all the thresholds of the detector. Each bounds how long a wait is simulated when it cannot be proved
// endless. They come in pairs: every warp has an allowance of its own, so that none is judged unheard, and the launch
// has one for all its warps, so that a few warps get far while a whole chip of them costs little more.
const (
	// A loop around a failed test is retried ownRetries times, and then while the launch has sharedRetries left.
	ownRetries    = 128
	sharedRetries = 200_000

	// Polls that no loop accounts for end the launch once nothing has changed for ownPolls by each running warp, and
	// for MaxPolls in all.
	ownPolls = 10_000
	MaxPolls = 2_000_000

	// A loop that watches the clock is skipped towards its deadline: after quietCycles without a change if it polls
	// memory, and in short skips while the launch has sharedSkips left if it tests an mbarrier.
	quietCycles = 20_000
	sharedSkips = 10_000

	// No deadline is awaited for longer than patienceCycles.
	patienceCycles = 200_000_000
)

const (
	// A launch's loops are watched after unwatchedWork with no warp ending. It is stopped after maxIdleWork with no progress.
	unwatchedWork Work = 300_000_000
	maxIdleWork   Work = 1_600_000_000

	// While they are watched, a warp looks ahead after each WorkPerOutlook. It spends GlanceWork on a loop, or else farLookWork.
	WorkPerOutlook Work = 100_000_000
	GlanceWork     Work = 500_000
	farLookWork    Work = 300_000_000

	// A loop makes progress when it has gone one of approachParts of the way that it had left. So a counted loop may take
	// that many times maxIdleWork.
	approachParts = 1024
	// Its first trustedLaps, which it takes to tell that, count as progress too.
	trustedLaps = 2
)
