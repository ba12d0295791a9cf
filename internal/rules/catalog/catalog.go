// Package catalog is the list of all rules.
package catalog

import (
	"slices"

	"github.com/crdlint/crdlint/internal/emit"
	"github.com/crdlint/crdlint/internal/rules"
	"github.com/crdlint/crdlint/internal/rules/cel"
	"github.com/crdlint/crdlint/internal/rules/changes"
	"github.com/crdlint/crdlint/internal/rules/comments"
	"github.com/crdlint/crdlint/internal/rules/constraints"
	"github.com/crdlint/crdlint/internal/rules/controllers"
	"github.com/crdlint/crdlint/internal/rules/conventions"
	"github.com/crdlint/crdlint/internal/rules/encoding"
	"github.com/crdlint/crdlint/internal/rules/generator"
	"github.com/crdlint/crdlint/internal/rules/kinds"
	"github.com/crdlint/crdlint/internal/rules/manifests"
	"github.com/crdlint/crdlint/internal/rules/rbac"
	"github.com/crdlint/crdlint/internal/rules/server"
	"github.com/crdlint/crdlint/internal/rules/tests"
	"github.com/crdlint/crdlint/internal/rules/webhooks"
	"github.com/crdlint/crdlint/internal/rules/wiring"
	"github.com/crdlint/crdlint/internal/run/policy"
	"github.com/crdlint/crdlint/internal/shipped"
)

// All returns the rules of every command.
func All() rules.Catalog {
	return slices.Concat(API(), policy.Rules(), manifests.Rules(), tests.Rules(), changes.Rules(), Code(), rules.Catalog{emit.DriftRule(), shipped.DriftRule()})
}

// API returns the rules of the main check.
func API() rules.Catalog {
	return slices.Concat(generator.Rules(), server.Rules(), cel.Rules(), comments.Rules(), constraints.Rules(), encoding.Rules(), kinds.Rules(), wiring.Rules(), conventions.Rules())
}

// Code returns the rules that read function bodies.
func Code() rules.Catalog { return slices.Concat(controllers.Rules(), rbac.Rules(), webhooks.Rules()) }
