package layout

import (
	"errors"

	"github.com/hopsim/hopsim/internal/argument"
)

// validate refuses a mapping that a caller has filled in wrongly. Those from Eval pass.
func (m *Mapping) validate() error {
	switch {
	case m == nil:
		return argument.Missing("mapping")
	case m.OnBytes && m.ElementBits <= 0:
		return errors.New("a mapping whose swizzle acts on bytes needs ElementBits")
	}
	return m.onElements().Validate()
}
