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

// channelOf gives a line's channel.
func (p *partition) channelOf(l line) *channel {
	return &p.channels[scale(uint32(l/rowLines)*golden, len(p.channels))]
}

// openRow gives the work of opening a line's row, which is activate unless it is open.
func (c *channel) openRow(l line, activate sim.Work) sim.Work {
	row := l / rowLines
	open := &c.open[scale(mix(uint32(row)), len(c.open))]
	if *open == row {
		activate = 0
	}
	*open = row
	return activate
}

// readHBM returns when a channel serves a read of some of a line's sectors.
func (h *Hierarchy) readHBM(part *partition, now sim.Cycles, l line, sectors int) sim.Cycles {
	c := part.channelOf(l)
	h.Traffic.DRAMRead += int64(sectors) * SectorBytes
	c.read = true
	return c.bus.Use(now, sim.Work(sectors)*h.channel+c.openRow(l, h.activate))
}

// writeBack queues the dirty sectors of a line that has left L2, and returns when its channel is next free. Turning the
// bus round is slow, so writes gather and go in bursts, which the reads behind them wait for.
func (h *Hierarchy) writeBack(part *partition, now sim.Cycles, l line, e entry) sim.Cycles {
	// HBM takes whole sectors, so one that was written in part is read first.
	if partial := e.dirty() &^ e.valid(); partial != 0 {
		h.readHBM(part, now, l, partial.Count())
	}
	c, sectors := part.channelOf(l), e.dirty().Count()
	h.Traffic.DRAMWritten += int64(sectors) * SectorBytes
	c.writes += sim.Work(sectors)*h.channel + c.openRow(l, h.activate)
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
