// Package shipped compares the CRDs that users get with those that the Go types generate.
package shipped

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/crdlint/crdlint/internal/schemapath"
	"github.com/crdlint/crdlint/internal/simulate/apiserver"
)

type gapKind int

const (
	noVersion gapKind = iota
	otherKind
	otherScope
	noSubresource
	noField
	extraField
	notRequired
	noConstraint
)

// gap is one way in which a copy is behind the Go types.
type gap struct {
	kind    gapKind
	version string
	path    schemapath.Path
	// wanted and found are the two sides of a constraint, or name what is missing.
	wanted, found string
}

// Completed returns a copy's CRD as the project's build would make it of today's Go types: with what the build adds,
// and with what the copy merely lacks. A stale copy thus cures no fault of a new field.
func Completed(generated, copied *apiserver.CRD) *apiserver.CRD {
	completed, _ := compare(generated, copied)
	return completed
}

func compare(generated, copied *apiserver.CRD) (*apiserver.CRD, []gap) {
	c := &comparison{}
	completed := *copied
	completed.Spec.Scope, completed.Spec.Versions = generated.Spec.Scope, nil
	// A few builds change the case, to keep the kind that an earlier release had.
	if !strings.EqualFold(copied.Spec.Names.Kind, generated.Spec.Names.Kind) {
		completed.Spec.Names = generated.Spec.Names
		c.add(otherKind, nil, generated.Spec.Names.Kind, copied.Spec.Names.Kind)
	}
	if copied.Spec.Scope != generated.Spec.Scope {
		c.add(otherScope, nil, string(generated.Spec.Scope), string(copied.Spec.Scope))
	}
	for _, wanted := range generated.Spec.Versions {
		c.version = wanted.Name
		completed.Spec.Versions = append(completed.Spec.Versions, c.completeVersion(wanted, schemapath.VersionIn(copied, wanted.Name)))
	}
	return &completed, c.gaps
}

type comparison struct {
	version string
	gaps    []gap
}

func (c *comparison) add(kind gapKind, path schemapath.Path, wanted, found string) {
	c.gaps = append(c.gaps, gap{kind, c.version, path, wanted, found})
}

type version = apiextensionsv1.CustomResourceDefinitionVersion

func (c *comparison) completeVersion(wanted version, found *version) version {
	if found == nil || wanted.Served && !found.Served {
		if wanted.Served || wanted.Storage {
			c.add(noVersion, nil, wanted.Name, "")
		}
		return wanted
	}
	var none apiextensionsv1.CustomResourceSubresources
	ours, theirs := cmp.Or(wanted.Subresources, &none), cmp.Or(found.Subresources, &none)
	if ours.Status != nil && theirs.Status == nil {
		c.add(noSubresource, nil, "status", "")
	}
	if ours.Scale != nil && theirs.Scale == nil {
		c.add(noSubresource, nil, "scale", "")
	}
	if *theirs != none {
		wanted.Subresources = &apiextensionsv1.CustomResourceSubresources{Status: cmp.Or(ours.Status, theirs.Status), Scale: cmp.Or(ours.Scale, theirs.Scale)}
	}
	if found.Schema != nil && found.Schema.OpenAPIV3Schema != nil {
		wanted.Schema = &apiextensionsv1.CustomResourceValidation{OpenAPIV3Schema: c.completeNode(wanted.Schema.OpenAPIV3Schema, found.Schema.OpenAPIV3Schema, nil)}
	}
	return wanted
}

func (c *comparison) completeNode(wanted, found *schemapath.Schema, path schemapath.Path) *schemapath.Schema {
	// Where Go says nothing of a value's content, or the build has given that up, there is nothing to compare.
	if schemapath.PrunesAll(wanted) || schemapath.KeepsUnknown(found) && !schemapath.KeepsUnknown(wanted) && len(found.Properties) == 0 {
		return found
	}
	if wanted.Type != "" && found.Type != "" && wanted.Type != found.Type {
		c.add(noConstraint, path, "type "+wanted.Type, "type "+found.Type)
		return wanted
	}
	completed := *found
	if c.lacksConstraints(wanted, found, path) {
		completed = *wanted
		completed.Description = found.Description
	}
	completed.Items, completed.AdditionalProperties = cmp.Or(found.Items, wanted.Items), cmp.Or(found.AdditionalProperties, wanted.AdditionalProperties)
	completed.Properties, completed.Required = maps.Clone(found.Properties), slices.Clone(found.Required)
	if completed.Properties == nil && wanted.Properties != nil {
		completed.Properties = map[string]schemapath.Schema{}
	}
	for step, child := range schemapath.Children(wanted) {
		if theirs := step.In(found); theirs != nil {
			child = c.completeNode(child, theirs, path.Join(step))
		} else if !schemapath.KeepsUnknown(found) && (len(path) > 0 || !isServersOwn(step.Name)) {
			c.add(noField, path.Join(step), "", "")
		}
		switch step.Edge {
		case schemapath.Property:
			completed.Properties[step.Name] = *child
		case schemapath.Items:
			completed.Items = &apiextensionsv1.JSONSchemaPropsOrArray{Schema: child}
		case schemapath.Values:
			completed.AdditionalProperties = &apiextensionsv1.JSONSchemaPropsOrBool{Allows: true, Schema: child}
		}
	}
	for _, name := range wanted.Required {
		if slices.Contains(found.Required, name) {
			continue
		}
		completed.Required = append(completed.Required, name)
		if _, has := found.Properties[name]; has && !isServersOwn(name) {
			c.add(notRequired, path.Join(schemapath.Step{Name: name}), "", "")
		}
	}
	for _, name := range schemapath.Properties(found) {
		if _, has := wanted.Properties[name]; !has && len(wanted.Properties) > 0 && !schemapath.KeepsUnknown(wanted) && !isServersOwn(name) {
			c.add(extraField, path, name, "")
		}
	}
	return &completed
}

// isServersOwn reports whether the server keeps a field of a resource whatever its schema says.
func isServersOwn(name string) bool {
	return name == "apiVersion" || name == "kind" || name == "metadata"
}

func (c *comparison) lacksConstraints(wanted, found *schemapath.Schema, path schemapath.Path) (lacks bool) {
	theirs := constraintsOf(found)
	for _, ours := range constraintsOf(wanted) {
		if slices.ContainsFunc(theirs, ours.equals) {
			continue
		}
		other := ""
		if i := slices.IndexFunc(theirs, func(t constraint) bool { return t.keyword == ours.keyword }); i >= 0 && ours.keyword != celRule {
			other = fmt.Sprint(theirs[i])
		}
		c.add(noConstraint, path, fmt.Sprint(ours), other)
		lacks = true
	}
	return lacks
}
