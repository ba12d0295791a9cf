package schema

import (
	"fmt"
	"go/token"
	"reflect"

	"golang.org/x/tools/go/packages"
	"sigs.k8s.io/controller-tools/pkg/loader"
)

// newLoaderPackage wraps a package for the generator, with no imports yet.
//
// controller-tools makes such wrappers only while it runs go list, and the generator writes into them. For a workspace
// to be listed once and compiled often, two private fields are set here: the imports, and the file set for errors.
func newLoaderPackage(fset *token.FileSet, raw *packages.Package) (*loader.Package, error) {
	pkg := &loader.Package{Package: raw}
	fields := reflect.ValueOf(pkg).Elem()
	if owner := fields.FieldByName("loader"); owner.Kind() == reflect.Pointer {
		fresh := reflect.New(owner.Type().Elem())
		if setPrivate(fresh.Elem(), "cfg", reflect.ValueOf(&packages.Config{Fset: fset})) && setPrivate(fields, "loader", fresh) &&
			setPrivate(fields, "imports", reflect.ValueOf(map[string]*loader.Package{})) {
			return pkg, nil
		}
	}
	return nil, fmt.Errorf("this crdlint was built with controller-tools %s, whose loader it does not know; build it with the release in its own go.mod", ToolsVersion())
}

// setPrivate sets a field of a struct, and reports whether it has one of that name and type.
func setPrivate(structure reflect.Value, name string, value reflect.Value) bool {
	field := structure.FieldByName(name)
	if !field.IsValid() || field.Type() != value.Type() {
		return false
	}
	reflect.NewAt(field.Type(), field.Addr().UnsafePointer()).Elem().Set(value)
	return true
}
