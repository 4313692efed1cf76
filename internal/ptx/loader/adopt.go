package loader

import (
	"fmt"

	"github.com/hopsim/hopsim/sm90/gmem"
)

// Adopt makes a buffer, with the contents that it has, the memory of a .global or .const variable that has none yet.
func (i *Instance) Adopt(ptxName string, b *gmem.Buffer) error {
	for _, v := range i.module.tree.Variables {
		switch {
		case v.Name != ptxName || !onDevice(v):
			continue
		case i.buffers[v] != nil:
			return fmt.Errorf("the variable %s already has the buffer %s", ptxName, i.buffers[v].Name)
		case v.Bytes != b.Bytes:
			return fmt.Errorf("the variable %s has %d bytes, but the buffer has %d", ptxName, v.Bytes, b.Bytes)
		}
		i.buffers[v], i.initialised[v] = b, true
		return nil
	}
	return fmt.Errorf("%s has no .global or .const variable %s", i.module.name, ptxName)
}

// VariableIn gives the PTX name of the variable that a buffer holds, or nothing.
func (i *Instance) VariableIn(b *gmem.Buffer) string {
	for v, held := range i.buffers {
		if held == b {
			return v.Name
		}
	}
	return ""
}
