package generator

import (
	"fmt"
	"go/ast"
	"go/types"

	"github.com/crdlint/crdlint/internal/model/api"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/rules"
	"github.com/crdlint/crdlint/internal/rules/edit"
	"github.com/crdlint/crdlint/internal/schema"
)

func unsupportedType() rules.Rule {
	return rules.Rule{
		Name: "unsupported-type", Group: rules.Generator, Severity: report.Error,
		Summary: "A Go type has no schema.",
		Details: "controller-gen fails or panics on interfaces, `error`, funcs, channels, generics, anonymous structs, map keys " +
			"that are not strings, aliases of slices and maps, and another package's scalar type used without its package name.",
		Bad:   "Options map[string]any `json:\"options,omitempty\"`",
		Good:  "Options map[string]apiextensionsv1.JSON `json:\"options,omitempty\"`",
		Check: checkForFaults(explainUnsupported),
	}
}

func explainUnsupported(_ *rules.Pass, fault schema.UnsupportedType) rules.Finding {
	d, e := fault.Place().Decl, fault.Expr
	newFinding := func(problem, hint string) rules.Finding {
		return rules.Finding{Message: fmt.Sprintf("%s uses %s", d.Name, problem), Hint: hint}
	}
	withSchemalessFix := func(problem, hint string) rules.Finding {
		f := newFinding(problem, hint+"; or "+edit.SchemalessHint(d))
		f.Fix = edit.SchemalessFix(d)
		return f
	}
	switch e.Unsupported {
	case api.Undefined:
		return newFinding(fmt.Sprintf("%s, which is not defined", e), "declare or import the type; if build tags hide its file, pass them with --tags")
	case api.Interface:
		if types.Identical(e.Go, types.Universe.Lookup("error").Type()) {
			return newFinding("error, an interface that Go cannot read back from JSON and that crashes the generator", "use a string that holds the error's text")
		}
		return withSchemalessFix(fmt.Sprintf("%s, an interface, which has no schema", e), "use a concrete type, or apiextensionsv1.JSON for any JSON value")
	case api.NoJSONForm:
		f := newFinding(fmt.Sprintf("%s, which has no JSON form", e), "leave it out of the API with `json:\"-\"`")
		if d.Field != nil {
			f.Fix = edit.Unsafe("tags the field `json:\"-\"`, which takes it out of the API", edit.SetJSONTag(d.Field, "-"))
		}
		return f
	case api.Generic:
		return withSchemalessFix(fmt.Sprintf("the generic type %s, which the generator cannot instantiate", e), "declare a plain type for this use")
	case api.AnonymousStruct:
		return withSchemalessFix("an anonymous struct, which the generator refuses", "declare the struct as a named type")
	case api.Parenthesized:
		return newFinding(fmt.Sprintf("%s, and the generator refuses a type in parentheses", e), "remove the parentheses")
	case api.MapKey:
		key := types.ExprString(e.Syntax.(*ast.MapType).Key)
		return withSchemalessFix(fmt.Sprintf("a map with %s keys, which the generator refuses", key), "use string keys, or a defined (not aliased) string type")
	case api.CompositeAlias:
		return withSchemalessFix(fmt.Sprintf("%s, an alias of a slice, map, pointer or struct, which the generator refuses", e),
			fmt.Sprintf("drop the = from the declaration of %s, or write the type out here", e))
	case api.RenamedScalar:
		qualified := types.TypeString(types.Unalias(e.Go), (*types.Package).Name)
		return withSchemalessFix(fmt.Sprintf("%s for %s, and the generator crashes on that type without its package name", e, qualified),
			"write "+qualified+" here")
	}
	return withSchemalessFix(fmt.Sprintf("%s, from a package whose types the generator does not read", e),
		"use another type, or remove +kubebuilder:skip from that package")
}
