package gmem

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAddressesNeverRunOut(t *testing.T) {
	var m Memory
	lastGiven := map[uint64]int{}
	for i := range 200_000 {
		b, err := m.Alloc("b", 4096, nil)
		require.NoError(t, err)
		if last, given := lastGiven[b.Address]; given && i-last < 10_000 {
			t.Fatalf("allocation %d has the address of %d, too soon for a stale pointer to miss", i, last)
		}
		lastGiven[b.Address] = i
		if i%16 != 0 {
			m.Free(b)
		}
	}
	_, err := m.Alloc("large", 140<<30, nil)
	require.NoError(t, err, "the buffers that were kept must leave room for a large one")
	for i, b := range m.Buffers()[1:] {
		require.GreaterOrEqual(t, b.Address, m.Buffers()[i].end()+crowdedGapBytes)
	}
}

func TestAFreedBufferIsGone(t *testing.T) {
	var m Memory
	b, err := m.Alloc("b", 100, nil)
	require.NoError(t, err)
	b.Write(0, []byte{1})
	require.Same(t, b, m.Find(b.Address, 1))
	m.Free(b)
	assert.Nil(t, m.Find(b.Address, 1))
	assert.Zero(t, m.TouchedBytes())
	assert.Empty(t, slices.Collect(m.TakePages()))
}

func TestAllocAtRefusesOverlap(t *testing.T) {
	const base = 0x2000_0000_0000
	m := Memory{Base: base}
	_, err := m.AllocAt("first", base+gapBytes, 1000, nil)
	require.NoError(t, err)
	for _, offset := range []uint64{gapBytes - 256, gapBytes, gapBytes + 768} {
		_, err = m.AllocAt("second", base+offset, 257, nil)
		assert.ErrorContains(t, err, "overlaps first")
	}
	_, err = m.AllocAt("odd", base+8, 1, nil)
	assert.ErrorContains(t, err, "multiple of 256")
	next, err := m.Alloc("next", 1, nil)
	require.NoError(t, err)
	assert.EqualValues(t, base+3*gapBytes, next.Address)
}

func TestTakenPagesAreFilledAgain(t *testing.T) {
	var m Memory
	contents := byte(1)
	b, err := m.Alloc("b", pageBytes+10, func(dst []byte, _ int64) { dst[0] = contents })
	require.NoError(t, err)
	b.Write(pageBytes+1, []byte{7})
	assert.Equal(t, []Page{{b, pageBytes, []byte{1, 7, 0, 0, 0, 0, 0, 0, 0, 0}}}, slices.Collect(m.TakePages()))
	assert.Zero(t, m.TouchedBytes())
	contents = 2
	assert.Equal(t, []byte{2, 0}, b.From(pageBytes)[:2])
}
