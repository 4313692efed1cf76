package syntax

import (
	"strconv"
	"strings"

	"github.com/hopsim/hopsim/sim"
)

// maxFrames bounds a chain of inlined calls. A longer one keeps its innermost frame and its outermost ones.
const maxFrames = 48

// position is the three numbers of a .loc.
type position struct{ file, line, column int }

// location is a source line and the call that it was inlined at.
type location struct {
	// A location from a comment has a name in place of a file number.
	file, line int
	name       string
	caller     *location
	depth      int
}

// lineTable follows .loc directives. Compilers put .file last, so frames get their names at the end.
type lineTable struct {
	files    map[int]string
	firstUse map[int]token
	interned map[location]*location
	// latest holds the last .loc at each position in this function, which is what inlined_at refers to.
	latest  map[position]*location
	current *location
	// chains holds the frames that instructions share, and shared those of current.
	chains  map[*location][]sim.Frame
	shared  []sim.Frame
	sources map[*Function]*location
}

func newLineTable() lineTable {
	return lineTable{
		files: map[int]string{}, firstUse: map[int]token{}, interned: map[location]*location{},
		latest: map[position]*location{}, chains: map[*location][]sim.Frame{}, sources: map[*Function]*location{},
	}
}

func (t *lineTable) startFunction() {
	t.latest, t.current, t.shared = map[position]*location{}, nil, nil
}

// inline returns l as called from caller. Compilers use line 0 for code that has no source line, so such a frame is left out.
func (t *lineTable) inline(l location, caller *location) *location {
	if l.line == 0 {
		return caller
	}
	if caller != nil && caller.depth == maxFrames {
		caller = caller.caller
	}
	l.caller, l.depth = caller, 1
	if caller != nil {
		l.depth += caller.depth
	}
	found := t.interned[l]
	if found == nil {
		found = new(l)
		t.interned[l] = found
	}
	return found
}

// frames returns the slice that nameFiles fills in for the current location.
func (t *lineTable) frames() []sim.Frame {
	if t.shared == nil && t.current != nil {
		t.shared = t.chains[t.current]
		if t.shared == nil {
			t.shared = make([]sim.Frame, t.current.depth)
			t.chains[t.current] = t.shared
		}
	}
	return t.shared
}

// file reads `.file 1 "name"`, which may have a folder before the name, and a time and a size after it.
func (p *parser) file() {
	index := p.count("a file number")
	name := unescape(p.take(quoted, "a file name").text)
	if p.tok.kind == quoted {
		folder := name
		name = unescape(p.next().text)
		if folder != "" && !strings.HasPrefix(name, "/") {
			name = folder + "/" + name
		}
	}
	for p.accept(",") {
		p.take(number, "a number")
	}
	p.lines.files[index] = name
}

// unescape undoes \\, \" and octal escapes. Any other backslash is part of a Windows path.
func unescape(s string) string {
	var out []byte
	for i := 0; i < len(s); i++ {
		c := s[i]
		if c == '\\' && i+1 < len(s) {
			if n, err := strconv.ParseUint(s[i+1:min(i+4, len(s))], 8, 8); err == nil && n >= 0x80 {
				c, i = byte(n), i+3
			} else if s[i+1] == '\\' || s[i+1] == '"' {
				c, i = s[i+1], i+1
			}
		}
		out = append(out, c)
	}
	return string(out)
}

func (p *parser) position(at token) position {
	pos := position{p.count("a file number"), p.count("a line"), p.count("a column")}
	if _, found := p.lines.firstUse[pos.file]; !found && pos.line != 0 {
		p.lines.firstUse[pos.file] = at
	}
	return pos
}

func (p *parser) loc(at token) {
	t := &p.lines
	pos := p.position(at)
	var caller *location
	for p.accept(",") {
		switch key := p.take(word, "function_name or inlined_at"); key.text {
		case "function_name":
			p.next()
			p.offset()
		case "inlined_at":
			call := p.position(at)
			caller = t.latest[call]
			if caller == nil {
				caller = t.inline(location{file: call.file, line: call.line}, nil)
			}
		default:
			p.fail(key, "expected function_name or inlined_at, found %v", key)
		}
	}
	if named := t.commentCallers(restOfLine(p.src[p.previousEnd:p.tok.offset])); named != nil {
		caller = named
	}
	here := t.inline(location{file: pos.file, line: pos.line}, caller)
	t.latest[pos] = here
	if pos.line == 0 {
		return
	}
	t.current, t.shared = here, nil
	if p.function != nil && t.sources[p.function] == nil {
		for here.caller != nil {
			here = here.caller
		}
		t.sources[p.function] = here
	}
}

// commentCallers reads the callers from LLVM's comment, as in `// f.py:1:2 @[ g.py:3:4 @[ h.py:5 ] ]`.
func (t *lineTable) commentCallers(comment string) (caller *location) {
	comment = strings.TrimRight(comment, " ]\r\t")
	for {
		i := strings.LastIndex(comment, " @[ ")
		if i < 0 {
			return caller
		}
		name, line := cutNumber(comment[i+4:])
		if file, n := cutNumber(name); file != name {
			name, line = file, n
		}
		caller, comment = t.inline(location{file: -1, name: name, line: line}, caller), comment[:i]
	}
}

// cutNumber splits "a:1". Without a number it returns s and 0.
func cutNumber(s string) (string, int) {
	i := strings.LastIndexByte(s, ':')
	n, err := strconv.ParseUint(s[i+1:], 10, 31)
	if i < 0 || err != nil {
		return s, 0
	}
	return s[:i], int(n)
}

// nameFiles fills in every frame, now that all .file directives have been read.
func (p *parser) nameFiles() {
	t := &p.lines
	missing := token{offset: len(p.src)}
	for index, at := range t.firstUse {
		if _, found := t.files[index]; !found && at.offset < missing.offset {
			missing = at
		}
	}
	if missing.offset < len(p.src) {
		p.fail(missing, "no .file has the number that this .loc uses: is the file cut short?")
	}
	// Comments give base names. Of two files with one base name, the first is taken.
	byBase := map[string]int{}
	for index, name := range t.files {
		base := name[strings.LastIndexAny(name, `/\`)+1:]
		if other, found := byBase[base]; !found || index < other {
			byBase[base] = index
		}
	}
	frame := func(l *location) sim.Frame {
		index, found := l.file, true
		if index < 0 {
			index, found = byBase[l.name]
		}
		if !found {
			return sim.Frame{File: l.name, Line: l.line}
		}
		return sim.Frame{File: t.files[index], Line: l.line}
	}
	for l, frames := range t.chains {
		for i := range frames {
			frames[i], l = frame(l), l.caller
		}
	}
	for f, l := range t.sources {
		f.Source = frame(l)
	}
}
