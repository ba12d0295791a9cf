package webhooks

import (
	"fmt"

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
		Summary: "A hand-written conversion never copies a field that both versions have.",
		Details: "The field is then lost whenever an object passes between those versions. The rule follows helpers, and is silent about a field that is read or set " +
			"anywhere in them, and about every field of a struct that is converted as a whole or passed to generated code. In a function other than `ConvertTo` and " +
			"`ConvertFrom`, which may convert only a part, it reports only a field that is filled from its neighbour.",
		Bad: conversionExample(fmt.Sprintf(spokeMethods, "")), Good: completeConversionExample(),
		Check: rules.OnCode(func(p *rules.CodePass) {
			for _, c := range p.Code.Conversions() {
				usage := readFieldUsage(p.Code, c.Function)
				checkNeighbours(p, c, usage)
				if c.IsOfSpoke && canSucceed(c.Function) {
					checkDroppedFields(p, c, usage)
				}
			}
		}),
	}
}

// checkNeighbours reports an assignment such as out.Args = in.Nodes, where both versions have both fields and in.Args is
// never read.
func checkNeighbours(p *rules.CodePass, c operator.Conversion, usage fieldUsage) {
	code := p.Code.Flow
	for _, function := range code.StaticallyReachable([]*ssa.Function{c.Function}) {
		for store := range flow.Instructions[*ssa.Store](function) {
			value := store.Val
			if converted, ok := value.(*ssa.Convert); ok {
				value = converted.X
			}
			target, source := code.AccessPathOf(store.Addr), code.AccessPathOf(value)
			if target.LastField() == nil || source.LastField() == nil || target.LastField().Pkg() != c.To.Pkg() || source.LastField().Pkg() != c.From.Pkg() {
				continue
			}
			to, from := target.Steps[len(target.Steps)-1], source.Steps[len(source.Steps)-1]
			meant, sibling := namesakeIn(from.Struct, to), namesakeIn(to.Struct, from)
			if meant == nil || sibling == nil || meant == from.Field || usage.read[meant] || usage.copiedAtOnce[structIn(to.Struct)] {
				continue
			}
			p.Report(p.Code.InstructionSpan(store), rules.Finding{
				Message: fmt.Sprintf("%s is filled from %s, and the %s of %s is never read, so it is lost whenever %s is converted to %s",
					to.Field.Name(), from.Field.Name(), meant.Name(), c.From.Version, c.From.Name(), c.To.Version),
				Hint: fmt.Sprintf("write %s in place of %s", meant.Name(), from.Field.Name()),
			})
		}
	}
}

func checkDroppedFields(p *rules.CodePass, c operator.Conversion, usage fieldUsage) {
	method, from, to := c.Function, c.From, c.To
	dropped := usage.droppedFields(from.Type(), to.Type(), "")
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
			method.Name(), report.Series(phrase.ShortenList(paths, 6), "and"), what, from.Name(), from.Version, to.Version),
		Hint: fmt.Sprintf("set %s in the %s object", report.Series(phrase.ShortenList(paths, 1), "and"), to.Version),
	}
	if file, _ := p.Code.FileAt(dropped[0].field.Pos()); file != nil {
		f.Related = p.Code.RelatedAt(operator.NameSpan(dropped[0].field), "the field of "+to.Version+" that stays empty")
	}
	p.Report(operator.NameSpan(method.Object()), f)
}

// canSucceed reports whether method can return nil. It cannot if every return creates an error, such as "not supported".
func canSucceed(method *ssa.Function) bool {
	for exit := range flow.Instructions[*ssa.Return](method) {
		if len(exit.Results) != 1 {
			return false
		}
		if !flow.MakesError(exit.Results[0]) {
			return true
		}
	}
	return false
}
