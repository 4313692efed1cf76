package gmem

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/hopsim/hopsim/sim"
)

// config has no rate that matters. SMs 0 and 1 are by one partition, and SM 2 by the other.
func config() Config {
	const fast = 1e5
	return Config{
		GPCOfSM:    []int{0, 0, 1},
		SMLoadRate: fast, SMReadRate: fast, SMWriteRate: fast, GPCReadRate: fast, GPCWriteRate: fast,
		L2Bytes: 1 << 20, L2Slices: 8, SliceRate: fast, LinkRate: fast, Channels: 4, ChannelRate: fast,
		L2HitCycles: 200, FarCycles: 150, HBMCycles: 300, PortQueueCycles: 30, QueueCycles: 1000,
	}
}

// Address bit 12 changes a line's home. SM 0 is by that of near.
const (
	near = baseAddress + 3*gapBytes
	far  = near + 4096
)

func request(sm int, now sim.Cycles, address uint64, s Sectors) Request {
	return Request{SM: sm, Now: now, At: now, Address: address, Sectors: s}
}

func TestLatencies(t *testing.T) {
	h, now := New(config()), sim.Cycles(0)
	took := func(t Timing) sim.Cycles {
		now += 10_000
		return t.Done - (now - 10_000)
	}
	read := func(sm int, address uint64) sim.Cycles { return took(h.Read(request(sm, now, address, 1), 0)) }
	load := func(sm int) sim.Cycles { return took(h.Load(request(sm, now, near, 1), 32<<10)) }
	assert.EqualValues(t, 200+300, read(0, near), "near miss")
	assert.EqualValues(t, 200, read(1, near), "near hit")
	assert.EqualValues(t, 200+150, read(2, near), "far hit")
	assert.EqualValues(t, 200, read(2, near), "a far read leaves a copy")
	assert.EqualValues(t, 200+150+300, read(0, far), "far miss")
	assert.Equal(t, []sim.Cycles{200, 0, 200}, []sim.Cycles{load(0), load(0), load(1)}, "each SM has its own L1")
	assert.EqualValues(t, 100, took(h.Write(request(0, now, near, 1), 0, 0)), "near write")
	assert.EqualValues(t, 100+75, took(h.Write(request(0, now, far, 1), 0, 0)), "far write")
	assert.EqualValues(t, 200+150, took(h.Modify(request(0, now, far, 1), 1)), "an atomic goes to the home")
	h.BeginLaunch()
	assert.EqualValues(t, 200, load(0), "a launch empties L1 alone")
}

func TestAHitOnALineInFlightWaitsForIt(t *testing.T) {
	h := New(config())
	h.Load(request(0, 0, near, 1), 32<<10)
	assert.InDelta(t, 500, int(h.Load(request(0, 10, near, 1), 32<<10).Done), readyCycles)
	assert.InDelta(t, 500, int(h.Read(request(1, 10, near, 1), 0).Done), readyCycles)
	assert.Equal(t, Traffic{L2Read: 64, DRAMRead: 64}, h.Traffic)
}

func TestAMissFetchesAlignedBlocks(t *testing.T) {
	for _, c := range []struct {
		sectors          Sectors
		fetchBytes, want int
	}{{0b0001, 0, 64}, {0b1000, 64, 64}, {0b0110, 0, 128}, {0b0100, 128, 128}} {
		h := New(config())
		h.Read(request(0, 0, far, c.sectors), c.fetchBytes)
		assert.EqualValues(t, c.want, h.Traffic.DRAMRead, "%+v", c)
	}
}

func TestWriteBack(t *testing.T) {
	for name, c := range map[string]struct {
		writes, bytes int
		wantRead      int64
	}{"whole": {1, 32, 0}, "part": {1, 16, 32}, "parts that fill the sector": {2, 16, 0}} {
		for _, address := range []uint64{near, far} {
			h := New(config())
			for range c.writes {
				h.Write(request(0, 0, address, 1), Sectors(1-c.bytes/32), c.bytes%32)
			}
			assert.Equal(t, Traffic{L2Written: 32 * int64(c.writes)}, h.Traffic, name)
			const sweepBytes = 4 << 20
			for a := uint64(0); a < sweepBytes; a += LineBytes {
				h.Prefetch(request(0, 0, near+8192+a, 0b1111), 0)
			}
			assert.EqualValues(t, 32, h.Traffic.DRAMWritten, name)
			assert.Equal(t, c.wantRead, h.Traffic.DRAMRead-sweepBytes, name)
		}
	}
}

