package objects

import (
	"bytes"
	"context"
	"maps"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/crdlint/crdlint/internal/base/filetree"
	"github.com/crdlint/crdlint/internal/base/lists"
	"github.com/crdlint/crdlint/internal/base/safefile"
	"github.com/crdlint/crdlint/internal/input/kustomize"
	"github.com/crdlint/crdlint/internal/input/yamldoc"
	"github.com/crdlint/crdlint/internal/schemapath"
)

// KnownSchemas holds the schemas of the generated CRDs, with their text. Most shipped CRDs have that very text, and it can be
// megabytes long, which takes kustomize seconds. So LoadCRDCopy replaces each known text by a short stand-in before the file
// is parsed, and puts the schema in afterwards. The zero value knows no schema.
type KnownSchemas struct {
	indexByText map[string]int
	schemas     []*schemapath.Schema
	// paths holds the files in which a kustomization may find those texts, with symlinks resolved.
	paths []string
	// leavesOutAll means that every schema is emptied, and none is put back.
	leavesOutAll bool
}

// NoSchemas makes LoadCRDCopy empty the schemas, for a caller that needs only the other objects. A kustomization gets the empty
// schemas for the files in the given folders.
func NoSchemas(folders []string) KnownSchemas {
	k := KnownSchemas{leavesOutAll: true}
	for _, folder := range folders {
		for name := range filetree.Files(folder, func(filetree.Entry) bool { return true }) {
			k.paths = append(k.paths, safefile.RealPath(name))
		}
	}
	return k
}

const standInPrefix = "crdlint's known schema "

// Add records the schemas of a CRD, given the file that controller-gen writes for it. path is where that file is kept, with
// symlinks resolved, or "".
func (k *KnownSchemas) Add(definition *apiextensionsv1.CustomResourceDefinition, file []byte, path string) {
	if path != "" {
		k.paths = append(k.paths, path)
	}
	spans := schemaSpans(file)
	if len(spans) != len(definition.Spec.Versions) {
		return
	}
	if k.indexByText == nil {
		k.indexByText = map[string]int{}
	}
	for i, span := range spans {
		k.indexByText[string(file[span.start:span.end])] = len(k.schemas)
		k.schemas = append(k.schemas, schemapath.SchemaOf(definition, i))
	}
}

type span struct{ start, end int }

// schemaSpans returns the lines below each openAPIV3Schema key that is indented as controller-gen does it.
func schemaSpans(text []byte) (spans []span) {
	const key, indent = "\n    schema:\n      openAPIV3Schema:\n", "        "
	for offset := 0; ; {
		found := bytes.Index(text[offset:], []byte(key))
		if found < 0 {
			return spans
		}
		start := offset + found + len(key)
		offset = start
		for line := range bytes.Lines(text[start:]) {
			if !bytes.HasPrefix(line, []byte(indent)) && line[0] != '\n' {
				break
			}
			offset += len(line)
		}
		spans = append(spans, span{start, offset})
	}
}

// replaceSchemas returns a text in which each schema has only the description that describe gives it, unless that is "". All
// other lines keep their numbers.
func replaceSchemas(text []byte, describe func(schema []byte) string) []byte {
	var shortened []byte
	copied := 0
	for _, span := range schemaSpans(text) {
		schema := text[span.start:span.end]
		if description := describe(schema); description != "" && bytes.HasSuffix(schema, []byte("\n")) {
			standIn := "        description: " + description + strings.Repeat("\n", bytes.Count(schema, []byte("\n")))
			shortened, copied = append(append(shortened, text[copied:span.start]...), standIn...), span.end
		}
	}
	if shortened == nil {
		return text
	}
	return append(shortened, text[copied:]...)
}

// WithoutSchemas empties the schemas in a file that controller-gen wrote, for a caller that needs only the rest of the CRD.
// Those are nearly all of the file, and slow to parse.
func WithoutSchemas(text []byte) []byte {
	return replaceSchemas(text, func([]byte) string { return "left out" })
}

// restoreIn replaces the stand-ins in a CRD by their schemas.
func (k KnownSchemas) restoreIn(definition *apiextensionsv1.CustomResourceDefinition) {
	for _, version := range definition.Spec.Versions {
		if version.Schema == nil || version.Schema.OpenAPIV3Schema == nil {
			continue
		}
		number, isStandIn := strings.CutPrefix(version.Schema.OpenAPIV3Schema.Description, standInPrefix)
		if i, err := strconv.Atoi(number); isStandIn && err == nil && 0 <= i && i < len(k.schemas) {
			version.Schema.OpenAPIV3Schema = k.schemas[i]
		}
	}
}

// pathIntoSchema matches what a patch, a replacement or a transformer's configuration needs in order to read or change a schema.
var pathIntoSchema = regexp.MustCompile(`openAPIV3Schema|[/.]schema\b|(?m)^[\s-]*"?schema"?:`)

// build builds a kustomization with stand-ins. If that fails, or if the build may reach into a schema, it builds it with the
// whole files.
func (k KnownSchemas) build(ctx context.Context, dir string, overlay map[string][]byte) (kustomize.Built, error) {
	if k.paths == nil {
		return kustomize.Build(ctx, dir, overlay)
	}
	shortened := maps.Collect(maps.All(overlay))
	for _, path := range k.paths {
		shortened[path] = k.readWithStandIns(path, overlay[path])
	}
	built, err := kustomize.Build(ctx, dir, shortened)
	mayReachIntoSchema := func(name string) bool {
		file, err := yamldoc.ReadFile(name)
		return err != nil || pathIntoSchema.Match(file.Text)
	}
	if err != nil || slices.ContainsFunc(lists.Without(slices.Collect(maps.Keys(built.Read)), k.paths), mayReachIntoSchema) {
		return kustomize.Build(ctx, dir, overlay)
	}
	return built, nil
}

// readWithStandIns returns the content of a file, with stand-ins. If content is nil, it reads the file, and returns nil if it
// cannot.
func (k KnownSchemas) readWithStandIns(path string, content []byte) []byte {
	if info, err := os.Stat(path); content == nil && (k.schemas != nil || k.leavesOutAll) && err == nil && info.Size() <= yamldoc.MaxSize {
		content, _ = safefile.Read(path) // the usual reading reports the error
	}
	if k.leavesOutAll {
		return WithoutSchemas(content)
	}
	return replaceSchemas(content, func(schema []byte) string {
		if i, isKnown := k.indexByText[string(schema)]; isKnown {
			return standInPrefix + strconv.Itoa(i)
		}
		return ""
	})
}
