// Package launchrule has the error for a launch that the CUDA driver would refuse. It is not for users.
package launchrule

import "fmt"

// The parts of a launch that can break a rule. Each is also the key of a spec.
const (
	Grid      = "grid"
	Block     = "block"
	Cluster   = "cluster"
	Shared    = "shared"
	Registers = "registers"
)

// Error is a broken rule. Key says which part of the launch to change.
type Error struct{ Key, Message string }

func (e *Error) Error() string { return e.Message }

// Errorf returns an *Error.
func Errorf(key, format string, args ...any) error {
	return &Error{Key: key, Message: fmt.Sprintf(format, args...)}
}
