package emit

import (
	"fmt"

	"github.com/crdlint/crdlint/internal/base/lists"
	"github.com/crdlint/crdlint/internal/emit/jsonschema"
	"github.com/crdlint/crdlint/internal/model/api"
	"github.com/crdlint/crdlint/internal/schema"
)

// jsonSchemas is a JSON Schema for each served version, for kubeconform and editors.
type jsonSchemas struct{}

func (jsonSchemas) About() About {
	return About{
		Setting: "jsonSchemaDir", Flag: "json-schema", Noun: "JSON Schema", HasGroupFolders: true,
		Help: "write GROUP/kind_version.json in this `folder`, for each served version",
	}
}

func (jsonSchemas) Generate(d Destination) ([]File, string, error) {
	return d.collectFiles(func(one *API) (files []File, err error) {
		for _, kind := range one.Model.Kinds {
			for _, version := range lists.Filter(kind.Versions, (*api.Version).Served) {
				content, err := jsonschema.Encode(version)
				if err != nil {
					return nil, fmt.Errorf("cannot write a JSON Schema for %s: %w", kind.Name, err)
				}
				files = append(files, NewFile(one.Model, kind, schema.File{Name: jsonschema.FileName(version), Content: content}))
			}
		}
		return files, nil
	})
}

func (jsonSchemas) IsOwn(text []byte, _ File) bool { return jsonschema.IsGenerated(text) }

func (jsonSchemas) pattern() string { return "*/*.json" }

func (jsonSchemas) kindIn(content []byte) (group, kind string) {
	return jsonschema.KindIn(withUnixLines(content))
}
