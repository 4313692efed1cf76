package link

import (
	"strconv"
	"strings"

	"github.com/ianlancetaylor/demangle"
)

// demangled returns the C++ spelling of a name, or the name itself if it is not mangled.
func demangled(name string, options ...demangle.Option) string {
	// A short name can stand for an exponentially long one; this stops at 2^14 bytes.
	return demangle.Filter(name, append(options, demangle.MaxLength(14))...)
}

// Signature returns a function's C++ declaration, or its name if that is not mangled.
func Signature(mangled string) string { return demangled(mangled) }

// FunctionName is Signature without the result type and the parameter list.
func FunctionName(mangled string) string {
	return strings.TrimPrefix(demangled(mangled, demangle.NoParams), "void ")
}

// AnswersTo reports whether name is a way to write a mangled function in C++, with or without its
// namespaces, template arguments and parameters.
func AnswersTo(mangled, name string) bool {
	name = strings.ReplaceAll(name, " ", "")
	for _, options := range [][]demangle.Option{{demangle.NoParams, demangle.NoTemplateParams}, {demangle.NoParams}, nil} {
		full := strings.ReplaceAll(strings.TrimPrefix(demangled(mangled, options...), "void "), " ", "")
		if full == name || strings.HasSuffix(full, "::"+name) {
			return true
		}
	}
	return false
}

// VariableName returns the name that a variable has in the source: _ZZ4ringE4full is full.
func VariableName(mangled string) string {
	// Under separate compilation nvcc puts __nv_static_N_, a file's tag of N bytes and _ before a static variable.
	if rest, ok := strings.CutPrefix(mangled, "__nv_static_"); ok {
		digits, rest, _ := strings.Cut(rest, "_")
		if n, err := strconv.Atoi(digits); err == nil && n < len(rest)-1 {
			mangled = rest[n+1:]
		}
	}
	// LLVM appends _$_N or $N to tell apart variables of one name.
	if i := strings.IndexByte(mangled, '$'); i > 0 && strings.HasPrefix(mangled, "_Z") {
		mangled = strings.TrimSuffix(mangled[:i], "_")
	}
	name := demangled(mangled, demangle.NoTemplateParams)
	if i := strings.LastIndex(name, "::"); i >= 0 {
		return name[i+2:]
	}
	return name
}
