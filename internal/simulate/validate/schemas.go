package validate

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/crdlint/crdlint/internal/base/lists"
	"github.com/crdlint/crdlint/internal/base/suggest"
	"github.com/crdlint/crdlint/internal/input/objects"
	"github.com/crdlint/crdlint/internal/model/api"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/simulate/apiserver"
)

// Schemas is the set of CRDs that objects are validated against. They come from Go types and from CRD files. If two define
// the same kind, the one that was added later is used.
type Schemas struct {
	release apiserver.Release
	kinds   map[schema.GroupKind]*knownKind
	// groups holds the names of each group's kinds.
	groups map[string][]string
	// files holds the files that were loaded only to supply CRDs, as with --crds. fileProblems holds the problems in those
	// files that affect validation.
	files        *objects.Set
	fileProblems []objects.Problem
}

// NewSchemas returns an empty set of CRDs. Objects will be validated as the given Kubernetes release would validate them.
func NewSchemas(release apiserver.Release) *Schemas {
	return &Schemas{release: release, kinds: map[schema.GroupKind]*knownKind{}, groups: map[string][]string{}, files: &objects.Set{}}
}

// AddCRDs adds the CRDs in some files. It returns false if the files have neither a CRD nor a problem, such as a syntax
// error, that could be hiding one.
func (s *Schemas) AddCRDs(ctx context.Context, crds *objects.Set) bool {
	definitions := crds.Definitions()
	s.files, s.fileProblems = crds, slices.Clone(crds.Problems)
	for _, d := range definitions {
		// These CRDs are not themselves being validated, so their problems are reported only if the schema is unusable, or
		// if the chosen Kubernetes release cannot install the CRD.
		problems, usable := s.addDefinition(ctx, d)
		if !usable {
			s.fileProblems = append(s.fileProblems, problems...)
		}
		s.fileProblems = append(s.fileProblems, lists.Filter(checkOnRelease(d, s.release), objects.Problem.IsError)...)
	}
	return len(definitions)+len(crds.Problems) > 0
}

// Result returns the problems of the CRD files, and counts the objects that those problems kept from being validated.
func (s *Schemas) Result() Result {
	r := Result{Problems: slices.Clone(s.fileProblems), Summary: report.Summary{CRDs: len(s.kinds)}, Coverage: BaselineCoverage{}}
	r.Coverage.add(s.files, nil)
	if failures := s.files.Skipped.Places(objects.SkippedBuild); failures != nil {
		r.Summary.Incomplete = true
		r.Notes = append(r.Notes, fmt.Sprintf("in --crds, skipped %s: %s", objects.SkippedBuild, report.ShortSeries(failures, "other place")))
	}
	for _, k := range s.blockedKinds() {
		r.Summary.Skipped += k.blocked
		r.Notes = append(r.Notes, fmt.Sprintf("skipped %s %s, since the server would refuse the CRD", report.FormatNumber(k.blocked), k.written.GroupKind()))
	}
	return r
}

// CRDs returns the CRD of each kind that has a usable one.
func (s *Schemas) CRDs() []*apiserver.CRD {
	all := lists.Filter(lists.Map(slices.Collect(maps.Values(s.kinds)), func(k *knownKind) *apiserver.CRD { return k.crd }), func(crd *apiserver.CRD) bool { return crd != nil })
	return slices.SortedFunc(slices.Values(all), func(a, b *apiserver.CRD) int { return strings.Compare(a.Name, b.Name) })
}

// Source returns the text of one of the CRD files, or nil.
func (s *Schemas) Source(name string) []byte { return s.files.Source(name) }

func (s *Schemas) addDefinition(ctx context.Context, d *objects.Definition) (problems []objects.Problem, usable bool) {
	refusals, blocker := checkCRD(ctx, d, s.release, nil)
	s.add(d.GroupKind(), &knownKind{crd: d.CRD, written: d, blocker: blocker})
	return slices.Concat(d.Problems, refusals), blocker == nil
}

// AddAPI adds the CRDs that were generated from Go types. The caller must have checked that the server accepts their
// schemas.
func (s *Schemas) AddAPI(model *api.API) {
	for _, k := range model.Kinds {
		s.add(schema.GroupKind{Group: k.CRD.Spec.Group, Kind: k.CRD.Spec.Names.Kind}, &knownKind{crd: k.CRD, model: model, goKind: k})
	}
}

func (s *Schemas) add(name schema.GroupKind, k *knownKind) {
	earlier := s.kinds[name]
	switch {
	case name.Group == "" || name.Kind == "":
		return // no object can refer to a CRD that lacks its group or kind
	case earlier == nil:
		s.groups[name.Group] = append(s.groups[name.Group], name.Kind)
	case earlier.goKind != nil && k.goKind != nil:
		k.sibling, k.overridden = earlier, earlier.overridden
	case earlier.blocker == nil && k.blocker == nil && !equality.Semantic.DeepEqual(earlier.crd.Spec, k.crd.Spec):
		k.overridden = slices.Concat(earlier.overridden, []*knownKind{earlier})
	default:
		k.overridden = earlier.overridden
	}
	if k.blocker == nil {
		k.compileLazily(s.release)
	}
	s.kinds[name] = k
}

