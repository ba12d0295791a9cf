package validate

import (
	"context"
	"fmt"
	"go/types"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/crdlint/crdlint/internal/base/suggest"
	"github.com/crdlint/crdlint/internal/input/objects"
	"github.com/crdlint/crdlint/internal/input/yamldoc"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/schemapath"
	"github.com/crdlint/crdlint/internal/simulate/apiserver"
)

// objectValidation is an object to validate, together with the CRD version to validate it against.
type objectValidation struct {
	*objects.Object
	Target
	// old is the stored object that this object updates. It is nil if this object is being created.
	old *objects.Object

	problems []objects.Problem
	// omitted maps the schema path of each required field that the object lacks to the indexes in problems that report it.
	omitted map[string][]int
	// placeholders holds the places of the values that the server rejects, and that are only placeholders.
	placeholders []report.Position
	// mappingPlaces caches the results of mappingWithNoKnownKey, by path.
	mappingPlaces map[string]*report.Position
}

func (s *objectValidation) validate(ctx context.Context) error {
	admission, err := s.simulateWrite(ctx, s.Object, s.old)
	if err != nil {
		return err
	}
	s.problems = s.DuplicateKeyProblems()
	if admission.Bytes > apiserver.StorageLimit {
		s.problems = append(s.problems, s.NewProblem(objects.InvalidObject, s.Locate("").Position, "",
			fmt.Sprintf("the object is %s bytes as JSON, and etcd by default stores at most %s", report.FormatNumber(admission.Bytes), report.FormatNumber(apiserver.StorageLimit)),
			"split it into several objects, or keep its large values elsewhere"))
	}
	for _, w := range admission.Warnings {
		problem := serverWarning(s.Object, s.Locate(w.Field).Position, w)
		if w.Concern == apiserver.DeprecatedVersion {
			problem = problem.AboutOldVersion(s.Object)
			problem.Hardening = !s.kind.hasVersionToMoveTo()
		}
		s.problems = append(s.problems, problem)
	}
	errs, unknown := withoutEchoesOfWrongTypes(admission.Errors, admission.Unknown)
	for _, path := range unknown {
		s.reportUnknown(path)
	}
	hasEmptyPlaceholders := isSkeleton(errs)
	for _, err := range errs {
		if s.isAboutPlaceholder(err) || hasEmptyPlaceholders && isAboutEmptyString(err) {
			s.placeholders = append(s.placeholders, s.Locate(err.Field).Position)
		} else {
			s.reportInvalid(err, admission.RulesSkipped && err.BlocksRules)
		}
	}
	if len(admission.Errors) == 0 {
		s.reportUnreadable(admission.Object)
	}
	disagreements, err := s.kind.checkOverridden(ctx, s.Object, s.old, admission.Accepted())
	s.problems = append(s.problems, disagreements...)
	return err
}

// reportUnreadable reports the values that the kind's Go type cannot decode. It takes the object as the server would
// store it, with defaults applied.
func (s *objectValidation) reportUnreadable(stored apiserver.Object) {
	if s.kind.goKind == nil {
		return
	}
	for _, failure := range s.kind.codec.RoundTrip(s.node(nil).Version.Type.DeclaredGoType(), stored).Failures {
		spot, node := s.Locate(failure.Field), s.node(failure.Path)
		if isPlaceholder(s.valueAt(spot.Steps)) {
			s.placeholders = append(s.placeholders, spot.Position)
			continue
		}
		hint := "write a value that fits the Go type " + types.ExprString(node.EditableDecl().TypeSyntax())
		switch {
		case spot.Rest != "":
			hint = "that is the field's default, so correct it there, or set the field"
		case node.Expr.IsDuration():
			hint = "write a duration in hours, minutes and seconds, such as 24h or 1m30s"
		}
		f := s.NewProblem(objects.UnreadableObject, spot.Position, failure.Field,
			fmt.Sprintf("Go cannot decode %s (%v); the server would store it, and every Go client would then fail to list the kind", failure.Field, failure.Cause), hint)
		f.Related = []report.Related{s.kind.model.Related(node.EditableDecl().Place(), "declared as "+node.EditableDecl().QualifiedName())}
		s.problems = append(s.problems, f)
	}
}

