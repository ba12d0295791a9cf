// Package reference writes the reference documentation of an API as one Markdown page.
//
// The page has a chapter for each group and version, and in it a section for each type. Comments come from the Go types,
// while defaults and constraints come from the generated CRDs, so the page shows what the API server enforces. The types of
// Kubernetes and of Go's standard library are linked to pkg.go.dev instead of described.
//
// Start reading at Page. index.go collects and orders the types, page.go writes the sections, facts.go describes
// constraints, and text.go escapes text. Users commit the page, so any change to the output shows up in their repositories.
package reference

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/version"

	"github.com/crdlint/crdlint/internal/model/api"
)

// chapter is the part of the page for one group and version. The chapter with an empty group holds the shared types, whose
// packages belong to no other chapter.
type chapter struct {
	group, version, anchor string
	entries                []*entry
}

func (c *chapter) title() string {
	if c.group == "" {
		return "Shared types"
	}
	return c.group + "/" + c.version
}

// entry is the section of the page that describes one type.
type entry struct {
	*api.Type
	title, anchor string
	// node is the first schema node that was found to have this type. For a kind, it is the root of the schema.
	node  *api.Node
	users []*entry
}

func (e *entry) isKind() bool { return e.node.Parent == nil }

// index lists the chapters and sections of the page, in the order in which they are written.
type index struct {
	chapters []*chapter
	// entries is keyed by import path and type name, rather than by *api.Type, because two APIs of a project have different
	// *api.Type values for a type that they share.
	entries map[string]*entry
}

func keyOf(t *api.Type) string { return t.Pkg.PkgPath + "." + t.Name }

func newIndex(kinds []*api.Kind) *index {
	x := &index{entries: map[string]*entry{}}
	var queue []*entry
	add := func(t *api.Type, n *api.Node) *entry {
		if x.entries[keyOf(t)] == nil {
			x.entries[keyOf(t)] = &entry{Type: t, title: t.Name, node: n}
			queue = append(queue, x.entries[keyOf(t)])
		}
		return x.entries[keyOf(t)]
	}
	for _, kind := range kinds {
		for _, v := range kind.Versions {
			if v.CRDVersion() != nil && kind.Version(v.Name) == v {
				add(v.Type, v.Root)
				x.findOrAddChapter(kind.Group, v.Name)
			}
		}
	}
	for i := 0; i < len(queue); i++ {
		user := queue[i]
		var follow func(*api.Node)
		follow = func(n *api.Node) {
			if t := namedType(n); t != nil && !isExternal(t) {
				if used := add(t, n); !slices.Contains(used.users, user) {
					used.users = append(used.users, user)
				}
			} else if element := elementOf(n); element != nil && t == nil {
				follow(element)
			}
		}
		if element := elementOf(user.node); element != nil {
			follow(element)
		}
		for _, row := range rowsOf(user.node) {
			if row.field != nil {
				follow(row.field)
			}
		}
	}
	x.sortAndAssignAnchors(queue)
	return x
}

func (x *index) chapterIndex(group, version string) int {
	return slices.IndexFunc(x.chapters, func(c *chapter) bool { return c.group == group && c.version == version })
}

func (x *index) findOrAddChapter(group, version string) *chapter {
	if x.chapterIndex(group, version) < 0 {
		x.chapters = append(x.chapters, &chapter{group: group, version: version})
	}
	return x.chapters[x.chapterIndex(group, version)]
}

// sortAndAssignAnchors sorts the chapters by group, newest version first, and puts each entry in its chapter, with kinds before other
// types. It then assigns the anchors.
func (x *index) sortAndAssignAnchors(entries []*entry) {
	slices.SortFunc(x.chapters, func(a, b *chapter) int {
		return cmp.Or(cmp.Compare(a.group, b.group), version.CompareKubeAwareVersionStrings(b.version, a.version))
	})
	slices.SortFunc(entries, byName)
	slices.SortStableFunc(entries, func(a, b *entry) int { return kindsFirstRank(a) - kindsFirstRank(b) })
	for _, e := range entries {
		group, version := e.Pkg.Group, e.Pkg.Version
		if x.chapterIndex(group, version) < 0 {
			group, version, e.title = "", "", e.Pkg.Name+"."+e.Name
		}
		c := x.findOrAddChapter(group, version)
		c.entries = append(c.entries, e)
		slices.SortFunc(e.users, byName)
	}
	taken := map[string]bool{}
	for _, c := range x.chapters {
		c.anchor = newAnchor(taken, "api-"+c.title())
		for _, e := range c.entries {
			e.anchor = newAnchor(taken, c.title()+"-"+e.title)
		}
	}
}

func byName(a, b *entry) int {
	return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Pkg.PkgPath, b.Pkg.PkgPath))
}

func kindsFirstRank(e *entry) int {
	if e.isKind() {
		return 0
	}
	return 1
}

var notInAnchor = regexp.MustCompile(`[^a-z0-9]+`)

// newAnchor returns a unique anchor for a heading's name, and adds it to the set of taken anchors. The anchors that
// renderers derive from headings cannot be used: they differ between renderers, and the same heading appears in each
// version of an API.
func newAnchor(taken map[string]bool, name string) string {
	stem := notInAnchor.ReplaceAllString(strings.ToLower(name), "-")
	anchor := stem
	for i := 2; taken[anchor]; i++ {
		anchor = fmt.Sprintf("%s-%d", stem, i)
	}
	taken[anchor] = true
	return anchor
}
