// Package assist provides completion and hover text for markers and fields in a Go file that is being edited. It works with
// byte offsets and Markdown, and leaves the protocol to package lsp.
//
// Both Complete and HoverAt first parse the current text to find the marker or field under the cursor (subjectAt). The
// names, arguments and help of markers come from controller-tools' registry. Whatever depends on the API, such as a field's
// schema or a CEL rule's cost, comes from the last check. That check may be older than the text, so declarations are
// matched by name rather than by position.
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

// Assistant provides completion and hover text for the markers of controller-gen's generators. It is safe for concurrent
// use.
type Assistant struct {
	registry *ctmarkers.Registry
	reader   *markers.Registry
	rules    rules.Catalog
}

// New loads the marker definitions of controller-gen's crd, object, rbac and webhook generators, and returns an Assistant
// that completes and explains those markers.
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
	// APIs come from the last check, which may be older than Source.
	APIs []run.CheckedAPI
}

// cursorSubject is what a cursor is on: a marker, or else the name of a field.
type cursorSubject struct {
	start, end int
	marker     *markers.Marker
	// targets lists what a marker at the cursor can apply to (a field, a type or the package), the most likely first.
	targets []markers.Target
	// onType means that the marker is above a type or other code, and not above the package clause. The only package-level
	// markers to offer there are rbac and webhook, which are usually written next to the code that they concern.
	onType bool
	// api is the checked API that the file belongs to, or zero. decl is the field or type at the cursor, or nil if the last
	// check did not see it.
	api  run.CheckedAPI
	decl *api.Decl
}

// subjectAt returns the marker or field under the cursor, or nil if there is none.
func (a *Assistant) subjectAt(c Cursor) *cursorSubject {
	fset := token.NewFileSet()
	// A file that is being edited often has syntax errors, and the partial tree is good enough.
	file, _ := parser.ParseFile(fset, c.File, c.Source, parser.ParseComments|parser.SkipObjectResolution)
	lines, _ := a.reader.Read(file) // no content of the file can make Read fail
	cursor := file.FileStart + token.Pos(c.Offset)
	s := &cursorSubject{targets: []markers.Target{markers.OnField, markers.OnType, markers.OnPackage}}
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

// fieldAt returns the tagged field whose name or tag is at a position, and that name or tag. It ignores a position on the
// field's type, which gopls explains.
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

// schemaNode returns the schema node of the subject's field or type, or nil.
func (s *cursorSubject) schemaNode() *api.Node {
	if s.decl == nil {
		return nil
	}
	return s.decl.Node
}

// markerHelp describes a marker in Markdown.
func (a *Assistant) markerHelp(definition *ctmarkers.Definition) string {
	help := a.registry.HelpFor(definition)
	if help == nil {
		return ""
	}
	parts := []string{formatHelp(help.DetailedHelp)}
	if successor := help.DeprecatedInFavorOf; successor != nil && *successor != "" {
		parts = append(parts, "Deprecated: use "+report.CodeSpan("+"+*successor)+".")
	}
	var arguments []string
	for _, name := range slices.Sorted(maps.Keys(definition.Fields)) {
		if name != "" {
			arguments = append(arguments, fmt.Sprintf("- `%s` (%s) %s", name, argumentTypeName(definition.Fields[name]), help.FieldsHelp(definition)[name].Summary))
		}
	}
	return strings.TrimSpace(strings.Join(append(parts, strings.Join(arguments, "\n")), "\n\n"))
}

func formatHelp(help ctmarkers.DetailedHelp) string {
	if !strings.HasSuffix(help.Summary, ".") { // Summary is only the first line, so its sentence may continue in Details
		return strings.TrimSpace(help.Summary + "\n" + help.Details)
	}
	return strings.TrimSpace(help.Summary + "\n\n" + help.Details)
}

func argumentTypeName(argument ctmarkers.Argument) string {
	name := strings.NewReplacer("<", "", ">", "", "*", "").Replace(argument.TypeString())
	if argument.Optional {
		return name + ", optional"
	}
	return name
}
