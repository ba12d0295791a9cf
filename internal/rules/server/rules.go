// Package server holds the rules that explain why the API server rejects a generated CRD. Errors in CEL rules are
// explained in another package.
//
// Package apiserver runs the server's own validation on each CRD, and sorts the errors into classes. Most rules here loop
// over one class with refusal.Each. For each error they find the marker that caused it, and report a finding there with a
// hint and, where possible, a fix. Two files work differently: size.go compares a CRD's size with the limits of kubectl,
// etcd and the server, and kube_version.go checks a CRD against an older Kubernetes release.
//
// Start reading at subresources.go, whose rules are the shortest.
package server

import (
	"github.com/crdlint/crdlint/internal/rules"
)

// Rules returns the rules of this package.
func Rules() rules.Catalog {
	return rules.Catalog{
		versionName(),
		resourceName(),
		protectedGroup(),
		crdMetadata(),
		structuralSchema(),
		pattern(),
		uniqueItems(),
		defaultValue(),
		printerColumn(),
		scaleSubresource(),
		selectableField(),
		storageSize(),
		kubeVersion(),
		olderServer(),
		applySize(),
	}
}
