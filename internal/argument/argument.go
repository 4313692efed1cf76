// Package argument words the error that the exported API gives for a missing argument. It is not for users.
package argument

import "fmt"

// Missing is the error for an argument that is nil, or a zero value that its constructor would not give.
func Missing(name string) error {
	return fmt.Errorf("the %s is missing: it is nil, or was never set up", name)
}
