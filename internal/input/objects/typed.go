package objects

import (
	"encoding/json"
	"slices"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/crdlint/crdlint/internal/base/lists"
)

// Role is a Role or a ClusterRole.
type Role struct {
	*Object
	Rules []rbacv1.PolicyRule
}

// Binding is a RoleBinding or a ClusterRoleBinding.
type Binding struct {
	*Object
	RoleRef  rbacv1.RoleRef
	Subjects []rbacv1.Subject
}

// WebhookConfiguration is a MutatingWebhookConfiguration or a ValidatingWebhookConfiguration. The webhooks of both are
// decoded as ValidatingWebhook, which has the fields that the two kinds share.
type WebhookConfiguration struct {
	*Object
	Webhooks []admissionregistrationv1.ValidatingWebhook
}

// Workload is a Deployment, StatefulSet, DaemonSet or Job.
type Workload struct {
	*Object
	Pod corev1.PodTemplateSpec
}

// Roles returns the roles in the set.
func (s *Set) Roles() []Role {
	return lists.Map(s.ofKinds(rbacv1.GroupName, "Role", "ClusterRole"), func(o *Object) Role {
		return Role{o, fieldAs[[]rbacv1.PolicyRule](o, "rules")}
	})
}

// Bindings returns the role bindings in the set.
func (s *Set) Bindings() []Binding {
	return lists.Map(s.ofKinds(rbacv1.GroupName, "RoleBinding", "ClusterRoleBinding"), func(o *Object) Binding {
		return Binding{o, fieldAs[rbacv1.RoleRef](o, "roleRef"), fieldAs[[]rbacv1.Subject](o, "subjects")}
	})
}

// WebhookConfigurations returns the webhook configurations in the set.
func (s *Set) WebhookConfigurations() []WebhookConfiguration {
	found := s.ofKinds(admissionregistrationv1.GroupName, "MutatingWebhookConfiguration", "ValidatingWebhookConfiguration")
	return lists.Map(found, func(o *Object) WebhookConfiguration {
		return WebhookConfiguration{o, fieldAs[[]admissionregistrationv1.ValidatingWebhook](o, "webhooks")}
	})
}

// Workloads returns the objects in the set that run pods.
func (s *Set) Workloads() []Workload {
	found := slices.Concat(s.ofKinds("apps", "Deployment", "StatefulSet", "DaemonSet"), s.ofKinds("batch", "Job"))
	return lists.Map(found, func(o *Object) Workload { return Workload{o, fieldAs[corev1.PodTemplateSpec](o, "spec", "template")} })
}

func (s *Set) ofKinds(group string, kinds ...string) []*Object {
	return lists.Filter(s.Objects, func(o *Object) bool {
		isUnknown := func(value string) bool { return s.allowsFragments && (value == "" || IsTemplated(value)) }
		hasGroup := o.GroupVersionKind().Group == group || isUnknown(o.GetAPIVersion())
		return hasGroup && (slices.Contains(kinds, o.GetKind()) || isUnknown(o.GetKind()))
	})
}

// fieldAs decodes a field of an object. A value of the wrong type, such as a list that a template fills in, stays empty.
func fieldAs[T any](o *Object, path ...string) (decoded T) {
	value, _, _ := unstructured.NestedFieldNoCopy(o.Object, path...)
	encoded, _ := json.Marshal(value) // it was decoded from JSON
	_ = json.Unmarshal(encoded, &decoded)
	return decoded
}
