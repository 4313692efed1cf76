//go:build yardstick

package hazard

// ChecksGlobal is false in this build, which exists to be timed. Its verdicts are not to be trusted.
const ChecksGlobal = false
