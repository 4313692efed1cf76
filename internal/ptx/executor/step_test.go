package executor

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/hopsim/hopsim/internal/ptx/ir"
)

// What each handler does is tested by running whole kernels, in package workloads/ptx.
func TestEveryOpcodeHasAHandler(t *testing.T) {
	for op := range ir.Opcodes {
		assert.NotNil(t, handlerOf(op), "%v", op)
	}
}
