package alu

import (
	"math"
	"testing"

	"github.com/hopsim/hopsim/sim/dtype"
)

// Every f16, the tie above it and both neighbours of that tie convert as in package dtype.
func TestHalvesConvertAsTheirType(t *testing.T) {
	for h := range uint64(1 << 16) {
		x := dtype.F16.Float(h)
		if got := f16(h | 0xAB<<16); bits32(got) != bits32(float32(x)) {
			t.Fatalf("%#x reads as %v, not %v", h, got, x)
		}
		tie := x + (x-dtype.F16.Float(h^1))/2
		for _, y := range []float64{x, tie, math.Nextafter(tie, 0), math.Nextafter(tie, 2*tie), x * 0x1p20, x * 0x1p-20} {
			if got, want := bits16(y), dtype.F16.Round(y, dtype.NearestEven); got != want {
				t.Fatalf("%v rounds to %#x, not %#x", y, got, want)
			}
		}
	}
}

func TestExp2MatchesTheLibrary(t *testing.T) {
	for x := -160.0; x < 130; x += 1.0 / 128 {
		if got, want := exp2(x), math.Exp2(x); !(math.Abs(got/want-1) < 2e-14) {
			t.Fatalf("2^%v is %v, not %v", x, got, want)
		}
	}
	for x, want := range map[float64]uint64{math.NaN(): nan32, math.Inf(1): 0x7F800000, 128: 0x7F800000, math.Inf(-1): 0, -149: 1} {
		if got := bits32(float32(exp2(x))); got != want {
			t.Errorf("2^%v is %#x, not %#x", x, got, want)
		}
	}
}
