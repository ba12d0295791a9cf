// Package builtin lists the resources that an API server has by default.
package builtin

import (
	"slices"
	"strings"
)

// names has one line for each listable resource that an API server serves by default: the plural with its group,
// the singular, and any short names. The table is written out because only the server's registry knows the short names,
// and importing the registry would link in etcd.
const names = `apiservices.apiregistration.k8s.io apiservice
certificatesigningrequests.certificates.k8s.io certificatesigningrequest csr
clusterrolebindings.rbac.authorization.k8s.io clusterrolebinding
clusterroles.rbac.authorization.k8s.io clusterrole
componentstatuses componentstatus cs
configmaps configmap cm
controllerrevisions.apps controllerrevision
cronjobs.batch cronjob cj
csidrivers.storage.k8s.io csidriver
csinodes.storage.k8s.io csinode
csistoragecapacities.storage.k8s.io csistoragecapacity
customresourcedefinitions.apiextensions.k8s.io customresourcedefinition crd crds
daemonsets.apps daemonset ds
deployments.apps deployment deploy
deviceclasses.resource.k8s.io deviceclass
endpoints endpoints ep
endpointslices.discovery.k8s.io endpointslice
events event ev
events.events.k8s.io event ev
flowschemas.flowcontrol.apiserver.k8s.io flowschema
horizontalpodautoscalers.autoscaling horizontalpodautoscaler hpa
ingressclasses.networking.k8s.io ingressclass
ingresses.networking.k8s.io ingress ing
ipaddresses.networking.k8s.io ipaddress ip
jobs.batch job
leases.coordination.k8s.io lease
limitranges limitrange limits
mutatingwebhookconfigurations.admissionregistration.k8s.io mutatingwebhookconfiguration
namespaces namespace ns
networkpolicies.networking.k8s.io networkpolicy netpol
nodes node no
persistentvolumeclaims persistentvolumeclaim pvc
persistentvolumes persistentvolume pv
poddisruptionbudgets.policy poddisruptionbudget pdb
pods pod po
podtemplates podtemplate
priorityclasses.scheduling.k8s.io priorityclass pc
prioritylevelconfigurations.flowcontrol.apiserver.k8s.io prioritylevelconfiguration
replicasets.apps replicaset rs
replicationcontrollers replicationcontroller rc
resourceclaims.resource.k8s.io resourceclaim
resourceclaimtemplates.resource.k8s.io resourceclaimtemplate
resourcequotas resourcequota quota
resourceslices.resource.k8s.io resourceslice
rolebindings.rbac.authorization.k8s.io rolebinding
roles.rbac.authorization.k8s.io role
runtimeclasses.node.k8s.io runtimeclass
secrets secret
serviceaccounts serviceaccount sa
servicecidrs.networking.k8s.io servicecidr
services service svc
statefulsets.apps statefulset sts
storageclasses.storage.k8s.io storageclass sc
validatingadmissionpolicies.admissionregistration.k8s.io validatingadmissionpolicy
validatingadmissionpolicybindings.admissionregistration.k8s.io validatingadmissionpolicybinding
validatingwebhookconfigurations.admissionregistration.k8s.io validatingwebhookconfiguration
volumeattachments.storage.k8s.io volumeattachment
volumeattributesclasses.storage.k8s.io volumeattributesclass vac`

// Subresources returns the subresources that a built-in resource has, other than status and scale.
func Subresources(plural string) []string {
	return map[string][]string{
		"certificatesigningrequests": {"approval"},
		"namespaces":                 {"finalize"},
		"nodes":                      {"proxy"},
		"pods":                       {"attach", "binding", "ephemeralcontainers", "eviction", "exec", "log", "portforward", "proxy", "resize"},
		"serviceaccounts":            {"token"},
		"services":                   {"proxy"},
	}[plural]
}

// Resource is a resource that a server has by default.
type Resource struct {
	Group, Plural, Singular string
	ShortNames              []string
}

// Resources returns the built-in resources that can be listed.
func Resources() (all []Resource) {
	for line := range strings.Lines(names) {
		words := strings.Fields(line)
		plural, group, _ := strings.Cut(words[0], ".")
		all = append(all, Resource{Group: group, Plural: plural, Singular: words[1], ShortNames: words[2:]})
	}
	return all
}

// PluralOf resolves a plural, singular or short name as kubectl does, and returns the plural of the built-in
// resource: "po" gives "pods". It returns "" if no built-in resource has the name.
func PluralOf(name string) string {
	for _, r := range Resources() {
		if name == r.Plural || name == r.Singular || slices.Contains(r.ShortNames, name) {
			return r.Plural
		}
	}
	return ""
}
