// Package generator holds the rules that put the faults of schema.Compile into words.
package generator

import (
	"github.com/crdlint/crdlint/internal/rules"
)

// Rules returns the family.
func Rules() rules.Catalog {
	return rules.Catalog{
		markerSyntax(),
		markerValue(),
		enumConstant(),
		unsupportedType(),
		jsonTag(),
		recursiveType(),
		typeConflict(),
		oneOf(),
		float(),
		markerType(),
		listType(),
		internal(),
		foreignType(),
		schemaLimit(),
		storageVersion(),
		servedVersion(),
		groupName(),
	}
}
