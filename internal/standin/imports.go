package standin

import (
	"debug/elf"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/hopsim/hopsim/internal/cuda"
)

// cudaImport is a function that a program takes from one of NVIDIA's libraries. With no function, it is the library alone.
type cudaImport struct{ soname, function string }

// importsOf lists what some programs take from those libraries, and what the shared libraries do that were built
// with them. It gives nothing for a file that is no program, or is a script.
func importsOf(programs []string) (imports []cudaImport) {
	driverName, identifier := regexp.MustCompile(`^cu[A-Z]`), regexp.MustCompile(`^\w+$`)
	paths := slices.Clone(programs)
	for i := 0; i < len(paths); i++ {
		// Opening a pipe would block.
		if info, err := os.Stat(paths[i]); err != nil || !info.Mode().IsRegular() {
			continue
		}
		file, err := elf.Open(paths[i])
		if err != nil {
			continue
		}
		// A file that has no dynamic section imports nothing.
		needed, _ := file.ImportedLibraries()
		symbols, _ := file.ImportedSymbols()
		for _, soname := range needed {
			if isRefused(soname) {
				imports = append(imports, cudaImport{soname: soname})
			} else if path := locate(soname, file, paths[i]); path != "" && !isCUDA(soname) && !slices.Contains(paths, path) {
				paths = append(paths, path)
			}
		}
		for _, s := range symbols {
			switch {
			case !identifier.MatchString(s.Name):
			case isCUDA(s.Library) || isRefused(s.Library):
				imports = append(imports, cudaImport{s.Library, s.Name})
			case s.Library == "" && slices.Contains(needed, driverLibrary) && driverName.MatchString(s.Name):
				imports = append(imports, cudaImport{driverLibrary, s.Name})
			}
		}
		file.Close()
	}
	return imports
}

func isCUDA(soname string) bool {
	return soname == driverLibrary || strings.HasPrefix(soname, "libcudart.so.")
}

// isRefused reports whether a library is cuBLAS or the like.
func isRefused(soname string) bool {
	return regexp.MustCompile(`^\w+\.so\.\d+$`).MatchString(soname) &&
		slices.ContainsFunc(cuda.Libraries(), func(l cuda.Library) bool { return strings.HasPrefix(soname, "lib"+l.Prefix) })
}

// locate finds a library in the folders that a file or the environment names. The system's own are left out.
func locate(soname string, file *elf.File, path string) string {
	rpath, _ := file.DynString(elf.DT_RPATH)
	runpath, _ := file.DynString(elf.DT_RUNPATH)
	list := strings.Join(slices.Concat(rpath, []string{os.Getenv("LD_LIBRARY_PATH")}, runpath), ":")
	for _, folder := range filepath.SplitList(strings.NewReplacer("$ORIGIN", filepath.Dir(path), "${ORIGIN}", filepath.Dir(path)).Replace(list)) {
		if _, err := os.Stat(filepath.Join(folder, soname)); err == nil && folder != "" {
			return filepath.Join(folder, soname)
		}
	}
	return ""
}
