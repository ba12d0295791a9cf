// Package server holds the rules that explain what the API server refuses in a CRD, CEL aside.
package server

import (
	"github.com/crdlint/crdlint/internal/rules"
)

// Rules returns the family.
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
