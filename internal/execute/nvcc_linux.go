package execute

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
)

// compile builds a .cu file in a temporary folder, and gives the executable and a function that removes the folder.
func compile(ctx context.Context, source string, o Options) (path string, remove func(), err error) {
	remove = func() {}
	nvcc, err := findNVCC(source)
	if err != nil {
		return "", remove, err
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
	cmd := exec.CommandContext(ctx, nvcc, append(nvccArguments(source, o.NVCCFlags), "-o", path, "-lcuda")...)
	cmd.Env = append(os.Environ(), "TMPDIR="+folder)
	cmd.Stdout = cmp.Or(o.CompilerOutput, o.Stderr)
	cmd.Stderr = cmd.Stdout
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: group}
	cmd.Cancel = func() error { return syscall.Kill(-group, syscall.SIGTERM) }
	if err := cmd.Run(); err != nil {
		return "", remove, fmt.Errorf("%s %w; --nvcc, -I and -D add to the command, which was: %s", source, errNotCompiled, strings.Join(cmd.Args, " "))
	}
	return path, remove, nil
}

// findNVCC gives the compiler for a source file, if both exist.
func findNVCC(source string) (string, error) {
	if _, err := os.Stat(source); err != nil {
		return "", fmt.Errorf("cannot read %s: %w", source, errors.Unwrap(err))
	}
	nvcc, err := exec.LookPath("nvcc")
	if err != nil {
		return "", fmt.Errorf("compiling %s needs nvcc on the PATH. It needs no GPU, and conda-forge has it as cuda-nvcc", source)
	}
	return nvcc, nil
}

// Dependencies lists a .cu file and the headers that it includes, or as many as nvcc finds before an error.
func Dependencies(ctx context.Context, o Options) ([]string, error) {
	source := o.Command[0]
	nvcc, err := findNVCC(source)
	if err != nil {
		return nil, err
	}
	// An error is left for the build to report.
	rule, _ := exec.CommandContext(ctx, nvcc, append(nvccArguments(source, o.NVCCFlags), "-M")...).Output()
	paths := []string{source}
	// The rule is make's, with one file on a line.
	for _, m := range regexp.MustCompile(`(?m)^(?:\s+|\S+ : )(.+?)(?: \\)?$`).FindAllSubmatch(rule, -1) {
		paths = append(paths, strings.ReplaceAll(string(m[1]), `\ `, " "))
	}
	return paths, ctx.Err()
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
func nvccArguments(source string, flags []string) []string {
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
	return slices.Concat(args, []string{"-cudart", "shared", source}, flags)
}
