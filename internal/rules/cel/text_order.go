package cel

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/crdlint/crdlint/internal/markers"
	"github.com/crdlint/crdlint/internal/model/api"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/rules"
	"github.com/crdlint/crdlint/internal/rules/edit"
	"github.com/crdlint/crdlint/internal/schemapath"
	"github.com/crdlint/crdlint/internal/simulate/celexpr"
	"github.com/crdlint/crdlint/internal/simulate/prover"
	"github.com/crdlint/crdlint/internal/simulate/solver"
)

func celTextOrder() rules.Rule {
	field := func(rule string) string {
		return "// +kubebuilder:validation:XValidation:rule=\"" + rule + "\",message=\"may only grow\"\nDisk resource.Quantity `json:\"disk\"`"
	}
	return rules.Rule{
		Name: "cel-text-order", Group: rules.Silent, Severity: report.Warning,
		Summary: "A CEL rule orders quantities or durations as text.",
		Details: "To CEL they are strings, so `10Gi` is less than `9Gi`. `quantity()` and `duration()` give values that compare by size.",
		Bad:     field("self >= oldSelf"),
		Good:    field("quantity(string(self)).compareTo(quantity(string(oldSelf))) >= 0"),
		Check: rules.OnAPI(func(p *rules.Pass) {
			orders := func(_ *api.Node, rule string) bool { return strings.ContainsAny(rule, "<>") }
			for rule := range writtenRules(p, orders, markers.CEL) {
				for _, c := range rule.Comparisons {
					if o, ok := newOrdering(rule, c); ok {
						p.Prove(p.PlaceOf(rule.marker), o.misjudged(p.Prover.At(rule.node)), o.explain())
					}
				}
			}
		}),
	}
}

// ordering is a comparison by size, of which at least one side is a quantity or a duration.
type ordering struct {
	celexpr.Comparison
	rule     written
	measured *api.Node
}

func newOrdering(rule written, c celexpr.Comparison) (ordering, bool) {
	o := ordering{Comparison: c, rule: rule}
	for _, side := range []celexpr.Operand{c.Left, c.Right} {
		if side.Value != nil {
			if n := rule.node.Descend(side.Value.Path); n.Measured("") != "" {
				o.measured = n
			}
		}
	}
	return o, c.Orders() && o.measured != nil
}

func (o ordering) isQuantity() bool { return o.measured.Expr.Is(api.Resource, "Quantity") }

// compare orders two texts by size. It fails if one is no quantity or duration.
func (o ordering) compare(left, right string) (int, bool) {
	if o.isQuantity() {
		a, errA := resource.ParseQuantity(left)
		b, errB := resource.ParseQuantity(right)
		return a.Cmp(b), errA == nil && errB == nil
	}
	a, errA := time.ParseDuration(left)
	b, errB := time.ParseDuration(right)
	return cmp.Compare(a, b), errA == nil && errB == nil
}

// texts returns what to try on one side.
func (o ordering) texts(site *prover.Field, side celexpr.Operand) (texts []string) {
	candidates := []any{"9s", "10s", "1s", "2s", "9h", "10h", "1h", "1ms"}
	if o.isQuantity() {
		candidates = []any{"9Gi", "10Gi", "1Gi", "2Gi", "9Ti", "10Ti", "500m", "1m"}
	}
	if side.Value == nil {
		candidates = side.Literals
	}
	for _, candidate := range candidates {
		if text, ok := candidate.(string); ok && (side.Value == nil || site.Fits(side.Value.Schema, text)) {
			texts = append(texts, text)
		}
	}
	return texts
}

