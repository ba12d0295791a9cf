package objects

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/crdlint/crdlint/internal/input/yamldoc"
	"github.com/crdlint/crdlint/internal/report"
)

// Object is one Kubernetes object: a whole document, or an item of a List.
type Object struct {
	unstructured.Unstructured
	File *File
	Node yamldoc.Node
	// Items is the object's index in each enclosing List, outermost first. It is empty for a whole document.
	Items []int
	// IsOfBundle means that the object is written as an entry of a ClusterServiceVersion, from which OLM creates it.
	IsOfBundle bool
}

// add adds a value as an object, or adds its items if kubectl would treat it as a List.
func (s *Set) add(o *Object, value any) {
	o.Object, _ = value.(map[string]any)
	if o.Object == nil {
		s.addNonObject(o, "this is "+describeValue(value)+", where kubectl expects an object",
			"write each object as a mapping with apiVersion and kind, and put --- between objects")
		return
	}
	s.warnIfSeparatorMissing(o)
	items, hasItems := o.Object["items"]
	list, isList := items.([]any)
	// kubectl treats a top-level object as a List if it has an items key, whatever its value. A nested object is a List
	// only if items is a list.
	isTopLevel := len(o.Items) == 0
	isTreatedAsList := isList || hasItems && isTopLevel
	if o.GetKind() == "" || !isTreatedAsList {
		s.Objects = append(s.Objects, o)
		return
	}
	s.checkList(o, isList)
	for i, value := range list {
		item := &Object{File: o.File, Node: o.Locate(fmt.Sprintf("items[%d]", i)).Node, Items: append(slices.Clip(o.Items), i)}
		// The items of a typed list, such as a WidgetList, may omit their kind and apiVersion.
		if content, ok := value.(map[string]any); ok && content["kind"] == nil && content["apiVersion"] == nil {
			content = maps.Clone(content)
			content["kind"], content["apiVersion"] = strings.TrimSuffix(o.GetKind(), "List"), o.GetAPIVersion()
			value = content
		}
		s.add(item, value)
	}
}

// checkList reports the problems of an object that kubectl treats as a List. holdsList says whether items is a list.
func (s *Set) checkList(o *Object, holdsList bool) {
	const rename = "give the field another name, or move it under spec"
	if !strings.HasSuffix(o.GetKind(), "List") && o.GetAPIVersion() != "" {
		s.Problems = append(s.Problems, o.NewProblem(IgnoredText, o.Locate("items").Position, "items",
			fmt.Sprintf("kubectl treats this %s as a List, because it has a top-level items field, and never creates it", o.GetKind()), rename))
	}
	items := &Object{File: o.File, Node: o.Locate("items").Node}
	switch {
	case !holdsList:
		s.addNonObject(items, "items is "+describeValue(o.Object["items"])+", where kubectl expects a list of objects", "make it a list, such as [], or "+rename)
	case len(o.Items) > 0 && o.File.Named:
		s.addNonObject(items, "kubectl rejects a List inside a List", "move these items to the outer List")
	}
	if f := o.CheckTypeMeta(); f != nil && o.File.Named {
		s.NotObjects = append(s.NotObjects, *f)
	}
}

// warnIfSeparatorMissing reports two objects with no "---" between them, which show up as a duplicate kind key. kubectl merges them
// into one.
func (s *Set) warnIfSeparatorMissing(o *Object) {
	repeats := o.Node.OwnDuplicates()
	if i := slices.IndexFunc(repeats, func(d yamldoc.Duplicate) bool { return d.Path == "kind" }); i >= 0 {
		f := o.NewProblem(IgnoredText, repeats[i].Second, "kind", "a second object starts in this document, so kubectl merges the two, and loses the first",
			"put a line of --- between them")
		f.Related = []report.Related{{Position: repeats[i].First, Message: "the first object"}}
		s.Problems = append(s.Problems, f)
	}
}

func (s *Set) addNonObject(o *Object, message, hint string) {
	if o.File.Named {
		s.NotObjects = append(s.NotObjects, FileProblem(BadSyntax, o.Locate("").Position, message, hint))
	} else {
		s.Skipped.Add(SkippedNonObject, s.Paths.Display(o.File.Name))
	}
}

func describeValue(value any) string {
	switch value.(type) {
	case nil:
		return "empty"
	case []any:
		return "a list"
	case map[string]any:
		return "a mapping"
	}
	return "a single value"
}

// CheckTypeMeta returns a problem if the object has no kind, or if its apiVersion is missing or malformed.
func (o *Object) CheckTypeMeta() *Problem {
	problemAt := func(field, message, hint string) *Problem {
		return new(o.NewProblem(UnknownKind, o.Locate(field).Position, field, message, hint))
	}
	switch {
	case o.GetKind() == "":
		return problemAt("kind", "this document has no kind, so kubectl rejects the file", "give it an apiVersion and a kind, or remove the --- that separates it from the rest of its object")
	case o.Object["apiVersion"] == nil:
		return problemAt("kind", "this "+o.GetKind()+" has no apiVersion", "add apiVersion: GROUP/VERSION")
	case !isAPIVersion(o.GetAPIVersion()):
		return problemAt("apiVersion", fmt.Sprintf("apiVersion %q is malformed", fmt.Sprint(o.Object["apiVersion"])),
			"write it as GROUP/VERSION in lower case, or as v1 for the core group")
	}
	return nil
}

func isAPIVersion(text string) bool {
	group, version, hasGroup := strings.Cut(text, "/")
	if !hasGroup || group == "" {
		return strings.TrimPrefix(text, "/") == "v1"
	}
	return len(validation.IsDNS1123Subdomain(group)) == 0 && len(validation.IsDNS1035Label(version)) == 0
}

// Locate finds a field of the object.
func (o *Object) Locate(path string) yamldoc.PathMatch { return o.Node.Locate(path) }

const hookAnnotation = "helm.sh/hook"

// IsHelmHook reports whether Helm creates the object only for a moment, such as before an upgrade or for a test.
func (o *Object) IsHelmHook() bool { return o.GetAnnotations()[hookAnnotation] != "" }

// KindAndName returns "Kind/name", which identifies the object in a baseline even after its lines move.
func (o *Object) KindAndName() string { return o.GetKind() + "/" + o.GetName() }

// DuplicateKeyProblems returns a problem for each key that the object has twice.
func (o *Object) DuplicateKeyProblems() []Problem {
	var found []Problem
	for _, d := range o.Node.Duplicates() {
		f := o.NewProblem(DuplicateField, d.Second, d.Path, fmt.Sprintf("duplicate field %q", d.Path), "keep one of the two")
		f.Related = []report.Related{{Position: d.First, Message: "the first, whose value is lost"}}
		found = append(found, f)
	}
	return found
}

// NewProblem returns a problem with a field of the object.
func (o *Object) NewProblem(problemType ProblemType, at report.Position, path, message, hint string) Problem {
	return Problem{Type: problemType, Position: at, Declaration: strings.TrimSpace(o.KindAndName() + " " + path), FieldPath: path, Message: message, Hint: hint}
}
