package apiserver

import (
	"fmt"
	"slices"
	"strings"

	"github.com/google/cel-go/common"
	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/parser"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/crdlint/crdlint/internal/schemapath"
)

// The releases in which features are on by default.
const (
	celSince             Release = 25
	messageExprSince     Release = 27
	reasonSince          Release = 28
	optionalOldSelfSince Release = 30
	selectableSince      Release = 31
	// The CEL library for optional values is not tied to a Kubernetes version, so its functions depend on the cel-go
	// that the server was built with. This is the first release with first, last, unwrap and unwrapOpt.
	optionalListsSince Release = 33
	// The syntax for quoted field names, a.`b-c`, also depends only on the server's cel-go.
	quotedFieldsSince Release = 37
)

// Need is a feature that a CRD uses, with the first Kubernetes release that supports it.
type Need struct {
	What  string
	Since Release
}

// SelectableFieldsNeed returns the Need of a CRD version that declares selectable fields.
func SelectableFieldsNeed() Need { return Need{"a selectable field", selectableSince} }

// Describe returns a finding's message and hint for a release r that lacks the feature.
func (n Need) Describe(r Release) (message, hint string) {
	return fmt.Sprintf("%s needs Kubernetes %s, and the oldest supported cluster is %s", n.What, n.Since, r),
		fmt.Sprintf("do without it, or raise --kube-version to %s", n.Since)
}

// UnmetNeed is a feature that a CRD uses and a release does not support. Field is the path in the CRD where it is used.
type UnmetNeed struct {
	Need
	Field string
}

// UnmetNeeds returns the features that a CRD uses and that are newer than the release.
func (r Release) UnmetNeeds(definition *CRD) []UnmetNeed {
	if r == Newest() {
		return nil
	}
	var lacks []UnmetNeed
	for i, version := range definition.Spec.Versions {
		if len(version.SelectableFields) > 0 && r < selectableSince {
			lacks = append(lacks, UnmetNeed{SelectableFieldsNeed(), fmt.Sprintf("spec.versions[%d].selectableFields", i)})
		}
	}
	eachNode(definition, func(version int, path schemapath.Path, _ *schemapath.Schema) {
		for i, need := range r.RuleNeeds(schemapath.SchemaOf(definition, version), path) {
			if need.Since > r {
				lacks = append(lacks, UnmetNeed{need, fmt.Sprintf("%s.x-kubernetes-validations[%d].rule", schemapath.FieldPathInCRD(version, path), i)})
			}
		}
	})
	return lacks
}

// RuleNeeds returns, for each CEL rule of a node, the newest feature that the rule uses. The result is exact if r lacks
// that feature. Otherwise it may name an older feature, because releases before r are not tried.
func (r Release) RuleNeeds(root *schemapath.Schema, path schemapath.Path) []Need {
	known := map[Release][]RuleCompilation{}
	problem := func(release Release, i int) CELProblem {
		if _, ok := known[release]; !ok {
			known[release], _ = CompileRules(root, path, release) // CheckCRD reports a node that has no CEL type
		}
		if i >= len(known[release]) {
			return CELProblem{}
		}
		return known[release][i].Problem
	}
	var needs []Need
	for i, rule := range path.In(root).XValidations {
		need, first := newestFeature(rule), max(r, celSince)
		if problem(first, i).Exists() && problem(Newest(), i).Exists() {
			needs = append(needs, need)
			continue
		}
		for ; problem(first, i).Exists(); first++ {
			if first >= need.Since {
				need = Need{problem(first, i).unsupportedPart(), first + 1}
			}
		}
		if name := optionalListFunction(rule); name != "" && need.Since < optionalListsSince {
			need = Need{"the CEL function " + name, optionalListsSince}
		}
		if hasQuotedField(rule) {
			need = Need{"a field name in backquotes", quotedFieldsSince}
		}
		needs = append(needs, need)
	}
	return needs
}

// unsupportedPart names, for a message, the part of a rule that an older release cannot compile.
func (p CELProblem) unsupportedPart() string {
	if p.Undeclared != "" {
		return "the CEL function " + p.Undeclared
	}
	return "this rule (" + p.Complaint + ")"
}

func newestFeature(rule apiextensionsv1.ValidationRule) Need {
	switch {
	case rule.OptionalOldSelf != nil:
		return Need{"optionalOldSelf", optionalOldSelfSince}
	case rule.Reason != nil || rule.FieldPath != "":
		return Need{"a rule's reason or fieldPath", reasonSince}
	case rule.MessageExpression != "":
		return Need{"messageExpression", messageExprSince}
	}
	return Need{"a CEL rule", celSince}
}

// optionalListFunction returns the name of a function that the rule calls and that was added in the release
// optionalListsSince, or "" if it calls none.
func optionalListFunction(rule apiextensionsv1.ValidationRule) (name string) {
	celParser, err := parser.NewParser(parser.EnableOptionalSyntax(true), parser.EnableIdentEscapeSyntax(true))
	if err != nil {
		return ""
	}
	for _, expression := range []string{rule.MessageExpression, rule.Rule} {
		parsed, _ := celParser.Parse(common.NewTextSource(expression)) // an expression that does not parse has no calls
		ast.PreOrderVisit(parsed.Expr(), ast.NewExprVisitor(func(e ast.Expr) {
			if called := e.AsCall().FunctionName(); slices.Contains([]string{"first", "last", "unwrap", "unwrapOpt"}, called) {
				name = called
			}
		}))
	}
	return name
}

// hasQuotedField reports whether a rule parses only with the syntax a.`b-c`.
func hasQuotedField(rule apiextensionsv1.ValidationRule) bool {
	parses := func(expression string, withQuotedFields bool) bool {
		celParser, err := parser.NewParser(parser.EnableOptionalSyntax(true), parser.EnableIdentEscapeSyntax(withQuotedFields))
		if err != nil {
			return false
		}
		_, problems := celParser.Parse(common.NewTextSource(expression))
		return len(problems.GetErrors()) == 0
	}
	return slices.ContainsFunc([]string{rule.Rule, rule.MessageExpression}, func(expression string) bool {
		return strings.Contains(expression, "`") && parses(expression, true) && !parses(expression, false)
	})
}
