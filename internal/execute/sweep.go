package execute

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/hopsim/hopsim/sm90"
	"github.com/hopsim/hopsim/workloads"
)

// gpuKey is the one name of a sweep of builds that is no macro.
const gpuKey = "gpu"

// Builds is the variants of a .cu file that a sweep compiles and runs. Each has macros of its own.
type Builds struct {
	// Options is what they share.
	Options
	// Inputs lists the files that the compiler reads, once Identify has run.
	Inputs []string
}

// with gives the options of one point, whose values are NAME=VALUE. A value of null leaves its macro undefined.
func (b *Builds) with(point []string) Options {
	o := b.Options
	o.NVCCFlags, o.KeepLaunches = slices.Clone(o.NVCCFlags), true
	for _, set := range point {
		switch name, value, _ := strings.Cut(set, "="); {
		case name == gpuKey:
			o.GPU = value
		case value != "null":
			if quoted := regexp.MustCompile(`^'(.*)'$`).FindStringSubmatch(value); quoted != nil {
				value = quoted[1]
			}
			// nvcc would take a bare comma to start another macro.
			o.NVCCFlags = append(o.NVCCFlags, "-D"+name+"="+strings.ReplaceAll(value, ",", `\,`))
		}
	}
	return o
}

// Identify gives a digest of all that decides the rows but the points' values. It refuses a macro that the source
// never names, since every build would be the same.
func (b *Builds) Identify(ctx context.Context, firstPoint []string) (string, error) {
	var err error
	o := b.with(firstPoint)
	b.Inputs, err = Dependencies(ctx, o)
	if err != nil {
		return "", err
	}
	var text []byte
	for _, path := range b.Inputs {
		data, err := os.ReadFile(path)
		if err != nil {
			return "", err
		}
		text = append(text, data...)
	}
	for _, set := range firstPoint {
		name, _, _ := strings.Cut(set, "=")
		switch {
		case name == gpuKey:
		case !regexp.MustCompile(`^[A-Za-z_]\w*$`).MatchString(name):
			return "", fmt.Errorf("--vary %s: a sweep of builds varies macros, and that is not the name of one", name)
		case !regexp.MustCompile(`\b` + name + `\b`).Match(text):
			return "", fmt.Errorf("--vary %s: neither %s nor its headers name that macro, so every build would be the same", name, o.Command[0])
		}
	}
	gpu, err := sm90.LoadPreset(o.GPU)
	if err != nil {
		return "", err
	}
	return fmt.Sprintf("%x %q %q %q %q %+v %v", sha256.Sum256(text), o.Command[1:], b.NVCCFlags, o.Kernels, o.Ignore, o.Run, gpu.Parameters()), nil
}

// RunPoint builds and runs one variant. What it prints is dropped, but for the line that says why it failed.
func (b *Builds) RunPoint(ctx context.Context, point []string) workloads.Outcome {
	o := b.with(point)
	var compiler, program lineFinder
	compiler.pattern = regexp.MustCompile(`\berror\b.*|"(\w+)" redefined`)
	o.CompilerOutput, o.Stdout, o.Stderr, o.Messages = &compiler, &program, &program, io.Discard
	record, err := Run(ctx, o)
	for _, line := range compiler.matches {
		name := compiler.pattern.FindStringSubmatch(line)[1]
		if name != "" && slices.ContainsFunc(point, func(set string) bool { return strings.HasPrefix(set, name+"=") }) {
			reason := fmt.Sprintf("the source defines %s itself, which overrides this value; put #ifndef %[1]s round its #define", name)
			return workloads.Outcome{Status: workloads.StatusIllegal, Reason: reason}
		}
	}
	switch i := slices.IndexFunc(compiler.matches, func(line string) bool { return !strings.Contains(line, "redefined") }); {
	case errors.Is(err, errNotCompiled) && i >= 0:
		return workloads.Outcome{Status: workloads.StatusIllegal, Reason: "it did not compile: " + compiler.matches[i]}
	case errors.Is(err, errNotCompiled):
		return workloads.Outcome{Status: workloads.StatusIllegal, Reason: "it did not compile: " + compiler.last}
	case err != nil:
		return workloads.Outcome{Status: workloads.StatusError, Reason: err.Error()}
	}
	for i := range record.Kernels {
		for j, f := range record.Kernels[i].Findings {
			record.Kernels[i].Findings[j] = withShortPaths(f)
		}
	}
	return record.Outcome(program.current())
}

// lineFinder keeps the last line that is written to it, and the first few that match a pattern.
type lineFinder struct {
	pattern *regexp.Regexp
	matches []string
	last    string
	partial []byte
	mu      sync.Mutex
}

func (f *lineFinder) Write(p []byte) (int, error) {
	const mostMatches, longestLine = 100, 300
	f.mu.Lock()
	defer f.mu.Unlock()
	for piece := range bytes.Lines(p) {
		f.partial = append(f.partial, piece[:min(len(piece), longestLine-len(f.partial))]...)
		if piece[len(piece)-1] != '\n' {
			break
		}
		f.last, f.partial = f.current(), f.partial[:0]
		if f.pattern != nil && len(f.matches) < mostMatches && f.pattern.MatchString(f.last) {
			f.matches = append(f.matches, f.last)
		}
	}
	return len(p), nil
}

// current is the line that is being written, or the one before if that is blank.
func (f *lineFinder) current() string { return cmp.Or(string(bytes.TrimSpace(f.partial)), f.last) }
