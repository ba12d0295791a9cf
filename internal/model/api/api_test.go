package api_test

import (
	"fmt"
	"path/filepath"
	"slices"
	"testing"

	"golang.org/x/tools/txtar"

	"github.com/crdlint/crdlint/internal/base/lists"
	"github.com/crdlint/crdlint/internal/input/load"
	"github.com/crdlint/crdlint/internal/markers"
	"github.com/crdlint/crdlint/internal/model/api"
	"github.com/crdlint/crdlint/internal/schemapath"
	"github.com/crdlint/crdlint/internal/testkit"
)

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func field(t *testing.T, holder *api.Type, name string) *api.Field {
	t.Helper()
	i := slices.IndexFunc(holder.AllFields, func(f *api.Field) bool { return f.Name == name })
	if i < 0 {
		t.Fatalf("%s has no field %s", holder.Name, name)
	}
	return holder.AllFields[i]
}

func TestModel(t *testing.T) {
	t.Parallel()
	dir := testkit.TempModule(t, txtar.Parse(testkit.Read(t, filepath.Join("testdata", "widgets.txtar"))).Files)
	workspace, err := load.Open(t.Context(), load.Config{Dir: dir})
	if err != nil {
		t.Fatal(err)
	}
	program, err := workspace.Check(nil)
	if err != nil {
		t.Fatal(err)
	}
	for name, test := range map[string]func(*testing.T, *api.API, *api.Package){
		"kinds": testKinds, "fields": testFields, "unsupported types": testUnsupported, "properties": testProperties, "nodes": testNodes,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			model := api.Build(program, api.Options{})
			test(t, model, model.Kinds[0].Version("v1").Type.Pkg)
		})
	}
}

func testKinds(t *testing.T, model *api.API, v1 *api.Package) {
	equal(t, "kinds", len(model.Kinds), 1)
	widget := model.Kinds[0]
	equal(t, "name", widget.Name+"."+widget.Group, "Widget.example.com")
	equal(t, "versions", fmt.Sprint(lists.Map(widget.Versions, func(v *api.Version) string { return v.Name })), "[v1 v2 v3]")
	equal(t, "the storage version is the main one", widget.MainVersion().Name, "v2")
	equal(t, "a skipped version", widget.Version("v3"), nil)
	equal(t, "conversion code", widget.HasConversionCode(), true)
	equal(t, "a type that no kind uses", v1.Lookup("Unused").Reached, false)
	for skipped, want := range map[string]int{"Widget": 0, "Widget.example.com": 0, "Widget.example.org": 1} {
		equal(t, "kinds without "+skipped, len(api.Build(model.Program, api.Options{SkipKinds: []string{skipped}}).Kinds), want)
	}
	field(t, v1.Lookup("Spec"), "Marked").Markers[0].Withheld = true
	copied := model.Copy().Kinds[0].Version("v1").Type.Pkg
	equal(t, "a copy has its own markers", field(t, copied.Lookup("Spec"), "Marked").Markers[0].Withheld, false)
}

func testFields(t *testing.T, _ *api.API, v1 *api.Package) {
	spec := v1.Lookup("Spec")
	for name, want := range map[string]string{
		"Size":     "spec.size integer required=true",
		"Marked":   "spec.marked boolean required=false",
		"Ports":    "spec.ports array required=false",
		"Data":     "spec.data string required=true",
		"Numbers":  "spec.numbers array required=true",
		"Timeout":  "spec.timeout string required=false",
		"HTTPPort": "spec.httpPort integer required=false",
	} {
		f := field(t, spec, name)
		equal(t, name, fmt.Sprintf("%s %s required=%v", f.Path(), f.Expr.JSONType(), f.Required()), want)
	}
	equal(t, "an unexported field is dropped", field(t, spec, "private").DroppedFromSchema(), true)
	equal(t, `a field tagged "-" is reached`, field(t, spec, "Ignored").Reached, false)
	equal(t, "path through a list", field(t, v1.Lookup("Port"), "Name").Path().String(), "spec.ports[*].name")
	equal(t, "users", slices.Equal(v1.Lookup("Port").ReferringFields(), []*api.Field{field(t, spec, "Ports")}), true)
	for name, want := range map[string]markers.Keyword{"Size": "maximum", "Numbers": "items:maximum", "Grid": ""} {
		equal(t, "leaf keyword of "+name, field(t, spec, name).LeafKeyword(markers.Maximum), want)
	}
	constants := lists.Map(v1.Lookup("Mode").Constants(), func(c api.Constant) any { return c.Value })
	equal(t, "constants", fmt.Sprint(constants), "[fast slow]")
}

