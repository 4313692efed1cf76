//go:build linux

package main

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// cudaFolder is a copy of testdata/cuda in which programs are built and run, with a cache of its own.
type cudaFolder struct {
	dir string
	// toolkit is the folder that has nvcc.
	toolkit string
}

func newCUDAFolder(t testing.TB) cudaFolder {
	if os.Getenv("HOPSIM_TEST_TOOLCHAINS") == "" {
		t.Skip("this compiles with nvcc, which is slow; put nvcc 12 on the PATH and set HOPSIM_TEST_TOOLCHAINS=1")
	}
	nvcc, err := exec.LookPath("nvcc")
	require.NoError(t, err)
	f := cudaFolder{t.TempDir(), filepath.Dir(nvcc)}
	require.NoError(t, os.CopyFS(f.dir, os.DirFS("testdata/cuda")))
	return f
}

func (f cudaFolder) path(name string) string { return filepath.Join(f.dir, name) }

// command takes a line for the shell, whose process becomes that of the command.
func (f cudaFolder) command(t testing.TB, line string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), "sh", "-c", "exec "+line)
	cmd.Dir = f.dir
	cmd.Env = append(os.Environ(), "XDG_CACHE_HOME="+f.path(".cache"), "PATH="+f.toolkit+":"+os.Getenv("PATH"))
	return cmd
}

// run requires an exit status, and returns what was printed.
func (f cudaFolder) run(t testing.TB, status int, line string) (stdout, stderr string) {
	t.Helper()
	var out, errs bytes.Buffer
	cmd := f.command(t, line)
	cmd.Stdout, cmd.Stderr = &out, &errs
	err := cmd.Run()
	require.Equal(t, status, cmd.ProcessState.ExitCode(), "%s: %v\n%s\n%s", line, err, &out, &errs)
	return out.String(), errs.String()
}

// nvcc builds with a shared runtime, for Hopper alone.
func (f cudaFolder) nvcc(t testing.TB, args string) {
	t.Helper()
	f.run(t, 0, "nvcc -std=c++17 -cudart shared -gencode 'arch=compute_90a,code=[sm_90a,compute_90a]' "+args)
}

// unwrapped joins the lines of a message.
func unwrapped(text string) string { return strings.Join(strings.Fields(text), " ") }

func TestCUDAProgramChecksItself(t *testing.T) {
	t.Parallel()
	folder := newCUDAFolder(t)
	for _, c := range []struct{ name, toolkit, flags string }{
		{"nvcc 12", "", "-lineinfo"},
		{"debug build with a stream per thread", "", "-G --default-stream per-thread"},
		{"relocatable code", "", "-rdc=true"},
		{"nvcc 13", "HOPSIM_TEST_NVCC13", "-lineinfo"},
	} {
		t.Run(c.name, func(t *testing.T) {
			f := folder
			if c.toolkit != "" && os.Getenv(c.toolkit) == "" {
				t.Skipf("set %s to the folder that has this nvcc", c.toolkit)
			}
			f.toolkit = cmp.Or(os.Getenv(c.toolkit), f.toolkit)
			f.nvcc(t, "api.cu -o program -lcuda "+c.flags)
			stdout, stderr := f.run(t, exitOK, "hopsim exec ./program")
			usage, _ := f.run(t, 0, "cuobjdump -res-usage program")
			resources := regexp.MustCompile(`Function hungry:\s+(REG:\d+ STACK:\d+)`).FindStringSubmatch(usage)
			require.NotNil(t, resources, usage)
			assert.Equal(t, resources[1]+"\n1 host\n2 host\n3 device\n4 host\n5 device\n", stdout)
			assert.Contains(t, stderr, "hopsim: OK: no errors found; the program succeeded.")
			assert.Contains(t, stderr, "note: cudaLaunchKernel returns cudaErrorInvalidConfiguration: add was not launched: grid.x is 0")
			assert.Contains(t, stderr, "note: cuTensorMapEncodeTiled returns CUDA_ERROR_INVALID_VALUE: globalStrides[0]")
		})
	}
}

func TestCUDACases(t *testing.T) {
	t.Parallel()
	f := newCUDAFolder(t)
	// With -z now, the loader wants every function that the program imports before it starts.
	f.nvcc(t, "cases.cu -o cases -lineinfo -Xlinker -z,now")
	t.Run("mistakes", f.testMistakes)
	t.Run("error texts", f.testErrorTexts)
	t.Run("refusal", f.testRefusal)
	t.Run("report and saved specs", f.testReport)
	t.Run("choices", f.testChoices)
	t.Run("endings", f.testEndings)
}

