// Package host does for a PTX kernel what its host program would: it finds the files, encodes the tensor maps and
// lays out the arguments. Its errors point into the spec. It is not for users.
package host

import (
	"io/fs"
	"path"
	"path/filepath"
	"strings"

	"github.com/hopsim/hopsim/examples"
	"github.com/hopsim/hopsim/internal/cubin"
	"github.com/hopsim/hopsim/internal/driver"
	"github.com/hopsim/hopsim/internal/ptx/loader"
	"github.com/hopsim/hopsim/workloads/spec"
)

// examplePrefix starts the path of a file that is built into hopsim.
const examplePrefix = "example:"

// OpenEntry makes the spec's ptx path absolute, parses it and finds its kernel.
func OpenEntry(s *spec.Spec) (module *loader.Module, entry *loader.Entry, err error) {
	if !strings.HasPrefix(s.PTX, examplePrefix) {
		s.PTX, err = filepath.Abs(s.Path(s.PTX))
		if err != nil {
			return nil, nil, s.Errorf("ptx", "%w", err)
		}
	}
	src, err := read(s.PTX)
	if err != nil {
		return nil, nil, s.Errorf("ptx", "%w", err)
	}
	// Sites without line tables carry this name, which must not depend on where the file lies.
	module, err = loader.Parse(filepath.Base(s.PTX), src)
	if err != nil {
		return nil, nil, s.Errorf("ptx", "%w", err)
	}
	entry, err = module.Entry(s.Entry)
	if err != nil {
		return nil, nil, s.Errorf("entry", "%w", err)
	}
	return module, entry, nil
}

// ReadCubin gives what the machine code of a spec says of its kernel. It makes the path in the spec absolute.
func ReadCubin(s *spec.Spec, entry *loader.Entry) (machine cubin.Resources, err error) {
	s.Cubin, err = filepath.Abs(s.Path(s.Cubin))
	if err == nil {
		machine, err = cubin.ReadKernel(s.Cubin, entry.Name)
	}
	if err != nil {
		return machine, s.Errorf("cubin", "%w", err)
	}
	return machine, nil
}

// read returns a regular file or a built-in one, up to one byte past the size that loader.Parse takes.
func read(name string) ([]byte, error) {
	if inner, builtIn := strings.CutPrefix(name, examplePrefix); builtIn {
		return fs.ReadFile(examples.Kernels(), path.Clean(filepath.ToSlash(inner)))
	}
	return driver.ReadFile(name)
}

// Sources finds the files that the line tables of some PTX name.
type Sources struct {
	// Paths says where each file that has been read lies on this machine. It has the PTX itself too.
	Paths   map[string]string
	folders []string
	builtIn bool
}

// NewSources takes the path of the PTX, as OpenEntry leaves it.
func NewSources(ptxPath string) *Sources {
	s := &Sources{Paths: map[string]string{}, folders: []string{filepath.Dir(ptxPath)}, builtIn: strings.HasPrefix(ptxPath, examplePrefix)}
	if !s.builtIn {
		s.folders, s.Paths[filepath.Base(ptxPath)] = append(s.folders, filepath.Dir(s.folders[0])), ptxPath
	}
	return s
}

// Read gives the text of a .file, or nil. Its path may be another machine's, so if that leads nowhere, ever shorter
// ends of it are tried in the folder of the PTX and in the one above.
func (s *Sources) Read(file string) []byte {
	var places []string
	if filepath.IsAbs(file) && !s.builtIn {
		places = append(places, file)
	}
	for rest, more := strings.ReplaceAll(file, `\`, "/"), true; more; _, rest, more = strings.Cut(rest, "/") {
		for _, folder := range s.folders {
			places = append(places, filepath.Join(folder, rest))
		}
	}
	for _, place := range places {
		if text, err := read(place); err == nil {
			if !s.builtIn {
				s.Paths[file] = place
			}
			return text
		}
	}
	return nil
}

// Hint suggests the name that was meant, or lists those there are.
func Hint(name string, names []string) string {
	switch near := spec.Suggest(name, names); {
	case near != "":
		return "did you mean " + near + "?"
	case len(names) == 0:
		return "there are none"
	}
	return "there are: " + strings.Join(names, ", ")
}
