package execute

import (
	"os"
	"path/filepath"
	"slices"

	"github.com/hopsim/hopsim/sim"
)

// Compilers put absolute paths in line tables. On a terminal, those under the current folder read better without it.

func withShortPaths(f sim.Finding) sim.Finding {
	f.Site, f.Related = shortSite(f.Site), slices.Clone(f.Related)
	for i := range f.Related {
		f.Related[i].Site = shortSite(f.Related[i].Site)
	}
	return f
}

func shortSite(s sim.Site) sim.Site {
	s.File, s.Chain = shortPath(s.File), slices.Clone(s.Chain)
	for i := range s.Chain {
		s.Chain[i].File = shortPath(s.Chain[i].File)
	}
	return s
}

func shortPath(path string) string {
	here, err := os.Getwd()
	if err != nil {
		return path
	}
	if short, err := filepath.Rel(here, path); err == nil && filepath.IsLocal(short) {
		return short
	}
	return filepath.Clean(path)
}
