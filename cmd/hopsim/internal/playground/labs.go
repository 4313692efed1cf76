package playground

import (
	"fmt"
	"io/fs"
	"math/bits"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/hopsim/hopsim/examples"
)

// labs is the content of labs.yaml, whose comments say what each key means.
type labs struct {
	Lessons map[string]*lab
	Tools   []*lab
}

// lab is some controls, the command that they fill in, and the views of its answer. Its JSON form is Lab in types.d.ts.
type lab struct {
	ID       string         `json:"id"`
	Title    string         `json:"-"`
	Intro    string         `json:"-"`
	Manual   string         `json:"-"`
	Command  []string       `json:"command"`
	Draft    *draft         `json:"draft,omitempty"`
	Controls []control      `json:"controls"`
	Lines    map[string]int `json:"lines,omitempty"`
	Views    []view         `json:"views"`
	Examples []example      `json:"-"`
	// Files has what a lesson's code blocks save.
	Files map[string]string `json:"files,omitempty" yaml:"-"`
}

type draft struct {
	Label   string   `json:"label"`
	Command []string `json:"command"`
	Into    string   `json:"into"`
}

type control struct {
	Name           string   `json:"name"`
	Kind           string   `json:"kind"`
	Label, Hint    string   `json:"-"`
	Value          string   `json:"value"`
	Min, Max, Step int      `json:"-"`
	Options        []option `json:"options,omitempty"`
	File           string   `json:"file,omitempty"`
	Optional       bool     `json:"optional,omitempty"`
	SourceOf       string   `json:"sourceOf,omitempty" yaml:"source_of"`
	Rows           int      `json:"-"`
}

type option struct {
	Value string  `json:"value"`
	Label string  `json:"-"`
	Words *string `json:"words,omitempty"`
}

// UnmarshalYAML takes a bare value for an option that is its own label.
func (o *option) UnmarshalYAML(node *yaml.Node) error {
	if node.Kind == yaml.ScalarNode {
		*o = option{Value: node.Value, Label: node.Value}
		return nil
	}
	type fields option
	return node.Decode((*fields)(o))
}

type view struct {
	Label string   `json:"label"`
	Show  []string `json:"show"`
}

type example struct {
	Label  string
	Values map[string]string
}

// Bits gives a mask's bits, the lowest first.
func (c control) Bits() []bool {
	value, _ := strconv.ParseUint(c.Value, 0, 16) // readLabs has checked it.
	set := make([]bool, c.Max+1)
	for i := range set {
		set[i] = value>>i&1 == 1
	}
	return set
}

func readLabs(source fs.FS) (*labs, error) {
	text, err := fs.ReadFile(source, labsFile)
	if err != nil {
		return nil, err
	}
	var all labs
	if err := yaml.Load(text, &all, yaml.WithKnownFields()); err != nil {
		return nil, fmt.Errorf("%s: %w", labsFile, err)
	}
	for id, l := range all.Lessons {
		l.ID = id
		if err := l.check(); err != nil {
			return nil, err
		}
	}
	for _, l := range all.Tools {
		l.addBuiltInExamples()
		if len(l.Examples) > 0 {
			for i, c := range l.Controls {
				if value, given := l.Examples[0].Values[c.Name]; given {
					l.Controls[i].Value = value
				}
			}
		}
		if err := l.check(); err != nil {
			return nil, err
		}
	}
	return &all, nil
}

// check refuses a control that the page could not show, and a command that names no control.
func (l *lab) check() error {
	words := strings.Join(l.Command, " ")
	for _, c := range l.Controls {
		mask, badMask := strconv.ParseUint(c.Value, 0, 16)
		switch {
		case !slices.Contains(strings.Fields("range choice menu mask text editor"), c.Kind):
			return fmt.Errorf("%s: %s: there is no kind of control %q", labsFile, l.ID, c.Kind)
		case c.Kind == "mask" && (badMask != nil || bits.Len64(mask) > c.Max+1),
			c.Options != nil && !slices.ContainsFunc(c.Options, func(o option) bool { return o.Value == c.Value }):
			return fmt.Errorf("%s: %s: %s cannot have the value %q", labsFile, l.ID, c.Name, c.Value)
		}
		for _, o := range c.Options {
			if o.Words != nil {
				words += " " + *o.Words
			}
		}
	}
	for _, m := range regexp.MustCompile(`\{(\w+)(?:\.\.\.)?\}`).FindAllStringSubmatch(words, -1) {
		if !slices.ContainsFunc(l.Controls, func(c control) bool { return c.Name == m[1] }) {
			return fmt.Errorf("%s: %s: there is no control %s", labsFile, l.ID, m[0])
		}
	}
	return nil
}

// addBuiltInExamples offers what hopsim examples lists: every spec in the tab for specs, and the compiled kernels in
// the tab for PTX.
func (l *lab) addBuiltInExamples() {
	ptxKey := regexp.MustCompile(`(?m)^ptx: example:(\S+)`)
	firstFile, comment := regexp.MustCompile(`\.file\s+1\s+"([^"]+)"`), regexp.MustCompile(`(?m)^#.*\n`)
	for _, e := range examples.All() {
		text, label := string(e.YAML), e.Name+": "+e.Description
		kernel := ptxKey.FindStringSubmatch(text)
		switch {
		case l.ID == "spec":
			l.Examples = append(l.Examples, example{label, map[string]string{"spec": text}})
		case l.ID == "ptx" && kernel != nil:
			ptx, _ := fs.ReadFile(examples.Kernels(), kernel[1]) // The examples' own tests run each of them.
			launch := ptxKey.ReplaceAllString(comment.ReplaceAllString(text, ""), "ptx: kernel.ptx")
			values := map[string]string{"ptx": string(ptx), "launch": launch}
			if m := firstFile.FindSubmatch(ptx); m != nil {
				source, _ := fs.ReadFile(examples.Kernels(), path.Join(path.Dir(kernel[1]), path.Base(string(m[1])))) // It is optional.
				values["source"] = string(source)
			}
			l.Examples = append(l.Examples, example{label, values})
		}
	}
}
