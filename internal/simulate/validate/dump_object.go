package validate

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/crdlint/crdlint/internal/base/lists"
	"github.com/crdlint/crdlint/internal/input/objects"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/schemapath"
	"github.com/crdlint/crdlint/internal/simulate/apiserver"
	"github.com/crdlint/crdlint/internal/simulate/gojson"
	"github.com/crdlint/crdlint/internal/simulate/solver"
)

// storedObject is an object of a dump, and what the new CRD does to it.
type storedObject struct {
	objects.DumpedObject
	// Either target or mismatch is set.
	target   *Target
	mismatch *NoSchemaReason

	// outcome is the first of the stored-* types that applies, or UnknownKind, or "" if the object is not affected.
	outcome objects.ProblemType
	harms   []harm
	// undecoded holds the object's values whose decoding in Go cannot be simulated.
	undecoded []schemapath.Path
}

// harm is one value that gives an object its outcome.
type harm struct {
	// field has indexes and map keys, as in spec.ports[0].name. path has [*] in their place.
	field, path string
	// describe returns the problem's message, hint and related places. The message follows a subject such as "3 stored Widget
	// objects". It is called only for the first object with this cause.
	describe func() objects.Problem
}

func (t Target) groupKind() schema.GroupKind {
	return schema.GroupKind{Group: t.kind.crd.Spec.Group, Kind: t.kind.crd.Spec.Names.Kind}
}

func (o *storedObject) judge(ctx context.Context) error {
	if o.mismatch != nil {
		o.outcome, o.harms = objects.UnknownKind, []harm{o.notServed()}
		return nil
	}
	validator, err := o.target.Validator()
	if err != nil {
		return err
	}
	verdict := validator.CheckStored(ctx, o.Object)
	failures, lost := o.decodeInGo(verdict.Object), o.lostValues(verdict.Pruned)
	switch {
	case failures != nil:
		o.outcome, o.harms = objects.StoredUnreadable, lists.Map(failures, o.unreadable)
	case verdict.Stuck != nil:
		o.outcome, o.harms = objects.StoredStuck, o.invalidValues(verdict.Object, verdict.Stuck, "would be rejected on every update, even one that only removes a finalizer",
			"correct these objects before you install the new CRD, or loosen the constraint; ratcheting does not cover it")
	case lost != nil:
		o.outcome, o.harms = objects.StoredPruned, lost
	case verdict.Ratcheted != nil:
		o.outcome, o.harms = objects.StoredRatcheted, o.invalidValues(verdict.Object, verdict.Ratcheted, "would be invalid",
			"correct these objects and their manifests; ratcheting allows updates that leave the invalid part unchanged, but the server would not create them again, as from a backup")
	}
	return nil
}

func (o *storedObject) notServed() harm {
	return harm{field: o.mismatch.Field, path: o.GroupVersionKind().Version, describe: func() objects.Problem {
		hint := o.mismatch.Hint
		if o.mismatch.Field == "apiVersion" {
			hint = "move their clients and manifests to a version that is still served, and dump them in it: " + hint
		}
		return objects.Problem{FieldPath: o.mismatch.Field, Message: "would not be served, because " + o.mismatch.Message, Hint: hint}
	}}
}

// decodeInGo returns the values of an object, as the server returns it, that the kind's Go type cannot decode.
func (o *storedObject) decodeInGo(read apiserver.Object) []gojson.Failure {
	if o.target.kind.goKind == nil {
		return nil
	}
	result := o.target.kind.codec.RoundTrip(o.target.node(nil).Version.Type.DeclaredGoType(), read)
	o.undecoded = lists.Filter(result.Unknown, func(path schemapath.Path) bool { return solver.Get(read, path) != solver.Absent })
	return result.Failures
}

func (o *storedObject) unreadable(failure gojson.Failure) harm {
	return harm{field: failure.Field, path: failure.Path.String(), describe: func() objects.Problem {
		declaration := o.target.node(failure.Path).EditableDecl()
		return objects.Problem{
			FieldPath: failure.Path.String(), Related: []report.Related{o.target.kind.model.Related(declaration.Place(), "declared as "+declaration.QualifiedName())},
			Message: fmt.Sprintf("would make every Go client fail to list the kind, because it cannot decode %s (%v)", failure.Path.Describe(), failure.Cause),
			Hint:    "keep the old type, and give the new one a field of its own; or correct or remove this value in these objects before you upgrade the controller",
		}
	}}
}