func (f cudaFolder) testMistakes(t *testing.T) {
	for _, c := range []struct{ mistake, fault, finding string }{
		{"freed", "cudaErrorIllegalAddress", `cases.cu:10: error: out-of-bounds: .* uses freed memory: the allocation of 128 bytes`},
		{"host", "cudaErrorIllegalAddress", `cases.cu:10: error: out-of-bounds: .* a host pointer into the program's stack`},
		// On the chip too, a small overrun stays within the page.
		{"overrun", "cudaSuccess", `cases.cu:10: error: out-of-bounds: thread 32 .* at byte 128 of counts`},
		{"hang", "cudaErrorLaunchTimeout", `cases.cu:13: error: deadlock`},
		{"assert", "cudaErrorAssert", "cases.cu:16: error: trap: .* assertion `value > 0` failed"},
	} {
		stdout, stderr := f.run(t, exitFault, "hopsim exec ./cases "+c.mistake)
		assert.Equal(t, fmt.Sprintf("cudaSuccess %s %[1]s\n", c.fault), stdout)
		assert.Regexp(t, c.finding, unwrapped(stderr))
		assert.Equal(t, 1, strings.Count(stderr, ": error: "), stderr)
	}
	// A signal handler may exit while the program waits in a call.
	_, stderr := f.run(t, exitFault, "hopsim exec ./cases alarm")
	assert.Contains(t, stderr, "the program exited with status 7")
}

// NVIDIA's runtime gives these with no GPU.
func (f cudaFolder) testErrorTexts(t *testing.T) {
	want, _ := f.run(t, 0, "env LD_LIBRARY_PATH="+f.toolkit+"/../lib:"+f.toolkit+"/../lib64 ./cases errors")
	got, _ := f.run(t, exitOK, "hopsim exec ./cases errors")
	known := slices.DeleteFunc(strings.Split(got, "\n"), func(line string) bool { return strings.Contains(line, "unrecognized") })
	assert.Greater(t, len(known), 25)
	assert.Subset(t, strings.Split(want, "\n"), known)
	assert.Contains(t, want, "\n998 unrecognized error code: unrecognized error code\n")
}

func (f cudaFolder) testRefusal(t *testing.T) {
	require.NoError(t, os.WriteFile(f.path("script"), []byte("./cases graph; true\n"), 0o666))
	for _, command := range []string{"./cases graph", "sh script"} {
		stdout, stderr := f.run(t, exitError, "hopsim exec "+command)
		assert.Empty(t, stdout)
		assert.Contains(t, stderr, "the program calls cudaGraphCreate, and hopsim does not model CUDA graphs")
	}
}

// programReport is the part of --report's JSON that is checked here.
type programReport struct {
	Status  int
	GPU     struct{ SMs int }
	Kernels []struct {
		Kernel                       string
		Launches, Sampled, Conflicts int
	}
	Launches []struct {
		Kernel, Saved string
		Count         int
		Shared        json.RawMessage
	}
}

func (f cudaFolder) report(t *testing.T, status int, args string) (r programReport) {
	t.Helper()
	f.run(t, status, "hopsim exec --report report.json "+args)
	data, err := os.ReadFile(f.path("report.json"))
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(data, &r))
	return r
}

func (f cudaFolder) testReport(t *testing.T) {
	r := f.report(t, exitOK, "--save saved --html page.html ./cases transpose")
	require.Len(t, r.Launches, 2)
	assert.Equal(t, []any{"increment", 1, "transpose", 5}, []any{r.Launches[0].Kernel, r.Launches[0].Count, r.Launches[1].Kernel, r.Launches[1].Count})
	// Five launches of two CTAs of 32 warps, each of whose loads takes 31 wavefronts too many.
	assert.Equal(t, 5*2*32*31, r.Kernels[1].Conflicts)

	stdout, _ := f.run(t, exitOK, "hopsim run --json "+r.Launches[1].Saved)
	var again struct{ Shared json.RawMessage }
	require.NoError(t, json.Unmarshal([]byte(stdout), &again))
	assert.JSONEq(t, string(r.Launches[1].Shared), string(again.Shared))
	f.run(t, exitOK, "hopsim sweep --vary gpu=h100-sxm,h100-pcie "+r.Launches[1].Saved)

	page, err := os.ReadFile(f.path("page.html"))
	require.NoError(t, err)
	assert.True(t, bytes.Contains(page, []byte("tile[threadIdx.x][threadIdx.y]")), "the page lacks the longest kernel's source")
}

