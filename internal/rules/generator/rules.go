// Package generator holds the rules that explain why controller-gen fails on an API.
//
// Package schema does the detection: schema.Compile returns a typed fault for each reason why controller-gen would fail.
// This package turns each fault into a finding, with a message, a hint and, where possible, a fix. Each rule has a file
// that holds its documentation and one explain function for each type of fault that it reports. list-type and group-name
// also report what the API server rejects about the same markers.
//
// A fault inside a dependency cannot be fixed where it is, so foreign-type reports it on the field in the user's own code
// that uses the dependency's type. Start reading at faults.go, and then a short rule such as float.go.
package generator

import (
	"github.com/crdlint/crdlint/internal/rules"
)

// Rules returns the rules of this package.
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
		generatorFailed(),
		foreignType(),
		schemaLimit(),
		storageVersion(),
		servedVersion(),
		groupName(),
	}
}
