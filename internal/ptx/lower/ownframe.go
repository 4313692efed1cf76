package lower

import (
	"path"
	"slices"
	"strings"

	"github.com/hopsim/hopsim/internal/ptx/syntax"
	"github.com/hopsim/hopsim/sim"
)

// ownFrames chooses, of the inlined calls that lead to an instruction, the one to which it is charged.
type ownFrames struct {
	// globs are the user's choice of files.
	globs     []string
	entryFile string
	// lines has the lines that the kernel uses of each file, if its entry lies in a header.
	lines map[string]map[int]bool
}

// A file of which a kernel uses at most wrapperLines only passes a call on. One with at least partLines is a part of the
// kernel, such as its main loop, and not a single operation.
const wrapperLines, partLines = 4, 10

func newOwnFrames(entry *syntax.Function, globs []string) ownFrames {
	o := ownFrames{globs: globs, entryFile: entry.Source.File}
	if !isHeader(o.entryFile) {
		return o
	}
	o.lines = map[string]map[int]bool{}
	for i := range entry.Body {
		for _, f := range entry.Body[i].Frames {
			if o.lines[f.File] == nil {
				o.lines[f.File] = map[int]bool{}
			}
			o.lines[f.File][f.Line] = true
		}
	}
	return o
}

// choose gives an index into a chain, which has the innermost frame first. It is the innermost frame in the first of:
//
//  1. The files that the user has named.
//  2. Any file that is no header, if the entry lies in one: the user's code inside a library's kernel.
//  3. A library's part of the kernel, if the entry only wraps it.
//  4. The entry's file.
func (o *ownFrames) choose(chain []sim.Frame) int {
	if i := slices.IndexFunc(chain, func(f sim.Frame) bool { return MatchesAny(o.globs, f.File) }); i >= 0 {
		return i
	}
	file := o.entryFile
	if o.lines != nil {
		if i := slices.IndexFunc(chain, func(f sim.Frame) bool { return !isHeader(f.File) }); i >= 0 {
			return i
		}
		if len(o.lines[file]) <= wrapperLines {
			file = o.partOf(chain)
		}
	}
	if i := slices.IndexFunc(chain, func(f sim.Frame) bool { return f.File == file }); i >= 0 {
		return i
	}
	return len(chain) - 1
}

// partOf gives the file of a wrapped kernel's body or, if the chain goes on to a large file of the same library, that one.
func (o *ownFrames) partOf(chain []sim.Frame) string {
	body := o.entryFile
	for _, f := range slices.Backward(chain) {
		switch {
		case f.File == body || f.File == o.entryFile:
		case body == o.entryFile:
			body = f.File
		case !inOneLibrary(body, f.File):
			return body
		case len(o.lines[f.File]) >= partLines:
			return f.File
		}
	}
	return body
}

// inOneLibrary reports whether a file lies near its caller, and no deeper: gemm/kernel/a.h and epilogue/collective/b.h do.
func inOneLibrary(caller, file string) bool {
	const nearLevels = 3
	a, b := strings.Split(slashed(caller), "/"), strings.Split(slashed(file), "/")
	shared := max(len(a)-nearLevels, 0)
	return len(a) == len(b) && slices.Equal(a[:shared], b[:shared])
}

func slashed(file string) string { return path.Clean(strings.ReplaceAll(file, `\`, "/")) }

// isHeader reports whether a file is a C++ header. Those of the standard library have no extension.
func isHeader(file string) bool {
	return slices.Contains([]string{"", ".h", ".hh", ".hpp", ".hxx", ".cuh", ".inl", ".inc", ".tcc"}, path.Ext(path.Base(slashed(file))))
}

// MatchesAny reports whether any of some patterns matches a file's path, or an end of it that starts after a slash.
func MatchesAny(globs []string, file string) bool {
	for _, glob := range globs {
		for rest, more := slashed(file), true; more; _, rest, more = strings.Cut(rest, "/") {
			if matches, _ := path.Match(glob, rest); matches {
				return true
			}
		}
	}
	return false
}
