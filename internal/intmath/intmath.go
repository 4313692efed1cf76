// Package intmath has the integer arithmetic that several packages need. It is not for users.
//
// The packages that check a simulation (workloads/internal/analytic and workloads/internal/reference) do not import it,
// so that a mistake here cannot hide by appearing on both sides of a check.
package intmath

// Integer is a type in which sizes and counts are kept.
type Integer interface {
	~int | ~int64 | ~uint32 | ~uint64
}

// CeilDiv returns n/d, rounded up. n must not be negative, and d must be positive.
func CeilDiv[N Integer](n, d N) N { return (n + d - 1) / d }

// RoundUp returns the smallest multiple of unit that is at least n. n must not be negative, and unit must be positive.
func RoundUp[N Integer](n, unit N) N { return CeilDiv(n, unit) * unit }

// Mod returns n modulo a positive d. Unlike n%d, it lies from 0 to d-1 even if n is negative.
func Mod[N ~int | ~int64](n, d N) N { return (n%d + d) % d }

// Product multiplies the factors, without a check for overflow. The product of none is 1.
func Product[N Integer](factors []N) N {
	p := N(1)
	for _, f := range factors {
		p *= f
	}
	return p
}
