package main

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// tritonFolder is a copy of testdata/triton in which programs run, with caches of its own.
type tritonFolder string

func newTritonFolder(t *testing.T) tritonFolder {
	const probe = "import importlib.util as u; assert all(map(u.find_spec, ['triton', 'torch', 'pytest', 'xdist']))"
	if exec.Command("python", "-c", probe).Run() != nil {
		const missing = "no python with Triton, PyTorch, pytest and pytest-xdist is on the PATH"
		require.Empty(t, os.Getenv("HOPSIM_TEST_TOOLCHAINS"), missing)
		t.Skip(missing)
	}
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, os.DirFS("testdata/triton")))
	return tritonFolder(dir)
}

// python runs `hopsim exec python ARGS`, requires its exit status, and returns what the program and hopsim printed.
func (f tritonFolder) python(t *testing.T, status int, args ...string) (stdout, stderr string) {
	t.Helper()
	var out, errs bytes.Buffer
	command := exec.CommandContext(t.Context(), "hopsim", append([]string{"exec", "python"}, args...)...)
	command.Dir = string(f)
	cache := filepath.Join(string(f), ".cache")
	command.Env = append(os.Environ(), "XDG_CACHE_HOME="+cache, "TRITON_CACHE_DIR="+filepath.Join(cache, "triton"))
	command.Stdout, command.Stderr = &out, &errs
	err := command.Run()
	require.Equal(t, status, command.ProcessState.ExitCode(), "%v\n%s\n%s", err, &out, &errs)
	return out.String(), errs.String()
}

func TestTriton(t *testing.T) {
	folder := newTritonFolder(t)
	t.Run("the suite passes in two processes", folder.testSuite)
	t.Run("a mistake is explained and later kernels run", folder.testMistakes)
	t.Run("kernels race only where nothing orders them", folder.testOrder)
	t.Run("what is not modelled is refused", folder.testRefusals)
	t.Run("other versions are named", folder.testVersions)
}

func (f tritonFolder) testSuite(t *testing.T) {
	if os.Getenv("HOPSIM_TEST_TOOLCHAINS") == "" {
		t.Skip("it compiles thirty kernels; set HOPSIM_TEST_TOOLCHAINS=1 to run it")
	}
	stdout, stderr := f.python(t, exitOK, "-m", "pytest", "-q", "-n", "2")
	assert.Regexp(t, `\n\d+ passed in `, stdout)
	assert.NotContains(t, stderr, "warning:")
	assert.Contains(t, stderr, "the time of these is given as NaN: add\n")
	assert.Contains(t, stderr, "a measured time leaves these out: sin\n")
}

func (f tritonFolder) testMistakes(t *testing.T) {
	for _, c := range []struct{ mistake, finding, caught string }{
		// On the chip too, a small overrun stays within the page and raises nothing.
		{"overrun", `mistakes.py:14: error: out-of-bounds: (?s:.*)byte 508 of values`, ""},
		{"dangling", `mistakes.py:14: error: out-of-bounds: (?s:.*)freed`, "an illegal memory access was encountered"},
		{"race", `error: race: (?s:.*)bytes 0-3 of counter`, ""},
		{"hang", `mistakes.py:24: error: deadlock`, "the launch timed out and was terminated"},
	} {
		t.Run(c.mistake, func(t *testing.T) {
			stdout, stderr := f.python(t, exitFault, "mistakes.py", c.mistake)
			assert.Regexp(t, c.finding, strings.Join(strings.Fields(stderr), " "))
			want := "later sum: 128.0\n"
			if c.caught != "" {
				want = "caught: Triton Error [CUDA]: " + c.caught + "\n" + want
			}
			assert.Equal(t, want, stdout)
		})
	}
}

func (f tritonFolder) testOrder(t *testing.T) {
	if os.Getenv("HOPSIM_TEST_TOOLCHAINS") == "" {
		t.Skip("it compiles thirty kernels; set HOPSIM_TEST_TOOLCHAINS=1 to run it")
	}
	_, stderr := f.python(t, exitFault, "order.py")
	var racing []string
	for _, row := range regexp.MustCompile(`(?m)^ +\d+ .* [1-9]\d*  (\w+)$`).FindAllStringSubmatch(stderr, -1) {
		racing = append(racing, row[1])
	}
	assert.ElementsMatch(t, []string{
		"unordered", "wrong_way", "unrecorded_event", "wrong_stream", "arithmetic", "non_blocking_copy", "default_stream",
		"no_gdc_wait",
	}, racing, stderr)
	assert.Contains(t, stderr, "error: race: unordered reads byte 0 of data in stream 2")
	assert.Contains(t, stderr, "error: dependent-launch: no_gdc_wait reads byte 0 of data")
	assert.Regexp(t, `(?m) 0  backward$`, stderr, "the last case ran")
}

func (f tritonFolder) testRefusals(t *testing.T) {
	for message, program := range map[string]string{
		"CUDA graphs":            "import torch; torch.cuda.CUDAGraph()",
		"the Proton profiler":    "import triton.profiler as proton; proton.start()",
		"PyTorch's GPU profiler": "import torch.profiler as p; p.profile(activities=[p.ProfilerActivity.CUDA]).start()",
		"TRITON_INTERPRET":       "import os; os.environ['TRITON_INTERPRET'] = '1'; import mistakes",
	} {
		_, stderr := f.python(t, exitError, "-c", program, "overrun")
		assert.Contains(t, stderr, "hopsim: "+message)
	}
}

func (f tritonFolder) testVersions(t *testing.T) {
	const connectAs = "import triton, _hopsim.triton_setup as s, sys; triton.__version__ = sys.argv[1]; s.install()"
	_, stderr := f.python(t, exitError, "-c", connectAs, "3.5.1")
	assert.Contains(t, stderr, "hopsim: Triton 3.5.1 is not supported; install Triton 3.6")
	_, stderr = f.python(t, exitOK, "-c", connectAs, "3.10.0+git1234")
	assert.Contains(t, stderr, "Triton 3.10.0+git1234 is newer than 3.6")
}
