// Package assist completes and explains markers and fields in a file that is being edited.
package assist

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"sigs.k8s.io/controller-tools/pkg/crd"
	"sigs.k8s.io/controller-tools/pkg/deepcopy"
	"sigs.k8s.io/controller-tools/pkg/genall"
	ctmarkers "sigs.k8s.io/controller-tools/pkg/markers"
	"sigs.k8s.io/controller-tools/pkg/rbac"
	"sigs.k8s.io/controller-tools/pkg/webhook"

	"github.com/crdlint/crdlint/internal/markers"
	"github.com/crdlint/crdlint/internal/model/api"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/rules"
	"github.com/crdlint/crdlint/internal/rules/catalog"
	"github.com/crdlint/crdlint/internal/run"
)

// Assistant knows the markers of controller-gen's generators. It is safe for concurrent use.
type Assistant struct {
	registry *ctmarkers.Registry
	reader   *markers.Registry
	rules    rules.Catalog
}

// New asks the generators for their markers.
func New() (*Assistant, error) {
	registry := &ctmarkers.Registry{}
	for _, generator := range []genall.Generator{crd.Generator{}, deepcopy.Generator{}, rbac.Generator{}, webhook.Generator{}} {
		if err := generator.RegisterMarkers(registry); err != nil {
			return nil, err
		}
	}
	reader, err := markers.NewRegistry()
	return &Assistant{registry, reader, catalog.All()}, err
}

// Cursor is a byte offset in a Go file, which need not parse.
type Cursor struct {
	File   string
	Source []byte
	Offset int
	// APIs are those of the last check, which may be older than the source.
	APIs []run.CheckedAPI
}

// subject is what a cursor is on: a marker, or else the name of a field.
type subject struct {
	start, end int
	marker     *markers.Marker
	// targets holds what a marker there can describe, the likeliest first.
	targets []markers.Target
	// onType means that of a package's markers, only those that belong to the code below them are wanted.
	onType bool
	// api is zero outside the checked APIs, and decl is nil if they do not know the field or type.
	api  run.CheckedAPI
	decl *api.Decl
}

// subjectAt returns nil if the cursor is on neither.
func (a *Assistant) subjectAt(c Cursor) *subject {
	fset := token.NewFileSet()
	file, _ := parser.ParseFile(fset, c.File, c.Source, parser.ParseComments|parser.SkipObjectResolution) // what parsed will do
	lines, _ := a.reader.Read(file)                                                                       // it fails only on its own probes
	cursor := file.FileStart + token.Pos(c.Offset)
	s := &subject{targets: []markers.Target{markers.OnField, markers.OnType, markers.OnPackage}}
	var node ast.Node
	if i := slices.IndexFunc(lines, func(m *markers.Marker) bool { return m.Pos <= cursor && cursor <= m.Comment.End() }); i >= 0 {
		s.marker, node = lines[i], lines[i].Node
		s.start, s.end = int(s.marker.Pos-file.FileStart), int(s.marker.End()-file.FileStart)
	} else if field, name := fieldAt(file, cursor); field != nil {
		node, s.start, s.end = field, int(name.Pos()-file.FileStart), int(name.End()-file.FileStart)
	} else {
		return nil
	}
	switch node.(type) {
	case *ast.Field:
		s.targets = s.targets[:1]
	case *ast.TypeSpec, *ast.File: // a package's marker may stand above a type
		s.targets, s.onType = s.targets[1:], true
	}
	if cursor < file.Package {
		s.targets, s.onType = []markers.Target{markers.OnPackage}, false
	}
	for _, checked := range c.APIs {
		for _, pkg := range checked.Packages {
			if pkg.Dir == filepath.Dir(c.File) && s.decl == nil {
				s.api, s.decl = checked, declOf(pkg, file, node)
			}
		}
	}
	return s
}

// fieldAt returns the field whose name or tag is at a place. Its type is left to gopls.
func fieldAt(file *ast.File, at token.Pos) (*ast.Field, ast.Node) {
	for node := range ast.Preorder(file) {
		field, ok := node.(*ast.Field)
		switch {
		case !ok || field.Tag == nil:
		case field.Tag.Pos() <= at && at < field.Tag.End():
			return field, field.Tag
		case field.Names != nil && field.Pos() <= at && at <= field.Names[0].End():
			return field, field.Names[0]
		}
	}
	return nil, nil
}

// declOf finds a type or field by its name, since the model may come from an earlier state of the file.
func declOf(pkg *api.Package, file *ast.File, wanted ast.Node) *api.Decl {
	for node := range ast.Preorder(file) {
		spec, ok := node.(*ast.TypeSpec)
		if !ok || wanted == nil || wanted.Pos() < spec.Pos() || wanted.End() > spec.End() {
			continue
		}
		t := pkg.Lookup(spec.Name.Name)
		field, isField := wanted.(*ast.Field)
		switch {
		case t == nil:
		case !isField:
			return &t.Decl
		case field.Names != nil:
			if i := slices.IndexFunc(t.AllFields, func(f *api.Field) bool { return f.Name == field.Names[0].Name }); i >= 0 {
				return &t.AllFields[i].Decl
			}
		}
	}
	return nil
}

// node returns the place in a schema that the subject shapes, or nil.
func (s *subject) node() *api.Node {
	if s.decl == nil {
		return nil
	}
	return s.decl.Node
}

// help describes a marker in Markdown.
func (a *Assistant) help(definition *ctmarkers.Definition) string {
	help := a.registry.HelpFor(definition)
	if help == nil {
		return ""
	}
	parts := []string{describe(help.DetailedHelp)}
	if successor := help.DeprecatedInFavorOf; successor != nil && *successor != "" {
		parts = append(parts, "Deprecated: use "+report.CodeSpan("+"+*successor)+".")
	}
	var arguments []string
	for _, name := range slices.Sorted(maps.Keys(definition.Fields)) {
		if name != "" {
			arguments = append(arguments, fmt.Sprintf("- `%s` (%s) %s", name, typeOf(definition.Fields[name]), help.FieldsHelp(definition)[name].Summary))
		}
	}
	return strings.TrimSpace(strings.Join(append(parts, strings.Join(arguments, "\n")), "\n\n"))
}

func describe(help ctmarkers.DetailedHelp) string {
	if !strings.HasSuffix(help.Summary, ".") { // the registry has cut a sentence at the end of its first line
		return strings.TrimSpace(help.Summary + "\n" + help.Details)
	}
	return strings.TrimSpace(help.Summary + "\n\n" + help.Details)
}

func typeOf(argument ctmarkers.Argument) string {
	name := strings.NewReplacer("<", "", ">", "", "*", "").Replace(argument.TypeString())
	if argument.Optional {
		return name + ", optional"
	}
	return name
}