// kindOf returns the definition of a kind that serves the requested version. If none serves that version, it returns the
// definition that was added last. It returns nil for an unknown kind.
func (s *Schemas) kindOf(name schema.GroupVersionKind) *knownKind {
	last := s.kinds[name.GroupKind()]
	for _, k := range last.withSiblings() {
		if k.blocker == nil && k.servedVersionIndex(name.Version) >= 0 {
			return k
		}
	}
	return last
}

func (s *Schemas) blockedKinds() []*knownKind {
	blocked := slices.DeleteFunc(slices.Collect(maps.Values(s.kinds)), func(k *knownKind) bool { return k.blocked == 0 })
	slices.SortFunc(blocked, func(a, b *knownKind) int {
		return strings.Compare(a.written.GroupKind().String(), b.written.GroupKind().String())
	})
	return blocked
}

// BlockingProblem returns a problem in a CRD that caused objects to be skipped, or nil if no object was skipped for that
// reason.
func (s *Schemas) BlockingProblem() *objects.Problem {
	if blocked := s.blockedKinds(); len(blocked) > 0 {
		return blocked[0].blocker
	}
	return nil
}

// NoSchemaReason explains why there is no schema for an object. Field is the part of the object that is wrong: "apiVersion" or
// "kind".
type NoSchemaReason struct{ Field, Message, Hint string }

// Find returns the CRD version for a group, version and kind, or a NoSchemaReason that explains why there is none. If
// the CRD exists but its schema is unusable, both results are nil, and one object is counted as skipped. Find is not
// safe for concurrent use.
func (s *Schemas) Find(name schema.GroupVersionKind) (*Target, *NoSchemaReason) {
	if mismatch := s.noSchemaReason(name); mismatch != nil {
		return nil, mismatch
	}
	k := s.kindOf(name)
	if k.blocker != nil {
		k.blocked++
		return nil, nil
	}
	return &Target{k, k.servedVersionIndex(name.Version)}, nil
}

func (s *Schemas) noSchemaReason(name schema.GroupVersionKind) *NoSchemaReason {
	k, kinds := s.kindOf(name), s.groups[name.Group]
	switch {
	case kinds == nil:
		groups := slices.Sorted(maps.Keys(s.groups))
		return &NoSchemaReason{"apiVersion", fmt.Sprintf("there is no schema for the group %q", name.Group),
			suggest.DidYouMeanOr(name.Group, groups, "write GROUP/VERSION with "+report.Series(groups, "or")+", or name the schema with --api or --crds")}
	case k == nil:
		for _, group := range slices.Sorted(maps.Keys(s.groups)) {
			if slices.Contains(s.groups[group], name.Kind) {
				return &NoSchemaReason{"kind", fmt.Sprintf("the group %s has no kind %q", name.Group, name.Kind), "write the group " + group + " in apiVersion"}
			}
		}
		return &NoSchemaReason{"kind", fmt.Sprintf("the group %s has no kind %q", name.Group, name.Kind),
			suggest.DidYouMeanOr(name.Kind, kinds, "use "+s.kindChoices(name.Group)+", or pass its CRD with --crds")}
	case k.blocker != nil || k.servedVersionIndex(name.Version) >= 0:
		return nil
	}
	var served []string
	for _, k := range k.withSiblings() {
		for _, version := range k.crd.Spec.Versions {
			if apiVersion := name.Group + "/" + version.Name; version.Served && !slices.Contains(served, apiVersion) {
				served = append(served, apiVersion)
			}
		}
	}
	return &NoSchemaReason{"apiVersion", fmt.Sprintf("%s is not served in the version %q", name.Kind, name.Version),
		"use " + cmp.Or(report.Series(served, "or"), "a CRD that serves a version")}
}

func (s *Schemas) kindChoices(group string) string {
	return report.Series(slices.Sorted(slices.Values(s.groups[group])), "or")
}

// Targets returns every served version whose schema can be used, in a fixed order.
func (s *Schemas) Targets() []Target {
	var all []Target
	for _, name := range slices.SortedFunc(maps.Keys(s.kinds), func(a, b schema.GroupKind) int { return strings.Compare(a.String(), b.String()) }) {
		for _, k := range s.kinds[name].withSiblings() {
			for i := range k.validators {
				if version := k.crd.Spec.Versions[i]; version.Served && s.kindOf(name.WithVersion(version.Name)) == k {
					all = append(all, Target{k, i})
				}
			}
		}
	}
	return all
}
