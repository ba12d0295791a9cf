package manifest

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/crdlint/crdlint/internal/input/yamldoc"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/rules"
	"github.com/crdlint/crdlint/internal/simulate/apiserver"
)

// object is a document, or an item of a List.
type object struct {
	unstructured.Unstructured
	file *inputFile
	node yamldoc.Node
	// items holds its index in each List around it.
	items []int
}

// add takes a value for an object, or for a List of them, as kubectl does.
func (in *Inputs) add(o *object, value any) {
	o.Object, _ = value.(apiserver.Object)
	if o.Object == nil {
		in.addNonObject(o, "this is "+describeValue(value)+", where kubectl expects an object",
			"write each object as a mapping with apiVersion and kind, and put --- between objects")
		return
	}
	in.warnIfJoined(o)
	items, hasItems := o.Object["items"]
	list, isList := items.([]any)
	// At the top of a document, kubectl goes by the key alone.
	if o.GetKind() == "" || !isList && (!hasItems || len(o.items) > 0) {
		in.objects = append(in.objects, o)
		return
	}
	in.checkList(o, isList)
	for i, value := range list {
		item := &object{file: o.file, node: o.locate(fmt.Sprintf("items[%d]", i)).Node, items: append(slices.Clip(o.items), i)}
		// The items of a WidgetList may leave out what they are.
		if content, ok := value.(apiserver.Object); ok && content["kind"] == nil && content["apiVersion"] == nil {
			content = maps.Clone(content)
			content["kind"], content["apiVersion"] = strings.TrimSuffix(o.GetKind(), "List"), o.GetAPIVersion()
			value = content
		}
		in.add(item, value)
	}
}

// checkList reports what is wrong with an object that kubectl takes for a List.
func (in *Inputs) checkList(o *object, holdsList bool) {
	const rename = "give the field another name, or move it under spec"
	if !strings.HasSuffix(o.GetKind(), "List") && o.GetAPIVersion() != "" {
		in.Findings = append(in.Findings, o.finding(ignoredText(), o.locate("items").Position, "items",
			fmt.Sprintf("kubectl takes this %s for a List, because it has items at its top, and never creates it", o.GetKind()), rename))
	}
	items := &object{file: o.file, node: o.locate("items").Node}
	switch {
	case !holdsList:
		in.addNonObject(items, "items is "+describeValue(o.Object["items"])+", where kubectl expects a list of objects", "make it a list, such as [], or "+rename)
	case len(o.items) > 0 && o.file.named:
		in.addNonObject(items, "kubectl refuses a List inside a List", "move these items to the outer List")
	}
	if f := o.checkIdentity(); f != nil && o.file.named {
		in.notObjects = append(in.notObjects, *f)
	}
}

// warnIfJoined reports an object that follows another with no separator. kubectl merges the two.
func (in *Inputs) warnIfJoined(o *object) {
	repeats := o.node.OwnDuplicates()
	if i := slices.IndexFunc(repeats, func(d yamldoc.Duplicate) bool { return d.Path == "kind" }); i >= 0 {
		f := o.finding(ignoredText(), repeats[i].Second, "kind", "a second object starts in this document, so kubectl merges the two, and loses the first",
			"put a line of --- between them")
		f.Related = []report.Related{{Position: repeats[i].First, Message: "the first object"}}
		in.Findings = append(in.Findings, f)
	}
}

func (in *Inputs) addNonObject(o *object, message, hint string) {
	if o.file.named {
		in.notObjects = append(in.notObjects, fileFinding(syntaxRule(), o.locate("").Position, message, hint))
	} else {
		in.skipped.addFile(notAnObject, in.paths.Display(o.file.Name))
	}
}

func describeValue(value any) string {
	switch value.(type) {
	case nil:
		return "empty"
	case []any:
		return "a list"
	case apiserver.Object:
		return "a mapping"
	}
	return "a single value"
}

// checkIdentity returns a finding if no cluster can have the object's kind and apiVersion.
func (o *object) checkIdentity() *report.Finding {
	refuse := func(field, message, hint string) *report.Finding {
		return new(o.finding(unknownKind(), o.locate(field).Position, field, message, hint))
	}
	switch {
	case o.GetKind() == "":
		return refuse("kind", "this document has no kind, so kubectl refuses the file", "give it an apiVersion and a kind, or remove the --- that parts it from its object")
	case o.Object["apiVersion"] == nil:
		return refuse("kind", "this "+o.GetKind()+" has no apiVersion", "add apiVersion: GROUP/VERSION")
	case !isAPIVersion(o.GetAPIVersion()):
		return refuse("apiVersion", fmt.Sprintf("apiVersion %q is malformed", fmt.Sprint(o.Object["apiVersion"])),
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

// locate finds a field of the object.
func (o *object) locate(path string) yamldoc.Spot { return o.node.Locate(path) }

func (o *object) declaration() string { return o.GetKind() + "/" + o.GetName() }

// finding starts a finding about a field of the object.
func (o *object) finding(rule rules.Rule, at report.Position, path, message, hint string) report.Finding {
	f := rule.At(at, message, hint)
	f.FieldPath = path
	f.Declaration = strings.TrimSpace(o.declaration() + " " + path)
	return f
}

func (o *object) duplicates() []report.Finding {
	var found []report.Finding
	for _, d := range o.node.Duplicates() {
		f := o.finding(duplicateField(), d.Second, d.Path, fmt.Sprintf("duplicate field %q", d.Path), "keep one of the two")
		f.Related = []report.Related{{Position: d.First, Message: "the first, whose value is lost"}}
		found = append(found, f)
	}
	return found
}

// warning words one of the server's warnings, at a place in the object.
func (o *object) warning(at report.Position, w apiserver.Warning) report.Finding {
	hints := map[apiserver.Concern]string{
		apiserver.DeprecatedVersion: "move the object to a version that is not deprecated",
		apiserver.FinalizerName:     "name it as in example.com/cleanup",
		apiserver.UnknownFormat:     "the server checks nothing for it; use a format that it knows, or a pattern",
		apiserver.SetOfNonScalars:   "use x-kubernetes-list-type: map with keys, or atomic",
	}
	return o.finding(serverWarning(), at, w.Field, "the server warns: "+w.Text, hints[w.Concern])
}