func testUnsupported(t *testing.T, _ *api.API, v1 *api.Package) {
	for name, want := range map[string]api.Unsupported{
		"Fine": api.Supported, "Missing": api.Undefined, "Err": api.Interface, "Func": api.NoJSONForm, "Box": api.Generic,
		"Anonymous": api.AnonymousStruct, "IntKeys": api.MapKey, "Aliased": api.CompositeAlias,
	} {
		equal(t, name, field(t, v1.Lookup("Faults"), name).Expr.Unsupported, want)
	}
}

func testProperties(t *testing.T, _ *api.API, v1 *api.Package) {
	spec := v1.Lookup("Spec")
	size, _ := spec.Property("size")
	equal(t, "a direct field hides an inlined one", size.Field.QualifiedName(), "Spec.Size")
	mode, _ := spec.Property("mode")
	equal(t, "the field that inlines mode", mode.OutermostField().Name, "Common")
	var duplicates []string
	for first, second := range spec.DuplicateJSONNames() {
		duplicates = append(duplicates, first.Field.QualifiedName(), second.Field.QualifiedName())
	}
	equal(t, "duplicates", fmt.Sprint(duplicates), "[Spec.Size Common.Size]")
}

func testNodes(t *testing.T, model *api.API, v1 *api.Package) {
	type properties = map[string]schemapath.Schema
	listOf := func(items properties) schemapath.Schema {
		return *schemapath.WithChild(&schemapath.Schema{Type: "array"}, schemapath.Step{Edge: schemapath.Items}, &schemapath.Schema{Properties: items})
	}
	version := model.Kinds[0].Version("v1")
	version.BindSchema(&schemapath.Schema{Properties: properties{"spec": {Required: []string{"size"}, Properties: properties{
		"size": {}, "timeout": {}, "ports": listOf(properties{"name": {}}), "conditions": listOf(properties{"reason": {}}),
	}}}})
	spec := version.Root.ChildNamed("spec")
	name := field(t, v1.Lookup("Port"), "Name").Node
	equal(t, "the node of a field", name.Path().String(), "spec.ports[*].name")
	equal(t, "the list without keys", name.UnkeyedListAbove().Path().String(), "spec.ports")
	equal(t, "a missing property", spec.ChildNamed("absent"), nil)
	equal(t, "the declaration for an own field", name.EditableDecl().QualifiedName(), "Port.Name")
	equal(t, "the declaration for a dependency's field", spec.ChildNamed("conditions").Items().ChildNamed("reason").EditableDecl().QualifiedName(), "Spec.Conditions")
	equal(t, "removable fields of a required one", len(spec.ChildNamed("size").RemovableFields()), 0)
	equal(t, "removable fields of an optional one", len(spec.ChildNamed("timeout").RemovableFields()), 1)
	equal(t, "immutable integer", spec.ChildNamed("size").ImmutabilityRule(), "self == oldSelf")
	equal(t, "immutable duration", spec.ChildNamed("timeout").ImmutabilityRule(), "duration(self) == duration(oldSelf)")
}

func TestLowerCamel(t *testing.T) {
	t.Parallel()
	for name, want := range map[string]string{"Size": "size", "HTTPPort": "httpPort", "URL": "url", "IPs": "ips", "PodIP": "podIP", "": ""} {
		equal(t, name, api.LowerCamel(name), want)
	}
}

func TestClientPlural(t *testing.T) {
	t.Parallel()
	for kind, want := range map[string]string{"Widget": "widgets", "Policy": "policies", "Endpoints": "endpoints"} {
		equal(t, kind, api.ClientPlural(kind, nil), want)
	}
	equal(t, "+resourceName", api.ClientPlural("Mouse", markers.List{{Text: "+resourceName=mice"}}), "mice")
}
