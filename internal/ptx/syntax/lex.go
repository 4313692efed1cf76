package syntax

import (
	"fmt"
	"strings"
	"unicode/utf8"
)

type tokenKind uint8

const (
	end       tokenKind = iota
	word                // an identifier or an opcode
	directive           // a dot and what follows it; the text leaves the dot out
	number
	quoted // the text leaves the quotes out
	punctuation
)

type token struct {
	kind         tokenKind
	text         string
	offset, line int
}

func (t token) String() string {
	switch t.kind {
	case end:
		return "the end of the file"
	case directive:
		return fmt.Sprintf("%.60q", "."+t.text)
	}
	return fmt.Sprintf("%.60q", t.text)
}

// lexer holds one token of look-ahead.
type lexer struct {
	name, src string
	pos, line int
	tok       token
	// previousEnd is the offset after the token before tok.
	previousEnd int
}

// failure carries an error from any depth up to Parse.
type failure struct{ err error }

func (l *lexer) fail(at token, format string, args ...any) {
	column := at.offset - strings.LastIndexByte(l.src[:at.offset], '\n')
	panic(failure{fmt.Errorf("%s:%d:%d: %s", l.name, at.line, column, fmt.Sprintf(format, args...))})
}

func isDigit(c byte) bool  { return c-'0' < 10 }
func isFollow(c byte) bool { return (c|0x20)-'a' < 26 || isDigit(c) || c == '_' || c == '$' }
func isSpace(c byte) bool  { return c == ' ' || c-'\t' < 5 }

func (l *lexer) at(i int) byte {
	if i < len(l.src) {
		return l.src[i]
	}
	return 0
}

func (l *lexer) here() token { return token{offset: l.pos, line: l.line} }

func (l *lexer) follow(i int) int {
	for i < len(l.src) && isFollow(l.src[i]) {
		i++
	}
	return i
}

// next returns the current token and reads another.
func (l *lexer) next() token {
	current := l.tok
	l.previousEnd = l.pos
	l.skipBlank()
	t := l.here()
	c, after := l.at(l.pos), l.at(l.pos+1)
	start, stop := l.pos, l.pos+1
	switch {
	case l.pos == len(l.src):
		stop = start
	case isDigit(c), c == '.' && l.startsFraction():
		t.kind, stop = number, l.numberEnd()
	case isFollow(c), c == '%' && isFollow(after):
		t.kind, stop = word, l.follow(stop)
	case c == '.' && isFollow(after):
		t.kind, start, stop = directive, stop, l.follow(stop)
		for l.at(stop) == ':' && l.at(stop+1) == ':' {
			stop = l.follow(stop + 2)
		}
	case c == '"':
		t.kind, start, stop = quoted, stop, l.quoteEnd()
	default:
		t.kind, stop = punctuation, l.punctuationEnd()
	}
	t.text, l.pos = l.src[start:stop], stop
	if t.kind == quoted {
		l.pos++
	}
	l.tok = t
	return current
}

func (l *lexer) skipBlank() {
	for l.pos < len(l.src) {
		switch c := l.src[l.pos]; {
		case c == '\n':
			l.line++
			l.pos++
		case isSpace(c), c == 0: // NVRTC ends its text with a NUL.
			l.pos++
		case c == '/' && l.at(l.pos+1) == '/':
			l.pos += len(restOfLine(l.src[l.pos:]))
		case c == '/' && l.at(l.pos+1) == '*':
			comment, _, closed := strings.Cut(l.src[l.pos+2:], "*/")
			if !closed {
				l.fail(l.here(), "this comment has no */")
			}
			l.line += strings.Count(comment, "\n")
			l.pos += len(comment) + 4
		default:
			return
		}
	}
}

func restOfLine(s string) string {
	line, _, _ := strings.Cut(s, "\n")
	return line
}

