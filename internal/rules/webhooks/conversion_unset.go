package webhooks

import (
	"fmt"
	"go/types"
	"regexp"
	"slices"
	"strconv"

	"golang.org/x/tools/go/ssa"
	crdmarkers "sigs.k8s.io/controller-tools/pkg/crd/markers"

	"github.com/crdlint/crdlint/internal/base/jsontag"
	"github.com/crdlint/crdlint/internal/base/lists"
	"github.com/crdlint/crdlint/internal/markers"
	"github.com/crdlint/crdlint/internal/model/flow"
	"github.com/crdlint/crdlint/internal/model/operator"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/rules"
)

func conversionUnsetField() rules.Rule {
	const example = "-- v1/types.go --\nColor string `json:\"color\"`\n// +kubebuilder:validation:Enum=matt;gloss\nFinish string `json:\"finish\"`\n\n" +
		"-- v1alpha1/types.go --\nColor string `json:\"color\"`\n\nfunc Upgrade(in *Widget) *v1.Widget {\n\treturn &v1.Widget{ObjectMeta: in.ObjectMeta, Spec: v1.WidgetSpec{Color: in.Spec.Color%s}}\n}"
	return rules.Rule{
		Name: "conversion-unset-field", Group: rules.Controllers, Severity: report.Warning, Hardening: rules.AllFindings,
		Summary: "A conversion never sets a required field of the spec, whose zero value the schema rejects.",
		Details: "The converted object is then invalid in its new version. The rule looks at `ConvertTo`, `ConvertFrom` and any hand-written function that returns one version of a kind for another, " +
			"with its helpers and its callers, and at the structs of which that code sets some other field.",
		Bad: fmt.Sprintf(example, ""), Good: fmt.Sprintf(example, `, Finish: "matt"`),
		Check: rules.OnCode(func(p *rules.CodePass) {
			for _, c := range p.Code.Conversions() {
				spec, _, _ := types.LookupFieldOrMethod(c.To.Type(), true, nil, "Spec")
				// Any other function may only update an object that is complete already.
				returnsNew := slices.ContainsFunc(slices.Collect(c.Function.Signature.Results().Variables()), func(v *types.Var) bool { return p.Code.KindOf(v.Type()) == c.To })
				if spec == nil || !c.IsOfSpoke && !returnsNew {
					continue
				}
				callers := lists.Map(p.Code.Flow.Callers(c.Function), ssa.CallInstruction.Parent)
				check := unsetFields{p, c, readFieldUsage(p.Code, append(callers, c.Function)...)}
				check.reportIn(spec.Type(), "Spec.")
			}
		}),
	}
}

// unsetFields is the check of one conversion.
type unsetFields struct {
	*rules.CodePass
	operator.Conversion
	fieldUsage
}

func (u unsetFields) reportIn(t types.Type, prefix string) {
	fields := structIn(t)
	if fields == nil || u.copiedAtOnce[fields] || u.visiting[fields] || !slices.ContainsFunc(slices.Collect(fields.Fields()), func(f *types.Var) bool { return u.written[f] }) {
		return
	}
	u.visiting[fields] = true
	defer delete(u.visiting, fields)
	for i := range fields.NumFields() {
		field := flow.FieldStep(fields, i)
		name := prefix + field.Field.Name()
		switch {
		case field.Field.Pkg() != u.To.Pkg():
		case u.written[field.Field]:
			u.reportIn(field.Field.Type(), name+".")
		case jsontag.Parse(field.Tag).Name != "" && jsonName(fields, i) != "-" && !u.Code.IsOptional(field) && rejectsZeroValue(u.Code, field):
			u.Report(operator.FunctionSpan(u.Function), rules.Finding{
				Message: fmt.Sprintf("this conversion never sets %s, which %s requires and whose zero value it rejects, so the converted %s is invalid", name, u.To.Version, u.To.Name()),
				Hint:    "set " + name + ", or make the field optional, with omitempty",
				Related: u.Code.RelatedAt(operator.NameSpan(field.Field), "the required field"), Hardening: true,
			})
		}
	}
}

// rejectsZeroValue reports whether the schema rejects a required field that Go leaves at its zero value.
func rejectsZeroValue(m *operator.Model, field flow.Step) bool {
	own := m.MarkersOn(field.Field)
	if named, ok := types.Unalias(field.Field.Type()).(*types.Named); ok {
		own = slices.Concat(own, m.MarkersOn(named.Obj()))
	}
	// The server drops a null, so such a field is as absent as one that Go omits.
	isAbsentRejected := !own.Has(markers.Default, markers.Nullable)
	switch field.Field.Type().Underlying().(type) {
	case *types.Pointer, *types.Slice, *types.Map:
		return isAbsentRejected
	case *types.Basic:
		if jsontag.Parse(field.Tag).OmitsEmptyOrZero() {
			return isAbsentRejected
		}
		return slices.ContainsFunc(own.AllActive(markers.Enum, markers.MinLength, markers.Minimum, markers.Pattern), excludesZero)
	}
	return false
}

func excludesZero(marker *markers.Marker) bool {
	switch value := marker.Value.(type) {
	case crdmarkers.Enum:
		return !slices.ContainsFunc(value, func(item any) bool { return item == "" || item == 0 || item == false })
	case crdmarkers.Pattern:
		matches, err := regexp.MatchString(string(value), "")
		return err == nil && !matches
	}
	bound, err := strconv.ParseFloat(marker.Argument(), 64)
	return err == nil && bound > 0
}
