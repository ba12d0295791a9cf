package crdtest

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/simulate/apiserver"
)

// refusal is one of the server's reasons to refuse a step.
type refusal struct {
	field string
	// words is how crdlint shows it, and serverWords how the server does. A test may quote either.
	words, serverWords string
	// cause is set if the reason lies in the schema.
	cause *apiserver.FieldError
}

// refusalsOf returns none if the server would take the write.
func refusalsOf(a apiserver.Admission, kind string, strict bool) []refusal {
	var all []refusal
	if a.Bytes > apiserver.StorageLimit {
		all = append(all, refusal{words: fmt.Sprintf("the object is too large: it is %s bytes, and etcd by default stores at most %s",
			report.Number(a.Bytes), report.Number(apiserver.StorageLimit))})
	}
	if strict {
		for _, path := range a.Unknown {
			all = append(all, refusal{field: path, words: fmt.Sprintf("unknown field %q", path)})
		}
	}
	for _, err := range a.Errors {
		all = append(all, refusal{field: err.Path(), words: err.Describe(kind), serverWords: err.ServerText(), cause: &err})
	}
	slices.SortFunc(all, func(a, b refusal) int { return cmp.Or(cmp.Compare(a.field, b.field), cmp.Compare(a.words, b.words)) })
	if a.RulesSkipped {
		all = append(all, refusal{words: "the CEL rules did not run, because of the other errors", serverWords: apiserver.RulesNotChecked})
	}
	return all
}

func (e expectedError) matches(r refusal) bool {
	fieldFits := e.field == nil || *e.field == r.field || r.cause != nil && *e.field == r.cause.ServerField()
	if !fieldFits {
		return false
	}
	return strings.Contains(r.words, e.message) || strings.Contains(r.serverWords, e.message)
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
