package generator

import (
	"fmt"

	"github.com/crdlint/crdlint/internal/markers"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/rules"
	"github.com/crdlint/crdlint/internal/rules/edit"
	"github.com/crdlint/crdlint/internal/rules/phrase"
	"github.com/crdlint/crdlint/internal/schema"
)

func typeConflict() rules.Rule {
	return rules.Rule{
		Name: "type-conflict", Group: rules.Generator, Severity: report.Error,
		Summary: "One value is given two JSON types.",
		Details: "controller-gen stops with `conflicting types in allOf`, and names no line. The causes are a named slice or map " +
			"that is written as something else (a named `[]byte` is a string), a `Type` marker that contradicts a named type, " +
			"and fields of different types that share a name through inlining.",
		Bad:  "type WidgetSpec struct {\n\tFirmware Image `json:\"firmware,omitempty\"`\n}\n\ntype Image []byte",
		Good: "type WidgetSpec struct {\n\t// +kubebuilder:validation:Type=string\n\tFirmware Image `json:\"firmware,omitempty\"`\n}\n\ntype Image []byte",
		Check: rules.OnAPI(func(p *rules.Pass) {
			reportFaults(p, explainTextTypeConflict)
			reportFaults(p, explainMarkedTypeConflict)
			reportFaults(p, explainNamedTypeConflict)
			reportFaults(p, explainInlinedNameConflict)
			reportFaults(p, explainUnplacedConflict)
		}),
	}
}

func explainTextTypeConflict(_ *rules.Pass, fault schema.TextTypeConflict) rules.Finding {
	return rules.Finding{
		Message: fmt.Sprintf("%s is marked as %s, but its MarshalText makes it a string", fault.Place().Decl.Name, phrase.TypeWithArticle(fault.Marked)),
		Hint:    "remove the marker",
		Fix:     edit.Safe(edit.RemoveMarkers(fault.Markers...)),
	}
}

func explainMarkedTypeConflict(_ *rules.Pass, fault schema.MarkedTypeConflict) rules.Finding {
	return rules.Finding{
		Message: fmt.Sprintf("this marker says %s, but the schema of %s says %s", fault.Marked, fault.Expr, fault.Actual),
		Hint:    fmt.Sprintf("remove the marker; or, to replace the schema of %s, add %s to the field", fault.Expr, markers.SchemalessLine),
	}
}

func explainNamedTypeConflict(_ *rules.Pass, fault schema.NamedTypeConflict) rules.Finding {
	d, e := fault.Place().Decl, fault.Expr
	f := rules.Finding{
		Message: fmt.Sprintf("%s uses %s, which the generator treats both as %s and as %s", d.Name, e, phrase.TypeWithArticle(e.RefType), phrase.TypeWithArticle(fault.Actual)),
		Hint:    "write the type out here, or " + edit.SchemalessHint(d),
		Fix:     edit.SchemalessFix(d),
	}
	if keyword := d.LeafKeyword(markers.Type); keyword != "" {
		needed := keyword.MarkerText() + "=" + fault.Actual
		f.Hint, f.Fix = "state its type with "+needed, edit.Safe(edit.AddMarkers(d, needed))
	}
	return f
}

func explainInlinedNameConflict(p *rules.Pass, fault schema.InlinedNameConflict) rules.Finding {
	return rules.Finding{
		Message: fmt.Sprintf("%q is %s in %s and %s in %s, and the generator cannot merge the two",
			fault.Other.JSONName, phrase.TypeWithArticle(fault.OwnType), fault.Own.Struct.Name, phrase.TypeWithArticle(fault.OtherType), fault.Other.Struct.Name),
		Hint:    "give one of the fields another JSON name",
		Related: p.RelatedAt(fault.Other.Place(), "the other field"),
	}
}

func explainUnplacedConflict(_ *rules.Pass, fault schema.UnpredictedTypeConflict) rules.Finding {
	return rules.Finding{
		Message: fmt.Sprintf("a value inside %s has two JSON types (%s)", fault.Place().Decl.Name, fault.Cause),
		Hint:    "look for fields that share a JSON name through inlined structs, and rename one of them",
	}
}
