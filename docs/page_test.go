package docs

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"mvdan.cc/sh/v3/syntax"
)

const root = ".."

// page is a Markdown file, as prose and fenced blocks in turn.
type page struct {
	path  string
	parts []part
}

// part is a fenced block without its fences, or prose if fence is empty.
type part struct {
	fence string
	lines []string
}

func (p part) language() string {
	language, _, _ := strings.Cut(strings.TrimLeft(p.fence, "`"), " ")
	return language
}

// pages reads the README and every page under docs. It walks the whole module, which also tells
// go test that a cached result is stale once any source file changes.
func pages(t *testing.T) []page {
	var all []page
	require.NoError(t, fs.WalkDir(os.DirFS(root), ".", func(path string, d fs.DirEntry, err error) error {
		if (path == ".git" || path == "node_modules") && d.IsDir() {
			return fs.SkipDir
		}
		if path == "README.md" || strings.HasPrefix(path, "docs/") && strings.HasSuffix(path, ".md") {
			all = append(all, readPage(t, filepath.Join(root, path)))
		}
		return err
	}))
	return all
}

func readPage(t *testing.T, path string) page {
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	parts := []part{{}}
	for _, line := range splitLines(string(text)) {
		last := &parts[len(parts)-1]
		switch {
		case !strings.HasPrefix(line, "```"):
			last.lines = append(last.lines, line)
		case last.fence == "":
			parts = append(parts, part{fence: line})
		default:
			parts = append(parts, part{})
		}
	}
	require.Empty(t, parts[len(parts)-1].fence, "%s ends inside a block", path)
	return page{path, parts}
}

func (p page) name() string { return strings.TrimPrefix(filepath.ToSlash(p.path), root+"/") }

func (p page) String() string {
	var lines []string
	for _, part := range p.parts {
		if part.fence == "" {
			lines = append(lines, part.lines...)
		} else {
			lines = slices.Concat(lines, []string{part.fence}, part.lines, []string{"```"})
		}
	}
	return joinLines(lines)
}

// prose is the page's text outside its blocks.
func (p page) prose() string {
	var text string
	for _, part := range p.parts {
		if part.fence == "" {
			text += joinLines(part.lines)
		}
	}
	return text
}

func withoutCode(prose string) string {
	return regexp.MustCompile("`[^`\n]*`").ReplaceAllString(prose, "")
}

// fileName is the name in a block's first line, if that is a comment with nothing else in it.
func (p part) fileName() string {
	if m := regexp.MustCompile(`\A(?:#|//) ([\w-]+\.\w+)\n`).FindStringSubmatch(joinLines(p.lines)); m != nil {
		return m[1]
	}
	return ""
}

// step is a command of a block, and the output shown after it.
type step struct {
	command string
	shown   []string
}

// steps splits an sh or console block. A command goes on for as many lines as the shell would read.
func (p part) steps() []step {
	var steps []step
	open := false
	for _, line := range p.lines {
		command, prompted := strings.CutPrefix(line, "$ ")
		switch {
		case open:
			steps[len(steps)-1].command += "\n" + line
		case prompted || p.language() != "console" || len(steps) == 0:
			steps = append(steps, step{command: command})
		default:
			steps[len(steps)-1].shown = append(steps[len(steps)-1].shown, line)
			continue
		}
		_, err := parse(steps[len(steps)-1].command)
		open = strings.HasSuffix(line, `\`) || syntax.IsIncomplete(err) || err != nil && strings.Contains(err.Error(), "here-doc")
	}
	return steps
}

func parse(command string) (*syntax.File, error) {
	return syntax.NewParser().Parse(strings.NewReader(command+"\n"), "")
}

func splitLines(text string) []string {
	var lines []string
	for line := range strings.Lines(text) {
		lines = append(lines, strings.TrimRight(line, " \r\n"))
	}
	return lines
}

func joinLines(lines []string) string { return strings.Join(append(slices.Clone(lines), ""), "\n") }
