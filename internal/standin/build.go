// Package standin makes the libraries that a program loads in place of libcudart and libcuda, and is hopsim's end of the
// link to them. They hold no logic: each function sends its name and arguments, and then does what it is told to the
// program's memory. It is not for users.
//
// Each process has two pipes and a window of shared memory, which hopsim opens through /proc. No socket and no file is made,
// so nothing is left behind, and a process that has closed its inherited descriptors can still connect.
package standin

import (
	"bytes"
	"cmp"
	"context"
	"embed"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hopsim/hopsim/internal/cache"
	"github.com/hopsim/hopsim/internal/cuda"
)

//go:embed c/link.c c/standin.h
var sources embed.FS

const driverLibrary = "libcuda.so.1"

// library is one stand-in.
type library struct {
	soname string
	// runtime is libcudart's major version, or 0.
	runtime            int
	forwarded, refused []string
}

// Build gives the paths of the stand-ins for some programs, libcuda's first. It compiles those that are not in the cache.
// Beside the functions that hopsim has, they hold those that the programs import, so that each can start and is
// stopped only if it calls one.
func Build(ctx context.Context, programs ...string) ([]string, error) {
	runtime := slices.Concat(cuda.RuntimeFunctions(), strings.Fields(lackingInRuntime))
	libraries := []library{
		{soname: driverLibrary, forwarded: slices.Concat(cuda.DriverFunctions(), strings.Fields(lackingInDriver)), refused: cuda.SpareFunctions()},
		{soname: "libcudart.so.12", runtime: 12, forwarded: runtime},
		{soname: "libcudart.so.13", runtime: 13, forwarded: runtime},
	}
	for _, wanted := range importsOf(programs) {
		i := slices.IndexFunc(libraries, func(l library) bool { return l.soname == wanted.soname })
		if i < 0 && isCUDA(wanted.soname) {
			return nil, fmt.Errorf("the program needs %s, and hopsim stands in for the runtimes of CUDA 12 and 13; build it with one of those", wanted.soname)
		}
		if i < 0 {
			i, libraries = len(libraries), append(libraries, library{soname: wanted.soname})
		}
		libraries[i].require(wanted.function)
	}
	var paths []string
	for _, l := range libraries {
		path, err := l.build(ctx, paths)
		if err != nil {
			return nil, err
		}
		paths = append(paths, path)
	}
	return paths, nil
}

// require makes sure that the library has a function.
func (l *library) require(name string) {
	plain := strings.TrimSuffix(strings.TrimSuffix(name, "_ptsz"), "_ptds")
	forwarded := slices.Contains(l.forwarded, plain) && (name == plain || cuda.MayTakeStream(plain))
	if name != "" && !forwarded && !slices.Contains(l.refused, name) {
		l.refused = append(l.refused, name)
	}
}

// source gives the C that defines the library's functions.
func (l *library) source() []byte {
	var c bytes.Buffer
	fmt.Fprintf(&c, "#define RUNTIME %d\n#include \"standin.h\"\n", l.runtime)
	for _, name := range l.forwarded {
		macro := "FORWARD"
		if name == "cudaMalloc3D" {
			macro = "FORWARD_EXTENT"
		} else if strings.HasPrefix(name, "cudaMemset3D") {
			macro = "FORWARD_PITCHED"
		}
		fmt.Fprintf(&c, "%s(%s)\n", macro, name)
		if cuda.MayTakeStream(name) {
			fmt.Fprintf(&c, "PER_THREAD(%s, %s)\n", macro, name)
		}
	}
	for _, name := range l.refused {
		fmt.Fprintf(&c, "REFUSE(%s)\n", name)
	}
	if l.soname == driverLibrary {
		c.WriteString("void (*const hopsim_functions[])(void) = {\n")
		for _, name := range slices.Concat(cuda.DriverFunctions(), cuda.SpareFunctions()) {
			fmt.Fprintf(&c, "(void (*)(void))%s,\n", name)
		}
		c.WriteString("};\n")
	}
	return c.Bytes()
}

// build takes the libraries that were built before it, of which the first has the link to hopsim.
func (l *library) build(ctx context.Context, earlier []string) (string, error) {
	c, err := fs.Sub(sources, "c")
	if err != nil {
		return "", err
	}
	files, err := cache.Read(c)
	if err != nil {
		return "", err
	}
	files["functions.c"] = l.source()
	args := []string{"-shared", "-fPIC", "-pthread", "-O1", "-Wl,-soname," + l.soname, "-o", l.soname, "functions.c"}
	if l.soname == driverLibrary {
		args = append(args, "link.c")
	} else {
		// All of NVIDIA's libraries but libcuda give their functions their own name as a version.
		files["versions"] = []byte(l.soname + " { global: *; };\n")
		args = append(args, "-Wl,--version-script,versions", earlier[0])
	}
	folder, err := cache.Folder(l.soname, files, func(folder string) error {
		if err := compile(ctx, folder, args); err != nil {
			return err
		}
		// A program may also ask for a library by its name without a version.
		unversioned, _, _ := strings.Cut(l.soname, ".so")
		return os.Symlink(l.soname, filepath.Join(folder, unversioned+".so"))
	})
	return filepath.Join(folder, l.soname), err
}

func compile(ctx context.Context, folder string, args []string) error {
	compiler := strings.Fields(cmp.Or(strings.TrimSpace(os.Getenv("CC")), "cc"))
	cmd := exec.CommandContext(ctx, compiler[0], append(compiler[1:], args...)...)
	cmd.Dir = folder
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("cannot build the stand-ins for CUDA's libraries, which needs a C compiler as cc or in CC: %w\n%s", err, output)
	}
	return nil
}
