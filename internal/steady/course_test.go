package steady

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAStretchCountsThePeriodsBeforeAnIteration(t *testing.T) {
	c := Course{Marks: []uint32{9, 1, 2, 3, 1, 2, 3, 1, 2, 3, 1, 8, 4, 5, 4, 5}}
	assert.Equal(t, stretch{period: 3, end: 11}, c.stretchFrom(1))
	assert.Equal(t, stretch{period: 3, end: 11}, c.stretchFrom(7), "little more than a period is left")
	assert.Zero(t, c.stretchFrom(0), "it differs from those that follow")
	assert.Zero(t, c.stretchFrom(12), "two periods are too few")
}
