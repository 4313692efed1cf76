package lower

import (
	"regexp"
	"strings"

	"github.com/hopsim/hopsim/internal/ptx/syntax"
)

// asmStatements maps each line of an inline asm statement to the statement's first and last line, counted from 1.
type asmStatements map[int]struct{ first, last int }

func findAsmStatements(text string) asmStatements {
	if !strings.Contains(text, "asm") {
		return nil
	}
	opening := regexp.MustCompile(`\b(asm|__asm|__asm__)\s*(volatile|__volatile__)?\s*\(`)
	statements := asmStatements{}
	for line := 1; ; {
		at := opening.FindStringIndex(text)
		if at == nil {
			return statements
		}
		end := at[1] + closingParenthesis(text[at[1]:])
		first := line + strings.Count(text[:at[0]], "\n")
		last := first + strings.Count(text[at[0]:end], "\n")
		for inside := first; inside <= last; inside++ {
			statements[inside] = struct{ first, last int }{first, last}
		}
		text, line = text[end:], last
	}
}

// closingParenthesis finds the end of a list that is open at the start of some C++. It gives 0 if the statement ends first.
func closingParenthesis(text string) int {
	depth := 1
	for i := 0; i < len(text); i++ {
		switch rest := text[i:]; {
		case rest[0] == '"':
			for i++; i < len(text) && text[i] != '"'; i++ {
				i += bit(text[i] == '\\')
			}
		case strings.HasPrefix(rest, "//"):
			i += max(strings.Index(rest, "\n"), 0)
		case strings.HasPrefix(rest, "/*"):
			i += max(strings.Index(rest, "*/"), 0)
		case rest[0] == ';':
			return 0
		case rest[0] == '(':
			depth++
		case rest[0] == ')' && depth == 1:
			return i
		case rest[0] == ')':
			depth--
		}
	}
	return 0
}

// lineOfInstruction corrects the line that a compiler gives an instruction of an asm statement, which is that of the
// last operand that needed code. It gives the line that spells the most of the mnemonic, or else the same line.
func (f *sourceFile) lineOfInstruction(line int, in *syntax.Instruction) int {
	statement, ok := f.asm[line]
	if !ok {
		return line
	}
	parts := append([]string{in.Opcode}, in.Modifiers...)
	best, bestLength := line, spelledLength(f.lines[line-1], parts)
	for other := statement.first; other <= statement.last; other++ {
		if length := spelledLength(f.lines[other-1], parts); length > bestLength {
			best, bestLength = other, length
		}
	}
	return best
}

// spelledLength is how many of a mnemonic's parts, from the opcode on, begin a word of a line. A long mnemonic may be
// split over several string literals.
func spelledLength(line string, parts []string) (most int) {
	if !strings.Contains(line, parts[0]) {
		return 0
	}
	code, _, _ := strings.Cut(line, "//")
	code = strings.ReplaceAll(strings.ReplaceAll(code, `\n`, " "), `\t`, " ")
	words := strings.FieldsFunc(code, func(r rune) bool { return strings.ContainsRune(" \t\r\";{}", r) })
	for _, word := range words {
		spelled, n := strings.Split(word, "."), 0
		for n < min(len(spelled), len(parts)) && spelled[n] == parts[n] {
			n++
		}
		most = max(most, n)
	}
	return most
}
