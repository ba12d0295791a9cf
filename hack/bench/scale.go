//go:build hack && unix

package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/crdlint/crdlint/internal/testkit"
)

// workload makes the files of a module, in which a command does about size units of work.
type workload struct {
	name   string
	size   int
	args   []string
	status int
	files  func(size int) map[string]string
}

func compareSizes(crdlint, scratch string) error {
	const rounds = 3
	changedCRD := []string{"breaking", "--crds", "new.yaml", "--against-crds", "old.yaml"}
	fmt.Println("\n| Work | Size | Cost | Ten times the size | time | memory |\n|---|---|---|---|---|---|")
	for i, w := range []workload{
		{"check kinds, ten to a package", 100, nil, 0, manyKinds},
		{"generate them", 100, []string{"generate", "-o", "crds"}, 0, manyKinds},
		{"report findings in one package", 500, nil, 1, manyFaults},
		{"fix them", 500, []string{"--fix"}, 0, manyFaults},
		{"prove warnings in one struct", 500, nil, 0, manyWarnings},
		{"validate small objects", 1000, []string{"validate", "objects.yaml"}, 1, manyObjects},
		{"validate them as a YAML List", 1000, []string{"validate", "objects.yaml"}, 1, yamlList},
		{"report them on one line of JSON", 5000, []string{"validate", "objects.yaml"}, 1, jsonLine},
		{"the same as SARIF", 5000, []string{"validate", "objects.yaml", "--format", "sarif"}, 1, jsonLine},
		{"report unknown keys of one mapping", 5000, []string{"validate", "objects.yaml"}, 1, unknownKeys},
		{"run a test", 1, []string{"test"}, 0, manyTests},
		{"run tests of a create and an update", 1000, []string{"test"}, 0, manyTests},
		{"show changed CEL rules of one struct", 200, changedCRD, 0, changedStructRules},
		{"the same on its required fields", 200, changedCRD, 0, changedFieldRules},
		// This comes last, because making the dump raises this process's peak memory, which every later child would inherit.
		{"judge stored objects, as kubectl prints them", 10000, []string{"validate", "--stored", "objects.yaml"}, 0, storedObjects},
	} {
		var commands []command
		for _, size := range []int{w.size, 10 * w.size} {
			dir := filepath.Join(scratch, fmt.Sprint(i, "-", size))
			commands = append(commands, command{dir, append([]string{crdlint}, w.args...), func() error { return writeModule(dir, "testdata/module", w.files(size)) }, w.status})
		}
		results, err := medians(rounds, commands...)
		if err != nil {
			return err
		}
		time, memory := results[1].over(results[0])
		fmt.Printf("| %s | %d | %s | %s | %.1f | %.1f |\n", w.name, w.size, results[0], results[1], time, memory)
	}
	return nil
}

func writeModule(dir, template string, files map[string]string) error {
	err := errors.Join(os.RemoveAll(dir), os.CopyFS(dir, os.DirFS(template)))
	for name, content := range files {
		path := filepath.Join(dir, name)
		err = errors.Join(err, os.MkdirAll(filepath.Dir(path), 0o777), os.WriteFile(path, []byte(content), 0o666))
	}
	return err
}

const header = `// +groupName=group%d.example.com
package v1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
`

// kind returns the Go types of a kind, in which a tilde stands for a backquote.
func kind(index int, fields string) string {
	return strings.ReplaceAll(fmt.Sprintf(`
// +kubebuilder:subresource:status
type Kind%d struct {
	metav1.TypeMeta   ~json:",inline"~
	metav1.ObjectMeta ~json:"metadata,omitempty"~

	Spec   Spec%[1]d   ~json:"spec"~
	Status Status%[1]d ~json:"status,omitzero"~
}

// +kubebuilder:validation:XValidation:rule="self.size < 1000 + %[1]d"
type Spec%[1]d struct {
	Size int32 ~json:"size"~
%s}

type Status%[1]d struct {
	Conditions []metav1.Condition ~json:"conditions,omitempty"~
}
`, index, fields), "~", "`")
}

func repeat(count int, format string) string {
	var text strings.Builder
	for i := range count {
		fmt.Fprintf(&text, format, i)
	}
	return text.String()
}

func manyKinds(count int) map[string]string {
	fields := repeat(20, "\n\t// f%[1]d is one of many.\n\t// +optional\n\t// +kubebuilder:validation:MaxLength=63\n\tF%[1]d string ~json:\"f%[1]d,omitempty\"~\n") +
		repeat(4, "\n\tS%[1]d *metav1.LabelSelector ~json:\"s%[1]d,omitempty\"~\n")
	files := map[string]string{}
	for i := range count {
		files[fmt.Sprintf("group%d/v1/kind%d.go", i/10, i)] = fmt.Sprintf(header, i/10) + kind(i, fields)
	}
	return files
}

func manyFaults(count int) map[string]string {
	fields := repeat(count, "\n\t// +listType=items\n\tF%[1]d []string ~json:\"f%[1]d,omitempty\"~\n")
	return map[string]string{"v1/types.go": fmt.Sprintf(header, 0) + kind(0, fields)}
}

func manyWarnings(count int) map[string]string {
	return map[string]string{"v1/types.go": fmt.Sprintf(header, 0) + kind(0, repeat(count, "\n\tF%[1]d uint32 ~json:\"f%[1]d\"~\n"))}
}

