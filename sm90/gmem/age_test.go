package gmem

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/hopsim/hopsim/sim"
)

const l2Lines = 1 << 20 / LineBytes

func TestAgePushesOutOnlyOlderLines(t *testing.T) {
	const older, dirty, newer = near, near + LineBytes, near + 2*LineBytes
	for _, c := range []struct {
		lines, writtenBytes int64
		olderTakes          sim.Cycles
	}{{l2Lines / 2, 0, 200}, {2 * l2Lines, SectorBytes, 200 + 300}} {
		h := New(config())
		h.Read(request(0, 0, older, 1), 0)
		h.Write(request(0, 0, dirty, 1), 0, 0)
		h.Read(request(0, 10_000, newer, 1), 0)
		assert.Equal(t, Turnover{Filled: 3}, h.Turnover())
		h.Age(Turnover{Filled: c.lines}, 5000)
		assert.Equal(t, c.writtenBytes, h.Traffic.DRAMWritten)
		assert.Equal(t, 20_000+c.olderTakes, h.Read(request(0, 20_000, older, 1), 0).Done)
		assert.EqualValues(t, 20_000+200, h.Read(request(0, 20_000, newer, 1), 0).Done)
	}
}

func TestRevivedLinesAgeOthersButPushNoneOut(t *testing.T) {
	for _, c := range []struct {
		turnovers []Turnover
		takes     sim.Cycles
	}{
		{[]Turnover{{Revived: 4 * l2Lines}}, 200},
		{[]Turnover{{Filled: l2Lines / 2}}, 200},
		{[]Turnover{{Revived: 4 * l2Lines}, {Filled: l2Lines / 2}}, 200 + 300},
	} {
		h := New(config())
		h.Read(request(0, 0, near, 1), 0)
		for _, turnover := range c.turnovers {
			h.Age(turnover, 5000)
		}
		assert.Equal(t, 20_000+c.takes, h.Read(request(0, 20_000, near, 1), 0).Done, "%+v", c.turnovers)
	}
}

func TestOnlyALineThatHasAgedCountsAsRevived(t *testing.T) {
	h := New(config())
	h.Read(request(0, 0, near, 1), 0)
	h.Read(request(0, 10_000, near, 1), 0)
	assert.Equal(t, Turnover{Filled: 1}, h.Turnover())
	h.Age(Turnover{Filled: l2Lines / 2}, 15_000)
	h.Read(request(0, 20_000, near, 1), 0)
	assert.Equal(t, Turnover{Filled: 1, Revived: 1}, h.Turnover())
}
