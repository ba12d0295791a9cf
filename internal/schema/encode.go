package schema

import (
	"bytes"
	"fmt"
	"io"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/controller-tools/pkg/crd"
	"sigs.k8s.io/controller-tools/pkg/genall"
	"sigs.k8s.io/controller-tools/pkg/loader"
)

// File is a CRD as controller-gen writes it.
type File struct {
	Name    string
	Content []byte
}

// Encode returns the files that controller-gen writes for a CRD: one, unless crdVersions repeats v1.
func (o Options) Encode(definition *apiextensionsv1.CustomResourceDefinition) ([]File, error) {
	converted, err := crd.AsVersion(*definition, apiextensionsv1.SchemeGroupVersion)
	if err != nil {
		return nil, fmt.Errorf("encoding %s: %w", definition.Name, err)
	}
	out := &memory{}
	err = genall.GenerationContext{OutputRule: out}.WriteYAML("", o.header, []any{converted},
		genall.WithTransform(genall.TransformRemoveCreationTimestamp), genall.WithTransform(o.transform))
	if err != nil {
		return nil, fmt.Errorf("encoding %s: %w", definition.Name, err)
	}
	stem := definition.Spec.Group + "_" + definition.Spec.Names.Plural
	files := []File{{Name: stem + ".yaml", Content: out.Bytes()}}
	if len(o.generator.CRDVersions) > 1 {
		files = append(files, File{Name: stem + ".v1.yaml", Content: out.Bytes()})
	}
	return files, nil
}

func (o Options) transform(object map[string]any) error {
	delete(object, "status")
	if spec, ok := object["spec"].(map[string]any); ok && o.generator.DeprecatedV1beta1CompatibilityPreserveUnknownFields != nil {
		spec["preserveUnknownFields"] = *o.generator.DeprecatedV1beta1CompatibilityPreserveUnknownFields
	}
	return nil
}

// memory is an output rule that keeps what is written.
type memory struct{ bytes.Buffer }

func (m *memory) Open(*loader.Package, string) (io.WriteCloser, error) { return m, nil }

func (m *memory) Close() error { return nil }
