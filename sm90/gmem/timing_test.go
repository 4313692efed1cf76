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

func TestTimingAMissDoesNotWaitTwiceForABusyChannel(t *testing.T) {
	last := func(entries int) (done sim.Cycles) {
		c := config()
		c.SMLoadLines, c.ChannelRate = entries, 0.1
		h := New(c)
		for i := range uint64(rowLines) {
			done = h.Load(request(0, 0, near+i*LineBytes, wholeLine), 0).Done
		}
		return done
	}
	// The channel takes 1,280 cycles for a line. Entries come free far faster, so they may add only their own short wait.
	const entries, longestLatency = 64, 200 + 150 + 300
	assert.InDelta(t, int64(last(0)), int64(last(entries)), rowLines*longestLatency/entries)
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

func TestTimingASliceWritesAtARateOfItsOwn(t *testing.T) {
	c := config()
	c.SliceRate, c.SliceWriteRate = 1, 2
	h := New(c)
	h.Write(request(0, 0, near, wholeLine), 0, 0)
	assert.EqualValues(t, 64+200, h.Read(request(0, 0, near, wholeLine), 0).Done)
	assert.EqualValues(t, 64+128+200, h.Read(request(0, 0, near, wholeLine), 0).Done)
}

func TestTimingReadsOfOneLineShareAnAccess(t *testing.T) {
	// A slice takes 128 cycles for the line, so a read that does not join another waits that long behind each.
	for name, x := range map[string]struct {
		at        sim.Cycles
		sectors   Sectors
		multicast bool
		want      []sim.Cycles
	}{
		"up to three":          {0, wholeLine, false, []sim.Cycles{200, 200, 128 + 200}},
		"but not too late":     {50, wholeLine, false, []sim.Cycles{128 + 200, 128 + 200, 128 + 200}},
		"nor with a multicast": {0, wholeLine, true, []sim.Cycles{128 + 200, 256 + 200, 384 + 200}},
	} {
		c := config()
		c.SliceRate, c.HBMCycles, c.MergeLines, c.MergeCycles, c.MergeReads = 1, 0, 16, 50, 3
		h := New(c)
		first := request(0, 0, near, wholeLine)
		first.Multicast = x.multicast
		h.Read(first, 0)
		for i, want := range x.want {
			assert.InDelta(t, int(want), int(h.Read(request(0, x.at, near, x.sectors), 0).Done), 1, "%s: read %d", name, i)
		}
	}
}

func TestTimingAMissCanBeJoinedUntilItsDataHasCome(t *testing.T) {
	// HBM takes 300 cycles, and a hit could be joined for only 50.
	for at, merged := range map[sim.Cycles]int64{299: LineBytes, 301: 0} {
		c := config()
		c.MergeLines, c.MergeCycles, c.MergeReads = 16, 50, 3
		h := New(c)
		h.Read(request(0, 0, near, wholeLine), 0)
		h.Read(request(1, at, near, wholeLine), 0)
		assert.Equal(t, merged, h.Traffic.L2Merged, at)
	}
}

func TestPromotionTo256BytesFetchesTheNextLineToo(t *testing.T) {
	h := New(config())
	h.Read(request(0, 0, near, 1), 256)
	h.Read(request(0, 0, near+LineBytes, wholeLine), 0)
	assert.Equal(t, Traffic{L2Read: 32 + 128, DRAMRead: 256}, h.Traffic)
	h.Read(request(0, 0, near+2*LineBytes, 1), 256)
	assert.EqualValues(t, 512, h.Traffic.DRAMRead)
}

func TestALoopJustTooLargeForASetStillHitsUnlessItIsStrictlyLRU(t *testing.T) {
	for victimWays, hitsSometimes := range map[int]bool{1: false, 5: true} {
		set, hits := newCache(ways*LineBytes), 0
		for i := range 20 * (ways + 1) {
			if _, evicted, _ := set.claim(set.locate(line(i%(ways+1))), victimWays); evicted == 0 && i > ways {
				hits++
			}
		}
		assert.Equal(t, hitsSometimes, hits > 0, victimWays)
	}
}

func TestReadsMergeOnlyIfNoneOfTheirNumbersIsZero(t *testing.T) {
	for name, x := range map[string]struct {
		lines  int
		cycles sim.Cycles
		reads  uint8
		merged int64
	}{"all set": {16, 50, 3, LineBytes}, "no lines": {0, 50, 3, 0}, "no time": {16, 0, 3, 0}, "no reads": {16, 50, 0, 0}} {
		c := config()
		c.MergeLines, c.MergeCycles, c.MergeReads = x.lines, x.cycles, x.reads
		h := New(c)
		h.Read(request(0, 0, near, wholeLine), 0)
		h.Read(request(0, 0, near, wholeLine), 0)
		assert.Equal(t, x.merged, h.Traffic.L2Merged, name)
	}
}
