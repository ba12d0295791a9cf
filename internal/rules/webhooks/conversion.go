package webhooks

import (
	"fmt"
	"go/types"
	"slices"

	"golang.org/x/tools/go/ssa"

	"github.com/crdlint/crdlint/internal/model/flow"
	"github.com/crdlint/crdlint/internal/model/operator"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/rules"
	"github.com/crdlint/crdlint/internal/rules/example"
	"github.com/crdlint/crdlint/internal/rules/phrase"
)

// conversionExample returns example source with a hub version, and a spoke version that has the given methods.
func conversionExample(methods string) string {
	const fields = "Color string `json:\"color\"`\nSize int32 `json:\"size\"`\n\n"
	return "-- v1/types.go --\n" + fields + example.Kind("+kubebuilder:storageversion") + "\n\nfunc (*Widget) Hub() {}\n\n" +
		"-- v1alpha1/types.go --\n" + fields + example.Kind() + methods
}

const spokeMethods = "\n\nfunc (w *Widget) ConvertTo(hub conversion.Hub) error {\n\tdst := hub.(*v1.Widget)\n\tdst.ObjectMeta = w.ObjectMeta\n\tdst.Spec.Color = w.Spec.Color\n%s\treturn nil\n}\n\n" +
	"func (w *Widget) ConvertFrom(hub conversion.Hub) error {\n\tsrc := hub.(*v1.Widget)\n\tw.ObjectMeta, w.Spec = src.ObjectMeta, WidgetSpec(src.Spec)\n\treturn nil\n}"

func completeConversionExample() string {
	return conversionExample(fmt.Sprintf(spokeMethods, "\tdst.Spec.Size = w.Spec.Size\n"))
}

func conversionDropsField() rules.Rule {
	return rules.Rule{
		Name: "conversion-drops-field", Group: rules.Controllers, Severity: report.Warning,
		Summary: "A hand-written `ConvertTo` or `ConvertFrom` never copies a field that both versions have.",
		Details: "The field is then lost whenever an object passes between those versions. The rule follows helpers, and is silent about a field that is read or set " +
			"anywhere in them, and about every field of a struct that is converted as a whole or passed to generated code.",
		Bad: conversionExample(fmt.Sprintf(spokeMethods, "")), Good: completeConversionExample(),
		Check: rules.OnCode(func(p *rules.CodePass) {
			for _, method := range p.Code.Flow.Methods("ConvertTo", "ConvertFrom") {
				checkConversion(p, method)
			}
		}),
	}
}

func checkConversion(p *rules.CodePass, method *ssa.Function) {
	spoke, hub := p.Code.KindOf(method.Signature.Recv().Type()), hubOf(p.Code, method)
	if spoke == nil || hub == nil || !canSucceed(method) {
		return
	}
	from, to := spoke, hub
	if method.Name() == "ConvertFrom" {
		from, to = hub, spoke
	}
	dropped := readFieldUsage(p.Code, method).droppedFields(from.Type(), to.Type(), "")
	if dropped == nil {
		return
	}
	var paths []string
	for _, field := range dropped {
		paths = append(paths, field.path)
	}
	what := "it is"
	if len(paths) > 1 {
		what = "they are"
	}
	f := rules.Finding{
		Message: fmt.Sprintf("%s never copies %s, which both versions have, so %s lost whenever %s is converted from %s to %s",
			method.Name(), report.Series(phrase.ShortenList(paths, 6), "and"), what, spoke.Name(), from.Version, to.Version),
		Hint: fmt.Sprintf("set %s in the %s object", report.Series(phrase.ShortenList(paths, 1), "and"), to.Version),
	}
	if file, _ := p.Code.FileAt(dropped[0].field.Pos()); file != nil {
		f.Related = p.Code.RelatedAt(operator.NameSpan(dropped[0].field), "the field of "+to.Version+" that stays empty")
	}
	p.Report(operator.NameSpan(method.Object()), f)
}

// hubOf returns the hub version, which it finds from a type assertion on the method's argument, as in hub.(*v1.Widget).
// It returns nil unless the method asserts exactly one version.
func hubOf(m *operator.Model, method *ssa.Function) (hub *operator.Kind) {
	if len(method.Params) != 2 {
		return nil
	}
	for assertion := range flow.Instructions[*ssa.TypeAssert](method) {
		if kind := m.KindOf(assertion.AssertedType); kind != nil && m.Flow.AccessPathOf(assertion.X).Root == ssa.Value(method.Params[1]) {
			if hub != nil && hub != kind {
				return nil
			}
			hub = kind
		}
	}
	return hub
}

// canSucceed reports whether method can return nil. It cannot if every return creates an error, such as "not supported".
func canSucceed(method *ssa.Function) bool {
	for exit := range flow.Instructions[*ssa.Return](method) {
		if len(exit.Results) != 1 {
			return false
		}
		if call, ok := exit.Results[0].(*ssa.Call); !ok || !flow.IsCallTo(call, "fmt", "Errorf") && !flow.IsCallTo(call, "errors", "New") {
			return true
		}
	}
	return false
}

func missingSpoke() rules.Rule {
	return rules.Rule{
		Name: "missing-spoke", Group: rules.Controllers, Severity: report.Warning,
		Summary: "A kind has a hub, and a served version that cannot convert to it.",
		Details: "controller-runtime serves a conversion only if every version but the hub has `ConvertTo` and `ConvertFrom`. The rule is silent if a webhook of the kind " +
			"is built with `WithConverter`.",
		Bad: conversionExample(""), Good: completeConversionExample(),
		Check: rules.OnCode(func(p *rules.CodePass) {
			kinds := p.Code.OwnKinds()
			for _, hub := range kinds {
				if !hasMethod(hub, "Hub") || isBuiltWithConverter(p.Code, hub) || p.Code.InTestFolder(hub.Pos()) {
					continue
				}
				for _, other := range kinds {
					if other.SameKind(hub) && other.Served && other.Version != hub.Version && p.Code.PackageMarkers(other.Pkg()).Named("groupName") != nil {
						checkSpoke(p, other, hub)
					}
				}
			}
		}),
	}
}

func checkSpoke(p *rules.CodePass, spoke, hub *operator.Kind) {
	lacking := slices.DeleteFunc([]string{"ConvertTo", "ConvertFrom"}, func(name string) bool { return hasMethod(spoke, name) })
	if len(lacking) == 0 || hasMethod(spoke, "Hub") {
		return
	}
	p.Report(operator.NameSpan(spoke), rules.Finding{
		Message: fmt.Sprintf("%s %s is served and has no %s, so the conversion webhook fails to start, or fails each request that needs this version",
			spoke.Name(), spoke.Version, report.Series(lacking, "or")),
		Hint:    fmt.Sprintf("write %s, to convert between this version and %s", report.Series(lacking, "and"), hub.Version),
		Related: p.Code.RelatedAt(operator.NameSpan(hub), "the hub"),
	})
}

func hasMethod(kind *operator.Kind, name string) bool {
	method, _, _ := types.LookupFieldOrMethod(kind.Type(), true, nil, name)
	return method != nil
}

func isBuiltWithConverter(m *operator.Model, hub *operator.Kind) bool {
	for _, function := range m.Flow.Functions {
		for call := range flow.Instructions[*ssa.Call](function) {
			if object := operator.WebhookObject(call); object != nil && builderCallsByName(call)["WithConverter"] != nil {
				if kinds := m.PossibleKinds(object); kinds == nil || slices.ContainsFunc(kinds, hub.SameKind) {
					return true
				}
			}
		}
	}
	return false
}
