package emit

import (
	"bytes"
	"path/filepath"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/crdlint/crdlint/internal/base/lists"
	"github.com/crdlint/crdlint/internal/input/config"
	"github.com/crdlint/crdlint/internal/input/yamldoc"
	"github.com/crdlint/crdlint/internal/schema"
	"github.com/crdlint/crdlint/internal/schema/controllergen"
	"github.com/crdlint/crdlint/internal/simulate/apiserver"
)

// This file holds the outputs of controller-gen's object, rbac and webhook generators. They belong to the whole project, and
// not to one API.

// GeneratorFolder pairs what a generator has written with the place where it belongs. The files are named relative to the
// project's folder, since they may be spread over many folders.
func GeneratorFolder(settings config.Generator, generated controllergen.Output, project string) Folder {
	relative := func(path string) string {
		name, _ := filepath.Rel(project, path) // both are absolute
		return name
	}
	folder := Folder{
		Dir: project, configured: settings.OutputDir, ownNames: lists.Map(generated.OwnNames, relative),
		Output: map[string]Output{config.DeepCopy: deepCopies{}, config.RBAC: roles{}, config.Webhooks: webhookConfigurations{}}[settings.Setting],
	}
	for _, file := range generated.Files {
		folder.Files = append(folder.Files, File{File: schema.File{Name: relative(file.Path), Content: file.Content}, Origin: file.Origin})
	}
	return folder
}

type deepCopies struct{}

func (deepCopies) About() About {
	return About{
		Setting: config.DeepCopy, Noun: "deep-copy file", Source: goTypes, Replaces: "a file that controller-gen wrote",
		OtherPath: "leave its package out of the packages of deepCopy",
	}
}

func (deepCopies) IsOwn(text []byte, _ File) bool { return controllergen.IsDeepCopyOutput(text) }

type roles struct{}

func (roles) About() About {
	return About{
		Setting: config.RBAC, Noun: "role file", Source: "the RBAC markers", Replaces: "a file with only roles",
		OtherPath: "name another path with outputDir or fileName under rbac in the settings",
	}
}

func (roles) IsOwn(text []byte, _ File) bool {
	return holdsOnly(text, "rbac.authorization.k8s.io", "ClusterRole", "Role")
}

type webhookConfigurations struct{}

func (webhookConfigurations) About() About {
	return About{
		Setting: config.Webhooks, Noun: "webhook file", Source: "the webhook markers", Replaces: "a file with only webhook configurations",
		OtherPath: "name another path with outputDir under webhooks in the settings",
	}
}

func (webhookConfigurations) IsOwn(text []byte, _ File) bool {
	return holdsOnly(text, "admissionregistration.k8s.io", "MutatingWebhookConfiguration", "ValidatingWebhookConfiguration")
}

// holdsOnly reports whether a text is valid YAML with at least one object, and each object has the group and one of the kinds.
func holdsOnly(text []byte, group string, kinds ...string) bool {
	file, err := yamldoc.Read("", bytes.NewReader(text))
	if err != nil {
		return false
	}
	found := false
	for _, document := range file.Documents() {
		document.Decode()
		if document.Err == nil && document.Value == nil {
			continue
		}
		content, _ := document.Value.(apiserver.Object)
		identity := (&unstructured.Unstructured{Object: content}).GroupVersionKind()
		if document.Err != nil || identity.Group != group || !slices.Contains(kinds, identity.Kind) {
			return false
		}
		found = true
	}
	return found
}
