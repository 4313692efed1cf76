package main

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/hopsim/hopsim/examples"
	"github.com/hopsim/hopsim/workloads"
	"github.com/hopsim/hopsim/workloads/spec"
)

func (a *app) loadSpec(name string, sets []string) (*spec.Spec, error) {
	parse, err := a.openSpec(name)
	if err != nil {
		return nil, err
	}
	return parse(sets...)
}

// stdinName is what messages call standard input.
const stdinName = "<stdin>"

// openSpec reads a spec's text once, for parse to apply overrides to.
// It reads standard input for "-". A file comes before an example of the same name.
func (a *app) openSpec(name string) (parse func(sets ...string) (*spec.Spec, error), err error) {
	var data []byte
	e, isExample := examples.Find(name)
	switch {
	case name == "-":
		name = stdinName
		data, err = io.ReadAll(io.LimitReader(a.stdin, spec.MaxBytes+1))
		if err != nil {
			return nil, fmt.Errorf("reading standard input: %w", err)
		}
	case isExample && !isFile(name):
		name, data = "<example "+e.Name+">", e.YAML
	case refuseSource(name) != nil:
		return nil, refuseSource(name)
	default:
		a.files.protect(name)
		data, err = spec.Read(name)
		if errors.Is(err, fs.ErrNotExist) {
			return nil, fmt.Errorf("there is no file or example named %q; %s", name, didYouMean(nearestSpec(name), seeExamples))
		}
	}
	return a.specParser(name, data), err
}

// specParser gives the function that applies overrides to a spec's text. It protects the files that each spec names.
func (a *app) specParser(name string, data []byte) func(sets ...string) (*spec.Spec, error) {
	return func(sets ...string) (*spec.Spec, error) {
		s, err := spec.Parse(name, data, sets...)
		if err == nil {
			a.files.protect(workloads.InputFiles(s)...)
		}
		return s, err
	}
}

// refuseSource says what to do with a kernel's code that was given in place of a spec. It returns nil for other names.
func refuseSource(name string) error {
	switch strings.ToLower(filepath.Ext(name)) {
	case ".ptx":
		return fmt.Errorf("%s is a kernel, and needs a spec for its launch and arguments; write one with: hopsim init %[1]s --out my.yaml", name)
	case ".cu":
		return fmt.Errorf("%s is source code; run its program with: hopsim exec %[1]s", name)
	case ".py":
		return fmt.Errorf("%s is source code; run it with: hopsim exec python %[1]s", name)
	case ".cuh", ".cpp", ".mojo":
		return fmt.Errorf("%s is source code; compile it to PTX, as by nvcc -arch=sm_90a -ptx -lineinfo, and give that to hopsim init", name)
	}
	return nil
}

// nearestSpec looks for a misspelt name among the specs in its folder, and then among the examples.
func nearestSpec(name string) string {
	dir, base := filepath.Split(name)
	entries, _ := os.ReadDir(filepath.Clean(dir)) // A folder that cannot be read has nothing to suggest.
	var files []string
	for _, e := range entries {
		if ext := filepath.Ext(e.Name()); ext == ".yaml" || ext == ".yml" || ext == ".json" {
			files = append(files, e.Name())
		}
	}
	if near := spec.Suggest(base, files); near != "" && near != base {
		return dir + near
	}
	return nearestExample(strings.TrimSuffix(base, filepath.Ext(base)))
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && !info.IsDir()
}
