package playground

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
)

// EngineFile is the engine, compressed with gzip. The page unpacks it, so that the download is small whatever the host
// does. Some hosts unpack or refuse a file that ends in .gz.
const EngineFile = "engine.bin"

// FindSource gives the root of hopsim's source, and checks that Go is there to compile it. Unless a folder is named, that
// is the clone that has the current folder or, failing that, the source that this program was built from.
func FindSource(named string) (string, error) {
	if _, err := exec.LookPath("go"); err != nil {
		return "", errors.New("the playground is compiled by Go, and there is no go on the PATH; install it from go.dev/dl. Those who only visit the site need nothing")
	}
	if named != "" {
		if !isSource(named) {
			return "", fmt.Errorf("--source: %s is not the root of a clone of hopsim", named)
		}
		return named, nil
	}
	here, _ := os.Getwd() // Without it, there is still the other place.
	_, thisFile, _, _ := runtime.Caller(0)
	for _, dir := range []string{here, filepath.FromSlash(thisFile)} {
		for ; filepath.IsAbs(dir) && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
			if isSource(dir) {
				return dir, nil
			}
		}
	}
	return "", errors.New("the playground is compiled from hopsim's source, which was not found; run this in a clone of the repository, or name one with --source DIR")
}

func isSource(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, filepath.FromSlash(labsFile)))
	return err == nil
}

// CheckFolder refuses a folder that has files and is not an earlier playground, since the site could replace some of them.
func CheckFolder(dir string) error {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) && dir != "" {
		return nil
	}
	if err != nil {
		return fmt.Errorf("cannot write the playground to %q: %w", dir, errors.Unwrap(err))
	}
	if _, err := os.Stat(filepath.Join(dir, EngineFile)); err == nil {
		return nil
	}
	for _, e := range entries {
		if !strings.HasPrefix(e.Name(), ".") {
			return fmt.Errorf("%s has other files, such as %s; give the playground a folder of its own", dir, e.Name())
		}
	}
	return nil
}

// AddEngine compiles the source to WebAssembly. It adds that, the script by which the same release of Go runs in a
// browser, and the licences of what is compiled in.
func (s Site) AddEngine(ctx context.Context, source string) error {
	scratch, err := os.MkdirTemp("", "hopsim-playground-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	const tags = "-tags=engine,noplots"
	binary := filepath.Join(scratch, "engine.wasm")
	if _, err := runGo(ctx, source, "build", tags, "-trimpath", "-buildvcs=false", "-ldflags=-s -w", "-o", binary, "./cmd/hopsim"); err != nil {
		return err
	}
	wasm, err := os.ReadFile(binary)
	if err != nil {
		return err
	}
	s[EngineFile] = compress(wasm)

	goRoot, err := runGo(ctx, source, "env", "GOROOT")
	if err != nil {
		return err
	}
	s["wasm_exec.js"], err = os.ReadFile(filepath.Join(goRoot, "lib", "wasm", "wasm_exec.js"))
	if err != nil {
		return err
	}
	modules, err := runGo(ctx, source, "list", tags, "-deps", "-f", "{{with .Module}}{{if not .Main}}{{.Path}} {{.Dir}}{{end}}{{end}}", "./cmd/hopsim")
	if err != nil {
		return err
	}
	s["licences.txt"] = licences("Go " + goRoot + "\n" + modules)
	return nil
}

// runGo runs the go command in the source, for the browser, and returns what it printed.
func runGo(ctx context.Context, source string, args ...string) (string, error) {
	var stderr strings.Builder
	cmd := exec.CommandContext(ctx, "go", args...)
	cmd.Dir, cmd.Env, cmd.Stderr = source, append(os.Environ(), "GOOS=js", "GOARCH=wasm", "CGO_ENABLED=0"), &stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("go %s failed in %s: %w\n%s", args[0], source, err, strings.TrimSpace(stderr.String()))
	}
	return strings.TrimSpace(string(out)), nil
}

func compress(data []byte) []byte {
	// The level is valid, and a buffer takes every write.
	var packed bytes.Buffer
	w, _ := gzip.NewWriterLevel(&packed, gzip.BestCompression)
	w.Write(data)
	w.Close()
	return packed.Bytes()
}

// licences joins the licence files of some modules. Each line of the list has a name and a folder, and may be repeated.
func licences(modules string) []byte {
	text, seen := []byte("The playground's engine contains the following software.\n"), map[string]bool{}
	for line := range strings.Lines(modules) {
		name, dir, _ := strings.Cut(strings.TrimSpace(line), " ")
		if seen[name] || name == "" {
			continue
		}
		seen[name] = true
		text = fmt.Appendf(text, "\n==== %s\n", name)
		// Some systems keep Go's own licence elsewhere, and then only its name is listed.
		files, _ := fs.Glob(os.DirFS(dir), "[LN][IO][CT][EI][NC]*") // LICENSE, LICENCE and NOTICE
		for _, file := range files {
			content, _ := os.ReadFile(filepath.Join(dir, file))
			text = fmt.Appendf(text, "\n%s", content)
		}
	}
	return text
}
