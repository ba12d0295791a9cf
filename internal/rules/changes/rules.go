// Package changes holds the rules of crdlint breaking.
//
// Package breaking finds and classifies the changes, and there is one rule here for each breaking.Reason. A rule uses a
// Locator to find the Go (in_go.go) or YAML (in_files.go) line that caused each change, merges the changes that come from
// one edit, and adds an example object where one can be found (report.go). The changes inside a dependency's types
// become one finding for that module (dependency.go).
package changes

import (
	"strings"

	"github.com/crdlint/crdlint/internal/base/lists"
	"github.com/crdlint/crdlint/internal/compare/breaking"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/rules"
	"github.com/crdlint/crdlint/internal/rules/example"
)

// Rules returns the rules about breaking changes.
func Rules() rules.Catalog {
	breaks := func(reason breaking.Reason, summary, details, before, after string) rules.Rule {
		return rules.Rule{
			Name: string(reason), Group: rules.Breaking, Severity: report.Error, Summary: summary, Details: details, Good: before, Bad: after,
			Check: rules.On(func(r *rules.Reporter, in Input) { reportChanges(r, in, reason) }),
		}
	}
	mayBreak := func(reason breaking.Reason, summary, details, before, after string) rules.Rule {
		rule := breaks(reason, summary, details, before, after)
		rule.Severity = report.Warning
		return rule
	}
	withHardening := func(findings string, rule rules.Rule) rules.Rule {
		rule.Hardening = findings
		return rule
	}
	const (
		check    = "kubebuilder:validation:"
		inStatus = "a change in the status, which only the controller writes"
		storage  = "kubebuilder:storageversion"
		status   = "kubebuilder:subresource:status"
	)
	name := func(markers ...string) string {
		return example.MarkerLines(markers...) + "Name string `json:\"name,omitempty\"`"
	}
	tags := func(markers ...string) string {
		return example.MarkerLines(markers...) + "Tags []string `json:\"tags,omitempty\"`"
	}
	labels := func(markers ...string) string {
		return example.MarkerLines(markers...) + "Owner *metav1.LabelSelector `json:\"owner,omitempty\"`"
	}
	containers := func(names ...string) string {
		return strings.Join(lists.Map(names, func(name string) string {
			return name + " *corev1.Container `json:\"" + strings.ToLower(name) + ",omitempty\"`"
		}), "\n")
	}
	kind := example.Kind
	versions := func(v1, v2 string) string { return "-- v1/types.go --\n" + v1 + "\n\n-- v2/types.go --\n" + v2 }
	size := "Size int32 `json:\"size,omitempty\"`"
	return rules.Catalog{
		breaks(breaking.CRDRemoved, "A CRD is gone.", "Its manifests fail, and deleting the CRD deletes every object of the kind.",
			strings.ReplaceAll(kind(), "Widget struct", "Gadget struct")+"\n\n"+kind(), kind()),
		breaks(breaking.CRDRenamed, "A CRD's group, kind or plural has changed.", "A new group or plural is a new CRD, with no objects. The server refuses a new kind.",
			kind(), kind("kubebuilder:resource:path=widgetry")),
		breaks(breaking.ScopeChanged, "A CRD's scope has changed.", "The server refuses the update.", kind(), kind("kubebuilder:resource:scope=Cluster")),
		breaks(breaking.VersionRemoved, "A served version is gone, or no longer served.", "Its clients and manifests get 404. If the version was ever the storage version, its removal also blocks the upgrade, as `stored-version-removed` describes.",
			versions(kind(), kind(storage)), versions(kind("kubebuilder:unservedversion"), kind(storage))),
		breaks(breaking.StoredVersionRemoved, "A version in which objects are stored is gone.",
			"The server refuses the update while `status.storedVersions` lists the version. A cluster lists every version that it has ever stored, until its objects are migrated. "+
				"crdlint takes that list from a cluster's CRD, if `--against-crds` names one. With `--against`, it searches the git history for the commits in which the version was the storage version.",
			versions(kind(storage), kind()), versions(kind("kubebuilder:skipversion"), kind(storage))),
		withHardening("a field of the status that was documented as deprecated.",
			breaks(breaking.FieldRemoved, "A field is gone, or has another JSON name.",
				"kubectl refuses manifests that set it, and the server prunes it from stored objects. All fields that one struct has lost are one finding. "+
					"In a struct that keeps unknown fields nothing is refused or pruned, and it is an `other-change`.",
				name()+"\n"+size, name())),
		breaks(breaking.TypeChanged, "A field has another JSON type.", "Stored values and manifests no longer fit, or old clients cannot decode new ones.",
			size, strings.Replace(size, "int32", "string", 1)),
		withHardening("the `spec` itself, if it has required fields.",
			breaks(breaking.RequiredAdded, "A field is newly required.",
				"Objects without it are refused. A field inside a new optional parent breaks nobody, and one with a default is only an `other-change`.", name(), name("required"))),
		withHardening(inStatus+".",
			breaks(breaking.EnumNarrowed, "An enum was added, or has lost a value.", "Objects with another value are refused.", name(check+"Enum=a;b"), name(check+"Enum=a"))),
		withHardening(inStatus+"; and a new bound that rejects only values that never worked: an empty required string, a port that does not exist, or a negative number in an unsigned field or a count.",
			breaks(breaking.BoundTightened, "A bound was added or tightened.", "This covers numbers, lengths, counts of items and properties, and `MultipleOf`.",
				name(check+"MaxLength=63"), name(check+"MaxLength=32"))),
		breaks(breaking.NullableRemoved, "A field is no longer nullable.", "A null is then pruned, defaulted or refused.", name("nullable"), name()),
		withHardening(inStatus+"; and in CRD files, which do not show whether a field is a pointer, a default of `\"\"`.",
			breaks(breaking.DefaultChanged, "A default was added, changed or removed.",
				"The same manifest then means something else. The server also applies defaults when it reads stored objects. "+
					"A default that is Go's zero value is no change if the field is no pointer, unless a rule then rejects an old object. "+
					"Nor is a new default of a field that was required.",
				name("kubebuilder:default=a"), name("kubebuilder:default=b"))),
		breaks(breaking.PruningEnabled, "Unknown fields are no longer preserved.", "The server drops them, from stored objects too. The marker of a list covers its items.",
			labels("kubebuilder:pruning:PreserveUnknownFields"), labels()),
		withHardening(inStatus+".",
			breaks(breaking.ListKeysChanged, "A list became a set or map, or has other keys.", "Lists with items that now count as duplicates are refused.",
				tags("listType=atomic"), tags("listType=set"))),
		breaks(breaking.SubresourceRemoved, "The status or scale subresource is gone.", "Its clients get 404.", kind(status), kind()),
		breaks(breaking.SelectableRemoved, "A selectable field is gone.", "Lists and watches that select by it fail.",
			kind(`kubebuilder:selectablefield:JSONPath=".spec.color"`), kind()),
		breaks(breaking.UpdateRefused, "The server would refuse to update the CRD.", "This covers every error from the server's validation of the update that has no rule of its own.",
			tags(), tags(check+"UniqueItems=true")),

		withHardening(inStatus+".",
			mayBreak(breaking.PatternChanged, "A pattern was added or changed.", "It is not reported if it matches all that the old one did. crdlint gives up on that comparison only for patterns with very many states.",
				name(check+`Pattern="^[a-z]+$"`), name(check+`Pattern="^[a-f]+$"`))),
		withHardening(inStatus+"; and `int32` or `int64` on an integer that had no format.",
			mayBreak(breaking.FormatChanged, "A format was added or changed.", "It may refuse stored values, or admit some that old clients cannot hold.",
				name(), name(check+"Format=hostname"))),
		withHardening(inStatus+".",
			mayBreak(breaking.CelChanged, "A CEL rule was added or changed.", "It is not reported if it accepts every object that the old schema and rules did. That covers a new message or spelling, an added `has()` guard, a rule that has moved to a parent or a field, and one that can only reject a new field or a new value of an enum.",
				name(), name(check+`XValidation:rule="self == oldSelf"`))),
		withHardening(inStatus+".",
			mayBreak(breaking.MergeChanged, "A list or object is merged in another way.", "Server-side apply then changes which client (field manager) owns which fields, which can drop values or cause conflicts.",
				tags("listType=set"), tags("listType=atomic"))),
		mayBreak(breaking.NullableAdded, "A field with a default is now nullable.", "The server replaces a null with the default only where null is not allowed, so clients can now read nulls.",
			name("kubebuilder:default=a"), name("kubebuilder:default=a", "nullable")),
		withHardening(rules.AllFindings,
			mayBreak(breaking.EnumWidened, "An enum has gained a value, or was removed.", "Old clients may not handle the new values.", name(check+"Enum=a;b"), name(check+"Enum=a;b;c"))),
		mayBreak(breaking.NameRemoved, "A short name, singular name or category is gone.", "kubectl commands that use it stop working.",
			kind("kubebuilder:resource:shortName=wd"), kind()),
		withHardening("a column whose value is still shown, under another name.",
			mayBreak(breaking.ColumnRemoved, "A printer column is gone.", "Scripts that read the output of `kubectl get` may break.",
				kind(`kubebuilder:printcolumn:name=Color,type=string,JSONPath=".spec.color"`), kind())),
		mayBreak(breaking.StorageMoved, "Another version is now the storage version.", "You can no longer roll back to a release that lacks that version, and old objects stay in the old version until they are rewritten.",
			versions(kind(storage), kind()), versions(kind(), kind(storage))),
		mayBreak(breaking.StatusAdded, "The status subresource was added.", "A plain create or update then silently drops the status.", kind(), kind(status)),
		mayBreak(breaking.VersionsDiffer, "Served or stored versions differ in a new way, and nothing converts between them.",
			"The server then only changes the apiVersion of objects, so a field is lost when an object is written through a version that lacks it. A conversion webhook counts as present "+
				"if either CRD has one, if a version's Go type has a `ConvertTo` or `ConvertFrom` method, or if the repository registers a converter for the kind, as with `WithConverter`.",
			versions(name()+"\n\n"+kind(storage), name()), versions(name()+"\n\n"+kind(storage), name()+"\n"+size)),
		mayBreak(breaking.ConversionRemoved, "A CRD whose versions differ has lost its conversion webhook.",
			"The server then only changes the apiVersion of objects, and drops the fields that the other version lacks. Only CRD files and charts show this, as with `--crds` and `--shipped`.", "", ""),
		withHardening("a project that had another CRD over the limit already, or has turned `apply-size` off.",
			mayBreak(breaking.ApplySizeExceeded, "A CRD has grown too large for client-side `kubectl apply`.", "Users who have upgraded it in that way so far get an error. See `apply-size`.",
				containers("Cut"), containers("Cut", "Rub", "Dye", "Dry", "Wax", "Box"))),
		withHardening("a deprecated version, a changed printer column, and a newly required field that has a default.",
			mayBreak(breaking.OtherChange, "Something has changed that no other rule classifies.", "Only descriptions, additions and loosened constraints go unreported.",
				labels("kubebuilder:pruning:PreserveUnknownFields"), labels("kubebuilder:pruning:PreserveUnknownFields", check+"EmbeddedResource"))),
	}
}
