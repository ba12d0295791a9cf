package load

import (
	"fmt"
	"go/ast"
	"go/build"
	"go/parser"
	"go/token"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// outline lists a file's declarations with their lines and comments.
func outline(t *testing.T, source []byte) string {
	t.Helper()
	fset := token.NewFileSet()
	file, err := parser.ParseFile(fset, "", source, parser.ParseComments|parser.SkipObjectResolution)
	if err != nil {
		t.Fatalf("%v in:\n%.2000s", err, source)
	}
	var out strings.Builder
	for _, decl := range file.Decls {
		fmt.Fprintln(&out, fset.Position(decl.Pos()).Line, fset.Position(decl.End()).Line)
		if general, ok := decl.(*ast.GenDecl); ok && general.Tok == token.TYPE {
			fmt.Fprintln(&out, general.Doc.Text(), string(source[fset.Position(decl.Pos()).Offset:fset.Position(decl.End()).Offset]))
		}
	}
	return out.String()
}

func TestWithoutBodiesKeepsDeclarations(t *testing.T) {
	t.Parallel()
	sources := [][]byte{
		[]byte("// A.\npackage a\n\nfunc f() {\n\t_ = `\n}\n\ntype T int\n`\n}\n"),
		[]byte("// A.\npackage a\n\n/*\nfunc f() {\n\tg()\n}\n*/\ntype T int\n"),
		[]byte("// A.\npackage a\n\nfunc f() {\n\tg()\n\t}\n\ttype T struct {\n\tA int\n}\n"),
		[]byte("// A.\r\npackage a\r\n\r\nfunc f() {\r\n\tg()\r\n}\r\n\r\ntype T int"),
		[]byte("// A.\npackage a\n\nfunc f() {} // {\n\ttype T struct {\n}\n\nfunc g()"),
	}
	names, _ := filepath.Glob(filepath.Join(build.Default.GOROOT, "src", "net", "http", "*.go")) // the pattern is constant
	for _, name := range names {
		source, err := os.ReadFile(name)
		if err != nil {
			t.Fatal(err)
		}
		sources = append(sources, source)
	}
	shortened := 0
	for _, source := range sources {
		skimmed := withoutBodies(source)
		if got, want := outline(t, skimmed), outline(t, source); got != want {
			t.Errorf("got:\n%s\nwant:\n%s", got, want)
		}
		if len(skimmed) < len(source) {
			shortened++
		}
	}
	if shortened == 0 {
		t.Error("no body was emptied")
	}
}