// misjudged shows two values that the rule treats otherwise than another two, though their sizes are in the same order.
func (o ordering) misjudged(site *prover.Field) *report.Example {
	if site == nil {
		return nil
	}
	// Of each order by size, the pairs whose text is in that order too, and those whose text is not.
	right, wrong := map[int][][2]string{}, map[int][][2]string{}
	for _, a := range o.texts(site, o.Left) {
		for _, b := range o.texts(site, o.Right) {
			if order, ok := o.compare(a, b); ok && order == strings.Compare(a, b) {
				right[order] = append(right[order], [2]string{a, b})
			} else if ok {
				wrong[order] = append(wrong[order], [2]string{a, b})
			}
		}
	}
	var taken []schemapath.Path
	for _, side := range []celexpr.Operand{o.Left, o.Right} {
		if side.Value != nil {
			taken = append(taken, side.Value.Path)
		}
	}
	var accepted *report.Example
	for _, others := range o.rule.variations(site, taken...) {
		for _, order := range []int{-1, 1} {
			if right[order] == nil || wrong[order] == nil {
				continue
			}
			control, controlRefused := o.try(site, right[order][0], others)
			shown, refused := o.try(site, wrong[order][0], others)
			switch {
			case control == nil || shown == nil || refused == controlRefused:
			case refused:
				return shown
			default:
				accepted = shown
			}
		}
		if accepted != nil {
			break
		}
	}
	return accepted
}

// try writes a pair of values. It returns no example if the server refuses them for another reason than the rule.
func (o ordering) try(site *prover.Field, pair [2]string, others []solver.Setting) (shown *report.Example, refused bool) {
	var now, before []solver.Setting
	for i, side := range []celexpr.Operand{o.Left, o.Right} {
		switch {
		case side.Value == nil:
		case side.Value.Old:
			before = append(before, solver.Setting{Path: slices.Concat(site.Path, side.Value.Path), Value: pair[i]})
		default:
			now = append(now, solver.Setting{Path: slices.Concat(site.Path, side.Value.Path), Value: pair[i]})
		}
	}
	sent, answer, ok := site.Solve(func(e solver.Error) bool { return o.rule.gave(site, e) }, slices.Concat(now, others, before)...)
	if !ok {
		return nil, false
	}
	story, verb := site.NewExample(), "a user"
	if o.rule.Transition && answer.Errors == nil {
		story, verb = story.User("a user stores", sent), "and then"
		sent = site.With(sent, now...)
		answer = site.Update(answer.Object, sent, site.Path)
	}
	if refusal, refused := o.rule.refusal(site, answer.Errors); refused {
		return story.User(verb+" sends", sent).Refused(refusal).Example(), true
	}
	if answer.Errors != nil {
		return nil, false
	}
	return story.User(verb+" stores", sent).Example(), false
}

func (o ordering) explain() rules.Finding {
	var written, measured [2]string
	for i, side := range []celexpr.Operand{o.Left, o.Right} {
		if side.Value != nil {
			written[i] = cmp.Or(side.Value.Text, side.Value.Path.String())
		} else if side.Literals != nil {
			written[i] = fmt.Sprintf("'%v'", side.Literals[0])
		}
		measured[i] = strings.Replace(o.measured.Measured(written[i]), "string("+written[i]+")", written[i], len(side.Literals))
	}
	what, mended := "durations as text, in which 10s is less than 9s", measured[0]+" "+o.Operator+" "+measured[1]
	if o.isQuantity() {
		what, mended = "quantities as text, in which 10Gi is less than 9Gi", measured[0]+".compareTo("+measured[1]+") "+o.Operator+" 0"
	}
	f := rules.Finding{Message: "the rule compares " + what, Hint: "write " + mended}
	comparison := regexp.MustCompile(regexp.QuoteMeta(written[0]) + `\s*` + o.Operator + `\s*` + regexp.QuoteMeta(written[1]))
	// Inside a list or map, the dearer rule could be over the server's budget.
	isSingle := !slices.ContainsFunc(o.measured.Path(), func(step schemapath.Step) bool { return step.Name == "" })
	if at := comparison.FindStringIndex(o.rule.marker.Text); at != nil && isSingle {
		text := o.rule.marker.Text
		f.Fix = edit.Unsafe("makes the rule compare by size", edit.Rewrite(o.rule.marker, text[:at[0]]+mended+text[at[1]:]))
	}
	return f
}
