package crdtest

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/simulate/apiserver"
)

// refusal is one of the API server's reasons to reject a step of a test.
type refusal struct {
	field string
	// message is the error as crdlint prints it, and serverMessage as the API server does. A test may quote either one.
	message, serverMessage string
	// cause is the underlying validation error. It is nil for other reasons, such as an unknown field or an object that is
	// too large.
	cause *apiserver.FieldError
}

// refusalsOf returns the reasons why the server would reject a write, or nil if it would accept the write. Unknown fields
// count only if strict is true.
func refusalsOf(a apiserver.Admission, kind string, strict bool) []refusal {
	var all []refusal
	if a.Bytes > apiserver.StorageLimit {
		all = append(all, refusal{message: fmt.Sprintf("the object is too large: it is %s bytes, and etcd by default stores at most %s",
			report.FormatNumber(a.Bytes), report.FormatNumber(apiserver.StorageLimit))})
	}
	if strict {
		for _, path := range a.Unknown {
			all = append(all, refusal{field: path, message: fmt.Sprintf("unknown field %q", path)})
		}
	}
	for _, err := range a.Errors {
		all = append(all, refusal{field: err.Path(), message: err.Describe(kind), serverMessage: err.ServerText(), cause: &err})
	}
	slices.SortFunc(all, func(a, b refusal) int {
		return cmp.Or(cmp.Compare(a.field, b.field), cmp.Compare(a.message, b.message))
	})
	if a.RulesSkipped {
		all = append(all, refusal{message: "the CEL rules did not run, because of the other errors", serverMessage: apiserver.RulesNotChecked})
	}
	return all
}

func (e expectedError) matches(r refusal) bool {
	fieldFits := e.field == nil || *e.field == r.field || r.cause != nil && *e.field == r.cause.ServerField()
	if !fieldFits {
		return false
	}
	return strings.Contains(r.message, e.message) || strings.Contains(r.serverMessage, e.message)
}

func (e expectedError) describe() string {
	text := "an error"
	switch {
	case e.field == nil:
	case *e.field == "":
		text += " of the whole object"
	default:
		text += " at " + *e.field
	}
	if e.message != "" {
		text += fmt.Sprintf(" that says %q", e.message)
	}
	return text
}
