package ledger

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hopsim/hopsim/mbarrier"
)

func TestWhichPhaseACopyBelongsTo(t *testing.T) {
	// Phases 0 to 4 have ended, at stamps 1 to 5, and those from 3 on are still open.
	for name, c := range map[string]struct {
		synchronised Stamp
		armed        bool
		want         int64
	}{
		"the issuer has synchronised since":          {5, false, 5},
		"it has not":                                 {4, false, 4},
		"it is two phases behind":                    {3, false, 3},
		"the phase that it meant is closed":          {2, false, 5},
		"it has not, but the current phase has room": {4, true, 5},
	} {
		var b Barrier
		require.NoError(t, b.InitAt(0, 1))
		for stamp := Stamp(1); stamp <= 5; stamp++ {
			_, err := b.ArriveAt(0, mbarrier.Arrival{Count: 1})
			require.NoError(t, err)
			b.StampEnd(stamp)
			require.Empty(t, b.JudgeBefore(b.OldestOpenPhase()))
		}
		if c.armed {
			require.NoError(t, b.ExpectAt(0, 16))
		}
		assert.Equal(t, c.want, b.Charge(0, 0, 16, c.synchronised), name)
		assert.EqualValues(t, 16, b.Ledger(c.want).SentBytes, name)
		assert.Equal(t, c.armed, len(b.JudgeBefore(6)) == 0, name)
	}
}
