package driver

import "github.com/hopsim/hopsim/sim"

// spend advances the clock by one queued piece of work. The host cannot queue them faster than at its own pace.
func (d *Device) spend(ns float64) {
	d.elapsedNs += max(ns+d.Preset.LaunchGapNs, d.Preset.LaunchIntervalNs)
}

// Event records an event, and returns its time in nanoseconds since the device was made.
func (d *Device) Event() float64 {
	d.elapsedNs += d.Preset.EventNs
	return d.elapsedNs
}

// clockOffset turns the chip's count of cycles, which restarts, into the time since the device was made.
func (d *Device) clockOffset() sim.Cycles {
	return sim.Cycles(d.elapsedNs*d.Preset.ClockMHz/1000) - d.Chip.Now()
}

// Transfer is the traffic of a copy or a fill that the host asked for.
type Transfer struct {
	// LinkBytes cross between host and device. HBMBytes are read from or written to device memory.
	LinkBytes, HBMBytes int64
}

// Spend advances the clock by a transfer. Transfers are not simulated: each runs at the full rate of the slower of
// its paths, and leaves L2 as it was unless it is as large as L2, when it leaves it cold.
func (d *Device) Spend(t Transfer) {
	ns := float64(t.HBMBytes) / (d.Preset.HBMPeakGBps * d.Preset.HBMEfficiency)
	if d.Preset.HostLinkGBps > 0 {
		ns = max(ns, float64(t.LinkBytes)/d.Preset.HostLinkGBps)
	}
	d.spend(ns)
	if float64(t.HBMBytes) >= d.Preset.L2MiB*(1<<20) {
		d.FlushL2()
	}
}

// FlushL2 makes the next launch start with a cold L2. It takes no time.
func (d *Device) FlushL2() { d.flushDue, d.results.previous = true, launchKey{} }
