package lower

import (
	"slices"
	"strconv"
	"strings"

	"github.com/hopsim/hopsim/internal/ptx/syntax"
	"github.com/hopsim/hopsim/sim"
)

// sites finds the user's own line behind each instruction.
type sites struct {
	ptxFile string
	own     ownFrames
	read    func(file string) []byte
	files   map[string]*sourceFile
	list    []sim.Site
	known   map[string]int32
	// lastOwn is the latest position in the entry's file that missingCaller has seen.
	lastOwn []sim.Frame
}

// sourceFile is a file that the line tables name. It has no lines if it could not be read.
type sourceFile struct {
	lines []string
	asm   asmStatements
}

func newSites(ptxFile string, own ownFrames, read func(file string) []byte) sites {
	return sites{ptxFile: ptxFile, own: own, read: read, files: map[string]*sourceFile{}, known: map[string]int32{}}
}

// index gives the site of an instruction: its own frame or, without line tables, its PTX.
func (s *sites) index(in *syntax.Instruction, callSite []sim.Frame) int32 {
	chain := slices.Concat(in.Frames, callSite)
	own := s.own.choose(chain)
	var key []byte
	if len(chain) == 0 {
		key = strconv.AppendInt(key, int64(in.Line), 10)
	} else if own == 0 {
		chain[0].Line = s.file(chain[0].File).lineOfInstruction(chain[0].Line, in)
	}
	for _, f := range chain {
		key = append(strconv.AppendInt(append(append(key, f.File...), ':'), int64(f.Line), 10), '\n')
	}
	if i, ok := s.known[string(key)]; ok {
		return i
	}
	site := sim.Site{File: s.ptxFile, Line: in.Line, Text: in.Text}
	if len(chain) > 0 {
		site = sim.Site{File: chain[own].File, Line: chain[own].Line, Text: s.text(chain[own])}
		if len(chain) > 1 {
			site.Chain = chain
		}
	}
	s.known[string(key)], s.list = int32(len(s.list)), append(s.list, site)
	return int32(len(s.list) - 1)
}

// missingCaller is given the entry's instructions in order. Some compilers, clang 19 among them, do not say where
// code from a header was inlined; the last line of the entry's file before it then stands for the call.
func (s *sites) missingCaller(in *syntax.Instruction) []sim.Frame {
	if len(in.Frames) == 0 {
		return nil
	}
	if i := slices.IndexFunc(in.Frames, func(f sim.Frame) bool { return f.File == s.own.entryFile }); i >= 0 {
		s.lastOwn = in.Frames[i:]
		return nil
	}
	return s.lastOwn
}

func (s *sites) file(name string) *sourceFile {
	if s.files[name] == nil {
		s.files[name] = &sourceFile{}
		if s.read != nil {
			text := string(s.read(name))
			s.files[name] = &sourceFile{strings.Split(text, "\n"), findAsmStatements(text)}
		}
	}
	return s.files[name]
}

func (s *sites) text(f sim.Frame) string {
	lines := s.file(f.File).lines
	if f.Line < 1 || f.Line > len(lines) {
		return ""
	}
	return strings.TrimSpace(lines[f.Line-1])
}
