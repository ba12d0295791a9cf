package webhooks

import (
	"fmt"
	"slices"

	"golang.org/x/tools/go/ssa"

	"github.com/crdlint/crdlint/internal/base/lists"
	"github.com/crdlint/crdlint/internal/model/flow"
	"github.com/crdlint/crdlint/internal/model/operator"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/rules"
)

func missingSpoke() rules.Rule {
	return rules.Rule{
		Name: "missing-spoke", Group: rules.Controllers, Severity: report.Warning,
		Summary: "The versions of a kind are not one hub and its spokes.",
		Details: "controller-runtime serves a conversion only if exactly one version in the scheme is the hub, and every other has `ConvertTo` and `ConvertFrom`. " +
			"Otherwise the webhook builder returns an error. So a version that is not served counts too, if the kind has a builder and its manager's scheme has that version. " +
			"The rule is silent if a webhook of the kind is built with `WithConverter`.",
		Bad: conversionExample(""), Good: completeConversionExample(),
		Check: rules.OnCode(func(p *rules.CodePass) {
			kinds := lists.Filter(p.Code.OwnKinds(), func(k *operator.Kind) bool { return !p.Code.InTestHelper(k.Pos()) })
			if !slices.ContainsFunc(kinds, func(k *operator.Kind) bool { return k.IsHub() || k.IsSpoke() }) {
				return
			}
			schemes, builders := p.Code.ReadSchemeContents(p.Code.OwnFunctions()), webhookBuilders(p.Code)
			for _, kind := range kinds {
				own := lists.Filter(builders, func(b webhookBuilder) bool { return b.kinds == nil || slices.ContainsFunc(b.kinds, kind.SameKind) })
				counts := func(version *operator.Kind) bool {
					isInCRD := version.Served && p.Code.PackageMarkers(version.Pkg()).Named("groupName") != nil
					isInScheme := slices.ContainsFunc(own, func(b webhookBuilder) bool { return schemes.MayHave(b.scheme, version) })
					return version.SameKind(kind) && (isInCRD || isInScheme)
				}
				if counts(kind) && !slices.ContainsFunc(own, func(b webhookBuilder) bool { return b.hasConverter }) {
					checkVersion(p, kind, lists.Filter(kinds, counts), len(own) > 0)
				}
			}
		}),
	}
}

// checkVersion checks one of the versions of a kind, as controller-runtime's IsConvertible does.
func checkVersion(p *rules.CodePass, version *operator.Kind, versions []*operator.Kind, hasBuilder bool) {
	// Two packages may declare one version, and the scheme then has only one of them.
	others := lists.Filter(versions, func(other *operator.Kind) bool { return other.Version != version.Version })
	hubs := lists.Filter(others, (*operator.Kind).IsHub)
	lacking := version.MissingSpokeMethods()
	switch {
	case version.IsHub():
		if len(hubs) > 0 && slices.Index(versions, hubs[0]) < slices.Index(versions, version) {
			p.Report(operator.NameSpan(version), rules.Finding{
				Message: fmt.Sprintf("%s has two hubs, %s and %s, so the conversion webhook fails to start, or cannot convert between them", version.Name(), hubs[0].Version, version.Version),
				Hint:    "keep Hub in one version, usually the stored one, and give the other ConvertTo and ConvertFrom",
				Related: p.Code.RelatedAt(operator.NameSpan(hubs[0]), "the other hub"),
			})
		}
	case len(hubs) > 0 && lacking != nil:
		state, effect := "is served", "fails to start, or fails each request that needs this version"
		if !version.Served {
			state, effect = "is in the scheme", "fails to start, even though this version is not served"
		}
		missing := report.Series(lacking, "or")
		if slices.ContainsFunc(lacking, version.HasMethod) {
			missing += " that takes a conversion.Hub"
		}
		p.Report(operator.NameSpan(version), rules.Finding{
			Message: fmt.Sprintf("%s %s %s and has no %s, so the conversion webhook %s", version.Name(), version.Version, state, missing, effect),
			Hint:    fmt.Sprintf("write %s with a conversion.Hub as the parameter, to convert between this version and %s", report.Series(lacking, "and"), hubs[0].Version),
			Related: p.Code.RelatedAt(operator.NameSpan(hubs[0]), "the hub"),
		})
	case len(hubs) == 0 && lacking == nil && hasBuilder && len(others) > 0 && !convertsToKnownHub(p.Code, version):
		p.Report(operator.NameSpan(version), rules.Finding{
			Message: fmt.Sprintf("%s %s converts to a hub, but no version is one, so the conversion webhook fails to start", version.Name(), version.Version),
			Hint:    "give one version, usually the stored one, the method Hub in place of ConvertTo and ConvertFrom",
		})
	}
}

// convertsToKnownHub reports whether a spoke's methods name their hub, which may be in a package that is not the user's own.
func convertsToKnownHub(m *operator.Model, spoke *operator.Kind) bool {
	return m.Flow.Method(spoke.Type(), "ConvertTo") == nil || slices.ContainsFunc(m.Conversions(), func(c operator.Conversion) bool { return c.IsOfSpoke && c.From == spoke })
}

// webhookBuilder is a builder for one of some kinds, or for an unknown kind if those are nil.
type webhookBuilder struct {
	kinds        []*operator.Kind
	hasConverter bool
	scheme       operator.Scheme
}

func webhookBuilders(m *operator.Model) (all []webhookBuilder) {
	for _, function := range m.OwnFunctions() {
		for call := range flow.Instructions[*ssa.Call](function) {
			if object := operator.WebhookObject(call); object != nil {
				builder := webhookBuilder{kinds: m.PossibleKinds(object), hasConverter: builderCallsByName(call)["WithConverter"] != nil}
				if manager := operator.ManagerOrCacheOf(call); manager != nil {
					if makers := m.Makers(manager); len(makers) == 1 {
						builder.scheme = m.SchemeInOptions(makers[0])
					}
				}
				all = append(all, builder)
			}
		}
	}
	return all
}
