package generator

import (
	"fmt"
	"go/ast"
	"go/format"
	"go/types"
	"strings"

	"github.com/crdlint/crdlint/internal/markers"
	"github.com/crdlint/crdlint/internal/model/api"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/rules"
	"github.com/crdlint/crdlint/internal/rules/edit"
	"github.com/crdlint/crdlint/internal/rules/phrase"
	"github.com/crdlint/crdlint/internal/schema"
)

func foreignType() rules.Rule {
	return rules.Rule{
		Name: "foreign-type", Group: rules.Generator, Severity: report.Error,
		Summary: "A type from a dependency cannot have a schema.",
		Details: "controller-gen reports such errors inside the dependency, where you cannot fix them. " +
			"This rule reports them once, on the field that brings the type in, or on the kind if the dependency declares one of its versions.",
		Bad:  "Expiry *time.Time `json:\"expiry,omitempty\"`",
		Good: "Expiry *metav1.Time `json:\"expiry,omitempty\"`",
		Check: rules.OnAPI(func(p *rules.Pass) {
			reportFaults(p, explainForeignType)
			reportFaults(p, explainForeignVersion)
		}),
	}
}

func explainForeignType(p *rules.Pass, fault schema.FaultyDependencyType) rules.Finding {
	e := fault.Expr.WithoutPlaceholder()
	problem := describeFaults(p, e.Type, fault.Inside)
	if len(fault.Inside) == 0 {
		problem = fmt.Sprintf("the generator treats it both as %s and as %s", phrase.TypeWithArticle(e.RefType), phrase.TypeWithArticle(e.JSONType()))
	}
	f := adviseOnForeignType(fault.Place().Decl, e, len(fault.Inside) > 0)
	f.Message = fmt.Sprintf("%s cannot have a schema: %s", e, problem)
	return f
}

func explainForeignVersion(p *rules.Pass, fault schema.FaultyDependencyVersion) rules.Finding {
	v := fault.Version
	return rules.Finding{
		Message: fmt.Sprintf("the generator takes the version %s of %s from %s, and it cannot have a schema: %s",
			v.Name, v.Kind.Name, v.Type.Pkg.PkgPath, describeFaults(p, v.Type, fault.Inside)),
		Hint: "any package of the group that the API's types refer to adds its version; copy the types that you need from that package, and stop importing it",
	}
}

// describeFaults summarizes, in one line, the faults inside target, which is a type of a dependency.
func describeFaults(p *rules.Pass, target *api.Type, faults []schema.Fault) string {
	const most = 6
	var untagged, floats, others []string
	for _, fault := range faults {
		d := fault.Place().Decl
		switch fault.(type) {
		case schema.MissingTag, schema.MalformedTag:
			name := strings.TrimPrefix(d.QualifiedName(), target.Name+".")
			untagged = append(untagged, name)
			if api.WireType(d.GoType()) == "number" {
				floats = append(floats, name)
			}
		default:
			message := explainFault(p, fault).Message
			if d != nil && d.Owner() != target {
				message = "in " + d.Owner().NameFrom(target.Pkg) + ", " + message
			}
			others = append(others, message)
		}
	}
	var parts []string
	if untagged != nil {
		parts = append(parts, "no JSON tag on "+report.Series(phrase.ShortenList(untagged, most), "and"))
	}
	if floats != nil {
		parts = append(parts, "floats in "+report.Series(phrase.ShortenList(floats, most), "and"))
	}
	return strings.Join(append(parts, phrase.ShortenList(others, most/2)...), "; ")
}

