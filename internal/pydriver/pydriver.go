// Package pydriver holds the Python that `hopsim exec` puts first on a program's PYTHONPATH. It gives Triton a driver
// for the simulated GPU, and lets a CPU build of PyTorch stand in for a CUDA one. It is not for users.
package pydriver

import (
	"embed"
	"io/fs"
)

//go:embed python/*.py python/_hopsim/*.py
var sources embed.FS

// Files returns the folder to put on PYTHONPATH. Its code finds the stand-in for libcuda through HOPSIM_LIBCUDA.
func Files() fs.FS {
	files, err := fs.Sub(sources, "python")
	if err != nil {
		panic(err)
	}
	return files
}
