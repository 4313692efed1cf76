package gmem

import "github.com/hopsim/hopsim/sim"

// golden is 2^32 over the golden ratio. Multiplying by it spreads consecutive and strided indices evenly.
const golden = 0x9e3779b1

// rowLines is how many consecutive lines share a channel and a DRAM row.
const rowLines = 8

// channel is one 64-bit HBM channel.
type channel struct {
	bus sim.Resource
	// writes is the work that has gathered for the next burst, and read whether the bus has read since the last.
	writes sim.Work
	read   bool
	// open holds the rows that were used last.
	open [64]line
}

// access gives a line's channel, and the work of moving some of its sectors.
func (h *Hierarchy) access(part int, l line, sectors int) (*channel, sim.Work) {
	channels, row := h.partitions[part].channels, l/rowLines
	c := &channels[scale(uint32(row)*golden, len(channels))]
	work := sim.Work(sectors) * h.channel
	if open := &c.open[scale(mix(uint32(row)), len(c.open))]; *open != row {
		*open = row
		work += h.activate
	}
	return c, work
}

// readHBM returns when a channel serves a read of some of a line's sectors.
func (h *Hierarchy) readHBM(part int, now sim.Cycles, l line, sectors int) sim.Cycles {
	c, work := h.access(part, l, sectors)
	h.Traffic.DRAMRead += int64(sectors) * SectorBytes
	c.read = true
	return c.bus.Use(now, work)
}

// writeHBM queues a write-back, and returns when its channel is next free. Turning the bus round is slow,
// so writes gather and go in bursts, which the reads behind them wait for.
func (h *Hierarchy) writeHBM(part int, now sim.Cycles, l line, sectors int) sim.Cycles {
	c, work := h.access(part, l, sectors)
	h.Traffic.DRAMWritten += int64(sectors) * SectorBytes
	c.writes += work
	if c.writes >= h.burst {
		if c.read {
			c.writes += h.turnaround
		}
		c.bus.Use(now, c.writes)
		c.writes, c.read = 0, false
	}
	return max(now, c.bus.Free())
}

// refreshed is the first time from at on when a line's bank is not being refreshed. The channel serves other banks meanwhile.
func (h *Hierarchy) refreshed(l line, at sim.Cycles) sim.Cycles {
	period := uint32(h.config.RefreshPeriodCycles)
	if period == 0 {
		return at
	}
	into := (uint32(at) + uint32(scale(mix(uint32(l/rowLines)), int(period)))) % period
	return at + max(h.config.RefreshCycles-sim.Cycles(into), 0)
}
