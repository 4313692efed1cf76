package execute

import (
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/hopsim/hopsim/workloads/npy"
	"github.com/hopsim/hopsim/workloads/spec"
)

// Save writes the launch to a folder as NAME.yaml, with the files that it names, and gives that spec's path.
// The other files are named by their contents, so launches share them.
func (c *Capture) Save(folder, name string, writeFile WriteFile) (path string, err error) {
	s := c.spec
	share := func(stem, extension string, write func(io.Writer) error) string {
		h := sha256.New()
		if err == nil {
			err = write(h)
		}
		file := fmt.Sprintf("%s-%x%s", fileName(stem), h.Sum(nil)[:6], extension)
		if _, missing := os.Stat(filepath.Join(folder, file)); err == nil && missing != nil {
			err = writeFile(filepath.Join(folder, file), write)
		}
		return file
	}
	s.PTX = share(strings.TrimSuffix(s.PTX, ".ptx"), ".ptx", func(w io.Writer) error { return writeAll(w, c.ptx) })
	if filepath.IsAbs(s.GPU) {
		preset, readErr := os.ReadFile(s.GPU)
		if readErr != nil {
			return "", readErr
		}
		// A preset is not a spec, so it must not be among the folder's *.yaml.
		s.GPU = share("gpu", ".yml", func(w io.Writer) error { return writeAll(w, preset) })
	}
	for i := range s.Buffers {
		b, pages := &s.Buffers[i], c.images[i].Pages
		if !slices.ContainsFunc(pages, hasData) {
			b.Fill = spec.FillZero
			continue
		}
		b.File = share(b.Name, ".npy", func(w io.Writer) error {
			if err := npy.WriteHeader(w, b.DType, b.Shape); err != nil {
				return err
			}
			return writeAll(w, pages...)
		})
	}
	if err != nil {
		return "", err
	}
	text, err := yaml.Dump(s, yaml.WithIndent(2), yaml.WithLineWidth(-1))
	if err != nil {
		return "", err
	}
	path = filepath.Join(folder, name+".yaml")
	const heading = "# A launch that hopsim exec saved. Each buffer keeps its address, so that pointers inside data stay right.\n"
	return path, writeFile(path, func(w io.Writer) error { return writeAll(w, []byte(heading), text) })
}

func hasData(page []byte) bool { return slices.ContainsFunc(page, func(b byte) bool { return b != 0 }) }

func writeAll(w io.Writer, pieces ...[]byte) error {
	for _, piece := range pieces {
		if _, err := w.Write(piece); err != nil {
			return err
		}
	}
	return nil
}
