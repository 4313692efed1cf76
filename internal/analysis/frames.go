package analysis

import (
	"regexp"
	"slices"
	"strings"

	"github.com/hopsim/hopsim/sim"
)

// InToolkit reports whether a frame lies in a file that comes with CUDA, clang or Triton.
func InToolkit(f sim.Frame) bool {
	const pattern = `/(cuda[^/]*|CUDA/v[^/]+|targets/[^/]+|clang/[^/]+)/include/|/include/(cuda|cccl|crt|cooperative_groups)[/.]|/triton/language/`
	return regexp.MustCompile(pattern).MatchString(strings.ReplaceAll(f.File, `\`, "/"))
}

// OwnFrames returns the frames of a site's chain of inlined calls that lie in the user's own files. It splits them at
// the site's line: inner has what that line calls, and outer has its callers.
func OwnFrames(s sim.Site) (inner, outer []sim.Frame) {
	own := slices.DeleteFunc(slices.Clone(s.Chain), InToolkit)
	i := slices.Index(own, sim.Frame{File: s.File, Line: s.Line})
	if i < 0 {
		return own, nil
	}
	return own[:i], own[i+1:]
}
