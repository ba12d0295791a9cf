package api

import (
	"go/ast"
	"go/token"
	"slices"

	"github.com/crdlint/crdlint/internal/markers"
)

// Identity is the group and version that a package declares.
type Identity struct{ Group, Version string }

// Identify reads the package markers of files that are only parsed. The group is empty if they declare none.
func Identify(registry *markers.Registry, files ...*ast.File) Identity {
	var id Identity
	for _, file := range files {
		if id.Version == "" {
			id.Version = file.Name.Name
		}
		for _, m := range markers.Lines(file) {
			definition := registry.Lookup(m.Text, markers.OnPackage)
			if definition == nil {
				continue
			}
			value, _ := markers.Parse(definition, m.Text) // a marker that does not parse declares nothing
			switch text, ok := value.(string); {
			case ok && markers.KeywordOf(definition.Name) == markers.GroupName:
				id.Group = text
			case ok && markers.KeywordOf(definition.Name) == markers.VersionName:
				id.Version = text
			}
		}
	}
	return id
}

// Unloaded is a package of an API that the run leaves out.
type Unloaded struct {
	Identity
	Dir string
	// Types holds the names of its types.
	Types []string
}

// FindUnloaded searches the repository at top, and the API's modules, for the packages with a group that are not named.
func (a *API) FindUnloaded(top string) []Unloaded {
	var found []Unloaded
	for _, pkg := range a.Program.Survey(top, string(markers.GroupName)) {
		if id := Identify(a.Markers.Registry, pkg.Files...); id.Group != "" {
			found = append(found, Unloaded{Identity: id, Dir: pkg.Dir, Types: typeNames(pkg.Files)})
		}
	}
	return found
}

// Declares reports whether the package has a version of a kind.
func (u Unloaded) Declares(kind *Kind) bool {
	return u.Group == kind.Group && slices.Contains(u.Types, kind.Name)
}

func typeNames(files []*ast.File) []string {
	var names []string
	for _, file := range files {
		for _, decl := range file.Decls {
			if decl, ok := decl.(*ast.GenDecl); ok && decl.Tok == token.TYPE {
				for _, spec := range decl.Specs {
					names = append(names, spec.(*ast.TypeSpec).Name.Name)
				}
			}
		}
	}
	return names
}
