package objects

import (
	"fmt"
	"slices"

	"github.com/crdlint/crdlint/internal/base/lists"
	"github.com/crdlint/crdlint/internal/report"
)

// SkipReason says why a file, or a document in it, was not checked. Its text follows the word "skipped" in a note.
type SkipReason string

// The reasons that other packages use too.
const (
	SkippedPatch       SkipReason = "as kustomize patches"
	SkippedBuild       SkipReason = "what a kustomization does to its files, since it cannot be built"
	SkippedPlaceholder SkipReason = "as placeholders"
	SkippedNonObject   SkipReason = "as not Kubernetes objects"
)

const (
	templateFile   SkipReason = "as templates"
	notNamed       SkipReason = "what these kustomizations do to their files, since a kustomization is built only if you name its folder"
	fragment       SkipReason = "as fragments"
	unparsed       SkipReason = "as examples that do not parse"
	otherLanguage  SkipReason = "as neither YAML nor a here-document"
	notRendered    SkipReason = "the rendering of a chart that Helm cannot render with its default values, so only its plain YAML and its CRDs are read"
	notVendored    SkipReason = "the dependencies of a chart that are not in its charts folder"
	switchedOffCRD SkipReason = "CRDs that a chart does not install with these values, and that cannot be read without rendering"
	linkedFolder   SkipReason = "as links to a folder or to nothing"
)

// Skip is a file or document that was not checked.
type Skip struct {
	Reason SkipReason
	// Place is the name of the file as the user sees it, perhaps with a line.
	Place string
}

// Skips lists everything that was not checked, in the order in which it was found.
type Skips []Skip

// Add records that a file or document was skipped, and why.
func (s *Skips) Add(reason SkipReason, place string) { *s = append(*s, Skip{reason, place}) }

// Places returns the places that were skipped for a reason.
func (s Skips) Places(reason SkipReason) (places []string) {
	for _, skip := range s {
		if skip.Reason == reason {
			places = append(places, skip.Place)
		}
	}
	return slices.Compact(places)
}

// Notes returns one line for each reason.
func (s Skips) Notes() (notes []string) {
	reasons := lists.Map(s, func(skip Skip) SkipReason { return skip.Reason })
	slices.Sort(reasons)
	for _, reason := range slices.Compact(reasons) {
		notes = append(notes, fmt.Sprintf("skipped %s: %s", reason, report.ShortSeries(s.Places(reason), "other place")))
	}
	return notes
}
