package controllergen

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/yaml"

	"github.com/crdlint/crdlint/internal/base/task"
	"github.com/crdlint/crdlint/internal/input/load"
	"github.com/crdlint/crdlint/internal/markers"
	"github.com/crdlint/crdlint/internal/schema"
)

const crdGenerator = "crd"

// CRDFile is a file that controller-gen wrote, with the CRD in it.
type CRDFile struct {
	schema.File
	CRD *apiextensionsv1.CustomResourceDefinition
}

// CRDs generates the CRDs of a workspace's named packages. If the generator fails, the error is a *Failure, and the files are
// those that it wrote all the same.
func (p *Program) CRDs(ctx context.Context, workspace *load.Workspace, overlay load.Overlay, options schema.Options) ([]CRDFile, error) {
	// A package without a group has no kinds. controller-gen would still type-check it, with all that its types refer to.
	packages, err := workspace.PackageSet(overlay, func(source load.Source) bool { return source.ContainsAny("+" + string(markers.GroupName)) })
	if err != nil {
		return nil, err
	}
	job := Job{Generator: crdGenerator, Packages: packages}
	job.Options, job.Header = options.ForControllerGen()
	written, runErr := p.Run(ctx, job)
	files := make([]CRDFile, len(written))
	err = task.Each(ctx, written, func(i int, file File) error {
		files[i] = CRDFile{File: schema.File{Name: file.Name, Content: file.Content}, CRD: &apiextensionsv1.CustomResourceDefinition{}}
		if json.Unmarshal(file.JSON, files[i].CRD) != nil || slices.ContainsFunc(files[i].CRD.Spec.Versions, lacksSchema) {
			return fmt.Errorf("its file %s holds no v1 CRD with a schema for each version", file.Name)
		}
		return nil
	})
	if err != nil {
		return nil, cmp.Or(runErr, err)
	}
	return files, runErr
}

func lacksSchema(version apiextensionsv1.CustomResourceDefinitionVersion) bool {
	return version.Schema == nil || version.Schema.OpenAPIV3Schema == nil
}

func addJSON(ctx context.Context, files []File) error {
	return task.Each(ctx, files, func(i int, file File) (err error) {
		if files[i].JSON, err = yaml.YAMLToJSON(file.Content); err != nil {
			return fmt.Errorf("its file %s is not YAML: %w", file.Name, err)
		}
		return nil
	})
}
