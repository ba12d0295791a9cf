package schema

import (
	"fmt"
	"go/token"
	"reflect"

	"golang.org/x/tools/go/packages"
	"sigs.k8s.io/controller-tools/pkg/loader"
)

// newLoaderPackage wraps a package in the type that controller-tools needs. The caller fills in its imports.
//
// controller-tools creates a loader.Package only by running go list, and its generator modifies the package. crdlint runs
// go list once and compiles many times, so it has to build fresh packages itself. That takes reflection on private fields:
// "imports", which Imports returns, and "loader" with its "cfg", whose file set AddError uses to locate an error.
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
	return nil, fmt.Errorf("this crdlint was built with controller-tools %s, which it is not compatible with; build crdlint with the controller-tools release that crdlint's go.mod names", ToolsVersion())
}

// setPrivate sets an unexported field of a struct. It returns false if the struct has no field of that name and type.
func setPrivate(structure reflect.Value, name string, value reflect.Value) bool {
	field := structure.FieldByName(name)
	if !field.IsValid() || field.Type() != value.Type() {
		return false
	}
	reflect.NewAt(field.Type(), field.Addr().UnsafePointer()).Elem().Set(value)
	return true
}
