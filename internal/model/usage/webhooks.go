package usage

import (
	"slices"
	"strings"

	"sigs.k8s.io/controller-tools/pkg/webhook"

	"github.com/crdlint/crdlint/internal/markers"
	"github.com/crdlint/crdlint/internal/model/api"
)

// DecodesEveryWrite reports whether the server stores no create or update of a version that Go has not decoded, because the
// project has a webhook for both that must not fail.
func (x *Index) DecodesEveryWrite(v *api.Version) bool {
	webhooks := x.webhooksOf(v.Kind)
	isCovered := func(verb string) bool {
		return slices.ContainsFunc(webhooks, func(w webhook.Config) bool {
			// Unless the policy is Exact, the server converts an object to a version that the webhook takes.
			takesVersion := !strings.EqualFold(w.MatchPolicy, "exact") || matches(w.Versions, v.Name)
			return strings.EqualFold(w.FailurePolicy, "fail") && matches(w.Verbs, verb) && takesVersion
		})
	}
	return isCovered("create") && isCovered("update")
}

// HasMutatingWebhook reports whether the project has a Go webhook that may change the objects of a kind.
func (x *Index) HasMutatingWebhook(kind *api.Kind) bool {
	return slices.ContainsFunc(x.webhooksOf(kind), func(w webhook.Config) bool { return w.Mutating })
}

// webhooksOf returns the webhook markers for a kind that are in a file which names the kind's Go type.
func (x *Index) webhooksOf(kind *api.Kind) []webhook.Config {
	return x.webhooks.Value(kind, func() []webhook.Config { return x.findWebhooks(kind) })
}

func (x *Index) findWebhooks(kind *api.Kind) (found []webhook.Config) {
	if kind.CRD == nil {
		return nil
	}
	for _, v := range kind.Versions {
		for f := range x.filesWith(v.Type.Pkg, "+"+markers.Webhook) {
			for _, group := range f.Comments {
				for _, comment := range group.List {
					w, ok := markers.ParseWebhook(strings.TrimSpace(strings.TrimPrefix(comment.Text, "//")))
					isForKind := ok && matches(w.Groups, kind.Group) && matches(w.Resources, kind.CRD.Spec.Names.Plural) && matches(w.Versions, v.Name)
					if isForKind && v.Served() && f.mentions(f.File, v.Type.Name) {
						found = append(found, w)
					}
				}
			}
		}
	}
	return found
}

func matches(values []string, wanted string) bool {
	return slices.ContainsFunc(values, func(value string) bool { return value == "*" || strings.EqualFold(value, wanted) })
}
