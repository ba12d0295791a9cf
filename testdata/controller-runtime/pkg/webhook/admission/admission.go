// Package admission stands in for controller-runtime's.
package admission

type Warnings []string
