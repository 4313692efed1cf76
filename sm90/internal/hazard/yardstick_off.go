//go:build !yardstick

package hazard

// ChecksGlobal is false only in the build that the speed benchmark compares with, to show what checking global memory costs.
const ChecksGlobal = true
