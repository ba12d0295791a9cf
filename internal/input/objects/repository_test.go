package objects

import (
	"fmt"
	"strings"
	"testing"
)

func repositoryOf(t *testing.T, content string) *Repository {
	t.Helper()
	dir := project(t, "-- file.yaml --\n"+content).Dir
	return NewRepository(func() []string { return []string{dir} })
}

func TestRolesInTemplates(t *testing.T) {
	t.Parallel()
	roles := repositoryOf(t, `{{- /* A comment
of two lines. */}}
{{- range $namespace := .Values.namespaces }}
---
apiVersion: {{ include "rbac.apiVersion" . }}
kind: Role
metadata:
  name: {{ include "name" (dict "suffix" "leader-election") }}-role
  labels: {{- include "labels" . | nindent 4 }}
rules:
  - apiGroups: [{{ .Values.group | quote }}]
    resources: {{ toJson .Values.resources }}
    verbs: [list]
  {{- if .Values.secrets }}
  - verbs: ["delete"]
    apiGroups: [""]
    resources: ["secrets"]
  {{- end }}
{{- end }}
`).RolesFor("secrets")
	if len(roles) != 1 || len(roles[0].Rules) != 2 {
		t.Fatalf("got %+v", roles)
	}
	role := roles[0]
	if !role.File.IsTemplate || !strings.Contains(role.GetName(), "leader-election") || !IsTemplated(role.Rules[0].APIGroups[0]) {
		t.Errorf("got the name %q and the groups %q", role.GetName(), role.Rules[0].APIGroups)
	}
	if got := fmt.Sprint(role.Rules[1].Resources, role.Rules[1].Verbs, role.Locate("rules[1]").Line); got != "[secrets] [delete] 15" {
		t.Errorf("got %s", got)
	}
}

func TestHasWebhook(t *testing.T) {
	t.Parallel()
	const configuration = "apiVersion: admissionregistration.k8s.io/v1\nkind: ValidatingWebhookConfiguration\nwebhooks:\n  - name: "
	for content, want := range map[string]bool{
		configuration + "widget.example.com":                     true,
		configuration + "{{ .Release.Name }}-widget.example.com": true,
		configuration + "other-widget.example.com":               false,
		configuration + "other # not widget.example.com":         false,
		"{apiVersion: operators.coreos.com/v1alpha1, kind: ClusterServiceVersion, spec: {webhookdefinitions: [{generateName: widget.example.com}]}}": true,
	} {
		if got := repositoryOf(t, content).HasWebhook("widget.example.com"); got != want {
			t.Errorf("got %v for\n%s", got, content)
		}
	}
}

func TestHasStatusSubresource(t *testing.T) {
	t.Parallel()
	const status = "  versions: [{name: v1, subresources: {status: {}}}]\n"
	for content, want := range map[string]bool{
		widgets + status: true,
		widgets + "  subresources: {status: {}}\n":                                   true,
		widgets + status + "  conversion: {{ toYaml .Values.it }}\n":                 true,
		widgets + "status: {}\n":                                                     false,
		widgets + "---\n" + strings.ReplaceAll(widgets, "widget", "gadget") + status: false,
	} {
		if got := repositoryOf(t, content).HasStatusSubresource("widgets.example.com"); got != want {
			t.Errorf("got %v for\n%s", got, content)
		}
	}
}
