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

	// rendered caches the YAML library's output for the keywords and keys seen so far, by renderKey. It pays off because a
	// type that is used in many places repeats the same keywords in each.
	rendered sync.Map
}

// Encode returns the files that controller-gen writes for a CRD. That is one file, or two with the same content if the
// crdVersions option lists v1 more than once.
func (e *Encoder) Encode(definition *apiextensionsv1.CustomResourceDefinition) ([]File, error) {
	content, err := e.encodeFast(definition)
	if err != nil {
		// The fast encoder does not handle every schema, so fall back on the slow one.
		if content, err = e.encodeWithLibrary(definition); err != nil {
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

// encodeWithLibrary encodes a CRD exactly as controller-gen does. It is slow: it converts to JSON twice and parses twice.
func (e *Encoder) encodeWithLibrary(definition *apiextensionsv1.CustomResourceDefinition) ([]byte, error) {
	converted, err := crd.AsVersion(*definition, apiextensionsv1.SchemeGroupVersion)
	if err != nil {
		return nil, err
	}
	out := &bufferOutput{}
	err = genall.GenerationContext{OutputRule: out}.WriteYAML("", e.Options.header, []any{converted},
		genall.WithTransform(genall.TransformRemoveCreationTimestamp), genall.WithTransform(e.adjustForOutput))
	return out.Bytes(), err
}

func (e *Encoder) adjustForOutput(object map[string]any) error {
	delete(object, "status")
	preserve := e.Options.generator.DeprecatedV1beta1CompatibilityPreserveUnknownFields
	if spec, ok := object["spec"].(map[string]any); ok && preserve != nil {
		spec["preserveUnknownFields"] = *preserve
	}
	return nil
}

// encodeFast returns the same bytes as encodeWithLibrary. It passes only the CRD without its schemas to encodeWithLibrary,
// and inserts the schemas into the result with appendSchema.
func (e *Encoder) encodeFast(definition *apiextensionsv1.CustomResourceDefinition) ([]byte, error) {
	const lead, indent = "\n    schema:\n      openAPIV3Schema:", 8
	withoutSchemas, schemas := schemapath.WithoutSchemas(definition)
	text, err := e.encodeWithLibrary(withoutSchemas)
	pieces := bytes.Split(text, []byte(lead+" {}\n"))
	if err != nil || len(pieces) != len(schemas)+1 {
		return nil, errNeedsLibrary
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

// bufferOutput is a genall.OutputRule that collects the output in memory.
type bufferOutput struct{ bytes.Buffer }

func (m *bufferOutput) Open(*loader.Package, string) (io.WriteCloser, error) { return m, nil }

func (m *bufferOutput) Close() error { return nil }
