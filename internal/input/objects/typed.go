package objects

import (
	"bytes"
	"cmp"
	"encoding/json"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/crdlint/crdlint/internal/base/lists"
)

// The kinds of roles and of webhook configurations.
const (
	RoleKind        = "Role"
	ClusterRoleKind = "ClusterRole"
	MutatingKind    = "MutatingWebhookConfiguration"
	ValidatingKind  = "ValidatingWebhookConfiguration"
)

// Role is a Role or a ClusterRole.
type Role struct {
	*Object
	Rules []rbacv1.PolicyRule
}

// forUsers matches the names that kubebuilder and most charts give to the roles for the people who use a kind.
var forUsers = regexp.MustCompile(`(?:^|[-_:./])(?:admin|edit|editor|view|viewer|user)(?:[-_.](?:cluster.?)?role)?(?:\.ya?ml)?$`)

// IsForUsers reports whether a role is meant for people, and not for the operator.
func (r Role) IsForUsers() bool {
	for label := range r.GetLabels() {
		if strings.HasPrefix(label, rbacv1.GroupName+"/aggregate-to-") {
			return true
		}
	}
	return forUsers.MatchString(r.GetName()) || forUsers.MatchString(filepath.Base(r.File.Name))
}

var leaderElection = regexp.MustCompile(`leader.?elect|(?:^|-)leader(?:-role)?(?: |\.ya?ml)`)

// IsForLeaderElection reports whether a role is named like the one that kubebuilder scaffolds for leader election.
func (r Role) IsForLeaderElection() bool {
	return r.GetKind() != ClusterRoleKind && leaderElection.MatchString(r.GetName()+" "+filepath.Base(r.File.Name))
}

// IsAsGenerated reports whether a role is written just as controller-gen would write it.
func (r Role) IsAsGenerated() bool {
	generated, err := yaml.Marshal(r.Object.Object)
	return err == nil && bytes.Contains(bytes.ReplaceAll(r.File.Text, []byte("\r\n"), []byte("\n")), append([]byte("---\n"), generated...))
}

// NamesGroup reports whether any rule of the role names an API group.
func (r Role) NamesGroup(group string) bool {
	return slices.ContainsFunc(r.Rules, func(rule rbacv1.PolicyRule) bool { return slices.Contains(rule.APIGroups, group) })
}

// NamesResource reports whether any rule of the role names a resource.
func (r Role) NamesResource(resource string) bool {
	return slices.ContainsFunc(r.Rules, func(rule rbacv1.PolicyRule) bool { return slices.Contains(rule.Resources, resource) })
}

// Aggregation returns the selectors of the ClusterRoles whose rules the server copies into this one.
func (r Role) Aggregation() []metav1.LabelSelector {
	return fieldAs[[]metav1.LabelSelector](r.Object, "aggregationRule", "clusterRoleSelectors")
}

// Describe names the role for a message.
func (r Role) Describe() string {
	if r.IsOfBundle {
		return "the " + r.GetName()
	}
	return "the " + r.GetKind() + " " + r.GetName()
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

// ServiceAccount returns the name of the service account that the pods run as.
func (w Workload) ServiceAccount() string {
	return cmp.Or(w.Pod.Spec.ServiceAccountName, w.Pod.Spec.DeprecatedServiceAccount, "default")
}

// Service is a Service.
type Service struct {
	*Object
	Spec corev1.ServiceSpec
}

// Services returns the services in the set.
func (s *Set) Services() []Service {
	return lists.Map(s.ofKinds("", "Service"), func(o *Object) Service { return Service{o, fieldAs[corev1.ServiceSpec](o, "spec")} })
}

// ServiceAccounts returns the service accounts in the set.
func (s *Set) ServiceAccounts() []*Object { return s.ofKinds("", rbacv1.ServiceAccountKind) }

// Roles returns the roles in the set.
func (s *Set) Roles() []Role {
	return lists.Map(s.ofKinds(rbacv1.GroupName, RoleKind, ClusterRoleKind), func(o *Object) Role {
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
	found := s.ofKinds(admissionregistrationv1.GroupName, MutatingKind, ValidatingKind)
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
