package gmem

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/hopsim/hopsim/sim"
)

func TestAgePushesOutOnlyOlderLines(t *testing.T) {
	const l2Lines, older, dirty, newer = 1 << 20 / LineBytes, near, near + LineBytes, near + 2*LineBytes
	for _, c := range []struct {
		lines, writtenBytes int64
		olderTakes          sim.Cycles
	}{{l2Lines / 2, 0, 200}, {l2Lines, SectorBytes, 200 + 300}} {
		h := New(config())
		h.Read(request(0, 0, older, 1), 0)
		h.Write(request(0, 0, dirty, 1), 0, 0)
		h.Read(request(0, 10_000, newer, 1), 0)
		assert.EqualValues(t, 3, h.Fills())
		h.Age(c.lines, 5000)
		assert.Equal(t, c.writtenBytes, h.Traffic.DRAMWritten)
		assert.Equal(t, 20_000+c.olderTakes, h.Read(request(0, 20_000, older, 1), 0).Done)
		assert.EqualValues(t, 20_000+200, h.Read(request(0, 20_000, newer, 1), 0).Done)
	}
}