func TestTheSlowestResourceSetsTheRate(t *testing.T) {
	const bytes = 4 << 20
	read := func(h *Hierarchy, r Request) Timing { return h.Read(r, 0) }
	load := func(h *Hierarchy, r Request) Timing { return h.Load(r, 0) }
	write := func(h *Hierarchy, r Request) Timing { return h.Write(r, 0, 0) }
	for name, c := range map[string]struct {
		slow   func(*Config)
		access func(*Hierarchy, Request) Timing
		// want is bytes per cycle for the two SMs of a GPC together.
		want float64
	}{
		"SM load":   {func(c *Config) { c.SMLoadRate = 5 }, load, 10},
		"SM read":   {func(c *Config) { c.SMReadRate = 6 }, read, 12},
		"SM write":  {func(c *Config) { c.SMWriteRate = 7 }, write, 14},
		"GPC read":  {func(c *Config) { c.GPCReadRate = 8 }, read, 8},
		"GPC write": {func(c *Config) { c.GPCWriteRate = 9 }, write, 9},
		// Every line passes the four slices of the SMs' own partition, and half of them cross the link.
		"slices":     {func(c *Config) { c.SliceRate = 3 }, read, 12},
		"link read":  {func(c *Config) { c.LinkRate = 10 }, read, 20},
		"link write": {func(c *Config) { c.LinkRate = 10 }, write, 20},
		"HBM":        {func(c *Config) { c.ChannelRate = 4 }, read, 16},
	} {
		cfg := config()
		c.slow(&cfg)
		h := New(cfg)
		var last Timing
		for i := range bytes / LineBytes {
			t := c.access(h, request(i%2, 0, near+uint64(i*LineBytes), 0b1111))
			last = Timing{max(last.Accepted, t.Accepted), max(last.Done, t.Done)}
		}
		assert.InEpsilon(t, c.want, bytes/float64(last.Done), 0.02, name)
		assert.InDelta(t, int64(last.Done), int64(last.Accepted), 1000+650, "%s: the sender is held back", name)
		b := h.Busy()
		assert.GreaterOrEqual(t, max(b.SMPort, b.GPCPort, b.Slices, b.Link, b.HBM), 0.7*float64(last.Done), name)
	}
}

func TestWritesGoInBurstsThatReadsWaitFor(t *testing.T) {
	cfg := config()
	cfg.ChannelRate, cfg.WriteBurstBytes, cfg.TurnaroundCycles = 32, 256, 10
	h := New(cfg)
	part := &h.partitions[0]
	var written entry
	written.write(0b1111, 0, 0)
	read := func() sim.Cycles { return h.readHBM(part, 0, 1, 4) } // 4 cycles a line
	assert.EqualValues(t, 0, read())
	h.writeBack(part, 0, 1, written)
	assert.EqualValues(t, 4, read(), "half a burst waits")
	h.writeBack(part, 0, 1, written)
	assert.EqualValues(t, 8+10+8, read())
}

func TestOpeningARowTakesTheChannel(t *testing.T) {
	cfg := config()
	cfg.Channels, cfg.ChannelRate, cfg.ActivateCycles = 2, 32, 10
	h := New(cfg)
	part := &h.partitions[0]
	starts := []sim.Cycles{h.readHBM(part, 0, 8, 4), h.readHBM(part, 0, 9, 4), h.readHBM(part, 0, 800, 4), h.readHBM(part, 0, 801, 4)}
	assert.Equal(t, []sim.Cycles{0, 14, 18, 32}, starts)
}

func TestRefreshDelaysItsShareOfReads(t *testing.T) {
	cfg := config()
	cfg.RefreshCycles, cfg.RefreshPeriodCycles = 100, 1000
	h := New(cfg)
	var total sim.Cycles
	for at := range sim.Cycles(1000) {
		total += h.refreshed(12345, at) - at
	}
	assert.EqualValues(t, 100*101/2, total)
}
