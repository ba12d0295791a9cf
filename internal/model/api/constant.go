package api

import (
	"go/ast"
	"go/constant"
	"go/token"
	"go/types"

	crdmarkers "sigs.k8s.io/controller-tools/pkg/crd/markers"

	"github.com/crdlint/crdlint/internal/markers"
)

// Constant is a string or integer constant of a named type.
type Constant struct {
	Name *ast.Ident
	// Written is the expression after the equals sign. It is nil if the constant repeats the previous expression, as with
	// iota.
	Written ast.Expr
	// Value is a string or an int64.
	Value   any
	Comment string
}

// Constants returns the constants of type t that are declared in the same package as t.
func (t *Type) Constants() []Constant {
	var all []Constant
	for _, file := range t.Pkg.Syntax {
		for _, spec := range specsOf(file, token.CONST) {
			values := spec.(*ast.ValueSpec)
			for i, name := range values.Names {
				object, ok := t.Pkg.TypesInfo.Defs[name].(*types.Const)
				if !ok || object.Type() != t.DeclaredGoType() {
					continue
				}
				c := Constant{Name: name, Value: constant.Val(object.Val()), Comment: values.Doc.Text()}
				if _, fits := c.Value.(int64); !fits && object.Val().Kind() != constant.String {
					continue
				}
				if i < len(values.Values) {
					c.Written = values.Values[i]
				}
				all = append(all, c)
			}
		}
	}
	return all
}

// K8sEnumMarker returns the type's active +k8s:enum marker, or nil.
func (t *Type) K8sEnumMarker() *markers.Marker {
	for _, m := range t.Markers.AllActive(markers.Enum) {
		if m.Name == crdmarkers.K8sEnumTag {
			return m
		}
	}
	return nil
}
