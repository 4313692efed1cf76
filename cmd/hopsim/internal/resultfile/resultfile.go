// Package resultfile reads the JSON that `hopsim run --json` and `hopsim exec --report` have stored.
package resultfile

import (
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"regexp"
	"strconv"
	"strings"

	"github.com/hopsim/hopsim/workloads"
)

// MaxBytes is the size of the largest file.
const MaxBytes = 256 << 20

// HowToStore ends a message about a file that is no result.
const HowToStore = "store one with hopsim run SPEC --json > FILE, or hopsim exec --report FILE PROGRAM"

// Recognizes reports whether hopsim wrote the text as JSON, even if it has been damaged since.
func Recognizes(text string) bool { return regexp.MustCompile(`"schema"\s*:\s*\d`).MatchString(text) }

// Parse returns the result in a file. Of a program's launches it returns the one that kernel picks: by a pattern for the
// kernel's name, or by its number from 1. With only one launch, kernel may be empty.
func Parse(text, kernel string) (*workloads.Result, error) {
	if len(text) > MaxBytes {
		return nil, fmt.Errorf("it is larger than the limit of %d MiB", MaxBytes>>20)
	}
	var outline struct {
		Schema         int
		Time, Launches json.RawMessage
	}
	if err := decode(text, &outline); err != nil {
		return nil, err
	}
	var r *workloads.Result
	var err error
	switch {
	case outline.Schema > workloads.Schema:
		err = fmt.Errorf("it has schema %d, and this hopsim reads only %d; use a newer one", outline.Schema, workloads.Schema)
	case outline.Time != nil:
		err = decode(text, &r)
	case outline.Launches != nil:
		r, err = parseLaunch(text, kernel)
	default:
		err = errors.New("it is not the result of a run, but of another command, such as sweep or tune; " + HowToStore)
	}
	if err == nil && r.Spec == nil {
		err = errors.New("the result lacks its spec; " + HowToStore)
	}
	return r, err
}

// decode is json.Unmarshal, with errors that give a line.
func decode(text string, into any) error {
	err := json.Unmarshal([]byte(text), into)
	lineAt := func(offset int64) int { return 1 + strings.Count(text[:max(offset-1, 0)], "\n") }
	if bad, ok := errors.AsType[*json.SyntaxError](err); ok {
		return fmt.Errorf("line %d: %w; the file is cut short, or holds other text beside one result", lineAt(bad.Offset), err)
	}
	if bad, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return fmt.Errorf("line %d: a result has no %s here", lineAt(bad.Offset), bad.Value)
	}
	return err
}

func parseLaunch(text, kernel string) (*workloads.Result, error) {
	var program workloads.ProgramResult
	if err := decode(text, &program); err != nil {
		return nil, err
	}
	var picked []*workloads.Result
	var list strings.Builder
	for i, l := range program.Launches {
		if l.Result == nil || l.Spec == nil {
			return nil, fmt.Errorf("launch %d lacks its result", i+1)
		}
		fmt.Fprintf(&list, "\n  %d  %.80q, grid %v, block %v", i+1, l.Kernel, l.Spec.Grid, l.Spec.Block)
		matches, err := matchesKernel(kernel, l)
		if err != nil {
			return nil, fmt.Errorf("--kernel %q: %w", kernel, err)
		}
		if kernel == "" || kernel == strconv.Itoa(i+1) || matches {
			l.Spec.Entry = l.Kernel // It reads better than the mangled name.
			picked = append(picked, l.Result)
		}
	}
	switch {
	case len(program.Launches) == 0:
		return nil, errors.New("the program launched no kernel")
	case len(picked) == 0:
		return nil, fmt.Errorf("--kernel %q is none of its launches:%s", kernel, &list)
	case len(picked) > 1:
		return nil, fmt.Errorf("it has several launches; pick one by its name or number with --kernel:%s", &list)
	}
	return picked[0], nil
}

// matchesKernel tries a pattern on a kernel's name: whole, without its template arguments, and mangled.
func matchesKernel(pattern string, l workloads.ProgramLaunch) (bool, error) {
	bare, _, _ := strings.Cut(l.Kernel, "<")
	for _, name := range []string{l.Kernel, bare, l.Spec.Entry} {
		if matches, err := path.Match(pattern, name); matches || err != nil {
			return matches, err
		}
	}
	return false, nil
}
