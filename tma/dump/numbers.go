package dump

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

// groupMarks are the thousands separators, other than the comma and the space, that locales put in a stream's numbers.
const groupMarks = ".'’_\u202f\u2009"

// ParseAddress reads a pointer as programs print it. It is hexadecimal if it has 0x or a letter, or has the 16 digits
// of Windows, and otherwise decimal. Thousands separators are ignored.
func ParseAddress(text string) (uint64, error) {
	if text == "(nil)" {
		return 0, nil
	}
	digits := strings.Map(func(r rune) rune {
		if r == ',' || strings.ContainsRune(groupMarks, r) {
			return -1
		}
		return r
	}, strings.ToLower(text))
	digits, isHex := strings.CutPrefix(digits, "0x")
	base := 10
	if isHex || len(digits) == 16 || strings.ContainsAny(digits, "abcdef") {
		base = 16
	}
	n, err := strconv.ParseUint(digits, base, 64)
	if err != nil {
		return 0, fmt.Errorf("%q is not an address of up to 64 bits", text)
	}
	return n, nil
}

func countDigits(s string) int { return len(s) - len(strings.TrimLeft(s, "0123456789")) }

// ungroup removes each of the marks that stands between a digit and exactly three more.
func ungroup(text, marks string) string {
	var out strings.Builder
	for i, r := range text {
		_, size := utf8.DecodeRuneInString(text[i:])
		if !strings.ContainsRune(marks, r) || i == 0 || countDigits(text[i-1:i]) == 0 || countDigits(text[i+size:]) != 3 {
			out.WriteRune(r)
		}
	}
	return out.String()
}

// splitList gives the entries of a printed array, without their thousands separators. If commas alone separate the
// entries, only their number can tell which commas do. lengths are the numbers to try, the likeliest first.
func splitList(text string, lengths []int) ([]string, error) {
	text = ungroup(text, groupMarks)
	if strings.ContainsAny(text, "([{") {
		text = ungroup(text, " ")
	}
	text = strings.Trim(text, "([{}]) \t")
	spaced := strings.ContainsAny(text, " \t")
	if spaced {
		text = ungroup(text, ",")
	}
	pieces := strings.FieldsFunc(text, func(r rune) bool { return strings.ContainsRune(", \t", r) })
	if spaced || slices.ContainsFunc(pieces, func(piece string) bool { return countDigits(strings.TrimPrefix(piece, "-")) > 3 }) {
		return pieces, nil
	}
	for _, length := range lengths {
		switch found := readings(pieces, length); len(found) {
		case 1:
			return found[0], nil
		case 2:
			return nil, fmt.Errorf("has thousands separators, and could be %s, or %s; take them out", strings.Join(found[0], " "), strings.Join(found[1], " "))
		}
	}
	if len(pieces) > maxRank || slices.ContainsFunc(pieces, hasLeadingZero) {
		return nil, errors.New("has too many entries; if it has thousands separators, take them out")
	}
	return pieces, nil
}

func hasLeadingZero(digits string) bool { return len(digits) > 1 && digits[0] == '0' }

// readings gives up to two ways to join pieces into length numbers, where each later piece of a number has three digits.
func readings(pieces []string, length int) (found [][]string) {
	const maxGroups = 7 // of a 64-bit number
	switch {
	case length == 0 && len(pieces) == 0:
		return [][]string{nil}
	case length > maxRank+1 || len(pieces) < length || len(pieces) > maxGroups*length || hasLeadingZero(pieces[0]):
		return nil
	}
	for n := 1; n <= min(len(pieces), maxGroups); n++ {
		if n > 1 && (countDigits(pieces[n-1]) != 3 || pieces[0] == "0") {
			break
		}
		for _, rest := range readings(pieces[n:], length-1) {
			found = append(found, append([]string{strings.Join(pieces[:n], "")}, rest...))
			if len(found) == 2 {
				return found
			}
		}
	}
	return found
}
