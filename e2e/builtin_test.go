//go:build e2e

package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/crdlint/crdlint/internal/model/builtin"
	"github.com/crdlint/crdlint/internal/rules"
	"github.com/crdlint/crdlint/internal/rules/catalog"
	"github.com/crdlint/crdlint/internal/testkit"
)

// TestBuiltInNames holds the table of built-in resources to the server's own list.
func TestBuiltInNames(t *testing.T) {
	s := startServer(t)
	var listed metav1.APIResourceList
	check(t, json.Unmarshal([]byte(s.kubectl(t, t.TempDir(), "api-resources", "--verbs=list", "-o", "json").want(t, 0).stdout), &listed))
	for _, resource := range listed.APIResources {
		if !slices.ContainsFunc(builtin.Resources(), func(r builtin.Resource) bool { return r.Group == resource.Group && r.Plural == resource.Name }) {
			t.Errorf("the server has %s in the group %q, and the table does not", resource.Name, resource.Group)
		}
		for _, name := range append([]string{resource.Name, resource.SingularName}, resource.ShortNames...) {
			if got := builtin.PluralOf(name); got != resource.Name {
				t.Errorf("the server has %q for %s, and the table for %q", name, resource.Name, got)
			}
		}
	}
	if len(listed.APIResources) == 0 {
		t.Error("the server lists no resource")
	}
}

// TestBuiltInSubresources holds the table of subresources to the server's discovery.
func TestBuiltInSubresources(t *testing.T) {
	s := startServer(t)
	var groups metav1.APIGroupList
	check(t, json.Unmarshal(s.call(t, http.MethodGet, "/apis", nil).body, &groups))
	paths := []string{"/api/v1"}
	for _, group := range groups.Groups {
		paths = append(paths, "/apis/"+group.PreferredVersion.GroupVersion)
	}
	served := map[string][]string{}
	for _, path := range paths {
		var listed metav1.APIResourceList
		check(t, json.Unmarshal(s.call(t, http.MethodGet, path, nil).body, &listed))
		for _, resource := range listed.APIResources {
			if plural, subresource, found := strings.Cut(resource.Name, "/"); found && subresource != "status" && subresource != "scale" {
				served[plural] = append(served[plural], subresource)
			}
		}
	}
	for _, r := range builtin.Resources() {
		if got, want := builtin.Subresources(r.Plural), slices.Sorted(slices.Values(served[r.Plural])); !slices.Equal(got, want) {
			t.Errorf("%s: the table has %q, and the server %q", r.Plural, got, want)
		}
	}
}

// TestWarningsWithoutExamples confirms the claims that no run of the server's validation can show.
func TestWarningsWithoutExamples(t *testing.T) {
	s := startServer(t)
	for rule, c := range map[string]struct {
		object string
		args   []string
		want   string
	}{
		"set-of-objects":     {`"spec": {"pairs": [{"name": "a"}]}`, []string{"apply", "--server-side", "-f", "object.json"}, "associative list without keys"},
		"future-date-column": {`"status": {"expiresAt": "2999-01-01T00:00:00Z"}`, []string{"apply", "--server-side", "--subresource=status", "-f", "object.json"}, "<invalid>"},
	} {
		t.Run(rule, func(t *testing.T) {
			dir := testkit.TempModule(t, testkit.CompleteFragment("// +groupName="+rule+".example.com\npackage v1\n"+rules.WithInput[*rules.APIInput](catalog.All()).Select(rule)[0].Bad))
			crdlint(t, dir, "generate", "-o", "crds").want(t, 0)
			definition := s.install(t, filepath.Join(dir, "crds", rule+".example.com_widgets.yaml"))
			testkit.Write(t, filepath.Join(dir, "object.json"), fmt.Appendf(nil, `{"apiVersion": "%s/v1", "kind": "Widget", "metadata": {"name": "a"}, %s}`, definition.Spec.Group, c.object))
			s.kubectl(t, dir, "api-resources").want(t, 0)
			s.kubectl(t, dir, "create", "-f", "object.json").want(t, 0)
			if said := s.kubectl(t, dir, c.args...).String() + s.kubectl(t, dir, "get", definition.Name).String(); !strings.Contains(said, c.want) {
				t.Errorf("want %q, got %s", c.want, said)
			}
		})
	}
}
