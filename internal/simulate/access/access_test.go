package access_test

import (
	"strings"
	"testing"

	"github.com/crdlint/crdlint/internal/input/objects"
	"github.com/crdlint/crdlint/internal/input/yamldoc"
	"github.com/crdlint/crdlint/internal/simulate/access"
)

func TestWhoMayDeletePods(t *testing.T) {
	t.Parallel()
	const (
		deletes  = "rules: [{apiGroups: [''], resources: [pods], verbs: [delete]}]"
		role     = "kind: ClusterRole, metadata: {name: r}, " + deletes
		toRole   = "roleRef: {kind: ClusterRole, name: r}, "
		account  = "subjects: [{kind: ServiceAccount, name: manager, namespace: ops}]"
		binding  = "kind: ClusterRoleBinding, " + toRole
		selector = "aggregationRule: {clusterRoleSelectors: [{matchLabels: {part: "
	)
	for name, c := range map[string]struct {
		objects []string
		want    string
	}{
		"a ClusterRoleBinding":      {[]string{role, binding + account}, "everywhere"},
		"a RoleBinding":             {[]string{role, "kind: RoleBinding, " + toRole + account}, "somewhere"},
		"no binding":                {[]string{role}, "nowhere"},
		"another namespace":         {[]string{role, binding + strings.Replace(account, "ops", "other", 1)}, "nowhere"},
		"a group of accounts":       {[]string{role, binding + "subjects: [{kind: Group, name: 'system:serviceaccounts:ops'}]"}, "everywhere"},
		"the account as a user":     {[]string{role, binding + "subjects: [{kind: User, name: 'system:serviceaccount:ops:manager'}]"}, "everywhere"},
		"a user of the same name":   {[]string{role, binding + "subjects: [{kind: User, name: manager}]"}, "nowhere"},
		"the role view":             {[]string{"kind: ClusterRoleBinding, roleRef: {kind: ClusterRole, name: view}, " + account}, "nowhere"},
		"a role that is not there":  {[]string{binding + account}, "everywhere"},
		"a part with another label": {[]string{binding + account, "kind: ClusterRole, metadata: {name: r}, " + selector + "a}}]}", "kind: ClusterRole, metadata: {name: p, labels: {part: b}}, " + deletes}, "nowhere"},
		"aggregation of two levels": {[]string{
			binding + account, "kind: ClusterRole, metadata: {name: r, labels: {part: b}}, " + selector + "a}}]}",
			"kind: ClusterRole, metadata: {name: m, labels: {part: a}}, " + selector + "b}}]}", "kind: ClusterRole, metadata: {name: p, labels: {part: b}}, " + deletes,
		}, "everywhere"},
	} {
		text := "apiVersion: apps/v1\nkind: Deployment\nmetadata: {namespace: ops}\nspec: {template: {spec: {serviceAccountName: manager}}}\n"
		const start = "---\n{apiVersion: rbac.authorization.k8s.io/v1, "
		text += start + strings.Join(c.objects, "}\n"+start) + "}\n"
		file, err := yamldoc.Read("all.yaml", strings.NewReader(text))
		if err != nil {
			t.Fatal(err)
		}
		in := &objects.Installation{Set: objects.Parse(file)}
		granted, request, got := access.Of(in, in.Workloads(), nil), access.Request{Resource: "pods", Verb: "delete"}, "nowhere"
		if granted.Allows(request, access.WholeCluster) {
			got = "everywhere"
		} else if granted.Allows(request, access.AnyNamespace) {
			got = "somewhere"
		}
		if got != c.want || in.Problems != nil {
			t.Errorf("%s: got %s, want %s; %v", name, got, c.want, in.Problems)
		}
	}
}
