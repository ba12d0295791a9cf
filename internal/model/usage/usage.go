// Package usage says what a project's other Go code does with its API types: whether it updates a kind, writes a constant,
// fills a field, or has a webhook. Rules use that as evidence of whether a true finding matters in this project.
//
// The answers come from syntax alone, because type-checking the controllers would take longer than the whole check. A name in a
// file that imports the API's package is taken to mean the API's declaration of that name. So an answer can be wrong, which
// only moves a finding into or out of the group hardening. Tests, examples and generated files do not count.
//
// Nothing is read until the first question, and only the files that contain the name in question are parsed.
package usage

import (
	"bytes"
	"go/ast"
	"iter"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/version"
	"sigs.k8s.io/controller-tools/pkg/webhook"

	"github.com/crdlint/crdlint/internal/base/lists"
	"github.com/crdlint/crdlint/internal/base/task"
	"github.com/crdlint/crdlint/internal/input/load"
	"github.com/crdlint/crdlint/internal/markers"
	"github.com/crdlint/crdlint/internal/model/api"
)

// Index answers questions about the code around one API. It is safe for concurrent use.
type Index struct {
	model      *api.API
	repository *load.Repository
	// sources returns the files that may use the API.
	sources   func() []load.Source
	byPackage task.Memo[*api.Package, []load.Source]
	legacy    task.Memo[*api.Version, bool]
	webhooks  task.Memo[*api.Kind, []webhook.Config]
}

// New returns an index of the code in a repository.
func New(model *api.API, repository *load.Repository) *Index {
	x := &Index{model: model, repository: repository}
	x.sources = sync.OnceValue(x.findSources)
	return x
}

var (
	generatedComment = regexp.MustCompile(`(?m)^// Code generated .* DO NOT EDIT\.`)
	testFolder       = regexp.MustCompile(`/(?:e2e|examples?|hack|samples|test\w*|\w*testing)/`)
)

func (x *Index) findSources() []load.Source {
	words := []string{"+" + markers.Webhook}
	for _, pkg := range x.model.Packages {
		if pkg.Own && pkg.Module != nil && !slices.Contains(words, `"`+pkg.Module.Path) {
			words = append(words, `"`+pkg.Module.Path)
		}
	}
	found := x.repository.FilesWith(words...)
	for _, pkg := range lists.Filter(x.model.Packages, func(pkg *api.Package) bool { return pkg.Own }) {
		for _, file := range pkg.Syntax {
			name := x.model.Program.Fset.File(file.FileStart).Name()
			if !slices.ContainsFunc(found, func(source load.Source) bool { return source.Name == name }) {
				found = append(found, load.Source{Name: name, Text: x.model.Program.Source(name)})
			}
		}
	}
	return lists.Filter(found, func(source load.Source) bool {
		head, _, _ := bytes.Cut(source.Text, []byte("\npackage "))
		return !generatedComment.Match(head) && !testFolder.MatchString(filepath.ToSlash(x.repository.RelativeName(source)))
	})
}

// sourcesUsing returns the files that are in a package or import it.
func (x *Index) sourcesUsing(pkg *api.Package) []load.Source {
	return x.byPackage.Value(pkg, func() []load.Source {
		return lists.Filter(x.sources(), func(source load.Source) bool {
			return source.ContainsAny(strconv.Quote(pkg.PkgPath)) || filepath.Dir(source.Name) == pkg.Dir
		})
	})
}

// file is a parsed file that is in a package of the API, or imports it.
type file struct {
	*ast.File
	// qualifier is the name under which the file imports that package, or "".
	qualifier string
}

// filesWith yields the files that use a package and contain a word.
func (x *Index) filesWith(pkg *api.Package, word string) iter.Seq[file] {
	return func(yield func(file) bool) {
		for _, source := range x.sourcesUsing(pkg) {
			if !source.ContainsAny(word) {
				continue
			}
			if syntax := x.repository.Parse(source); syntax != nil && !yield(file{syntax, qualifierOf(pkg, syntax)}) {
				return
			}
		}
	}
}

func qualifierOf(pkg *api.Package, syntax *ast.File) string {
	for _, spec := range syntax.Imports {
		switch {
		case spec.Path.Value != strconv.Quote(pkg.PkgPath):
		case spec.Name == nil:
			return pkg.Name
		default:
			return strings.Trim(spec.Name.Name, ".")
		}
	}
	return ""
}

// isOutsideAPI reports whether the file is neither in the API's package nor in that of another version, which imports it only to
// convert it.
func (f file) isOutsideAPI() bool { return f.qualifier != "" && !majorVersion.MatchString(f.Name.Name) }

// isName reports whether a node is a name of the API's package, such as v1.Widget.
func (f file) isName(node ast.Node, name string) bool {
	if selector, ok := node.(*ast.SelectorExpr); ok {
		qualifier, _ := selector.X.(*ast.Ident)
		return qualifier != nil && qualifier.Name == f.qualifier && selector.Sel.Name == name
	}
	ident, ok := node.(*ast.Ident)
	return ok && f.qualifier == "" && ident.Name == name
}

// mentions reports whether a name of the API's package occurs below a node.
func (f file) mentions(root ast.Node, name string) bool {
	for node := range ast.Preorder(root) {
		if f.isName(node, name) {
			return true
		}
	}
	return false
}

func (f file) functions() iter.Seq[*ast.FuncDecl] {
	return func(yield func(*ast.FuncDecl) bool) {
		for _, declaration := range f.Decls {
			if function, ok := declaration.(*ast.FuncDecl); ok && function.Body != nil && !yield(function) {
				return
			}
		}
	}
}

// IsUsed reports whether code outside the API's own packages names the Go type of a version.
func (x *Index) IsUsed(v *api.Version) bool {
	for f := range x.filesWith(v.Type.Pkg, v.Type.Name) {
		if f.isOutsideAPI() && (f.mentions(f.File, v.Type.Name) || f.mentions(f.File, v.Type.Name+"List")) {
			return true
		}
	}
	return false
}

// IsKindUsed reports whether IsUsed holds for any version of a kind.
func (x *Index) IsKindUsed(kind *api.Kind) bool { return slices.ContainsFunc(kind.Versions, x.IsUsed) }

// IsLegacy reports whether the project's code has moved on from a version of a kind: it uses a newer version of the same group, and
// not this one. The storage version of a kind that is still in use does not count.
func (x *Index) IsLegacy(v *api.Version) bool {
	return x.legacy.Value(v, func() bool {
		var newer []*api.Version
		for _, kind := range lists.Filter(x.model.Kinds, func(kind *api.Kind) bool { return kind.Group == v.Kind.Group }) {
			newer = append(newer, lists.Filter(kind.Versions, func(other *api.Version) bool { return IsNewer(other, v) })...)
		}
		isStorage := v.CRDVersion() != nil && v.CRDVersion().Storage
		return newer != nil && !x.IsUsed(v) && slices.ContainsFunc(newer, x.IsUsed) && (!isStorage || !x.IsKindUsed(v.Kind))
	})
}

// IsNewer reports whether a is the later of two versions. Unlike in Kubernetes' order of preference, v2alpha1 is later than v1.
func IsNewer(a, b *api.Version) bool {
	if majorA, majorB := majorVersion.FindString(a.Name), majorVersion.FindString(b.Name); majorA != majorB {
		return version.CompareKubeAwareVersionStrings(majorA, majorB) > 0
	}
	return version.CompareKubeAwareVersionStrings(a.Name, b.Name) > 0
}

var majorVersion = regexp.MustCompile(`^v\d+`)
