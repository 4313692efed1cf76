package style

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// A reader takes the header of an if or a switch for a test, and overlooks an assignment or a call in it.
// So a header may declare variables with :=, and any other statement goes on a line of its own.
func TestHeadersOnlyDeclare(t *testing.T) {
	repository := os.DirFS("../..")
	files := 0
	err := fs.WalkDir(repository, ".", func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && (path == "node_modules" || path != "." && strings.HasPrefix(entry.Name(), ".")):
			return fs.SkipDir
		case entry.IsDir() || !strings.HasSuffix(path, ".go"):
			return nil
		}
		source, err := fs.ReadFile(repository, path)
		if err != nil {
			return err
		}
		files++
		for _, line := range headersThatChangeState(t, path, string(source)) {
			t.Errorf("%s:%d: move the statement in this header to a line of its own", path, line)
		}
		return nil
	})
	require.NoError(t, err)
	assert.Positive(t, files)
}

func TestWhichHeadersChangeState(t *testing.T) {
	for statement, changes := range map[string]bool{
		"if x > 0 {}":                      false,
		"if y := f(); y > 0 {}":            false,
		"switch y := x.(type) {}":          false,
		"for x = 0; x < 1; x++ {}":         false,
		"if x = f(); x > 0 {}":             true,
		"if x &^= 1; x > 0 {}":             true,
		"if x++; x > 0 {}":                 true,
		"if f(); x > 0 {}":                 true,
		"if x > 0 {} else if x--; ok {}":   true,
		"switch f(); {}":                   true,
		"switch x = f(); x.(type) {}":      true,
		"go func() { if f(); x > 0 {} }()": true,
	} {
		lines := headersThatChangeState(t, "f.go", "package p; func f() { "+statement+" }")
		assert.Equal(t, changes, len(lines) > 0, statement)
	}
}

// headersThatChangeState returns the line of each if or switch that begins with a statement other than a declaration.
func headersThatChangeState(t *testing.T, path, source string) (lines []int) {
	positions := token.NewFileSet()
	file, err := parser.ParseFile(positions, path, source, parser.SkipObjectResolution)
	require.NoError(t, err)
	for node := range ast.Preorder(file) {
		var first ast.Stmt
		switch node := node.(type) {
		case *ast.IfStmt:
			first = node.Init
		case *ast.SwitchStmt:
			first = node.Init
		case *ast.TypeSwitchStmt:
			first = node.Init
		}
		assignment, assigns := first.(*ast.AssignStmt)
		declares := assigns && assignment.Tok == token.DEFINE
		if first != nil && !declares {
			lines = append(lines, positions.Position(first.Pos()).Line)
		}
	}
	return lines
}
