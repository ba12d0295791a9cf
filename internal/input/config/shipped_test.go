package config_test

import (
	"fmt"
	"strings"
	"testing"
)

func TestShippedEntries(t *testing.T) {
	t.Parallel()
	for settings, want := range map[string]string{
		"shipped: crds": "[{/crds [] false false}]",
		"shipped: {path: chart, values: ci.yaml}":         "[{/chart [/ci.yaml] false false}]",
		"shipped: [a, {path: b, write: true}]":            "[{/a [] false false} {/b [] true true}]",
		"shipped: [{exact: true}]":                        ".crdlint.yaml:1:11: an entry of shipped needs a path",
		"shipped: [{path: a, exact: often}]":              ".crdlint.yaml:1:28: write true or false",
		"shipped: [{path: a, value: b}]":                  `did you mean "values"`,
		"shipped: [{path: a, write: true, exact: false}]": "it implies exact",
	} {
		plan, err := load(t, settings)
		got := fmt.Sprint(err)
		if err == nil {
			got = strings.ReplaceAll(fmt.Sprint(plan.Top.Shipped), plan.Paths.Dir, "")
		}
		if !strings.Contains(got, want) {
			t.Errorf("%s: want %s, got %s", settings, want, got)
		}
	}
}
