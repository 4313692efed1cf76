package driver

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// Pointer is eight bytes of an argument that point into an allocation.
type Pointer struct {
	// Offset is in bytes from the start of the argument.
	Param, Offset int
	To            *Allocation
	Address       uint64
	// Name is the parameter's, with the offset if it holds several pointers.
	Name string
}

// pointersIn finds the pointers among the arguments: bare ones, and those in structs and tensor maps.
func (d *Device) pointersIn(l Launch) (all []Pointer) {
	for i, arg := range l.Args {
		first := len(all)
		for offset := 0; offset+8 <= len(arg); offset += 8 {
			address := binary.LittleEndian.Uint64(arg[offset:])
			if a := d.Find(address); a != nil {
				all = append(all, Pointer{Param: i, Offset: offset, To: a, Address: address, Name: l.Kernel.ParamName(i)})
			}
		}
		if own := all[first:]; len(own) > 1 {
			for j := range own {
				own[j].Name += fmt.Sprint("_at_", own[j].Offset)
			}
		}
	}
	return all
}

// nameAfter gives each allocation the name of the first pointer to it, until restore is called.
func nameAfter(pointers []Pointer) (restore func()) {
	names := map[*Allocation]string{}
	for _, p := range pointers {
		if _, named := names[p.To]; !named {
			names[p.To], p.To.Name = p.To.Name, p.Name
		}
	}
	return func() {
		for a, name := range names {
			a.Name = name
		}
	}
}

// ParamName is a parameter's name in the source, or else arg0, arg1 and so on.
func (k *Kernel) ParamName(i int) string {
	if i < len(k.ParamNames) && k.ParamNames[i] != "" {
		return k.ParamNames[i]
	}
	return fmt.Sprint("arg", i)
}

// paramNamesInSource reads the names from the kernel's definition, since PTX only numbers the parameters.
// It gives nil unless it finds as many as the kernel has.
func (k *Kernel) paramNamesInSource() []string {
	e, source := k.Entry, k.Module.Source
	if source == nil || e.Source.Line == 0 {
		return nil
	}
	// Line tables give the line of the name or of the opening brace.
	const linesBefore, linesAfter = 40, 100
	lines := bytes.SplitAfter(source(e.Source.File), []byte("\n"))
	at := min(e.Source.Line, len(lines))
	before := withoutComments(bytes.Join(lines[max(at-linesBefore, 0):at], nil))
	after := withoutComments(bytes.Join(lines[at:min(at+linesAfter, len(lines))], nil))
	starts := regexp.MustCompile(`\b`+regexp.QuoteMeta(k.BareName())+`\s*\(`).FindAllStringIndex(before, -1)
	if len(starts) == 0 {
		return nil
	}
	names := declaredNames(before[starts[len(starts)-1][1]:] + after)
	if len(names) != len(e.Params) {
		return nil
	}
	return names
}

func withoutComments(text []byte) string {
	return string(regexp.MustCompile(`//.*|(?s:/\*.*?\*/)`).ReplaceAll(text, []byte(" ")))
}

// BareName is a kernel's name without namespaces and template arguments: scale for ops::scale<float, 4>.
func (k *Kernel) BareName() string {
	name, _, _ := strings.Cut(k.Name, "<")
	return name[strings.LastIndex(name, ":")+1:]
}

// declaredNames takes the text after the opening bracket of a parameter list. A parameter with no name gives "".
func declaredNames(text string) (names []string) {
	var words []string
	depth, inDefault := 0, false
	for _, token := range regexp.MustCompile(`[A-Za-z_]\w*(?:::\w+)*|\S`).FindAllString(text, -1) {
		switch {
		case depth == 0 && (token == "," || token == ")"):
			name := ""
			if n := len(words); n > 1 && words[n-1] != "*" && !strings.Contains(words[n-1], ":") {
				name = words[n-1]
			}
			names, words, inDefault = append(names, name), nil, false
			if token == ")" {
				return names
			}
		case strings.Contains("(<[{", token):
			depth++
		case strings.Contains(")>]}", token):
			depth--
		case depth > 0 || inDefault || slices.Contains([]string{"const", "volatile", "__restrict__", "__restrict", "__grid_constant__", "&"}, token):
		case token == "=":
			inDefault = true
		default:
			words = append(words, token)
		}
	}
	return nil
}