func adviseOnForeignType(d *api.Decl, e *api.Expr, faultyInside bool) rules.Finding {
	f := rules.Finding{Fix: edit.SchemalessFix(d)}
	typeKeyword := d.LeafKeyword(markers.Type)
	switch replacement := wellKnownReplacement(e); {
	case e.Is("encoding/json", "RawMessage"):
		f.Hint = "use " + replacement + ", or " + edit.SchemalessHint(d)
		if d.Field != nil {
			if edits, removed := edit.MakeSchemaless(d.Field); removed == 0 {
				f.Fix = edit.Safe(edits)
			}
		}
	case !faultyInside && typeKeyword != "":
		needed := typeKeyword.MarkerText() + "=" + e.JSONType()
		f.Hint, f.Fix = "add "+needed, edit.Safe(edit.AddMarkers(d, needed))
		if replacement != "" {
			f.Hint = "use " + replacement + ", or " + f.Hint
		}
	case replacement != "":
		f.Hint = "use " + replacement + ", or " + edit.SchemalessHint(d)
	default:
		f.Hint = "use a type of your own, or " + edit.SchemalessHint(d)
		if local := replacementStructSource(e.Struct()); local != "" {
			f.Hint = "use a struct of your own, and convert in the controller:\n" + local + "\nor " + edit.SchemalessHint(d)
		}
	}
	return f
}

func wellKnownReplacement(e *api.Expr) string {
	switch {
	case e.Is("time", "Time"):
		return "metav1.Time"
	case e.Is("encoding/json", "RawMessage"), e.Is("k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1", "JSONSchemaProps"):
		return "apiextensionsv1.JSON"
	case e.Is("net/url", "URL"):
		return "a string with " + markers.Format.MarkerText() + "=uri"
	case e.Is("net", "IPNet"):
		return "a string with " + markers.Format.MarkerText() + "=cidr"
	case e.Is("net", "IP"), e.Is("net", "HardwareAddr"), e.Is("math/big", "Int"), e.Is("time", "Location"):
		return "a string"
	}
	return ""
}

// replacementStructSource returns the source of a struct that the user can declare in place of the dependency's type t. It has t's
// exported fields, with types that have a schema. It returns "" if there is no such struct.
func replacementStructSource(t *api.Type) string {
	if t == nil || t.MarshalMethod() != api.Plain {
		return ""
	}
	var fields []string
	for _, f := range t.Fields {
		if goType := replacementTypeSource(t.Pkg, f.TypeSyntax()); goType != "" && ast.IsExported(f.Name) {
			name := api.LowerCamel(f.Name)
			if f.Tag.Name != "" {
				name = f.Tag.Name
			}
			fields = append(fields, fmt.Sprintf("%s %s `json:\"%s,omitempty\"`", f.Name, goType, name))
		}
	}
	source, err := format.Source(fmt.Appendf(nil, "type %s struct {\n%s\n}", t.Name, strings.Join(fields, "\n")))
	if fields == nil || err != nil {
		return ""
	}
	return strings.ReplaceAll(string(source), "\t", "    ")
}

// replacementTypeSource rewrites a type expression from the dependency pkg so that it can be used in the user's own package. It
// returns "" if the type has no JSON form.
func replacementTypeSource(pkg *api.Package, syntax ast.Expr) string {
	wrap := func(prefix string, inner ast.Expr) string {
		if elem := replacementTypeSource(pkg, inner); elem != "" {
			return prefix + elem
		}
		return ""
	}
	switch syntax := syntax.(type) {
	case *ast.StarExpr:
		return wrap("*", syntax.X)
	case *ast.ArrayType:
		return wrap("[]", syntax.Elt)
	case *ast.MapType:
		return wrap("map[string]", syntax.Value)
	case *ast.InterfaceType:
		return "apiextensionsv1.JSON"
	case *ast.Ident, *ast.SelectorExpr:
	default:
		return ""
	}
	written := types.ExprString(syntax)
	if replacement, ok := map[string]string{
		"time.Duration": "*metav1.Duration", "time.Time": "*metav1.Time", "json.RawMessage": "apiextensionsv1.JSON",
		"any": "apiextensionsv1.JSON", "url.URL": "string", "net.IP": "string", "error": "string",
		"float32": "string", "float64": "string", "int": "int32", "uint": "int32",
	}[written]; ok {
		return replacement
	}
	if pkg.Lookup(written) != nil {
		return pkg.Name + "." + written
	}
	return written
}
