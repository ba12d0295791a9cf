package objects

import (
	"fmt"
	"maps"
	"slices"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/crdlint/crdlint/internal/base/lists"
)

// BundleKind is the kind of the object that describes an OLM bundle.
const BundleKind = "ClusterServiceVersion"

// Bundle is the ClusterServiceVersion of an OLM bundle.
type Bundle struct{ *Object }

// Bundles returns the ClusterServiceVersions in the set. One without deployments is left out: operator-sdk makes the real one
// from such a file.
func (s *Set) Bundles() []Bundle {
	all := lists.Map(s.ofKinds("operators.coreos.com", BundleKind), func(o *Object) Bundle { return Bundle{o} })
	return lists.Filter(all, func(b Bundle) bool { return len(b.installItems("deployments")) > 0 })
}

// Owns reports whether the bundle declares the named CRD as its own.
func (b Bundle) Owns(crdName string) bool {
	type owned struct{ Name string }
	return slices.Contains(fieldAs[[]owned](b.Object, "spec", "customresourcedefinitions", "owned"), owned{crdName})
}

// Converts reports whether OLM gives the named CRD a conversion webhook.
func (b Bundle) Converts(crdName string) bool {
	return slices.ContainsFunc(b.webhooks(), func(w bundleWebhook) bool { return slices.Contains(w.ConversionCRDs, crdName) })
}

type bundleWebhook struct {
	Type, GenerateName, WebhookPath string
	Rules                           []any
	FailurePolicy                   any
	ConversionCRDs                  []string
}

func (b Bundle) webhooks() []bundleWebhook {
	return fieldAs[[]bundleWebhook](b.Object, "spec", "webhookdefinitions")
}

func (b Bundle) installItems(key string) []map[string]any {
	return fieldAs[[]map[string]any](b.Object, "spec", "install", "spec", key)
}

// isOnlyForAllNamespaces reports whether AllNamespaces is the only install mode. In that mode, OLM grants the permissions in the
// whole cluster.
func (b Bundle) isOnlyForAllNamespaces() bool {
	type mode struct {
		Type      string
		Supported bool
	}
	supported := lists.Filter(fieldAs[[]mode](b.Object, "spec", "installModes"), func(m mode) bool { return m.Supported })
	return len(supported) == 1 && supported[0].Type == "AllNamespaces"
}

// objects returns the workloads, roles, bindings and webhook configurations that OLM creates for the bundle. Each is located at
// its entry in the ClusterServiceVersion.
func (b Bundle) objects() (all []*Object) {
	add := func(path, apiVersion, kind, name string, fields map[string]any) {
		o := &Object{File: b.File, Node: b.Locate(path).Node, IsOfBundle: true}
		o.Object = map[string]any{"apiVersion": apiVersion, "kind": kind, "metadata": map[string]any{"name": name}}
		maps.Copy(o.Object, fields)
		all = append(all, o)
	}
	for i, item := range b.installItems("deployments") {
		add(fmt.Sprintf("spec.install.spec.deployments[%d]", i), "apps/v1", "Deployment", fmt.Sprint(item["name"]), map[string]any{"spec": item["spec"]})
	}
	for _, key := range []string{"clusterPermissions", "permissions"} {
		kind := ClusterRoleKind
		if key == "permissions" && !b.isOnlyForAllNamespaces() {
			kind = RoleKind
		}
		for i, item := range b.installItems(key) {
			path, account := fmt.Sprintf("spec.install.spec.%s[%d]", key, i), fmt.Sprint(item["serviceAccountName"])
			name, apiVersion := key+" of "+account, rbacv1.SchemeGroupVersion.String()
			add(path, "v1", rbacv1.ServiceAccountKind, account, nil)
			add(path, apiVersion, kind, name, map[string]any{"rules": item["rules"]})
			add(path, apiVersion, kind+"Binding", name, map[string]any{
				"roleRef": map[string]any{"kind": kind, "name": name}, "subjects": []any{map[string]any{"kind": rbacv1.ServiceAccountKind, "name": account}},
			})
		}
	}
	kinds := map[string]string{"MutatingAdmissionWebhook": MutatingKind, "ValidatingAdmissionWebhook": ValidatingKind}
	for i, w := range b.webhooks() {
		webhook := map[string]any{
			"name": w.GenerateName, "rules": w.Rules, "failurePolicy": w.FailurePolicy, "clientConfig": map[string]any{"service": map[string]any{"path": w.WebhookPath}},
		}
		if kind := kinds[w.Type]; kind != "" {
			add(fmt.Sprintf("spec.webhookdefinitions[%d]", i), admissionregistrationv1.SchemeGroupVersion.String(), kind, w.GenerateName, map[string]any{"webhooks": []any{webhook}})
		}
	}
	return all
}
