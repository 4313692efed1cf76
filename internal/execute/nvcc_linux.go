package execute

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
)

// compile builds a .cu file in a temporary folder, and gives the executable and a function that removes the folder.
func compile(ctx context.Context, source string, o Options) (path string, remove func(), err error) {
	remove = func() {}
	if _, err := os.Stat(source); err != nil {
		return "", remove, fmt.Errorf("cannot read %s: %w", source, errors.Unwrap(err))
	}
	nvcc, err := exec.LookPath("nvcc")
	if err != nil {
		return "", remove, fmt.Errorf("compiling %s needs nvcc on the PATH. It needs no GPU, and conda-forge has it as cuda-nvcc", source)
	}
	folder, err := os.MkdirTemp("", "hopsim-")
	if err != nil {
		return "", remove, err
	}
	group, remove, err := guard(folder)
	if err != nil {
		return "", func() { os.Remove(folder) }, err
	}
	path = filepath.Join(folder, strings.TrimSuffix(filepath.Base(source), ".cu"))
	cmd := exec.CommandContext(ctx, nvcc, nvccArguments(source, path, o.NVCCFlags)...)
	cmd.Env = append(os.Environ(), "TMPDIR="+folder)
	cmd.Stdout, cmd.Stderr = o.Stderr, o.Stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: group}
	cmd.Cancel = func() error { return syscall.Kill(-group, syscall.SIGTERM) }
	if err := cmd.Run(); err != nil {
		return "", remove, fmt.Errorf("%s did not compile; --nvcc, -I and -D add to the command, which was: %s", source, strings.Join(cmd.Args, " "))
	}
	return path, remove, nil
}

// guard starts a process group whose leader ends the other members and removes a folder, when release is called or when
// hopsim ends in any way. So even a hopsim that is killed leaves neither compilers nor their files.
func guard(folder string) (group int, release func(), err error) {
	cmd := exec.Command("/bin/sh", "-c", `trap "" TERM; read -r line; kill -TERM 0; rm -rf -- "$0"`, folder)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	input, err := cmd.StdinPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return 0, nil, err
	}
	return cmd.Process.Pid, sync.OnceFunc(func() {
		input.Close()
		// The leader may have been ended before it was ready. A folder that stays is no reason to fail.
		_ = cmd.Wait()
		os.RemoveAll(folder)
	}), nil
}

// nvccArguments adds to the user's flags those that hopsim needs, where the user has not chosen otherwise.
func nvccArguments(source, output string, flags []string) []string {
	var args []string
	unless := func(names []string, defaults ...string) {
		given := slices.ContainsFunc(flags, func(flag string) bool {
			name, _, _ := strings.Cut(flag, "=")
			return slices.Contains(names, name)
		})
		if !given {
			args = append(args, defaults...)
		}
	}
	// -arch=sm_90a would also compile the source a second time, for plain sm_90.
	unless([]string{"-arch", "--gpu-architecture", "-gencode", "--generate-code"}, "-gencode", "arch=compute_90a,code=[sm_90a,compute_90a]")
	unless([]string{"-G", "--device-debug"}, "-lineinfo")
	unless([]string{"-std", "--std"}, "-std=c++17")
	unless([]string{"-O", "-O0", "-O1", "-O2", "-O3", "--optimize"}, "-O2")
	return slices.Concat(args, []string{"-cudart", "shared", "-o", output, source}, flags, []string{"-lcuda"})
}
