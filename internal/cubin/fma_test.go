package cubin

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
)

// ffma encodes FFMA R0, a, b, c, with a bit of reuse for each source.
func ffma(a, b, c, reuse uint64) []byte {
	return le.AppendUint64(le.AppendUint64(nil, 0x7223|a<<24|b<<32), c|reuse<<58)
}

func TestAnFMATakesACycleForEachReadOfItsBusierBank(t *testing.T) {
	other := make([]byte, instructionBytes)
	for name, c := range map[string]struct {
		code [][]byte
		want float64
	}{
		"no FMA":                      {[][]byte{other}, 0},
		"two even and one odd":        {[][]byte{ffma(2, 4, 5, 0)}, 2},
		"three odd":                   {[][]byte{ffma(1, 3, 5, 0)}, 3},
		"RZ is not read":              {[][]byte{ffma(1, 2, 255, 0)}, 1},
		"a kept register is not read": {[][]byte{ffma(2, 4, 5, 0b001), other, ffma(2, 6, 7, 0)}, (2 + 1) / 2.0},
		"but only in its position":    {[][]byte{ffma(2, 4, 5, 0b001), ffma(6, 2, 7, 0)}, 2},
		"and only once":               {[][]byte{ffma(2, 4, 5, 0b001), ffma(2, 6, 7, 0), ffma(2, 6, 7, 0)}, 1.67},
		"each bank keeps one":         {[][]byte{ffma(2, 4, 5, 0b001), ffma(3, 4, 5, 0b001), ffma(2, 6, 7, 0), ffma(3, 6, 7, 0)}, 1.5},
	} {
		assert.Equal(t, c.want, fmaCycles(slices.Concat(c.code...)), name)
	}
}
