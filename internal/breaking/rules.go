package breaking

import (
	"strings"

	"github.com/crdlint/crdlint/internal/report"
)

// The names of the rules.
const (
	crdRemoved           = "crd-removed"
	crdRenamed           = "crd-renamed"
	scopeChanged         = "scope-changed"
	versionRemoved       = "version-removed"
	storedVersionRemoved = "stored-version-removed"
	fieldRemoved         = "field-removed"
	typeChanged          = "type-changed"
	requiredAdded        = "required-added"
	enumNarrowed         = "enum-narrowed"
	boundTightened       = "bound-tightened"
	nullableRemoved      = "nullable-removed"
	defaultChanged       = "default-changed"
	pruningEnabled       = "pruning-enabled"
	listKeysChanged      = "list-keys-changed"
	subresourceRemoved   = "subresource-removed"
	selectableRemoved    = "selectable-field-removed"
	updateRefused        = "update-refused"

	patternChanged = "pattern-changed"
	formatChanged  = "format-changed"
	celChanged     = "cel-changed"
	mergeChanged   = "merge-changed"
	enumWidened    = "enum-widened"
	nameRemoved    = "name-removed"
	columnRemoved  = "column-removed"
	storageMoved   = "storage-moved"
	statusAdded    = "status-subresource-added"
	versionsDiffer = "versions-differ"
	otherChange    = "other-change"
)

