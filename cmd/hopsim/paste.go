package main

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/hopsim/hopsim/reports"
)

// readText reads a file, or standard input for "-". It reads at most one byte more than limit, which is enough for the
// parser to see that the text is too long and say so.
func (a *app) readText(name string, limit int64) (string, error) {
	a.files.protect(name)
	r := a.stdin
	if name != "-" {
		f, err := os.Open(name)
		if err != nil {
			return "", err
		}
		defer f.Close()
		r = f
	}
	data, err := io.ReadAll(io.LimitReader(transform.NewReader(r, unicode.BOMOverride(unicode.UTF8.NewDecoder())), limit+1))
	return string(data), err
}

// textOrFile gives an operand itself, unless it is "-" or the name of a file.
func (a *app) textOrFile(operand string, limit int64) (string, error) {
	if operand == "-" || slices.Contains([]string{".cu", ".cuh", ".c", ".cc", ".cpp", ".h", ".hpp", ".txt", ".log"}, filepath.Ext(operand)) ||
		isFile(operand) && strings.ContainsAny(operand, "./") {
		return a.readText(operand, limit)
	}
	return operand, nil
}

// numberList reads "64,32", with any brackets and spaces. It gives nil for an empty text.
func numberList[N int64 | uint64 | uint32](flag, text string) (list []N, err error) {
	// A group of three digits that starts with 0, or that has no space before it where other entries do, is no entry.
	spacedAndNot := strings.Contains(text, ", ") && regexp.MustCompile(`\b\d{1,3},\d{3}\b`).MatchString(text)
	if spacedAndNot || regexp.MustCompile(`\d[, ]0\d\d\b`).MatchString(text) {
		return nil, fmt.Errorf("--%s %q seems to have thousands separators; leave them out, since commas separate its entries", flag, text)
	}
	for field := range strings.FieldsFuncSeq(text, func(r rune) bool { return strings.ContainsRune(", []{}()", r) }) {
		n, err := strconv.ParseUint(field, 10, 64)
		if err != nil || N(n) < 0 || uint64(N(n)) != n {
			return nil, fmt.Errorf("--%s needs whole numbers of 0 or more that fit its type, as in 64,32, not %q", flag, field)
		}
		list = append(list, N(n))
	}
	return list, nil
}

// show writes a result as JSON or as text.
func show[T any](w io.Writer, json bool, result T, text func(io.Writer, T) error) error {
	if json {
		return reports.JSON(w, result)
	}
	return text(w, result)
}

// answer shows a result, and turns one that is not ok into exit status 1.
func answer[T any](a *app, json bool, result T, text func(io.Writer, T) error, ok bool) error {
	a.keep(result)
	err := show(a.stdout, json, result, text)
	if err == nil && !ok {
		return errFault
	}
	return err
}
