package waves

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestALastWaveCostsOnlyIfItIsEmptyAndTheChipIdles(t *testing.T) {
	assert.True(t, Costly(16, 15, 0.5))
	assert.False(t, Costly(16, 15, 0.9), "a resource stayed busy")
	assert.False(t, Costly(29, 15, 0.1), "the last wave is nearly full")
	assert.False(t, Costly(151, 15, 0.1), "it is one of eleven")
	assert.False(t, Costly(3, 15, 0.1), "it is the only one")
}
