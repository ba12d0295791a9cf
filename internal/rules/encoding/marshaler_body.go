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

// returnedJSONTypes returns, for each return statement of a MarshalJSON method, the JSON type of the returned text, or
// "" if that is unknown. crdlint does not type-check function bodies, so this relies on the syntax and on the types of
// the receiver's fields.
func returnedJSONTypes(t *api.Type, body *ast.BlockStmt) []string {
	var written []string
	ast.Inspect(body, func(node ast.Node) bool {
		if result, ok := node.(*ast.ReturnStmt); ok && len(result.Results) > 0 {
			written = append(written, jsonTypeOfText(t, result.Results[0]))
		}
		_, isClosure := node.(*ast.FuncLit)
		return !isClosure
	})
	return written
}

// marshalsUnderlyingType reports whether a MarshalJSON body uses one of the idioms for writing the receiver as its
// underlying type. Either it declares a local type, as in "type plain Level", or it assigns a conversion to a built-in
// type other than string, as in "n := int32(l)".
func marshalsUnderlyingType(body *ast.BlockStmt) bool {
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

// jsonTypeOfText returns the JSON type of the JSON text that the expression e evaluates to, or "" if that is unknown. For
// example, it returns "string" for []byte(strconv.Quote(s)).
func jsonTypeOfText(t *api.Type, e ast.Expr) string {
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
		return jsonTypeOfText(t, e.X)
	case *ast.CallExpr:
		switch name := types.ExprString(e.Fun); {
		case len(e.Args) == 0:
		case strings.HasSuffix(name, ".Marshal"):
			return jsonTypeOfValue(t, e.Args[0])
		case strings.HasSuffix(name, "Quote"):
			return "string"
		case name == "strconv.Itoa" || strings.HasSuffix(name, "Int") || strings.HasSuffix(name, "Uint"):
			return "integer"
		case strings.HasPrefix(name, "strconv.") && strings.HasSuffix(name, "Bool"):
			return "boolean"
		case name == "[]byte" || name == "fmt.Sprintf":
			return jsonTypeOfText(t, e.Args[0])
		case name == "fmt.Appendf" && len(e.Args) > 1:
			return jsonTypeOfText(t, e.Args[1])
		}
	}
	return ""
}

// jsonTypeOfValue returns the JSON type that json.Marshal writes for the value of the expression e, or "" if that is unknown.
func jsonTypeOfValue(t *api.Type, e ast.Expr) string {
	switch e := e.(type) {
	case *ast.BasicLit:
		return map[token.Token]string{token.STRING: "string", token.INT: "integer"}[e.Kind]
	case *ast.ParenExpr:
		return jsonTypeOfValue(t, e.X)
	case *ast.BinaryExpr:
		// Both operands of + have the same type as the result, so it is enough to know the type of either.
		if e.Op == token.ADD {
			return cmp.Or(jsonTypeOfValue(t, e.X), jsonTypeOfValue(t, e.Y))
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
