package workloads

import (
	"strings"

	"github.com/hopsim/hopsim/workloads/internal/host"
)

// readSources gives the lines of each file in which a PTX kernel ran, where the file can be found.
func readSources(r *Result) map[string][]string {
	read, sources := host.NewSources(r.Spec.PTX).Read, map[string][]string{}
	add := func(file string) {
		if _, known := sources[file]; known {
			return
		}
		sources[file] = nil
		for line := range strings.Lines(strings.TrimPrefix(string(read(file)), "\ufeff")) {
			sources[file] = append(sources[file], strings.TrimRight(line, "\r\n"))
		}
	}
	for _, s := range r.Sites {
		add(s.File)
	}
	for _, s := range r.Chains {
		for _, f := range s.Chain {
			add(f.File)
		}
	}
	return sources
}