func (s *objectValidation) reportUnknown(path string) {
	if above := s.wrongTypeAbove(path); above != "" {
		// Each key in that value gives this same problem, and equal problems are reported once.
		spot := s.Locate(above)
		wanted := s.lookup(spot)
		f := s.NewProblem(objects.UnknownField, spot.Position, above, fmt.Sprintf("%s must be of type %s, so the fields in it are unknown", above, wanted.Schema.Type),
			"write a value of type "+wanted.Schema.Type)
		f.Related = s.sourceOfConstraint(wanted.Path, nil)
		s.problems = append(s.problems, f)
		return
	}
	spot := s.Locate(path)
	parent := s.lookup(yamldoc.PathMatch{Steps: spot.Steps[:max(len(spot.Steps)-1, 0)]})
	choices := schemapath.PropertyNames(parent.Schema)
	hint := "remove it, or check its indentation"
	const mostChoices = 12
	switch {
	case len(choices) == 0:
		hint = "the schema declares no field here, so the type needs them, or +kubebuilder:pruning:PreserveUnknownFields"
	case len(choices) <= mostChoices:
		hint += "; the fields here are " + report.Series(choices, "and")
	}
	if len(spot.Steps) > 0 {
		key := spot.Steps[len(spot.Steps)-1].Key
		if below := onlyPlaceOf(key, parent.Schema); below != "" {
			hint = "move it to " + strings.TrimPrefix(pathOf(spot.Steps[:len(spot.Steps)-1])+"."+below, ".") + ", or remove it"
		}
		hint = suggest.DidYouMeanOr(key, choices, hint)
		if key == "true" || key == "false" {
			hint = "write the key in quotes, since YAML reads it as the boolean " + key
		}
	}
	f := s.NewProblem(objects.UnknownField, spot.Position, path, fmt.Sprintf("unknown field %q", path), hint)
	f.Related, f.Mapping = s.sourceOfConstraint(parent.Path, nil), s.mappingWithNoKnownKey(spot.Steps[:max(len(spot.Steps)-1, 0)])
	s.problems = append(s.problems, f)
}

// onlyPlaceOf returns the path of the nearest field with a name inside the structs of a schema, or "" if there is none within a
// few levels, or several are equally near.
func onlyPlaceOf(name string, schema *schemapath.Schema) string {
	const mostLevels = 3
	level := map[string]*schemapath.Schema{"": schema}
	for range mostLevels + 1 {
		var found []string
		next := map[string]*schemapath.Schema{}
		for prefix, parent := range level {
			for _, field := range schemapath.PropertyNames(parent) {
				if field == name {
					found = append(found, prefix+field)
				}
				if prefix != "" || field != "status" {
					next[prefix+field+"."] = new(parent.Properties[field])
				}
			}
		}
		if len(found) == 1 {
			return found[0]
		} else if found != nil {
			break
		}
		level = next
	}
	return ""
}