func (o *storedObject) lostValues(pruned []string) (harms []harm) {
	for _, field := range pruned {
		value, at := o.target.follow(o.Object, field)
		if value == nil {
			continue // a null is no value
		}
		path := pathWithMissing(at).String()
		harms = append(harms, harm{field: field, path: path, describe: func() objects.Problem {
			return objects.Problem{
				FieldPath: path, Related: o.target.sourceOfConstraint(at.Path, nil), Message: "would lose " + path + ", which the new schema does not have",
				Hint: "keep the field until its values have been copied to their new place; the server drops them from every read, and for good at the next write",
			}
		}})
	}
	return harms
}

// invalidValues returns a harm for each of the server's errors. Its message starts with the effect.
func (o *storedObject) invalidValues(read apiserver.Object, errs []apiserver.FieldError, effect, hint string) []harm {
	errs, _ = withoutEchoesOfWrongTypes(errs, nil)
	// The server visits maps in a random order, and the first error of a cause is the one that is shown.
	slices.SortFunc(errs, func(a, b apiserver.FieldError) int {
		return cmp.Or(strings.Compare(a.Field, b.Field), strings.Compare(a.Detail, b.Detail))
	})
	return lists.Map(errs, func(err apiserver.FieldError) harm {
		_, at := o.target.follow(read, err.Path())
		path := pathWithMissing(at)
		return harm{field: err.Path(), path: path.String(), describe: func() objects.Problem {
			message := fmt.Sprintf("%s, because of %s (%s)", effect, cmp.Or(path.String(), "a constraint on the whole object"), err.Body())
			problem := objects.Problem{FieldPath: path.String(), ErrorType: string(err.Type), Message: message, Hint: hint}
			if o.target.kind.goKind == nil && isWrongType(err) {
				problem.Hint = "correct these objects before you upgrade: a controller written in Go is unlikely to decode a value of the wrong type, and then cannot list the kind"
			}
			if !isMetadata(err.Path()) {
				problem.Related = o.target.sourceOfConstraint(at.Path, &err)
			}
			return problem
		}}
	})
}

// pathWithMissing returns the path of a match, with the name that the schema lacks at its end.
func pathWithMissing(at schemapath.JSONPathMatch) schemapath.Path {
	switch at.Missing {
	case "":
		return at.Path
	case "[]":
		return at.Path.Join(schemapath.Step{Edge: schemapath.Items})
	}
	return at.Path.Join(schemapath.Step{Name: at.Missing})
}

// follow returns the value and the schema node at a field in the server's notation. The value is nil if the object lacks it.
// It does for values what Target.lookup does for a YAML document, whose positions would take too long to compute for every object.
func (t Target) follow(value any, field string) (any, schemapath.JSONPathMatch) {
	at := t.Root()
	for rest := strings.TrimSuffix("."+field, "."); rest != ""; {
		var name string
		if items, isList := value.([]any); isList && rest[0] == '[' {
			name, rest, _ = strings.Cut(rest[1:], "]")
			index, err := strconv.Atoi(name)
			if value, at = nil, at.Item(); err == nil && index >= 0 && index < len(items) {
				value = items[index]
			}
			continue
		}
		fields, _ := value.(apiserver.Object)
		name, rest = cutKey(rest, fields)
		value, at = fields[name], at.Field(name)
	}
	return value, at
}

// cutKey splits the first key off a path that starts with ".key" or "[key]". The server does not escape the dots and brackets in a
// key, so the longest key that the mapping has is taken, and otherwise the shortest.
func cutKey(path string, mapping apiserver.Object) (key, rest string) {
	for end := len(path); end > 0; end = strings.LastIndexAny(path[:end], ".[") {
		if key, rest = path[1:end], path[end:]; path[0] == '[' {
			key = strings.TrimSuffix(key, "]")
		}
		if _, exists := mapping[key]; exists {
			break
		}
	}
	return key, rest
}
