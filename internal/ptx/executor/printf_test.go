package executor

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
)

// The expected text is glibc's.
func TestPrintOfInfinityAndNaN(t *testing.T) {
	inf := math.Inf(1)
	for _, c := range []struct {
		spec, letter string
		x            float64
		want         string
	}{
		{"%", "f", inf, "inf"},
		{"%+", "f", inf, "+inf"},
		{"% ", "g", inf, " inf"},
		{"%8", "f", inf, "     inf"},
		{"%010.2", "f", -inf, "      -inf"},
		{"%-6", "E", math.NaN(), "NAN   "},
	} {
		assert.Equal(t, c.want, formatFloat(c.spec, c.letter, false, c.x), c.spec+c.letter)
	}
}
