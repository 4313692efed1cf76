package gmem

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/hopsim/hopsim/sim"
)

const wholeLine Sectors = 0b1111

func TestTimingAWriteWaitsForTheWriteBackThatItCauses(t *testing.T) {
	c := config()
	c.ChannelRate, c.QueueCycles, c.PortQueueCycles = 1, 50, 50
	h := New(c)
	// Lines at home in SM 0's partition are written, far apart in time, until one evicts another.
	var now sim.Cycles
	var last Timing
	for address := uint64(near); h.Traffic.DRAMWritten == 0; address += LineBytes {
		if home(lineOf(address)) == 0 {
			now += 1000
			last = h.Write(request(0, now, address, wholeLine), 0, 0)
		}
	}
	// The victim's 128 bytes take 128 cycles of its channel, and the way to L2 is half of a hit's 200.
	assert.Equal(t, Timing{Accepted: now + 128 - 50, Done: now + 128 + 100}, last)
}

func TestTimingAnL1HasOnlySoManyMissesInFlight(t *testing.T) {
	c := config()
	c.SMLoadLines, c.HBMCycles = 2, 0
	h := New(c)
	// Two lines in flight, each for 200 cycles, is a line every 100.
	for i := range sim.Cycles(3) {
		assert.Equal(t, 100*i+200, h.Load(request(0, 0, near+uint64(i)*LineBytes, 1), 0).Done)
	}
}

func TestTimingAFarWriteCarriesAHeaderOverTheLink(t *testing.T) {
	c := config()
	c.LinkRate, c.LinkHeaderBytes = 1, 10
	h := New(c)
	h.Write(request(0, 0, far, 1), 0, 0)
	assert.EqualValues(t, 32+10+(200+150)/2, h.Write(request(0, 0, far, 1), 0, 0).Done)
}

func TestTimingASliceTakesAsLongForOneSectorAsForTwo(t *testing.T) {
	for sectors, want := range map[Sectors]sim.Cycles{0b1: 64, 0b11: 64, wholeLine: 128} {
		c := config()
		c.SliceRate = 1
		h := New(c)
		h.Write(request(0, 0, near, sectors), 0, 0)
		assert.Equal(t, want+100, h.Write(request(0, 0, near, sectors), 0, 0).Done, "sectors %#b", sectors)
	}
}
