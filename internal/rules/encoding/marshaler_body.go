package encoding

import (
	"cmp"
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"strconv"
	"strings"

	"github.com/crdlint/crdlint/internal/model/api"
)

func methodBody(t *api.Type, method token.Pos) *ast.BlockStmt {
	for _, file := range t.Pkg.Syntax {
		for _, decl := range file.Decls {
			if function, ok := decl.(*ast.FuncDecl); ok && function.Name.Pos() == method && function.Body != nil {
				return function.Body
			}
		}
	}
	return &ast.BlockStmt{}
}

// writtenTypes returns the JSON type of each value that a MarshalJSON method returns, or "" where it cannot tell.
// Function bodies are not type-checked, so it goes by syntax and by the types of the receiver's fields.
func writtenTypes(t *api.Type, body *ast.BlockStmt) []string {
	var written []string
	ast.Inspect(body, func(node ast.Node) bool {
		if result, ok := node.(*ast.ReturnStmt); ok && len(result.Results) > 0 {
			written = append(written, encodedType(t, result.Results[0]))
		}
		_, isClosure := node.(*ast.FuncLit)
		return !isClosure
	})
	return written
}

// convertsPlainly reports whether a method has one of the idioms for writing a value as its underlying type:
// a local type without the method, or a variable that holds it converted to a built-in one.
func convertsPlainly(body *ast.BlockStmt) bool {
	for node := range ast.Preorder(body) {
		switch node := node.(type) {
		case *ast.TypeSpec:
			return true
		case *ast.AssignStmt:
			if call, ok := node.Rhs[0].(*ast.CallExpr); ok {
				if builtin, ok := types.Universe.Lookup(types.ExprString(call.Fun)).(*types.TypeName); ok && api.WireType(builtin.Type()) != "string" {
					return true
				}
			}
		}
	}
	return false
}

// encodedType returns the JSON type of an expression that holds JSON text.
func encodedType(t *api.Type, e ast.Expr) string {
	switch e := e.(type) {
	case *ast.BasicLit:
		text, _ := strconv.Unquote(e.Value)
		if strings.HasPrefix(text, "%q") {
			return "string"
		}
		if text == "%d" {
			return "integer"
		}
		return map[string]string{`"`: "string", "[": "array", "{": "object"}[text[:min(len(text), 1)]]
	case *ast.BinaryExpr:
		return encodedType(t, e.X)
	case *ast.CallExpr:
		switch name := types.ExprString(e.Fun); {
		case len(e.Args) == 0:
		case strings.HasSuffix(name, ".Marshal"):
			return valueType(t, e.Args[0])
		case strings.HasSuffix(name, "Quote"):
			return "string"
		case name == "strconv.Itoa" || strings.HasSuffix(name, "Int") || strings.HasSuffix(name, "Uint"):
			return "integer"
		case strings.HasPrefix(name, "strconv.") && strings.HasSuffix(name, "Bool"):
			return "boolean"
		case name == "[]byte" || name == "fmt.Sprintf":
			return encodedType(t, e.Args[0])
		case name == "fmt.Appendf" && len(e.Args) > 1:
			return encodedType(t, e.Args[1])
		}
	}
	return ""
}

// valueType returns the JSON type that json.Marshal gives an expression.
func valueType(t *api.Type, e ast.Expr) string {
	switch e := e.(type) {
	case *ast.BasicLit:
		return map[token.Token]string{token.STRING: "string", token.INT: "integer"}[e.Kind]
	case *ast.ParenExpr:
		return valueType(t, e.X)
	case *ast.BinaryExpr:
		// Both operands of a sum have its type, so either may tell.
		if e.Op == token.ADD {
			return cmp.Or(valueType(t, e.X), valueType(t, e.Y))
		}
	case *ast.SelectorExpr:
		if _, direct := e.X.(*ast.Ident); direct {
			if i := slices.IndexFunc(t.AllFields, func(f *api.Field) bool { return f.Name == e.Sel.Name }); i >= 0 && !api.HasCustomJSON(t.AllFields[i].GoType()) {
				return api.WireType(t.AllFields[i].GoType())
			}
		}
	case *ast.CallExpr:
		name := types.ExprString(e.Fun)
		if builtin, ok := types.Universe.Lookup(name).(*types.TypeName); ok {
			return api.WireType(builtin.Type())
		}
		if strings.HasSuffix(name, ".String") || strings.HasSuffix(name, ".Format") || strings.HasPrefix(name, "fmt.Sprint") || name == "strings.Join" {
			return "string"
		}
	}
	return ""
}
