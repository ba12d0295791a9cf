package schema

import (
	"bytes"
	"fmt"
	"io"
	"slices"
	"sync"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/controller-tools/pkg/crd"
	"sigs.k8s.io/controller-tools/pkg/genall"
	"sigs.k8s.io/controller-tools/pkg/loader"

	"github.com/crdlint/crdlint/internal/schemapath"
)

// File is a CRD as controller-gen writes it.
type File struct {
	Name    string
	Content []byte
}

// Encoder writes CRDs as YAML. It is safe for concurrent use.
type Encoder struct {
	Options Options

	// rendered holds the library's YAML for the keywords and keys seen so far. A type that is used in many places
	// repeats them all.
	rendered sync.Map
}

// Encode returns the files that controller-gen writes for a CRD: one, unless crdVersions repeats v1.
func (e *Encoder) Encode(definition *apiextensionsv1.CustomResourceDefinition) ([]File, error) {
	content, err := e.spliced(definition)
	if err != nil {
		// Whatever is unusual takes the long way.
		if content, err = e.whole(definition); err != nil {
			return nil, fmt.Errorf("encoding %s: %w", definition.Name, err)
		}
	}
	stem := definition.Spec.Group + "_" + definition.Spec.Names.Plural
	files := []File{{Name: stem + ".yaml", Content: content}}
	if len(e.Options.generator.CRDVersions) > 1 {
		files = append(files, File{Name: stem + ".v1.yaml", Content: content})
	}
	return files, nil
}

// whole takes controller-gen's own steps, which turn the CRD into JSON twice and parse it twice.
func (e *Encoder) whole(definition *apiextensionsv1.CustomResourceDefinition) ([]byte, error) {
	converted, err := crd.AsVersion(*definition, apiextensionsv1.SchemeGroupVersion)
	if err != nil {
		return nil, err
	}
	out := &memory{}
	err = genall.GenerationContext{OutputRule: out}.WriteYAML("", e.Options.header, []any{converted},
		genall.WithTransform(genall.TransformRemoveCreationTimestamp), genall.WithTransform(e.transform))
	return out.Bytes(), err
}

func (e *Encoder) transform(object map[string]any) error {
	delete(object, "status")
	preserve := e.Options.generator.DeprecatedV1beta1CompatibilityPreserveUnknownFields
	if spec, ok := object["spec"].(map[string]any); ok && preserve != nil {
		spec["preserveUnknownFields"] = *preserve
	}
	return nil
}

// spliced gives the same bytes as whole. It sends only the CRD's frame that way, and writes the schemas into it.
func (e *Encoder) spliced(definition *apiextensionsv1.CustomResourceDefinition) ([]byte, error) {
	const lead, indent = "\n    schema:\n      openAPIV3Schema:", 8
	frame, schemas := schemapath.WithoutSchemas(definition)
	text, err := e.whole(frame)
	pieces := bytes.Split(text, []byte(lead+" {}\n"))
	if err != nil || len(pieces) != len(schemas)+1 {
		return nil, errUnusual
	}
	out := slices.Clone(pieces[0])
	for i, schema := range schemas {
		if out, err = e.appendSchema(append(out, lead...), schema, indent); err != nil {
			return nil, err
		}
		out = append(out, pieces[i+1]...)
	}
	return out, nil
}

// memory is an output rule that keeps what is written.
type memory struct{ bytes.Buffer }

func (m *memory) Open(*loader.Package, string) (io.WriteCloser, error) { return m, nil }

func (m *memory) Close() error { return nil }
