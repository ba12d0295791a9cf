package config

import (
	"go.yaml.in/yaml/v3"

	"github.com/crdlint/crdlint/internal/base/lists"
	"github.com/crdlint/crdlint/internal/base/safefile"
)

// Shipped is one place from which users install the project: a file, a folder, a kustomization, a chart or an OLM bundle.
type Shipped struct {
	Path string
	// Values holds the values files of a chart, in the order in which they apply.
	Values []string
	// Exact means that the build adds nothing to the CRDs' spec but conversion settings. Write means that crdlint generate
	// keeps the CRDs up to date, and implies Exact.
	Exact, Write bool
}

// IsPlain reports whether the entry is only a path.
func (s Shipped) IsPlain() bool { return s.Values == nil && !s.Exact }

func (r *reader) shippedKey(a *API) settingKey {
	entry := objectOf(r.shippedEntryKeys(nil))
	entry.Type = append(entry.Type, "string")
	return settingKey{"shipped", "What users install: files, folders, kustomizations, charts and OLM bundles.", listOf(entry), func(n *yaml.Node) {
		a.Shipped = lists.Map(items(n), r.readShippedEntry)
	}}
}

func (r *reader) readShippedEntry(node *yaml.Node) (entry Shipped) {
	if node.Kind != yaml.MappingNode {
		return Shipped{Path: r.shippedPath(node)}
	}
	given := r.readMapping(node, r.shippedEntryKeys(&entry))
	switch {
	case entry.Path == "":
		r.fail(node, "an entry of shipped needs a path, as in - {path: charts/widgets, write: true}")
	case entry.Write && given["exact"] && !entry.Exact:
		r.fail(node, "write replaces whatever the build adds to the CRDs, so it implies exact; take out one of the two")
	}
	entry.Exact = entry.Exact || entry.Write
	return entry
}

func (r *reader) shippedEntryKeys(entry *Shipped) []settingKey {
	boolean := jsonSchema{Type: []string{"boolean", "null"}}
	return []settingKey{
		{"path", "A file, a folder, a kustomization, a chart or an OLM bundle.", stringSchema(), func(n *yaml.Node) { entry.Path = r.shippedPath(n) }},
		{"values", "Values files for the chart, applied in order.", listOf(stringSchema()), func(n *yaml.Node) {
			entry.Values = lists.Map(r.texts(n), func(name string) string { return safefile.AbsolutePath(r.Dir, name) })
		}},
		{"exact", "The build adds nothing to the CRDs but conversion settings, so any other difference is drift.", boolean, func(n *yaml.Node) {
			entry.Exact = r.boolean(n)
		}},
		{"write", "Makes crdlint generate keep the CRDs there up to date. It implies exact.", boolean, func(n *yaml.Node) { entry.Write = r.boolean(n) }},
	}
}

func (r *reader) shippedPath(node *yaml.Node) string {
	if r.text(node) == "-" {
		r.fail(node, "only the flag reads standard input; pass --shipped -")
	}
	return safefile.AbsolutePath(r.Dir, r.text(node))
}

func (r *reader) boolean(node *yaml.Node) (value bool) {
	if node.Decode(&value) != nil {
		r.fail(node, "write true or false")
	}
	return value
}
