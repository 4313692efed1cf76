package cexpr

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// span is a stretch of one of the texts.
type span struct {
	source   *string
	from, to int
}

func (s span) text() string {
	return strings.Join(strings.Fields((*s.source)[s.from:max(s.from, s.to)]), " ")
}

// line is 0 in a text of one line.
func (s span) line() int {
	if !strings.Contains(strings.TrimSpace(*s.source), "\n") {
		return 0
	}
	return 1 + strings.Count((*s.source)[:s.from], "\n")
}

// fail quotes the neighbourhood of the span, and points at its start.
func (s span) fail(format string, args ...any) {
	const margin = 45
	text := *s.source
	before := []rune(text[strings.LastIndexByte(text[:s.from], '\n')+1 : s.from])
	rest, _, _ := strings.Cut(text[s.from:], "\n")
	after := []rune(rest)
	before, after = before[max(0, len(before)-margin):], after[:min(len(after), margin)]
	quoted := strings.Map(func(r rune) rune {
		if unicode.IsGraphic(r) {
			return r
		}
		return ' '
	}, string(before)+string(after))
	message := fmt.Sprintf(format, args...)
	if line := s.line(); line > 0 {
		message = fmt.Sprintf("line %d: %s", line, message)
	}
	fail("%s\n  %s\n  %*s^", message, quoted, len(before), "")
}

// token is a word of C. The token that ends the input has an empty word.
type token struct {
	span
	word       string
	startsLine bool
}

func isLetter(c byte) bool { return c == '_' || 'a' <= c|0x20 && c|0x20 <= 'z' }
func isDigit(c byte) bool  { return '0' <= c && c <= '9' }
func isName(s string) bool { return s != "" && isLetter(s[0]) && wordLength(s) == len(s) }

// endsValue reports whether an operator can follow a word.
func endsValue(word string) bool { return word == ")" || isLetter(word[0]) || isDigit(word[0]) }

// lex splits text into tokens. In Mojo, // after a value divides.
func lex(text string, mojo bool) []token {
	var tokens []token
	startsLine := true
	for at := 0; at < len(text); {
		rest, here := text[at:], span{&text, at, at}
		r, size := utf8.DecodeRuneInString(rest)
		switch {
		case strings.HasPrefix(rest, "\\\n"), strings.HasPrefix(rest, "\\\r\n"):
			size = strings.IndexByte(rest, '\n') + 1
		case unicode.IsSpace(r):
			startsLine = startsLine || r == '\n'
		case strings.HasPrefix(rest, "//") && mojo && !startsLine && endsValue(tokens[len(tokens)-1].word):
			size = len(floorDivide)
			tokens = append(tokens, token{span{&text, at, at + size}, floorDivide, false})
		case strings.HasPrefix(rest, "//"), mojo && strings.HasPrefix(rest, "# "):
			if r == '/' && !startsLine && tokens[len(tokens)-1].word != "]" && !strings.ContainsAny(text, ";#") {
				here.fail("// starts a comment in C; to divide, write /")
			}
			comment, _, _ := strings.Cut(rest, "\n")
			size = len(comment)
		case strings.HasPrefix(rest, "/*"):
			comment, _, closed := strings.Cut(rest[2:], "*/")
			if !closed {
				here.fail("the comment has no end")
			}
			size = len(comment) + 4
		default:
			size = wordLength(rest)
			if size == 0 {
				here.fail("%q is no part of C", r)
			}
			tokens = append(tokens, token{span{&text, at, at + size}, rest[:size], startsLine})
			startsLine = false
		}
		at += size
	}
	return append(tokens, token{span{&text, len(text), len(text)}, "", true})
}

// wordLength measures the token at the start of s.
func wordLength(s string) int {
	number := isDigit(s[0]) || s[0] == '.' && len(s) > 1 && isDigit(s[1])
	switch {
	case number || isLetter(s[0]):
		n := 1
		for n < len(s) && (isLetter(s[n]) || isDigit(s[n]) || number && (s[n] == '.' || s[n] == '\'') ||
			!number && strings.HasPrefix(s[n:], "::") || s[n] == ':' && s[n-1] == ':') {
			n++
		}
		return n
	case s[0] == '"':
		if end := strings.IndexAny(s[1:], "\"\n"); end >= 0 && s[1+end] == '"' {
			return end + 2
		}
		return 0
	}
	for operator := range strings.FieldsSeq("<<= >>= << >> <= >= == != && || ++ -- += -= *= /= %= &= |= ^= ->") {
		if strings.HasPrefix(s, operator) {
			return len(operator)
		}
	}
	if strings.IndexByte("+-*/%&|^~!<>=?:;,.()[]{}#", s[0]) >= 0 {
		return 1
	}
	return 0
}

