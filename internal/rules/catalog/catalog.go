// Package catalog is the list of all rules. It is apart from package rules because the families import that.
package catalog

import (
	"slices"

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
	"github.com/crdlint/crdlint/internal/rules/meta"
	"github.com/crdlint/crdlint/internal/rules/rbac"
	"github.com/crdlint/crdlint/internal/rules/server"
	"github.com/crdlint/crdlint/internal/rules/shipped"
	"github.com/crdlint/crdlint/internal/rules/tests"
	"github.com/crdlint/crdlint/internal/rules/webhooks"
	"github.com/crdlint/crdlint/internal/rules/wiring"
)

// All returns the rules of every command. rules.WithInput selects those for one type of input.
func All() rules.Catalog {
	return slices.Concat(
		generator.Rules(), server.Rules(), cel.Rules(), comments.Rules(), constraints.Rules(), encoding.Rules(), kinds.Rules(), wiring.Rules(),
		conventions.Rules(), meta.SuppressionRules(), manifests.Rules(), manifests.StoredRules(), tests.Rules(), changes.Rules(),
		controllers.Rules(), rbac.Rules(), webhooks.Rules(), meta.DriftRules(), shipped.Rules(),
	)
}
