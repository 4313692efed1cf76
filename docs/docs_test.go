package docs

import (
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var update = flag.Bool("update", false, "rewrite the shown output and the pictures")

const hint = "if the change is meant, run: go test ./docs -update"

func TestPages(t *testing.T) {
	binary := filepath.Join(t.TempDir(), "hopsim.exe")
	out, err := exec.Command("go", "build", "-buildvcs=false", "-o", binary, root+"/cmd/hopsim").CombinedOutput()
	require.NoError(t, err, "%s", out)
	for _, p := range pages(t) {
		t.Run(p.name(), func(t *testing.T) {
			t.Parallel()
			before := p.String()
			sh := newShell(t, binary)
			var waiting []picture
			for i, part := range p.parts {
				switch language := part.language(); {
				case part.fence == "":
					waiting = append(waiting, p.pictures(part)...)
				case language == "console":
					p.parts[i].lines = runBlock(t, sh, part)
				case language == "sh" || language == "bash" || language == "shell":
					runBlock(t, sh, part)
				case part.fileName() != "":
					require.NoError(t, os.WriteFile(sh.path(part.fileName()), []byte(joinLines(part.lines)), 0o666))
				}
				waiting = slices.DeleteFunc(waiting, func(pic picture) bool { return checkPicture(t, sh, pic) })
			}
			assert.Empty(t, waiting, "no command draws these")
			if !*update {
				assert.Equal(t, before, p.String(), hint)
			} else if p.String() != before {
				require.NoError(t, os.WriteFile(p.path, []byte(p.String()), 0o666))
			}
		})
	}
}

// runBlock runs a block's commands, and returns its lines with the real output in place of the shown.
func runBlock(t *testing.T, sh *shell, block part) []string {
	var lines []string
	var skipped skip
	for _, s := range block.steps() {
		if skipped != "" {
			t.Logf("skipped, follows a command that %s: %s", skipped, s.command)
		} else if output, status, why := sh.run(s.command); why != "" {
			skipped = why
			t.Logf("skipped, %s: %s", why, s.command)
		} else {
			require.True(t, expected(s, status), "%s\nexits with %d, which the page does not show:\n%s", s.command, status, joinLines(output))
			s.shown = excerpt(s.shown, output)
		}
		lines = slices.Concat(lines, splitLines("$ "+s.command), s.shown)
	}
	return lines
}

// expected says whether a page owns to an exit status: 1 by showing some output, and 2 by showing the error.
func expected(s step, status int) bool {
	switch status {
	case 1:
		return slices.ContainsFunc(s.shown, func(line string) bool { return line != gap })
	case 2:
		return slices.ContainsFunc(s.shown, func(line string) bool { return strings.HasPrefix(line, "hopsim: ") })
	}
	return status == 0
}

// picture is a file that a page shows, and the file that one of its commands draws, which the picture's title names.
type picture struct{ kept, drawn string }

func (p page) pictures(prose part) []picture {
	var pictures []picture
	for _, m := range regexp.MustCompile(`!\[[^\]]*\]\((\S+) "([^"]+)"\)`).FindAllStringSubmatch(withoutCode(joinLines(prose.lines)), -1) {
		pictures = append(pictures, picture{filepath.Join(filepath.Dir(p.path), m[1]), m[2]})
	}
	return pictures
}

// checkPicture compares the two files, or returns false if no command has drawn the picture yet.
// Only the labels are compared, because the last digit of a coordinate depends on the processor.
func checkPicture(t *testing.T, sh *shell, pic picture) bool {
	drawn, err := os.ReadFile(sh.path(pic.drawn))
	if err != nil {
		return false
	}
	if *update {
		require.NoError(t, os.WriteFile(pic.kept, drawn, 0o666))
	}
	kept, err := os.ReadFile(pic.kept)
	require.NoError(t, err, hint)
	labels := regexp.MustCompile(`>[^<]*</text>`)
	assert.Equal(t, labels.FindAllString(string(drawn), -1), labels.FindAllString(string(kept), -1), "%s is stale; %s", pic.kept, hint)
	return true
}