// Rules describes the changes that Compare reports.
func Rules() report.Catalog {
	breaks := func(name, summary, details, before, after string) report.Rule {
		return report.Rule{Name: name, Group: report.Breaking, Severity: report.Error, Summary: summary, Details: details, Good: before, Bad: after}
	}
	mayBreak := func(name, summary, details, before, after string) report.Rule {
		rule := breaks(name, summary, details, before, after)
		rule.Severity = report.Warning
		return rule
	}
	const (
		check   = "kubebuilder:validation:"
		storage = "kubebuilder:storageversion"
		status  = "kubebuilder:subresource:status"
	)
	name := func(markers ...string) string {
		return report.ExampleMarkers(markers...) + "Name string `json:\"name,omitempty\"`"
	}
	tags := func(markers ...string) string {
		return report.ExampleMarkers(markers...) + "Tags []string `json:\"tags,omitempty\"`"
	}
	labels := func(markers ...string) string {
		return report.ExampleMarkers(markers...) + "Owner *metav1.LabelSelector `json:\"owner,omitempty\"`"
	}
	kind := report.ExampleKind
	versions := func(v1, v2 string) string { return "-- v1/types.go --\n" + v1 + "\n\n-- v2/types.go --\n" + v2 }
	size := "Size int32 `json:\"size,omitempty\"`"
	return report.Catalog{
		breaks(crdRemoved, "A CRD is gone.", "Its manifests fail, and deleting the CRD deletes every object of the kind.",
			strings.ReplaceAll(kind(), "Widget struct", "Gadget struct")+"\n\n"+kind(), kind()),
		breaks(crdRenamed, "A CRD's group, kind or plural has changed.", "A new group or plural is a new CRD, with no objects. The server refuses a new kind.",
			kind(), kind("kubebuilder:resource:path=widgetry")),
		breaks(scopeChanged, "A CRD's scope has changed.", "The server refuses the update.", kind(), kind("kubebuilder:resource:scope=Cluster")),
		breaks(versionRemoved, "A served version is gone, or no longer served.", "Its clients and manifests get 404.",
			versions(kind(), kind(storage)), versions(kind("kubebuilder:unservedversion"), kind(storage))),
		breaks(storedVersionRemoved, "A version in which objects are stored is gone.",
			"The server refuses the update while `status.storedVersions` lists the version. Without a cluster's CRD, only the old storage version is known to be listed.",
			versions(kind(storage), kind()), versions(kind("kubebuilder:skipversion"), kind(storage))),
		breaks(fieldRemoved, "A field is gone, or has another JSON name.", "kubectl refuses manifests that set it, and the server prunes it from stored objects.",
			name()+"\n"+size, name()),
		breaks(typeChanged, "A field has another JSON type.", "Stored values and manifests no longer fit, or old clients cannot decode new ones.",
			size, strings.Replace(size, "int32", "string", 1)),
		breaks(requiredAdded, "A field is newly required.",
			"Objects without it are refused. A field inside a new optional parent breaks nobody, and one with a default is only an `other-change`.", name(), name("required")),
		breaks(enumNarrowed, "An enum was added, or has lost a value.", "Objects with another value are refused.", name(check+"Enum=a;b"), name(check+"Enum=a")),
		breaks(boundTightened, "A bound was added or tightened.", "This covers numbers, lengths, counts of items and properties, and `MultipleOf`.",
			name(check+"MaxLength=63"), name(check+"MaxLength=32")),
		breaks(nullableRemoved, "A field is no longer nullable.", "A null is then pruned, defaulted or refused.", name("nullable"), name()),
		breaks(defaultChanged, "A default was added, changed or removed.",
			"The same manifest then means something else. The server also applies defaults when it reads stored objects.",
			name("kubebuilder:default=a"), name("kubebuilder:default=b")),
		breaks(pruningEnabled, "Unknown fields are no longer preserved.", "The server drops them, from stored objects too.",
			labels("kubebuilder:pruning:PreserveUnknownFields"), labels()),
		breaks(listKeysChanged, "A list became a set or map, or has other keys.", "Lists with items that now count as duplicates are refused.",
			tags("listType=atomic"), tags("listType=set")),
		breaks(subresourceRemoved, "The status or scale subresource is gone.", "Its clients get 404.", kind(status), kind()),
		breaks(selectableRemoved, "A selectable field is gone.", "Lists and watches that select by it fail.",
			kind(`kubebuilder:selectablefield:JSONPath=".spec.color"`), kind()),
		breaks(updateRefused, "The server would refuse to update the CRD.", "This is whatever else its own validation of the update finds.",
			tags(), tags(check+"UniqueItems=true")),

		mayBreak(patternChanged, "A pattern was added or changed.", "crdlint cannot tell whether the new one matches all that the old one did.",
			name(check+`Pattern="^[a-z]+$"`), name(check+`Pattern="^[a-f]+$"`)),
		mayBreak(formatChanged, "A format was added or changed.", "It may refuse stored values, or admit some that old clients cannot hold.",
			name(), name(check+"Format=hostname")),
		mayBreak(celChanged, "A CEL rule was added or changed.", "A new message, or the same expression with other spacing, quotes or parentheses, is no change.",
			name(), name(check+`XValidation:rule="self == oldSelf"`)),
		mayBreak(mergeChanged, "A list or object is merged in another way.", "Server-side apply then gives its managers other fields, which can drop values or cause conflicts.",
			tags("listType=set"), tags("listType=atomic")),
		mayBreak(enumWidened, "An enum has gained a value, or was removed.", "Old clients may not handle the new values.", name(check+"Enum=a;b"), name(check+"Enum=a;b;c")),
		mayBreak(nameRemoved, "A short name, singular name or category is gone.", "kubectl commands that use it stop working.",
			kind("kubebuilder:resource:shortName=wd"), kind()),
		mayBreak(columnRemoved, "A printer column is gone.", "Scripts that read the output of `kubectl get` may break.",
			kind(`kubebuilder:printcolumn:name=Color,type=string,JSONPath=".spec.color"`), kind()),
		mayBreak(storageMoved, "Another version is now the storage version.", "A release that lacks it can no longer be rolled back to, and old objects stay in the old version until they are rewritten.",
			versions(kind(storage), kind()), versions(kind(), kind(storage))),
		mayBreak(statusAdded, "The status subresource was added.", "A plain create or update then silently drops the status.", kind(), kind(status)),
		mayBreak(versionsDiffer, "Served versions differ in a new way, and nothing converts between them.",
			"The server then only relabels objects, so a field that one version lacks is lost through it. A conversion webhook counts as present "+
				"if the old CRD has one, or if a version's Go type has a `Hub` or `ConvertTo` method.",
			versions(name()+"\n\n"+kind(storage), name()), versions(name()+"\n\n"+kind(storage), name()+"\n"+size)),
		mayBreak(otherChange, "Something has changed that no other rule classifies.", "Only descriptions, additions and loosened constraints pass in silence.",
			kind(), kind("kubebuilder:deprecatedversion")),
	}
}