func withObjects(text string) map[string]string {
	return map[string]string{"v1/types.go": fmt.Sprintf(header, 0) + kind(0, ""), "objects.yaml": text}
}

// manyObjects makes objects of which nearly all break the rule, so that each needs its position too.
func manyObjects(count int) map[string]string {
	return withObjects(repeat(count, "---\napiVersion: group0.example.com/v1\nkind: Kind0\nmetadata:\n  name: n%[1]d\nspec:\n  size: 1%[1]d\n"))
}

func yamlList(count int) map[string]string {
	return withObjects("apiVersion: v1\nkind: List\nitems:\n" +
		repeat(count, "- apiVersion: group0.example.com/v1\n  kind: Kind0\n  metadata:\n    name: n%[1]d\n  spec:\n    size: 1%[1]d\n"))
}

const storedObject = `- apiVersion: group0.example.com/v1
  kind: Kind0
  metadata:
    creationTimestamp: "2030-01-01T03:00:00Z"
    finalizers:
    - example.com/cleanup
    generation: 1
    labels:
      app.kubernetes.io/name: n%[1]d
    name: n%[1]d
    namespace: default
    resourceVersion: "%[1]d"
    uid: 00000000-0000-4000-8000-%012[1]d
  spec:
    size: %[1]d
  status:
    conditions:
    - lastTransitionTime: "2030-01-01T03:00:00Z"
      message: all is well
      reason: Reconciled
      status: "True"
      type: Ready
`

// storedObjects makes a dump in which nearly all objects break the rule, and are ratcheted.
func storedObjects(count int) map[string]string {
	return withObjects("apiVersion: v1\nitems:\n" + repeat(count, storedObject) + "kind: List\n")
}

func jsonLine(count int) map[string]string {
	items := repeat(count, `,{"apiVersion":"group0.example.com/v1","kind":"Kind0","metadata":{"name":"n%[1]d"},"spec":{"size":1%[1]d}}`)
	return withObjects(`{"apiVersion":"v1","kind":"List","items":[` + items[1:] + "]}")
}

func unknownKeys(count int) map[string]string {
	return withObjects("apiVersion: group0.example.com/v1\nkind: Kind0\nmetadata: {name: a}\nspec:\n  size: 1\n" + repeat(count, "  key%d: 1\n"))
}

func manyTests(count int) map[string]string {
	return map[string]string{
		"v1/types.go": fmt.Sprintf(header, 0) + kind(0, ""),
		"v1/kind.crdtest.yaml": "base: {apiVersion: group0.example.com/v1, kind: Kind0, spec: {size: 1}}\ntests:\n" +
			repeat(count, "  - name: test %[1]d\n    update: {spec: {size: 100%[1]d}}\n    errors: [{field: spec, message: failed rule}]\n"),
	}
}

const crdWithSpec = `apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.example.com}
spec:
  group: example.com
  names: {kind: Widget, plural: widgets}
  scope: Namespaced
  versions:
    - {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, %s}}}}}
`

// withLowerLimit returns an old and a new CRD, which differ in what LIMIT stands for in the schema of their spec.
func withLowerLimit(spec string) map[string]string {
	text := fmt.Sprintf(crdWithSpec, spec)
	return map[string]string{"old.yaml": strings.ReplaceAll(text, "LIMIT", "1000"), "new.yaml": strings.ReplaceAll(text, "LIMIT", "500")}
}

func changedStructRules(count int) map[string]string {
	return withLowerLimit("properties: {" + repeat(count, "f%d: {type: integer},\n      ") + "}, x-kubernetes-validations: [" +
		repeat(count, "{rule: '!has(self.f%[1]d) || self.f%[1]d < LIMIT'},\n      ") + "]")
}

func changedFieldRules(count int) map[string]string {
	return withLowerLimit("required: [" + repeat(count, "f%d, ") + "], properties: {" +
		repeat(count, "f%d: {type: integer, x-kubernetes-validations: [{rule: self < LIMIT}]},\n      ") + "}")
}

// compareLayers times controllers on code in which each further layer of helpers has four times as many paths.
func compareLayers(crdlint, scratch string) error {
	const rounds, template = 3, "testdata/module-runtime"
	const deepCopy = "package v1\n\nimport \"k8s.io/apimachinery/pkg/runtime\"\n\nfunc (w *Widget) DeepCopyObject() runtime.Object { return w }\n"
	types, err := os.ReadFile(template + "/api.txt")
	if err != nil {
		return err
	}
	fmt.Println("\n| Layers of helpers | crdlint controllers |\n|---|---|")
	for _, layers := range []int{1, 5, 6, 12} {
		dir := filepath.Join(scratch, fmt.Sprint("layers-", layers))
		files := map[string]string{
			"v1/types.go": string(types), "v1/object.go": deepCopy, "control/widget.go": testkit.ControllerWithHelperLayers(layers, "println(*w.Spec.Size)"),
		}
		// With only that package named, the run fails if it is skipped.
		args := []string{crdlint, "controllers", "./control"}
		results, err := medians(rounds, command{dir, args, func() error { return writeModule(dir, template, files) }, 0})
		if err != nil {
			return err
		}
		fmt.Printf("| %d | %s |\n", layers, results[0])
	}
	return nil
}
