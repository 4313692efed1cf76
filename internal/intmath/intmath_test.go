package intmath

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestRounding(t *testing.T) {
	for n, units := range map[int]int{0: 0, 1: 1, 31: 1, 32: 1, 33: 2} {
		assert.Equal(t, units, CeilDiv(n, 32), n)
		assert.Equal(t, 32*units, RoundUp(n, 32), n)
	}
}

func TestModIsNeverNegative(t *testing.T) {
	for n, want := range map[int]int{-6: 4, -5: 0, -1: 4, 0: 0, 7: 2} {
		assert.Equal(t, want, Mod(n, 5), n)
	}
}

func TestProduct(t *testing.T) {
	assert.Equal(t, 1, Product[int](nil))
	assert.Equal(t, 24, Product([]int{2, 3, 4}))
}
