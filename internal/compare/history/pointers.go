package history

import (
	"go/ast"
	"path/filepath"

	"github.com/crdlint/crdlint/internal/input/load"
	"github.com/crdlint/crdlint/internal/model/api"
)

// FieldName names a field of a Go struct by the folder of its package in the work tree, its struct and its JSON name.
type FieldName struct{ Dir, Struct, JSONName string }

// PlainFields returns the fields in today's API packages that the commit declares, and that are no pointers there.
func (e Export) PlainFields(now *api.API) map[FieldName]bool {
	plain := map[FieldName]bool{}
	for _, pkg := range now.Packages {
		copied, err := pathInCopy(pkg.Dir, e.Top, e.dir)
		if !pkg.Own || err != nil {
			continue
		}
		for _, scanned := range load.ScanFolder("json:", copied) {
			if filepath.Clean(scanned.Dir) == filepath.Clean(copied) {
				addPlainFields(plain, pkg.Dir, scanned.Files)
			}
		}
	}
	return plain
}

func addPlainFields(plain map[FieldName]bool, dir string, files []*ast.File) {
	for _, file := range files {
		for node := range ast.Preorder(file) {
			spec, isType := node.(*ast.TypeSpec)
			if !isType {
				continue
			}
			if body, isStruct := spec.Type.(*ast.StructType); isStruct {
				for _, field := range body.Fields.List {
					_, isPointer := field.Type.(*ast.StarExpr)
					plain[FieldName{dir, spec.Name.Name, api.ParseTag(field.Tag).Name}] = !isPointer
				}
			}
		}
	}
}
