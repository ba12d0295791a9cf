package objects

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/tools/txtar"

	"github.com/crdlint/crdlint/internal/base/lists"
	"github.com/crdlint/crdlint/internal/base/safefile"
	"github.com/crdlint/crdlint/internal/input/config"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/schemapath"
	"github.com/crdlint/crdlint/internal/testkit"
)

// project writes the files of a txtar archive to a new folder.
func project(t *testing.T, archive string) report.Paths {
	t.Helper()
	dir := t.TempDir()
	for _, file := range txtar.Parse([]byte(archive)).Files {
		testkit.Write(t, filepath.Join(dir, file.Name), file.Data)
	}
	return report.Paths{Dir: dir, Root: dir}
}

func load(t *testing.T, paths report.Paths, name string, options Options) *Set {
	t.Helper()
	set, err := Load(t.Context(), paths, []string{name}, nil, options)
	if err != nil {
		t.Fatal(err)
	}
	return set
}

const widgets = `apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.example.com}
spec:
  group: example.com
  names: {kind: Widget, plural: widgets}
  scope: Namespaced
`

func TestKustomizations(t *testing.T) {
	t.Parallel()
	paths := project(t, `
-- base/kustomization.yaml --
resources: [used.yaml]
namePrefix: built-
-- base/used.yaml --
{apiVersion: v1, kind: Secret, metadata: {name: used}}
-- base/unused.yaml --
{apiVersion: v1, kind: Secret, metadata: {name: unused}}
`)
	for mode, want := range map[BuildMode][]string{
		BuildAndReadRest: {"unused", "built-used"},
		BuildOnly:        {"built-used"},
		NeverBuild:       {"", "unused", "used"},
	} {
		set := load(t, paths, "base", Options{Builds: mode})
		if got := lists.Map(set.Objects, func(o *Object) string { return o.GetName() }); !slices.Equal(got, want) {
			t.Errorf("mode %d: got %q, want %q", mode, got, want)
		}
	}
}

func TestAKustomizationThatCannotBeBuilt(t *testing.T) {
	t.Parallel()
	paths := project(t, "-- kustomization.yaml --\nresources: [crd.yaml, gone.yaml]\n-- crd.yaml --\n"+widgets)
	if set := load(t, paths, ".", Options{}); len(set.Definitions()) != 1 || set.Skipped.Places(SkippedBuild) == nil {
		t.Errorf("want the CRD of the file and a note, got %d CRDs and %v", len(set.Definitions()), set.Skipped)
	}
	_, err := LoadCRDCopy(t.Context(), paths, config.Shipped{Path: "."}, nil, Generated{})
	if failure, ok := errors.AsType[*BuildError](err); !ok || !failure.Cause.IsMissing {
		t.Errorf("got %v", err)
	}
}

func TestTemplates(t *testing.T) {
	t.Parallel()
	paths := project(t, "-- templates/crd.yaml --\n{{- if .Values.crds }}\n"+widgets+"{{- end }}\n"+
		"-- templates/other.yaml --\nkind: Secret\ndata: {{ toYaml .Values.data }}: :\n"+
		"-- templates/unrenderable.yaml --\nkind: CustomResourceDefinition\nspec: {{ include \"spec\" . }} x\n")
	if set := load(t, paths, ".", Options{}); set.Objects != nil || set.Problems != nil || len(set.Skipped) != 3 {
		t.Errorf("want all templates skipped, got %+v", set)
	}
	set := load(t, paths, ".", Options{Kinds: []string{CRDKind}})
	if len(set.Objects) != 1 || set.Problems != nil || !slices.Equal(set.Skipped.Places(templateFile), []string{"templates/unrenderable.yaml"}) {
		t.Fatalf("want one CRD, got %+v", set)
	}
	if at := set.Definitions()[0].Locate("spec.scope"); at.Line != 8 {
		t.Errorf("the scope is on line 8, not %d", at.Line)
	}
	if _, err := LoadCRDCopy(t.Context(), paths, config.Shipped{Path: "."}, nil, Generated{}); !strings.Contains(fmt.Sprint(err), "helm template") {
		t.Errorf("a copy must not pass over a CRD that it cannot read, got %v", err)
	}
}

func TestOverlayReplacesAFile(t *testing.T) {
	t.Parallel()
	paths := project(t, "-- crds/crd.yaml --\n"+widgets+"-- built/kustomization.yaml --\nresources: [../crds]\n-- crds/kustomization.yaml --\nresources: [crd.yaml]\n")
	overlay := map[string][]byte{safefile.RealPath(filepath.Join(paths.Dir, "crds/crd.yaml")): []byte(strings.ReplaceAll(widgets, "Namespaced", "Cluster"))}
	for _, name := range []string{"crds/crd.yaml", "built"} {
		c, err := LoadCRDCopy(t.Context(), paths, config.Shipped{Path: name}, nil, Generated{Overlay: overlay})
		if err != nil {
			t.Fatal(err)
		}
		d := c.Find("widgets.example.com")
		if d.CRD.Spec.Scope != "Cluster" || c.IsBuilt == c.IsFile || filepath.Base(c.AsWritten(d).File()) != "crd.yaml" {
			t.Errorf("%s: got the scope %s in %+v", name, d.CRD.Spec.Scope, c)
		}
	}
}

func TestTypedObjects(t *testing.T) {
	t.Parallel()
	set := load(t, project(t, `
-- all.yaml --
apiVersion: v1
kind: List
items:
  - {apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: manager}, rules: [{verbs: [get]}]}
  - {apiVersion: iam.example.com/v1, kind: Role, metadata: {name: other}}
  - {apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, roleRef: {name: manager}, subjects: [{name: account}]}
  - {apiVersion: apps/v1, kind: Deployment, spec: {template: {spec: {serviceAccountName: account}}}}
  - {apiVersion: admissionregistration.k8s.io/v1, kind: MutatingWebhookConfiguration, webhooks: [{name: hook}]}
`), "all.yaml", Options{})
	role, binding := set.Roles()[0], set.Bindings()[0]
	got := fmt.Sprintln(len(set.Roles()), role.Rules[0].Verbs, role.Locate("rules").Line, binding.RoleRef.Name, binding.Subjects[0].Name,
		set.Workloads()[0].Pod.Spec.ServiceAccountName, set.WebhookConfigurations()[0].Webhooks[0].Name)
	if want := "1 [get] 4 manager account account hook\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestBracesInAStringAreText(t *testing.T) {
	t.Parallel()
	paths := project(t, "-- crd.yaml --\n"+widgets+`  versions:
    - schema:
        openAPIV3Schema:
          default: |
            a
            {{ .Name }}
            b
`)
	c, err := LoadCRDCopy(t.Context(), paths, config.Shipped{Path: "crd.yaml"}, nil, Generated{})
	if err != nil {
		t.Fatal(err)
	}
	if got := string(schemapath.SchemaOf(c.Definitions[0].CRD, 0).Default.Raw); got != `"a\n{{ .Name }}\nb\n"` {
		t.Errorf("got %s", got)
	}
}
