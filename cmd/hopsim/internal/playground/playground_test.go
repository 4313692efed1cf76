package playground

import (
	"html"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const root = "../../../.."

// edited is hopsim's source with some files replaced.
type edited struct {
	fs.FS
	files fstest.MapFS
}

func (e edited) Open(name string) (fs.File, error) {
	if e.files[name] != nil {
		return e.files.Open(name)
	}
	return e.FS.Open(name)
}

func pagesWith(file, text string) (Site, error) {
	return Pages(edited{os.DirFS(root), fstest.MapFS{file: {Data: []byte(text)}}})
}

func TestEveryLinkLeadsSomewhereInTheSite(t *testing.T) {
	site, err := Pages(os.DirFS(root))
	require.NoError(t, err)
	site["licences.txt"] = nil // It comes with the engine.
	links := 0
	for name, content := range site {
		if path.Ext(name) != ".html" {
			continue
		}
		for _, m := range regexp.MustCompile(`<(\w+)[^<>]* (?:href|src)="([^"#]*)(?:#([^"]*))?"`).FindAllStringSubmatch(string(content), -1) {
			tag, target, anchor := m[1], m[2], m[3]
			if tag == "a" && strings.HasPrefix(target, "https://") {
				continue
			}
			switch {
			case target == "":
				target = name
			case strings.HasSuffix(target, "/"):
				target = path.Join(path.Dir(name), target, "index.html")
			default:
				target = path.Join(path.Dir(name), target)
			}
			if target == "index.html" && anchor != "" {
				anchor = "page-" + anchor
			}
			page, exists := site[target]
			assert.True(t, exists && (anchor == "" || strings.Contains(string(page), ` id="`+anchor+`"`)), "%s has %s", name, m[0])
			links++
		}
	}
	assert.Greater(t, links, 100)
}

func TestEveryLessonHasControls(t *testing.T) {
	all, err := readLabs(os.DirFS(root))
	require.NoError(t, err)
	lessons, err := readLessons(os.DirFS(root), all.Lessons)
	require.NoError(t, err)
	files, err := filepath.Glob(filepath.Join(root, lessonsDir, "*.md"))
	require.NoError(t, err)
	assert.Len(t, lessons, len(files))
	assert.Len(t, all.Lessons, len(files))
	for _, l := range lessons {
		assert.NotNil(t, l.Lab, l.ID)
	}
}

func TestALessonsTextAndFilesComeFromItsPage(t *testing.T) {
	const hostile = `</script><img src=x onerror=alert(1)>`
	site, err := pagesWith(lessonsDir+"/padding.md", "# Odd rows\n\n<script>alert(2)</script>\n\n[code](../../sm90/warp.go)\n\n```yaml\n# tiled.yaml\n"+hostile+"\n```\n")
	require.NoError(t, err)
	index := string(site["index.html"])
	assert.Contains(t, index, "<h1>Odd rows</h1>")
	assert.Contains(t, index, "<p>code</p>")
	assert.Contains(t, index, html.EscapeString(hostile))
	assert.Contains(t, index, `"tiled.yaml":"# tiled.yaml\n\u003c/script\u003e`)
	assert.NotContains(t, index, "<img src=x")
	assert.NotContains(t, index, "alert(2)")
}

func TestLinesThatHopsimWrappedAreJoined(t *testing.T) {
	long := strings.Repeat("word ", 19) + "and"
	text := regexp.MustCompile(`<[^>]*>`).ReplaceAllString(narrowCode(long+"\n    more\nshort\n    114 | next\n"), "")
	assert.Equal(t, long+" more\nshort\n    114 | next\n\n", text)
}

func TestAMistakeInTheLabsIsNamed(t *testing.T) {
	for lab, message := range map[string]string{
		`{command: ["run {pad}"]}`:                                          "there is no control {pad}",
		`{controls: [{name: pad, kind: dial}]}`:                             `there is no kind of control "dial"`,
		`{controls: [{name: pad, kind: choice, value: 3, options: [1]}]}`:   `pad cannot have the value "3"`,
		`{controls: [{name: ranks, kind: mask, value: "0b10000", max: 3}]}`: `ranks cannot have the value "0b10000"`,
		`{contorls: []}`: "contorls",
	} {
		_, err := pagesWith(labsFile, "lessons: {padding: "+lab+"}")
		assert.ErrorContains(t, err, message)
	}
}

func TestOnlyAFolderOfItsOwnIsWrittenTo(t *testing.T) {
	dir := t.TempDir()
	assert.NoError(t, CheckFolder(filepath.Join(dir, "new")))
	require.NoError(t, os.Mkdir(filepath.Join(dir, ".git"), 0o777))
	assert.NoError(t, CheckFolder(dir))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "index.html"), nil, 0o666))
	assert.ErrorContains(t, CheckFolder(dir), "has other files, such as index.html")
	assert.ErrorContains(t, CheckFolder(filepath.Join(dir, "index.html")), "cannot write the playground")
	require.NoError(t, os.WriteFile(filepath.Join(dir, EngineFile), nil, 0o666))
	assert.NoError(t, CheckFolder(dir))
}

func TestFindingTheSource(t *testing.T) {
	want, err := filepath.Abs(root)
	require.NoError(t, err)
	found, err := FindSource("")
	require.NoError(t, err)
	assert.Equal(t, want, found)

	_, err = FindSource(t.TempDir())
	assert.ErrorContains(t, err, "is not the root of a clone")
	t.Setenv("PATH", t.TempDir())
	_, err = FindSource("")
	assert.ErrorContains(t, err, "there is no go on the PATH")
}
