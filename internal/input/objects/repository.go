package objects

import (
	"bytes"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	rbacv1 "k8s.io/api/rbac/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/crdlint/crdlint/internal/base/filetree"
	"github.com/crdlint/crdlint/internal/base/lists"
	"github.com/crdlint/crdlint/internal/base/task"
	"github.com/crdlint/crdlint/internal/input/yamldoc"
)

// Repository finds objects anywhere in a project, whether or not the settings name their files. It also reads templates,
// in which a value may be a placeholder: see IsTemplated. It reads files lazily, and is safe for concurrent use.
type Repository struct {
	yamlFiles func() []string
	searches  task.Memo[string, *Set]
}

// NewRepository prepares to search for objects in the YAML files directly in some folders. It reads nothing yet, and
// calls the folders function on first use.
func NewRepository(folders func() []string) *Repository {
	return &Repository{yamlFiles: sync.OnceValue(func() (names []string) {
		for _, dir := range folders() {
			for name := range filetree.Files(dir, func(filetree.Entry) bool { return true }) {
				if ext := filepath.Ext(name); ext == ".yaml" || ext == ".yml" {
					names = append(names, name)
				}
			}
		}
		return names
	})}
}

// search returns the objects whose text contains all the words. A repository may hold many megabytes of YAML, so only the
// documents with those words are parsed. Files that cannot be read are ignored.
func (r *Repository) search(words ...string) *Set {
	hasWords := func(text []byte) bool {
		return !slices.ContainsFunc(words, func(word string) bool { return !bytes.Contains(text, []byte(word)) })
	}
	return r.searches.Value(fmt.Sprintf("%q", words), func() *Set {
		set := &Set{allowsFragments: true}
		for _, name := range r.yamlFiles() {
			text, err := yamldoc.ReadFile(name)
			if err != nil || !hasWords(text.Text) {
				continue
			}
			file := &File{File: withPlaceholders(text), IsTemplate: bytes.Contains(text.Text, []byte("{{"))}
			file.Decoded = lists.Filter(file.Documents(), func(d *yamldoc.Document) bool { return hasWords(d.Text()) })
			set.decodeAndAddFile(file)
		}
		return set
	})
}

// RolesFor returns the roles that mention a resource.
func (r *Repository) RolesFor(resource string) []Role {
	return r.search(resource, "Role", "verbs").Roles()
}

// IsBoundToServiceAccount reports whether any binding gives a role to a service account.
func (r *Repository) IsBoundToServiceAccount(role Role) bool {
	return slices.ContainsFunc(r.search("roleRef", rbacv1.ServiceAccountKind).Bindings(), func(b Binding) bool { return b.RoleRef.Name == role.GetName() })
}

// HasRoles reports whether the project has any role.
func (r *Repository) HasRoles() bool { return r.RolesFor("rules") != nil }

// HasWebhook reports whether a webhook configuration, or the ClusterServiceVersion of an OLM bundle, declares a webhook
// with the given name. In a template, it is enough that the webhook's templated name contains the given name.
func (r *Repository) HasWebhook(name string) bool {
	set := r.search(name)
	var names []string
	for _, configuration := range set.WebhookConfigurations() {
		for _, webhook := range configuration.Webhooks {
			names = append(names, webhook.Name)
		}
	}
	for _, bundle := range set.ofKinds("operators.coreos.com", BundleKind) {
		for _, webhook := range (Bundle{bundle}).webhooks() {
			names = append(names, webhook.GenerateName)
		}
	}
	return slices.ContainsFunc(names, func(found string) bool { return found == name || IsTemplated(found) && strings.Contains(found, name) })
}

// HasWebhookAt reports whether any YAML file or template with a webhook mentions a URL path.
func (r *Repository) HasWebhookAt(path string) bool {
	return len(r.search(path, "admissionReviewVersions").Objects) > 0
}

// HasStatusSubresource reports whether the named CRD, or a patch for it, enables the status subresource in any version.
func (r *Repository) HasStatusSubresource(crdName string) bool {
	// Only these fields are decoded, since a template may leave the others with values of the wrong type.
	type version struct {
		Subresources apiextensionsv1.CustomResourceSubresources
	}
	return slices.ContainsFunc(r.search(crdName, "subresources").ofKinds(CRDGroup, CRDKind), func(o *Object) bool {
		// A v1beta1 CRD may declare subresources directly under spec, for all versions.
		versions := append(fieldAs[[]version](o, "spec", "versions"), fieldAs[version](o, "spec"))
		return o.GetName() == crdName && slices.ContainsFunc(versions, func(v version) bool { return v.Subresources.Status != nil })
	})
}
