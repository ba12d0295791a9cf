package lint

import (
	"slices"

	"github.com/crdlint/crdlint/internal/breaking"
	"github.com/crdlint/crdlint/internal/controllers"
	"github.com/crdlint/crdlint/internal/manifest"
	"github.com/crdlint/crdlint/internal/output"
	"github.com/crdlint/crdlint/internal/policy"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/rules"
)

// Catalog returns the rules of every command.
func Catalog() report.Catalog {
	return slices.Concat(checkRules(), manifest.Rules(), breaking.Rules(), controllers.Rules(), report.Catalog{output.DriftRule()})
}

// checkRules returns the rules of the main check.
func checkRules() report.Catalog {
	var catalog report.Catalog
	for _, rule := range rules.All() {
		catalog = append(catalog, rule.Rule)
	}
	return append(catalog, policy.Rules()...)
}
