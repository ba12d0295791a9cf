// Package schemapath addresses the nodes of a CRD's OpenAPI schema, and answers simple questions about them. It knows nothing
// about the Go types that a schema was generated from.
//
// A [Path] is a list of steps from the root of a schema. Each [Step] leads to a property, to the items of a list or to the
// values of a map. The package converts between paths and three notations:
//
//	spec.ports[*].name                          in findings; see Path.String
//	.properties[spec].properties[ports].items   in the API server's errors; see ParseErrorPath and Path.ServerNotation
//	.spec.ports[0].name                         JSONPath, in printer columns; see FollowJSONPath
//
// Start reading at path.go. crd.go and bound.go hold the queries, such as the strictest limit that applies to a node.
package schemapath