// startsFraction reports whether a dot begins a number, as in .5, and not a modifier, as in .5d.
func (l *lexer) startsFraction() bool {
	if l.pos > 0 && isFollow(l.src[l.pos-1]) || !isDigit(l.at(l.pos+1)) {
		return false
	}
	return strings.Trim(l.src[l.pos+1:l.follow(l.pos+1)], "0123456789eE") == ""
}

func (l *lexer) numberEnd() int {
	i := l.follow(l.pos)
	if strings.IndexByte("xXfFdDbB", l.at(l.pos+1)) >= 0 && l.src[l.pos] == '0' {
		return i
	}
	if l.at(i) == '.' {
		i = l.follow(i + 1)
	}
	if l.src[i-1]|0x20 == 'e' && (l.at(i) == '+' || l.at(i) == '-') {
		i = l.follow(i + 1)
	}
	return i
}

func (l *lexer) quoteEnd() int {
	for i := l.pos + 1; i < len(l.src) && l.src[i] != '\n'; i++ {
		switch {
		case l.src[i] == '"':
			return i
		case l.src[i] == '\\' && l.at(i+1) != '\n':
			i++
		}
	}
	l.fail(l.here(), "this string has no closing quote")
	return 0
}

func (l *lexer) punctuationEnd() int {
	switch l.src[l.pos:min(l.pos+2, len(l.src))] {
	case "<<", ">>", "<=", ">=", "==", "!=", "&&", "||":
		return l.pos + 2
	}
	switch c := l.src[l.pos]; {
	case c == '#':
		l.fail(l.here(), "a preprocessor line: hopsim reads PTX as a compiler writes it, with macros expanded")
	case c < ' ' || c > '~':
		r, _ := utf8.DecodeRuneInString(l.src[l.pos:])
		l.fail(l.here(), "the character %+q is not allowed outside comments and strings", r)
	}
	return l.pos + 1
}

func (l *lexer) is(text string) bool { return l.tok.kind == punctuation && l.tok.text == text }

func (l *lexer) accept(text string) bool {
	found := l.is(text)
	if found {
		l.next()
	}
	return found
}

func (l *lexer) acceptDirective(name string) bool {
	found := l.tok.kind == directive && l.tok.text == name
	if found {
		l.next()
	}
	return found
}

func (l *lexer) expect(text string) {
	if !l.accept(text) {
		l.fail(l.tok, "expected %q, found %v", text, l.tok)
	}
}

// take returns the current token, which must be of the given kind.
func (l *lexer) take(kind tokenKind, what string) token {
	if l.tok.kind != kind {
		l.fail(l.tok, "expected %s, found %v", what, l.tok)
	}
	return l.next()
}

// skipPast drops tokens up to and including a punctuation mark.
func (l *lexer) skipPast(text string) {
	for l.tok.kind != end && !l.is(text) {
		l.next()
	}
	l.expect(text)
}

// skipSection drops a debug section, whose opening brace is the current token, without making tokens of it.
func (l *lexer) skipSection() {
	if !l.is("{") {
		l.expect("{")
	}
	for ; l.pos < len(l.src); l.pos++ {
		switch l.src[l.pos] {
		case '\n':
			l.line++
		case '"':
			l.pos = l.quoteEnd()
		case '/':
			from := l.pos
			l.skipBlank()
			l.pos = max(from, l.pos-1)
		case '}':
			l.pos++
			l.next()
			return
		}
	}
	l.fail(l.tok, "this section has no closing brace: is the file cut short?")
}

// oneLine drops the comments from a statement and leaves one space for each run of blanks.
func oneLine(statement string) string {
	out := make([]byte, 0, 128)
	l := lexer{src: statement}
	for l.pos < len(statement) {
		if c := statement[l.pos]; c <= ' ' || c == '/' {
			from := l.pos
			l.skipBlank()
			if l.pos > from {
				out = append(out, ' ')
				continue
			}
		}
		out = append(out, statement[l.pos])
		l.pos++
	}
	return string(out)
}
