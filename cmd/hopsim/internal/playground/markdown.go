package playground

import (
	"bytes"
	"fmt"
	"html/template"
	"io/fs"
	"path"
	"regexp"
	"strings"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/text"
)

// document is a page of the manual or a lesson, as HTML.
type document struct {
	Title string
	// Before and After are the text on each side of a lesson's first picture, whose place the lesson's controls take.
	// Any other page is all Before.
	Before, After       template.HTML
	Picture, PictureAlt string
	// files has each code block that begins with a comment that names it, and lessons each lesson that the page links to.
	files   map[string]string
	lessons []string
}

// lessonID gives the name that stands for a file of the repository in the page's address, if the file is a lesson.
func lessonID(file string) (id string, ok bool) {
	name, inLessons := strings.CutPrefix(file, lessonsDir+"/")
	name, isPage := strings.CutSuffix(name, ".md")
	if name == "README" {
		name = frontID
	}
	return name, inLessons && isPage
}

// sitePath gives where a page of the manual or a picture lies in the site, or "" for any other file.
func sitePath(file string) string {
	name, inDocs := strings.CutPrefix(file, "docs/")
	switch {
	case file == "README.md":
		return "manual/index.html"
	case inDocs && path.Ext(name) == ".md":
		return "manual/" + strings.TrimSuffix(name, ".md") + ".html"
	case inDocs && path.Ext(name) != ".go" && path.Ext(name) != "":
		return "manual/" + name
	}
	return ""
}

// readDocument renders a Markdown file of the repository. Its links are for a page from which toRoot leads to the site's root.
func readDocument(source fs.FS, file, toRoot string) (*document, error) {
	markdown, err := fs.ReadFile(source, file)
	if err != nil {
		return nil, err
	}
	_, isLesson := lessonID(file)
	var options []parser.Option
	if !isLesson {
		// The lessons share a page, on which their headings would have the same IDs.
		options = append(options, parser.WithAutoHeadingID())
	}
	converter := goldmark.New(goldmark.WithExtensions(extension.Table), goldmark.WithParserOptions(options...))
	root := converter.Parser().Parse(text.NewReader(markdown))

	d := &document{files: map[string]string{}}
	var picture ast.Node
	for _, node := range descendants(root) {
		switch node := node.(type) {
		case *ast.Heading:
			if d.Title == "" {
				d.Title = string(node.Lines().Value(markdown))
			}
		case *ast.FencedCodeBlock:
			code := string(node.Lines().Value(markdown))
			if m := regexp.MustCompile(`\A(?:#|//) ([\w-]+\.\w+)\n`).FindStringSubmatch(code); m != nil {
				d.files[m[1]] = code
			}
		case *ast.Link:
			d.moveLink(node, file, toRoot)
		case *ast.Image:
			node.Destination, node.Title = []byte(toRoot+sitePath(path.Join(path.Dir(file), string(node.Destination)))), nil
			if isLesson && picture == nil {
				picture, d.Picture, d.PictureAlt = node.Parent(), string(node.Destination), plainText(node, markdown)
			}
		}
	}

	var before, after bytes.Buffer
	out := &before
	for block := root.FirstChild(); block != nil; block = block.NextSibling() {
		if code, isCode := block.(*ast.FencedCodeBlock); isCode && isLesson {
			out.WriteString(narrowCode(string(code.Lines().Value(markdown))))
		} else if block == picture {
			out = &after
		} else if err := converter.Renderer().Render(out, markdown, block); err != nil {
			return nil, fmt.Errorf("%s: %w", file, err)
		}
	}
	// Goldmark escapes all text, and leaves out raw HTML. What is too wide scrolls, and the keyboard must reach it for that.
	scrolling := strings.NewReplacer("<pre>", `<pre tabindex="0">`, "<table>", `<div class="scroll" tabindex="0"><table>`, "</table>", "</table></div>")
	d.Before, d.After = template.HTML(scrolling.Replace(before.String())), template.HTML(scrolling.Replace(after.String()))
	return d, nil
}

// narrowCode renders a lesson's code block for a column that is narrower than a terminal. It joins the lines that
// hopsim has wrapped, so that the browser can wrap them again. The rows of a table stay as they are, and scroll.
func narrowCode(code string) string {
	const terminalColumns = 100
	var lines []string
	above := ""
	for line := range strings.Lines(code) {
		text := strings.TrimSpace(line)
		firstWord, _, _ := strings.Cut(text, " ")
		if strings.HasPrefix(line, "    ") && len(above)+len(firstWord) > terminalColumns {
			lines[len(lines)-1] += " " + text
		} else {
			lines = append(lines, strings.TrimSuffix(line, "\n"))
		}
		above = line
	}
	html := "<pre><code>"
	for _, line := range lines {
		if isRow := len(regexp.MustCompile(`\S  +`).FindAllString(line, 2)) == 2; isRow || line == "" {
			html += template.HTMLEscapeString(line) + "\n"
		} else {
			html += `<span class="flows">` + template.HTMLEscapeString(line) + "\n</span>"
		}
	}
	return html + "</code></pre>\n"
}

// moveLink points a link of a file at its target's place in the site. One to a file that the site lacks becomes plain text.
func (d *document) moveLink(link *ast.Link, file, toRoot string) {
	target, anchor, hasAnchor := strings.Cut(string(link.Destination), "#")
	if target == "" || strings.Contains(target, ":") {
		return
	}
	target = path.Join(path.Dir(file), target)
	switch id, isLesson := lessonID(target); {
	case isLesson:
		link.Destination, d.lessons = []byte(toRoot+"#"+id), append(d.lessons, id)
	case sitePath(target) == "":
		for child := link.FirstChild(); child != nil; child = link.FirstChild() {
			link.Parent().InsertBefore(link.Parent(), link, child)
		}
		link.Parent().RemoveChild(link.Parent(), link)
	case hasAnchor:
		link.Destination = []byte(toRoot + sitePath(target) + "#" + anchor)
	default:
		link.Destination = []byte(toRoot + sitePath(target))
	}
}

func descendants(node ast.Node) (all []ast.Node) {
	for child := node.FirstChild(); child != nil; child = child.NextSibling() {
		all = append(append(all, child), descendants(child)...)
	}
	return all
}

func plainText(node ast.Node, markdown []byte) (s string) {
	for _, child := range descendants(node) {
		if t, ok := child.(*ast.Text); ok {
			s += string(t.Value(markdown))
		}
	}
	return s
}