func (s *objectValidation) reportInvalid(err apiserver.FieldError, blockedRules bool) {
	spot := s.Locate(err.Field)
	at := s.lookup(spot)
	f := s.NewProblem(objects.InvalidObject, spot.Position, err.Path(), err.Describe(s.GetKind()), invalidHint(err, spot, at.Schema))
	f.ErrorType, f.IsFromRule, f.Related = string(err.Type), err.FromRule, s.SourceOfError(s.Node, err)
	if blockedRules {
		f.Hint += "; until then the server runs no CEL rules, so more errors may follow"
	}
	if err.Type == field.ErrorTypeRequired || err.FromRule {
		f.Mapping = s.mappingWithNoKnownKey(spot.Steps)
	}
	// A key with only comments below it is null, which the server drops.
	if isAbsent := spot.Rest != "" || s.valueAt(spot.Steps) == nil; s.File.IsMarkdown && err.Type == field.ErrorTypeRequired && isAbsent && !err.FromRule {
		f.Hardening = true
		f.Hint += "; if the example is only a part of an object, put a line of # ... in it"
	}
	if s.old != nil && isFromTransitionRule(err, at.Schema) {
		f.Hint = "make a change that the rule allows, or delete the object and create it anew"
		f.Related = append(f.Related, report.Related{Position: s.old.Locate(err.Field).Position, Message: "the old value"})
	}
	if err.Type == field.ErrorTypeRequired && spot.Rest != "" && !isMetadata(err.Path()) {
		if s.omitted == nil {
			s.omitted = map[string][]int{}
		}
		s.omitted[at.Path.String()] = append(s.omitted[at.Path.String()], len(s.problems))
	}
	s.problems = append(s.problems, f)
}

func isFromTransitionRule(err apiserver.FieldError, node *schemapath.Schema) bool {
	i := err.RuleIndex(node.XValidations, true)
	return err.FromRule && i >= 0 && strings.Contains(node.XValidations[i].Rule, "oldSelf")
}

func invalidHint(err apiserver.FieldError, spot yamldoc.PathMatch, schema *schemapath.Schema) string {
	written := spot.Unquoted()
	_, isString := err.BadValue.(string)
	wantsString := err.WantsString || schema.Type == "string" && !isString
	switch {
	case err.HasBadBound:
		return fmt.Sprintf("no value can pass from Kubernetes %s, because a bound in the schema is outside the range of its format; correct the API", apiserver.RangesSince)
	case err.Type == field.ErrorTypeRequired && spot.Rest != "":
		return "add " + spot.Rest
	case err.Type == field.ErrorTypeRequired:
		return "give it a value"
	case wantsString && written != "":
		return fmt.Sprintf("write %q in quotes, since YAML does not read it as a string", written)
	case err.Type == field.ErrorTypeNotSupported:
		var values []string
		for _, value := range schema.Enum {
			values = append(values, strings.Trim(string(value.Raw), `"`))
		}
		return suggest.DidYouMeanOr(fmt.Sprint(err.BadValue), values, "use one of the supported values")
	case err.Type == field.ErrorTypeTypeInvalid && schema.Format != "" && schema.Type == "string" && !wantsString:
		return "write a value in the format " + schema.Format
	case err.Type == field.ErrorTypeTypeInvalid && schema.Type != "":
		return "write a value of type " + schema.Type
	case err.Type == field.ErrorTypeDuplicate:
		return "remove this item, or make it differ from the earlier one"
	case err.Type == field.ErrorTypeTooLong || err.Type == field.ErrorTypeTooMany:
		return "shorten it"
	case err.FromRule && schema.Type == "object":
		return "add, remove or change the fields that the rule is about"
	}
	return "correct the value"
}

// suggestOptionalFields extends the hints about a missing required field if more than half of the objects of a kind, and
// at least two, omit that field. The mistake is then probably in the API type, where the field should be optional.
func suggestOptionalFields(samples []*objectValidation) {
	type key struct {
		kind *knownKind
		path string
	}
	totals, omissions := map[*knownKind]int{}, map[key]int{}
	for _, s := range samples {
		totals[s.kind]++
		for path := range s.omitted {
			omissions[key{s.kind, path}]++
		}
	}
	for _, s := range samples {
		for path, indexes := range s.omitted {
			if count := omissions[key{s.kind, path}]; count > 1 && count*2 > totals[s.kind] {
				for _, i := range indexes {
					s.problems[i].Hint += fmt.Sprintf("; but %d of %d %s objects omit it, so the type may be at fault: make the field optional",
						count, totals[s.kind], s.GetKind())
				}
			}
		}
	}
}
