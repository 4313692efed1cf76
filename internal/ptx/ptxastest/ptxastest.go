// Package ptxastest runs NVIDIA's ptxas and nvdisasm, which tests use as an oracle. Neither needs a GPU.
// Only tests import it.
package ptxastest

import (
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

var update = flag.Bool("update", false, "make the stored answers of ptxas again; needs ptxas and nvdisasm on the PATH")

// Stored gives the contents of a file that holds what the tools say. With -update it has ask make them again, and with
// HOPSIM_TEST_TOOLCHAINS set it requires that they would be the same.
func Stored(t *testing.T, file string, ask func() string) string {
	if *update {
		require.NoError(t, os.WriteFile(file, []byte(ask()), 0o666))
	}
	stored, err := os.ReadFile(file)
	require.NoError(t, err)
	if !*update && os.Getenv("HOPSIM_TEST_TOOLCHAINS") != "" {
		require.Equal(t, string(stored), ask(), "%s is stale; run this test with -update", file)
	}
	return string(stored)
}

// Need skips a test that cannot do without the tools, unless HOPSIM_TEST_TOOLCHAINS is set.
func Need(t *testing.T) {
	if os.Getenv("HOPSIM_TEST_TOOLCHAINS") == "" {
		t.Skip("this needs ptxas; put it on the PATH and set HOPSIM_TEST_TOOLCHAINS=1")
	}
}

// Assemble runs ptxas for sm_90a. It gives the path of the cubin, or "" if the PTX was rejected, and all that ptxas printed.
func Assemble(t *testing.T, ptx string, flags ...string) (cubin, messages string) {
	dir := t.TempDir()
	source, cubin := filepath.Join(dir, "k.ptx"), filepath.Join(dir, "k.cubin")
	require.NoError(t, os.WriteFile(source, []byte(ptx), 0o666))
	out, err := exec.Command("ptxas", append(flags, "-arch=sm_90a", source, "-o", cubin)...).CombinedOutput()
	if err != nil {
		require.IsType(t, &exec.ExitError{}, err)
		cubin = ""
	}
	return cubin, string(out)
}

// Disassemble gives the machine code of a cubin.
func Disassemble(t *testing.T, cubin string, flags ...string) string {
	out, err := exec.Command("nvdisasm", append(flags, "--print-code", cubin)...).Output()
	require.NoError(t, err)
	return string(out)
}
