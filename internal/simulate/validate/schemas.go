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

// Schemas is the CRDs that objects are judged by, from Go types and from files. One that is added later wins.
type Schemas struct {
	release apiserver.Release
	kinds   map[schema.GroupKind]*kind
	// groups holds the names of each group's kinds.
	groups map[string][]string
	// files is what was loaded only for its CRDs, and fileProblems holds those of its problems that matter to a validation.
	files        *objects.Set
	fileProblems []objects.Problem
}

// NewSchemas returns an empty set, for a release of the server.
func NewSchemas(release apiserver.Release) *Schemas {
	return &Schemas{release: release, kinds: map[schema.GroupKind]*kind{}, groups: map[string][]string{}, files: &objects.Set{}}
}

// AddCRDs takes the schemas of CRD files, and reports whether there is any, or anything that was meant to be one.
func (s *Schemas) AddCRDs(ctx context.Context, crds *objects.Set) bool {
	definitions := crds.Definitions()
	s.files, s.fileProblems = crds, slices.Clone(crds.Problems)
	for _, d := range definitions {
		// Their faults matter here only if they keep objects from being validated, or from having a CRD at all.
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
	r := Result{Problems: slices.Clone(s.fileProblems), Summary: report.Summary{CRDs: len(s.kinds)}, Coverage: Coverage{}}
	r.Coverage.add(s.files, nil)
	if failures := s.files.Skipped.Places(objects.SkippedBuild); failures != nil {
		r.Summary.Incomplete = true
		r.Notes = append(r.Notes, fmt.Sprintf("in --crds, skipped %s: %s", objects.SkippedBuild, report.Brief(failures, "other place")))
	}
	for _, k := range s.blockedKinds() {
		r.Summary.Skipped += k.blocked
		r.Notes = append(r.Notes, fmt.Sprintf("skipped %s %s, since the server would refuse the CRD", report.Number(k.blocked), k.written.GroupKind()))
	}
	return r
}

// Source returns the text of one of the CRD files, or nil.
func (s *Schemas) Source(name string) []byte { return s.files.Source(name) }

func (s *Schemas) addDefinition(ctx context.Context, d *objects.Definition) (problems []objects.Problem, usable bool) {
	refusals, obstacle := checkCRD(ctx, d, s.release, nil)
	s.add(d.GroupKind(), &kind{crd: d.CRD, written: d, obstacle: obstacle})
	return slices.Concat(d.Problems, refusals), obstacle == nil
}

// AddAPI takes the schemas of Go types, which the server must accept.
func (s *Schemas) AddAPI(model *api.API) {
	for _, k := range model.Kinds {
		s.add(schema.GroupKind{Group: k.CRD.Spec.Group, Kind: k.CRD.Spec.Names.Kind}, &kind{crd: k.CRD, model: model, goKind: k})
	}
}

func (s *Schemas) add(name schema.GroupKind, k *kind) {
	earlier := s.kinds[name]
	switch {
	case name.Group == "" || name.Kind == "":
		return // it defines nothing that an object could name
	case earlier == nil:
		s.groups[name.Group] = append(s.groups[name.Group], name.Kind)
	case earlier.goKind != nil && k.goKind != nil:
		k.sibling, k.overruled = earlier, earlier.overruled
	case earlier.obstacle == nil && k.obstacle == nil && !equality.Semantic.DeepEqual(earlier.crd.Spec, k.crd.Spec):
		k.overruled = slices.Concat(earlier.overruled, []*kind{earlier})
	default:
		k.overruled = earlier.overruled
	}
	if k.obstacle == nil {
		k.compileLazily(s.release)
	}
	s.kinds[name] = k
}

// kindOf returns the definition of a kind that serves a version, or else the last definition, or nil.
func (s *Schemas) kindOf(name schema.GroupVersionKind) *kind {
	last := s.kinds[name.GroupKind()]
	for _, k := range last.withSiblings() {
		if k.obstacle == nil && k.served(name.Version) >= 0 {
			return k
		}
	}
	return last
}

func (s *Schemas) blockedKinds() []*kind {
	blocked := slices.DeleteFunc(slices.Collect(maps.Values(s.kinds)), func(k *kind) bool { return k.blocked == 0 })
	slices.SortFunc(blocked, func(a, b *kind) int {
		return strings.Compare(a.written.GroupKind().String(), b.written.GroupKind().String())
	})
	return blocked
}

// Obstacle returns a fault of a CRD that kept some objects from being judged, or nil.
func (s *Schemas) Obstacle() *objects.Problem {
	if blocked := s.blockedKinds(); len(blocked) > 0 {
		return blocked[0].obstacle
	}
	return nil
}

// Mismatch is why there is no schema for an object. Field is "apiVersion" or "kind".
type Mismatch struct{ Field, Message, Hint string }

// Find returns the schema for an object's type, or else why there is none. It returns neither if the server would
// refuse the CRD, and counts the object as skipped. It is not safe for concurrent use.
func (s *Schemas) Find(name schema.GroupVersionKind) (*Target, *Mismatch) {
	if mismatch := s.mismatch(name); mismatch != nil {
		return nil, mismatch
	}
	k := s.kindOf(name)
	if k.obstacle != nil {
		k.blocked++
		return nil, nil
	}
	return &Target{k, k.served(name.Version)}, nil
}

func (s *Schemas) mismatch(name schema.GroupVersionKind) *Mismatch {
	k, kinds := s.kindOf(name), s.groups[name.Group]
	switch {
	case kinds == nil:
		groups := slices.Sorted(maps.Keys(s.groups))
		return &Mismatch{"apiVersion", fmt.Sprintf("there is no schema for the group %q", name.Group),
			suggest.Or(name.Group, groups, "write GROUP/VERSION with "+report.Series(groups, "or")+", or name the schema with --api or --crds")}
	case k == nil:
		return &Mismatch{"kind", fmt.Sprintf("the group %s has no kind %q", name.Group, name.Kind),
			suggest.Or(name.Kind, kinds, "use "+s.kindChoices(name.Group)+", or pass its CRD with --crds")}
	case k.obstacle != nil || k.served(name.Version) >= 0:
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
	return &Mismatch{"apiVersion", fmt.Sprintf("%s is not served in the version %q", name.Kind, name.Version),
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
