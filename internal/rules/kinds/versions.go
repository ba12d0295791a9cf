package kinds

import (
	"fmt"
	"slices"
	"strings"

	"github.com/crdlint/crdlint/internal/model/api"
	"github.com/crdlint/crdlint/internal/model/usage"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/rules"
	"github.com/crdlint/crdlint/internal/rules/example"
	"github.com/crdlint/crdlint/internal/rules/phrase"
	"github.com/crdlint/crdlint/internal/rules/walk"
	"github.com/crdlint/crdlint/internal/schemapath"
)

func unconvertedVersions() rules.Rule {
	const color, glossy = "Color string `json:\"color\"`\n", "Glossy *bool `json:\"glossy,omitempty\"`\n"
	versions := func(added string) string {
		return "-- v1/types.go --\n" + color + added + "\n" + example.Kind("+kubebuilder:storageversion") + "\n\n-- v2/types.go --\n" + color + strings.TrimSpace(glossy)
	}
	return rules.Rule{
		Name: "unconverted-versions", Group: rules.Silent, Severity: report.Warning,
		Summary: "A kind's versions differ, and nothing converts between them.",
		Details: "The server then converts an object by changing only its `apiVersion`. A field that the storage version lacks is never stored, and one that another served version lacks is " +
			"erased by each write through that one. The rule is silent at any sign of conversion: a `ConvertTo` or `ConvertFrom` method, " +
			"or a Go file in the repository that names the kind and registers a converter or holds conversion-gen's functions.",
		Hardening: "a difference from an older version that is not the storage version, and that no code outside the API's packages uses.",
		Bad:       versions(""),
		Good:      versions(glossy),
		Check: rules.OnAPI(func(p *rules.Pass) {
			converts := p.ConversionDetector(p.Repository)
			for from := range walk.Versions(p) {
				for _, to := range from.Kind.Versions {
					isUsed := to != from && to.CRDVersion() != nil && (to.Served() || to.CRDVersion().Storage)
					if !isUsed || !from.Served() {
						continue
					}
					differing := missingOrRetypedNodes(from.Root, to.Root)
					if differing != nil && !converts(from.Kind) {
						reportFieldsLostThrough(p, differing, to)
					}
				}
			}
		}),
	}
}

// missingOrRetypedNodes compares two schemas. It returns the outermost nodes of the first that the second lacks, or has with
// another JSON type.
func missingOrRetypedNodes(from, to *api.Node) (found []*api.Node) {
	if holder := from.Expr.Struct(); holder != nil && holder == to.Expr.Struct() || from.LostTypeToFault() || to.LostTypeToFault() {
		return nil
	}
	for step := range schemapath.Children(from.Schema) {
		switch child, other := from.Child(step), to.Child(step); {
		case child.Field != nil && child.Field.HasPlaceholderOrGuessedName():
		case other == nil || other.Schema.Type != child.Schema.Type && !other.LostTypeToFault():
			found = append(found, child)
		default:
			found = append(found, missingOrRetypedNodes(child, other)...)
		}
	}
	return found
}

// reportFieldsLostThrough reports one finding for all the fields that are lost when an object passes through the given
// version. The finding is at the first field for which an example object shows the loss.
func reportFieldsLostThrough(p *rules.Pass, differing []*api.Node, through *api.Version) {
	var proof *report.Example
	first := slices.IndexFunc(differing, func(n *api.Node) bool {
		proof = p.Prover.At(n).ExampleLostThroughVersion(through)
		return proof != nil
	})
	if first < 0 {
		return
	}
	lost := differing[first:]
	var paths []string
	for _, n := range lost {
		paths = append(paths, n.Path().String())
	}
	what, how := "is not in", fmt.Sprintf("a client of %s erases it with any update", through.Name)
	switch lacks := len(through.Root.Descend(lost[0].Path()).Path()) < len(lost[0].Path()); {
	case !lacks:
		what, how = "has another type in", fmt.Sprintf("a Go client of %s cannot read such an object", through.Name)
	case through.CRDVersion().Storage:
		how = fmt.Sprintf("the server, which stores %s, drops it from every write", through.Name)
	}
	f := rules.Finding{
		Message: fmt.Sprintf("%s of %s %s %s %s, and nothing converts between them, so %s", paths[0], through.Kind.Name, lost[0].Version.Name, what, through.Name, how),
		Hint:    "give the versions the same fields, or convert between them with a webhook",
		Related: p.RelatedAt(through.Type.Place(), "the other version"), FieldPath: paths[0],
	}
	older := through
	if usage.IsNewer(through, lost[0].Version) {
		older = lost[0].Version
	}
	f.Hardening = !older.CRDVersion().Storage && !p.Usage.IsUsed(older)
	f.Cause = report.SharedCause{
		Subject: fmt.Sprintf("%s of %s %s, through %s", report.Series(phrase.ShortenList(paths, 1), "and"), through.Kind.Name, lost[0].Version.Name, through.Name),
		Cause:   report.Cause{Message: "versions differ and nothing converts between them, so what is written through one is lost through another", Hint: f.Hint},
	}
	if len(paths) > 1 {
		f.Hint += "; they also differ in " + report.Series(phrase.ShortenList(paths[1:], 4), "and")
	}
	p.ReportIfProven(lost[0].EditableDecl().Place(), proof, f)
}
