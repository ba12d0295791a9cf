package encoding

import (
	"fmt"
	"go/types"
	"strconv"

	"k8s.io/kube-openapi/pkg/validation/strfmt"

	"github.com/crdlint/crdlint/internal/markers"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/rules"
	"github.com/crdlint/crdlint/internal/rules/edit"
	"github.com/crdlint/crdlint/internal/rules/phrase"
	"github.com/crdlint/crdlint/internal/rules/walk"
	"github.com/crdlint/crdlint/internal/simulate/prover"
	"github.com/crdlint/crdlint/internal/simulate/solver"
)

func defaultUnreadable() rules.Rule {
	field := func(value string) string {
		return "// +kubebuilder:default=" + value + "\nWeight *int8 `json:\"weight,omitempty\"`"
	}
	return rules.Rule{
		Name: "default-unreadable", Group: rules.Silent, Severity: report.Warning,
		Summary: "Go cannot decode a field's default.",
		Details: "The default meets the schema but not the Go type, as `7d` does for a `metav1.Duration`. Once one object gets that default, Go clients fail to list the kind.",
		Bad:     field("200"),
		Good:    field("100"),
		Check: rules.OnAPI(func(p *rules.Pass) {
			for f := range walk.TagEncodedFields(p) {
				m, written := f.Markers.Get(markers.Default), f.Node.Schema.Default
				if m == nil || written == nil || p.Prover.Go.RoundTrip(f.GoType(), solver.Decode(written.Raw)).Failures == nil {
					continue
				}
				finding := rules.Finding{
					Message: fmt.Sprintf("Go cannot decode the default %s, so an object that leaves out %s stops every Go client that lists the kind", phrase.Abbreviate(string(written.Raw)), f.JSONName),
					Hint:    "choose a default that fits " + types.ExprString(f.TypeSyntax()),
				}
				text, _ := solver.Decode(written.Raw).(string)
				if length, err := strfmt.ParseDuration(text); err == nil && f.Expr.IsDuration() && f.Node.Schema.Pattern == "" {
					line := m.Head() + "=" + strconv.Quote(length.String())
					finding.Hint, finding.Fix = "write "+line+", since Go's largest unit is the hour", edit.Unsafe("changes the spelling of the default", edit.RewriteMarker(m, line))
				}
				p.ReportIfProven(p.PlaceOf(m), p.Prover.At(f.Node).RoundTrip(solver.Absent).ExampleIf(prover.Unreadable), finding)
			}
		}),
	}
}
