package webhooks

import (
	"fmt"
	"slices"

	"github.com/crdlint/crdlint/internal/base/lists"
	"github.com/crdlint/crdlint/internal/input/objects"
	"github.com/crdlint/crdlint/internal/model/operator"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/rules"
)

// checkHandlersAreCalled reports the defaulters and validators that no webhook of the installation calls.
func (c *installationCheck) checkHandlersAreCalled() {
	if c.in.IsPartial || c.Repository.FilesWith("WebhookClientConfig{") != nil && !slices.ContainsFunc(c.installed, c.callsOwnCode) {
		return // the program may write its own configuration
	}
	programs := c.Code.Programs()
	for _, hook := range c.served.hooks {
		if c.mayBeCalled(hook) || !hook.hasEffect(c.Code.Flow) {
			continue
		}
		i := slices.IndexFunc(programs, func(p *operator.Program) bool {
			return c.servesWebhooksOf(p, hook, len(lists.Filter(programs, hasManager)) == 1)
		})
		if i < 0 {
			continue
		}
		kind := objects.ValidatingKind
		if hook.mutating {
			kind = objects.MutatingKind
		}
		hint := fmt.Sprintf("add a webhook with that path, for %s, to a %s there", hook.kind.Plurals[0], kind)
		if c.in.Bundles() != nil {
			hint = fmt.Sprintf("add one with that webhookPath, for %s, to the webhookdefinitions of the ClusterServiceVersion", hook.kind.Plurals[0])
		}
		c.Report(c.Code.CallSpan(hook.at), rules.Finding{
			Message: fmt.Sprintf("no webhook in %s calls %s, so %s", c.in.Name, hook.path, hook.effectIfUncalled()),
			Hint:    hint,
			Related: []report.Related{{Position: c.whereToAdd(kind), Message: "the webhooks of " + c.in.Name}},
			Fold:    &report.Fold{Key: ShippedWebhook + " uncalled " + c.in.Name, Subject: "nor " + hook.path},
		})
	}
}

func hasManager(p *operator.Program) bool { return p.Manager != nil }

func (c *installationCheck) callsOwnCode(w installedWebhook) bool { return c.isServed(w.path) }

// mayBeCalled reports whether the installation calls a handler, with these values or with others.
func (c *installationCheck) mayBeCalled(hook servedWebhook) bool {
	// The server converts an object for the webhook of another version, so one webhook is enough for a kind.
	isCalled := slices.ContainsFunc(c.served.hooks, func(other servedWebhook) bool {
		isLike := other.path == hook.path || other.mutating == hook.mutating && other.kind.SameKind(hook.kind)
		return isLike && (slices.Contains(c.meant, other.path) || slices.ContainsFunc(c.installed, func(w installedWebhook) bool { return w.path == other.path }))
	})
	// A webhook whose wrong path is that of its marker is reported there.
	hasWrongMarker := slices.ContainsFunc(c.markers, func(m markerConfig) bool {
		return !c.isServed(m.Path) && m.isMeantFor(hook)
	})
	off := c.in.SwitchedOff
	return isCalled || hasWrongMarker || off.Mentions(hook.path) || off.Mentions("admissionReviewVersions") && (c.installed == nil || off.HasAction("path"))
}

// servesWebhooksOf reports whether the installation runs a program that sets up a webhook. If it calls none of the program's
// webhooks, they may be switched off by a flag, so the program must be the only one, and must always set the webhook up.
func (c *installationCheck) servesWebhooksOf(p *operator.Program, hook servedWebhook, isOnlyProgram bool) bool {
	if !slices.Contains(p.Functions, hook.at.Parent()) {
		return false
	}
	called := lists.Filter(c.served.hooks, func(other servedWebhook) bool {
		return slices.Contains(p.Functions, other.at.Parent()) && slices.ContainsFunc(c.installed, func(w installedWebhook) bool { return w.path == other.path })
	})
	hasOwnRole := slices.ContainsFunc(c.in.Roles(), func(role objects.Role) bool { return role.NamesGroup(hook.kind.Group) })
	if called != nil {
		// A handler with a switch of its own, such as a flag, may be off in this installation.
		unshared := c.Code.Flow.Switches(hook.at)
		for _, other := range called {
			unshared = lists.Without(unshared, c.Code.Flow.Switches(other.at))
		}
		if len(unshared) > 0 {
			return false
		}
		return hasOwnRole || !hook.kind.Custom || c.in.Roles() == nil // one binary may serve several APIs, each with its own installation
	}
	return isOnlyProgram && hasOwnRole && c.installed == nil && c.Code.Flow.IsAlwaysReached(hook.at)
}

// whereToAdd returns the position of a configuration of a kind, or else of any configuration, or else of the installation.
func (c *installationCheck) whereToAdd(kind string) report.Position {
	all := c.in.WebhookConfigurations()
	if bundles := c.in.Bundles(); bundles != nil {
		return bundles[0].Locate("spec.webhookdefinitions").Position
	} else if all == nil {
		return c.in.Start
	}
	i := slices.IndexFunc(all, func(configuration objects.WebhookConfiguration) bool { return configuration.GetKind() == kind })
	return c.in.Locate(all[max(i, 0)].Object, "webhooks")
}
