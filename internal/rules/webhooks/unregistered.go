package webhooks

import (
	"fmt"
	"go/types"
	"slices"
	"strings"

	"golang.org/x/tools/go/ssa"

	"github.com/crdlint/crdlint/internal/input/objects"
	"github.com/crdlint/crdlint/internal/markers"
	"github.com/crdlint/crdlint/internal/model/api"
	"github.com/crdlint/crdlint/internal/model/flow"
	"github.com/crdlint/crdlint/internal/model/operator"
	"github.com/crdlint/crdlint/internal/rules"
)

// This file holds the part of webhook-mismatch that starts from the code: a handler that no marker describes, and methods that
// no builder is given.

// isMeantFor reports whether a marker is for a webhook, perhaps with a mistake that is reported at the marker.
func (c markerConfig) isMeantFor(hook servedWebhook) bool {
	return c.Path == hook.path || c.Mutating == hook.mutating && c.hasResource(hook.kind)
}

func reportHandlersWithoutMarker(p *rules.CodePass, s registeredWebhooks, all []markerConfig) {
	if slices.ContainsFunc(p.Installations, func(in *objects.Installation) bool { return in.WebhookConfigurations() != nil }) {
		return // shipped-webhook compares the handlers with what is installed
	}
	for _, hook := range s.hooks {
		_, pkg := p.Code.FileAt(hook.at.Pos())
		sibling := slices.IndexFunc(all, func(c markerConfig) bool { return c.isEffective() && slices.Contains(pkg.Syntax, c.marker.File) })
		// A marker that does not parse is not among the others.
		hasMarker := slices.ContainsFunc(all, func(c markerConfig) bool { return c.isMeantFor(hook) }) ||
			slices.ContainsFunc(p.Code.MarkersNamed(markers.Webhook), func(m *markers.Marker) bool { return strings.Contains(m.Text, hook.path) })
		if sibling < 0 || hasMarker || !hook.hasEffect(p.Code.Flow) || p.Objects.HasWebhookAt(hook.path) || p.Code.InTestHelper(hook.at.Pos()) {
			continue
		}
		role := "validator"
		if hook.mutating {
			role = "defaulter"
		}
		p.Report(p.Code.CallSpan(hook.at), rules.Finding{
			Message: fmt.Sprintf("this %s of %s has no webhook marker, so the server never calls it, and %s", role, hook.kind.Name(), hook.effectIfUncalled()),
			Hint:    fmt.Sprintf("add a marker like its sibling, with path=%s, mutating=%t, resources=%s and a name of its own", hook.path, hook.mutating, hook.kind.Plurals[0]),
			Related: p.Code.RelatedAt(operator.MarkerSpan(all[sibling].marker), "a sibling that has one"),
		})
	}
}

func reportUnusedMethods(p *rules.CodePass, s registeredWebhooks, all []markerConfig) {
	if s.hasUnknownPaths || s.otherPaths != nil {
		return // the methods may be registered without a builder
	}
	for kind, start := range s.built {
		// The methods may be those of the kind, or of the type that is its other handler.
		handlers := []types.Type{kind.Type()}
		for _, hook := range s.hooks {
			if hook.kind == kind && hook.handler != nil && p.Code.KindOf(hook.handler) == nil {
				handlers = append(handlers, hook.handler)
			}
		}
		for _, handler := range handlers {
			for _, mutating := range []bool{false, true} {
				checkMethodIsUsed(p, servedWebhook{kind: kind, mutating: mutating, handler: handler, at: start}, s, all)
			}
		}
	}
}

// checkMethodIsUsed reports a webhook that a handler has the methods for, if nothing serves it.
func checkMethodIsUsed(p *rules.CodePass, unused servedWebhook, s registeredWebhooks, all []markerConfig) {
	name, with := "ValidateCreate", "WithValidator"
	if unused.mutating {
		name, with = "Default", "WithDefaulter"
	}
	method := p.Code.Flow.Method(unused.handler, name)
	isServed := slices.ContainsFunc(s.hooks, func(h servedWebhook) bool {
		return h.mutating == unused.mutating && (h.kind.SameKind(unused.kind) || h.handler != nil && types.Identical(h.handler, unused.handler))
	})
	hasMarker := slices.ContainsFunc(all, func(c markerConfig) bool { return c.isMeantFor(unused) }) // that marker is reported
	if method == nil || isServed || hasMarker || isCalledByOtherCode(p.Code.Flow, method) || !unused.hasEffect(p.Code.Flow) {
		return
	}
	receiver := types.TypeString(api.Deref(unused.handler), func(*types.Package) string { return "" })
	p.Report(p.Code.CallSpan(unused.at), rules.Finding{
		Message: fmt.Sprintf("%s has the method %s, but this builder has no %s, so that never runs, and %s", receiver, name, with, unused.effectIfUncalled()),
		Hint:    "call " + with + " on the builder, and add a webhook marker for it; or remove the method",
		Related: p.Code.RelatedAt(operator.NameSpan(method.Object()), "the method"),
	})
}

// isCalledByOtherCode reports whether a handler's method may be called from outside its own webhook methods, as by a reconciler.
func isCalledByOtherCode(code *flow.Program, method *ssa.Function) bool {
	return code.MayBeInvoked(method) || slices.ContainsFunc(code.Callers(method), func(call ssa.CallInstruction) bool {
		return !strings.HasPrefix(call.Parent().Name(), "Validate")
	})
}
