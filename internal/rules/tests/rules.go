// Package tests holds the rules of crdlint test. Package crdtest runs the test files, and returns a list of problems. Each
// rule here reports the problems of one type, and supplies their severity and documentation.
package tests

import (
	"strings"

	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/rules"
	"github.com/crdlint/crdlint/internal/rules/manifests"
	"github.com/crdlint/crdlint/internal/simulate/crdtest"
)

// Rules describes what crdlint test reports. The examples assume a Widget whose spec has a required color.
func Rules() rules.Catalog {
	return rules.Catalog{testFailed(), testSyntax(), testNoEffect(), untestedRule()}
}

const exampleStart = `version: 1
base:
  apiVersion: example.com/v1
  kind: Widget
  spec: {color: red}
tests:
`

const colorIsRequired = exampleStart + `  - name: the color is required
    create: {spec: {color: null}}
    errors: [{field: spec.color}]`

func testFailed() rules.Rule {
	return rules.Rule{
		Name: string(crdtest.Failed), Check: manifests.CheckForProblems(crdtest.Failed), Group: rules.Tests, Severity: report.Error,
		Summary: "A test fails.",
		Details: "The server would refuse a step that the test expects to pass, or accept one that it expects to be refused, or store an object that differs from the expected one.",
		Bad:     strings.Replace(colorIsRequired, "color: null", "color: ''", 1), Good: colorIsRequired,
	}
}

func testSyntax() rules.Rule {
	return rules.Rule{
		Name: string(crdtest.BadSyntax), Check: manifests.CheckForProblems(crdtest.BadSyntax), Group: rules.Tests, Severity: report.Error,
		Summary: "A test file is malformed.",
		Details: "A malformed test is not run, and nor is any test in a file whose top-level keys are wrong. The others still are.",
		Bad:     strings.Replace(colorIsRequired, "errors", "error", 1), Good: colorIsRequired,
	}
}

func testNoEffect() rules.Rule {
	const removal = exampleStart + `  - name: the color can be removed
    update: {spec: {colour: null}}`
	return rules.Rule{
		Name: string(crdtest.NoEffect), Check: manifests.CheckForProblems(crdtest.NoEffect), Group: rules.Tests, Severity: report.Warning,
		Summary: "A test, or a part of it, passes whatever the API does.",
		Details: "The test gives `null` for a field that the schema does not have, in `stored` or in a patch, or it has `existing` with no later step and no `stored`. " +
			"Map keys, metadata and free-form values count as known fields. So does an unknown field to which the test gives a value, as a test of pruning does.",
		Bad: removal, Good: colorIsRequired,
	}
}

func untestedRule() rules.Rule {
	return rules.Rule{
		Name: string(crdtest.UntestedRule), Check: manifests.CheckForProblems(crdtest.UntestedRule), Group: rules.Tests, Severity: report.Warning,
		Summary: "No test has made a CEL rule refuse an object.",
		Details: "Only `crdlint test --coverage` reports this. The rule may not work as intended: `self == oldSelf`, for example, does not run when its optional field " +
			"is removed. A marker on a type counts as tested if it has refused an object in any place or version.",
	}
}