type macro struct {
	parameters []string // nil unless the macro is like a function
	body       []token
	fixed      bool // by -D
}

type preprocessor struct {
	macros map[string]macro
	made   int
	mojo   bool
}

// newPreprocessor takes the -D options. With bracket, it puts their values in parentheses.
func newPreprocessor(defines []string, bracket, mojo bool) *preprocessor {
	pp := &preprocessor{macros: map[string]macro{}, mojo: mojo}
	for _, d := range defines {
		name, body, ok := strings.Cut(d, "=")
		if !ok {
			body = "1"
		}
		if head, _, _ := strings.Cut(name, "("); !isName(strings.TrimSpace(head)) || len(d) > MaxBytes {
			fail("-D needs NAME=VALUE, not %.40q", d)
		}
		if bracket && len(lex(body, mojo)) > 2 {
			body = "(" + body + ")"
		}
		tokens := lex(name+" "+body, mojo)
		pp.define(tokens[:len(tokens)-1], true)
	}
	return pp
}

func (pp *preprocessor) define(line []token, fixed bool) {
	name, m := line[0], macro{body: line[1:], fixed: fixed}
	if len(line) > 1 && line[1].word == "(" && line[1].from == name.to {
		parameters, n := arguments(line[1:])
		m.parameters, m.body = []string{}, line[1+n:]
		for _, p := range parameters {
			if len(p) != 1 || !isName(p[0].word) {
				name.fail("the parameters of a macro must be names")
			}
			m.parameters = append(m.parameters, p[0].word)
		}
	}
	if fixed || !pp.macros[name.word].fixed {
		pp.macros[name.word] = m
	}
}

// run obeys the directives in text and expands its macros.
func (pp *preprocessor) run(text string) []token {
	var out []token
	for rest := lex(text, pp.mojo); ; {
		i := slices.IndexFunc(rest, func(t token) bool { return t.word == "#" && t.startsLine })
		if i < 0 {
			return append(out, pp.expand(rest, nil, 0)...)
		}
		out = append(out, pp.expand(rest[:i], nil, 0)...)
		end := i + 1 + slices.IndexFunc(rest[i+1:], func(t token) bool { return t.startsLine })
		switch line := rest[i+1 : end]; {
		case len(line) == 0, line[0].word == "pragma", line[0].word == "include":
		case len(line) > 1 && line[0].word == "define":
			pp.define(line[1:], false)
		default:
			line[0].fail("#%s is not supported; keep only the lines that apply", line[0].word)
		}
		rest = rest[end:]
	}
}

// expand replaces the macros in tokens. open lists the macros that are being expanded, which C does not expand again.
func (pp *preprocessor) expand(tokens []token, open []string, depth int) []token {
	var out []token
	for i := 0; i < len(tokens); i++ {
		use := tokens[i]
		pp.made++
		if pp.made > maxTokens || depth > maxDepth {
			use.fail("macros expand past the limit of %d tokens or %d levels", maxTokens, maxDepth)
		}
		m, ok := pp.macros[use.word]
		called := i+1 < len(tokens) && tokens[i+1].word == "("
		if !ok || slices.Contains(open, use.word) || m.parameters != nil && !called {
			out = append(out, use)
			continue
		}
		var args [][]token
		if m.parameters != nil {
			var n int
			args, n = arguments(tokens[i+1:])
			if len(args) != len(m.parameters) {
				use.fail("%s takes %d arguments, not %d", use.word, len(m.parameters), len(args))
			}
			i += n
			use.to = tokens[i].to
		}
		var body []token
		for _, t := range m.body {
			if k := slices.Index(m.parameters, t.word); k >= 0 {
				body = append(body, pp.expand(args[k], open, depth+1)...)
			} else {
				body = append(body, t)
			}
		}
		for k := range body {
			body[k].span, body[k].startsLine = use.span, k == 0 && use.startsLine
		}
		out = append(out, pp.expand(body, append(slices.Clip(open), use.word), depth+1)...)
	}
	return out
}

// arguments splits the parenthesised list that tokens start with, and counts its tokens.
func arguments(tokens []token) (args [][]token, n int) {
	depth, start := 0, 1
	for i, t := range tokens {
		switch {
		case t.word == "(":
			depth++
		case t.word == ")" && i == 1:
			return nil, 2
		case t.word == ")" && depth == 1:
			return append(args, tokens[start:i]), i + 1
		case t.word == ")":
			depth--
		case t.word == "," && depth == 1:
			args, start = append(args, tokens[start:i]), i+1
		}
	}
	tokens[0].fail("this ( is never closed")
	return nil, 0
}
