package apiserver

import (
	"slices"
	"strings"
)

// builtInNames has a line for each resource that a server has by default and that can be listed: its plural, its
// singular, and any short names. Only the server's registry knows the short ones, and that would bring in etcd.
const builtInNames = `apiservices apiservice
certificatesigningrequests certificatesigningrequest csr
clusterrolebindings clusterrolebinding
clusterroles clusterrole
componentstatuses componentstatus cs
configmaps configmap cm
controllerrevisions controllerrevision
cronjobs cronjob cj
csidrivers csidriver
csinodes csinode
csistoragecapacities csistoragecapacity
customresourcedefinitions customresourcedefinition crd crds
daemonsets daemonset ds
deployments deployment deploy
deviceclasses deviceclass
endpoints endpoints ep
endpointslices endpointslice
events event ev
flowschemas flowschema
horizontalpodautoscalers horizontalpodautoscaler hpa
ingressclasses ingressclass
ingresses ingress ing
ipaddresses ipaddress ip
jobs job
leases lease
limitranges limitrange limits
mutatingwebhookconfigurations mutatingwebhookconfiguration
namespaces namespace ns
networkpolicies networkpolicy netpol
nodes node no
persistentvolumeclaims persistentvolumeclaim pvc
persistentvolumes persistentvolume pv
poddisruptionbudgets poddisruptionbudget pdb
pods pod po
podtemplates podtemplate
priorityclasses priorityclass pc
prioritylevelconfigurations prioritylevelconfiguration
replicasets replicaset rs
replicationcontrollers replicationcontroller rc
resourceclaims resourceclaim
resourceclaimtemplates resourceclaimtemplate
resourcequotas resourcequota quota
resourceslices resourceslice
rolebindings rolebinding
roles role
runtimeclasses runtimeclass
secrets secret
serviceaccounts serviceaccount sa
servicecidrs servicecidr
services service svc
statefulsets statefulset sts
storageclasses storageclass sc
validatingadmissionpolicies validatingadmissionpolicy
validatingadmissionpolicybindings validatingadmissionpolicybinding
validatingwebhookconfigurations validatingwebhookconfiguration
volumeattachments volumeattachment
volumeattributesclasses volumeattributesclass vac`

// BuiltInResource returns the plural of the built-in resource that kubectl takes a name for, or "".
func BuiltInResource(name string) string {
	for line := range strings.Lines(builtInNames) {
		if names := strings.Fields(line); slices.Contains(names, name) {
			return names[0]
		}
	}
	return ""
}
