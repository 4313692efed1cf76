// Package playground makes the static site that hopsim playground writes. It is not for users.
//
// The site is one page with the lessons of docs/lessons and a tab for each kind of input, and the manual beside it. Each
// lesson and each tab has a lab: some controls that fill in a command line of hopsim, as labs.yaml describes. The page
// hands that line to a worker, which runs cmd/hopsim compiled to WebAssembly, and shows what it prints with some views of
// the HTML report. The page itself simulates nothing and draws nothing.
//
// Everything is read from hopsim's source and not built in, so the page and its engine always match, and an edited
// lesson needs no new binary.
package playground

import (
	"bytes"
	"encoding/json"
	"fmt"
	"html/template"
	"io/fs"
	"path"
	"slices"
	"strings"
)

// Places in hopsim's source.
const (
	lessonsDir = "docs/lessons"
	ownDir     = "cmd/hopsim/internal/playground"
	labsFile   = ownDir + "/labs.yaml"
)

// frontID stands for the lessons' README in the page's address.
const frontID = "lessons"

// Site is the content of each file, by its path.
type Site map[string][]byte

// lesson is a page of docs/lessons. Lab is nil if labs.yaml has none for it.
type lesson struct {
	ID     string
	Number int
	*document
	Lab *lab
}

// Pages makes all of the site but its engine, from hopsim's source.
func Pages(source fs.FS) (Site, error) {
	templates, err := template.New("").Funcs(template.FuncMap{
		"field": func(l *lab, c control) any { return field{c, l.ID + "-" + c.Name} },
	}).ParseFS(source, ownDir+"/*.tmpl")
	if err != nil {
		return nil, err
	}
	all, err := readLabs(source)
	if err != nil {
		return nil, err
	}
	lessons, err := readLessons(source, all.Lessons)
	if err != nil {
		return nil, err
	}
	s := Site{}
	index := struct {
		Lessons     []lesson
		Tools, Labs []*lab
	}{lessons, all.Tools, slices.Clone(all.Tools)}
	for _, l := range lessons {
		if l.Lab != nil {
			index.Labs = append(index.Labs, l.Lab)
		}
	}
	if err := s.render("index.html", templates.Lookup("index.tmpl"), index); err != nil {
		return nil, err
	}
	if err := s.addExamples(all.Tools); err != nil {
		return nil, err
	}
	if err := s.addScripts(source); err != nil {
		return nil, err
	}
	return s, s.addManual(source, templates.Lookup("manual.tmpl"))
}

// field is a control with the ID of its element.
type field struct {
	control
	ID string
}

// readLessons gives the README, and then the lessons in the order in which it links to them.
func readLessons(source fs.FS, labs map[string]*lab) ([]lesson, error) {
	front, err := readDocument(source, lessonsDir+"/README.md", "")
	if err != nil {
		return nil, err
	}
	lessons := []lesson{{frontID, 0, front, labs[frontID]}}
	for _, id := range front.lessons {
		if slices.ContainsFunc(lessons, func(l lesson) bool { return l.ID == id }) {
			continue
		}
		d, err := readDocument(source, lessonsDir+"/"+id+".md", "")
		if err != nil {
			return nil, err
		}
		lessons = append(lessons, lesson{id, len(lessons), d, labs[id]})
	}
	for _, l := range lessons {
		if l.Lab != nil {
			l.Lab.Files = l.files
		}
	}
	return lessons, nil
}

func (s Site) render(name string, t *template.Template, data any) error {
	var page bytes.Buffer
	if err := t.Execute(&page, data); err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	s[name] = page.Bytes()
	return nil
}

// addExamples puts the examples' values in a file of their own, which the page fetches when one is chosen.
func (s Site) addExamples(tools []*lab) (err error) {
	values := map[string][]map[string]string{}
	for _, l := range tools {
		for _, e := range l.Examples {
			values[l.ID] = append(values[l.ID], e.Values)
		}
	}
	s["examples.json"], err = json.Marshal(values)
	return err
}

func (s Site) addScripts(source fs.FS) error {
	entries, err := fs.ReadDir(source, ownDir+"/web")
	if err != nil {
		return err
	}
	for _, e := range entries {
		if path.Ext(e.Name()) == ".ts" {
			continue
		}
		s[e.Name()], err = fs.ReadFile(source, ownDir+"/web/"+e.Name())
		if err != nil {
			return err
		}
	}
	return nil
}

// addManual adds the README, the pages under docs and all pictures, so that the lessons' links need no other host.
func (s Site) addManual(source fs.FS, t *template.Template) error {
	addPage := func(file string) error {
		toRoot := strings.Repeat("../", strings.Count(sitePath(file), "/"))
		d, err := readDocument(source, file, toRoot)
		if err != nil {
			return err
		}
		return s.render(sitePath(file), t, struct {
			*document
			Root string
		}{d, toRoot})
	}
	if err := addPage("README.md"); err != nil {
		return err
	}
	return fs.WalkDir(source, "docs", func(file string, entry fs.DirEntry, err error) error {
		switch _, isLesson := lessonID(file); {
		case err != nil || isLesson || entry.IsDir() || sitePath(file) == "":
			return err
		case path.Ext(file) == ".md":
			return addPage(file)
		}
		s[sitePath(file)], err = fs.ReadFile(source, file)
		return err
	})
}