func (f cudaFolder) testChoices(t *testing.T) {
	r := f.report(t, exitOK, "--kernel 'f*' --gpu h100-pcie --sample ./cases large")
	require.Len(t, r.Kernels, 1)
	assert.Equal(t, []any{"fill", 1, 114}, []any{r.Kernels[0].Kernel, r.Kernels[0].Sampled, r.GPU.SMs})

	_, stderr := f.run(t, exitError, "hopsim exec --kernel gemm ./cases transpose")
	assert.Contains(t, stderr, "no kernel matches gemm; the program launched increment, transpose")

	// Each process that a shell starts has a GPU, and the shell's status is the program's.
	r = f.report(t, exitFault, "sh -c './cases transpose & ./cases transpose; wait; exit 3'")
	assert.Equal(t, []int{3, 2, 10}, []int{r.Status, r.Kernels[0].Launches, r.Kernels[1].Launches})
}

func TestCUDAWaysToBuild(t *testing.T) {
	t.Parallel()
	f := newCUDAFolder(t)
	t.Run("shared library", func(t *testing.T) {
		f.nvcc(t, "library.cu -shared -Xcompiler -fPIC -o libsquare.so")
		f.run(t, 0, `cc -DLINKED caller.c -o linked -L. -lsquare -Wl,--allow-shlib-undefined,-rpath,'$ORIGIN'`)
		f.run(t, 0, "cc caller.c -o loading -ldl")
		stdout, _ := f.run(t, exitOK, "hopsim exec ./linked")
		assert.Equal(t, "49\n", stdout)
		stdout, _ = f.run(t, exitOK, "hopsim exec ./loading ./libsquare.so")
		assert.Equal(t, "49\n64\n", stdout)
	})
	t.Run("from source", func(t *testing.T) {
		stdout, _ := f.run(t, exitOK, "hopsim exec -D LINKED --nvcc caller.c library.cu")
		assert.Equal(t, "49\n", stdout)
		_, stderr := f.run(t, exitError, "hopsim exec --nvcc --no-such-flag library.cu")
		assert.Contains(t, stderr, "library.cu did not compile")
	})
	t.Run("static runtime", func(t *testing.T) {
		f.run(t, 0, "nvcc -arch=compute_90 -DLINKED caller.c library.cu -o static")
		_, stderr := f.run(t, exitError, "hopsim exec ./static")
		assert.Regexp(t, "static has the CUDA runtime linked in statically.* -cudart shared", stderr)
	})
	t.Run("no PTX", func(t *testing.T) {
		f.run(t, 0, "nvcc -cudart shared -gencode arch=compute_90,code=sm_90 -DLINKED caller.c library.cu -o machine")
		_, stderr := f.run(t, exitError, "hopsim exec ./machine")
		assert.Regexp(t, "machine holds no PTX that Hopper can run, only sm_90.* -arch=sm_90a", stderr)
	})
	t.Run("device code from another file", func(t *testing.T) {
		f.nvcc(t, "-rdc=true -DOTHER -c linked.cu -o other.o")
		f.nvcc(t, "-rdc=true linked.cu other.o -o two-files")
		_, stderr := f.run(t, exitError, "hopsim exec ./two-files")
		assert.Contains(t, stderr, "offset is defined in another module; hopsim does not link")
	})
	t.Run("a rare call that hopsim lacks", func(t *testing.T) {
		f.nvcc(t, "-DLINKED -Dsquare_on_gpu=cudaDestroyExternalMemory caller.c -o rare")
		_, stderr := f.run(t, exitError, "hopsim exec ./rare")
		assert.Contains(t, stderr, "the program calls cudaDestroyExternalMemory, which hopsim does not have")
	})
	t.Run("libraries that are refused", func(t *testing.T) {
		for soname, message := range map[string]string{
			"libcublas.so.12":   "the program calls cublasCreate_v2. hopsim cannot run cuBLAS",
			"libcudart.so.11.0": "the program needs libcudart.so.11.0, and hopsim stands in for the runtimes of CUDA 12 and 13",
		} {
			// The library is an imitation that has only a name and a version in common with NVIDIA's.
			require.NoError(t, os.WriteFile(f.path("fake.c"), []byte("int cublasCreate_v2(int x) { return x; }\n"), 0o666))
			f.run(t, 0, fmt.Sprintf("cc -shared -fPIC fake.c -o %s -Wl,-soname,%[1]s,--default-symver", soname))
			f.run(t, 0, "cc -DLINKED -Dsquare_on_gpu=cublasCreate_v2 caller.c "+soname+" -o user")
			for _, command := range []string{"./user", "sh -c './user 1'"} {
				_, stderr := f.run(t, exitError, "hopsim exec "+command)
				assert.Contains(t, stderr, message)
			}
		}
	})
}
