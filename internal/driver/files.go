package driver

import (
	"fmt"
	"io"
	"os"

	"github.com/hopsim/hopsim/internal/ptx/loader"
)

// ReadFile returns a PTX or source file, up to one byte past the size that the loader takes.
func ReadFile(name string) ([]byte, error) {
	// Opening a pipe that a .file happens to name would block.
	if info, err := os.Stat(name); err == nil && !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a file", name)
	}
	f, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return io.ReadAll(io.LimitReader(f, loader.MaxBytes+1))
}
