package apiserver

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/crdlint/crdlint/internal/schemapath"
)

// Class is the part of a CRD that a refusal is about.
type Class int

// The classes. Structure and those after it are errors inside a version's schema.
const (
	Other Class = iota
	Group
	Approval
	Names
	Scope
	Versions
	Metadata
	Column
	Scale
	Selectable

	Structure
	Pattern
	Default
	List
	UniqueItems
	CELRule
	CELCost
)

// Refusal is one reason for which the server rejects a CRD.
type Refusal struct {
	Class  Class
	Reason Reason
	// VersionIndex is the index in spec.versions of the version with the error. It is only valid if InVersion returns
	// true.
	VersionIndex int
	// Field is the path that the server reports for the error, translated to the layout of a v1 CRD.
	Field string
	// Path leads to the schema node with the error, and Keyword to the rejected part of that node, such as "pattern" or
	// "default.size".
	Path    schemapath.Path
	Keyword string
	// Index says which CEL rule, column or selectable field is meant.
	Index int

	Type field.ErrorType
	// Value is the rejected value, if it is a string.
	Value string
	// Detail is the server's message. It is only for display: callers should test Class and Reason, not this text. Cause
	// is Detail without its preamble and examples.
	Detail, Cause string
	// CEL is set for a rule that does not compile.
	CEL CELProblem

	// isDuplicate marks an error that only repeats another error.
	isDuplicate bool
	// rule is the text of the rejected CEL rule, followed by its messageExpression.
	rule string
}

// InSchema reports whether the error is inside a version's schema.
func (r Refusal) InSchema() bool { return r.Class >= Structure }

// InVersion reports whether the error is about one version, rather than the whole CRD.
func (r Refusal) InVersion() bool { return versionPrefix.MatchString(r.Field) }

// LastKeywordPart returns the last element of Keyword: "rule" for "x-kubernetes-validations[0].rule".
func (r Refusal) LastKeywordPart() string { return r.Keyword[strings.LastIndexByte(r.Keyword, '.')+1:] }

// Message formats the refusal as the server does, except that it only prints a rejected value that is a string. The
// server may print a whole schema there.
func (r Refusal) Message() string {
	parts := []string{r.Type.String()}
	if r.Value != "" {
		parts = append(parts, strconv.Quote(r.Value))
	}
	if r.Detail != "" {
		detail, _, _ := strings.Cut(r.Detail, "\n") // the further lines of a CEL error quote the expression
		parts = append(parts, detail)
	}
	return strings.Join(parts, ": ")
}

func (r Refusal) isSameError(other Refusal) bool {
	return r.Field == other.Field && r.Detail == other.Detail && r.Value == other.Value
}

var (
	versionPrefix = regexp.MustCompile(`^spec\.versions\[(\d+)\]`)
	firstIndex    = regexp.MustCompile(`\[(\d+)\]`)
	// selfType matches the name that the server generates for the type of self. The name contains a timestamp, so it is
	// replaced to keep messages stable.
	selfType = regexp.MustCompile(`selfType\d+`)
)

// classify turns one of the server's errors into a refusal for each version that it is about.
func classify(err *field.Error, definition *CRD) []Refusal {
	r := Refusal{Field: err.Field, Type: err.Type, Detail: selfType.ReplaceAllString(err.Detail, "self")}
	r.Cause = causeIn(r.Detail)
	if value, ok := err.BadValue.(string); ok {
		r.Value = value
	}
	if match := versionPrefix.FindStringSubmatch(err.Field); match != nil {
		r.VersionIndex, _ = strconv.Atoi(match[1])
		return []Refusal{r.classifyInVersion(err.Field[len(match[0]):], definition)}
	}
	// If all versions have the same schema, subresources, columns or selectable fields, the server moves them up into
	// spec before it validates. An error there applies to every version.
	for _, shared := range []struct{ hoisted, inVersion string }{
		{"spec.validation", ".schema"}, {"spec.subresources", ".subresources"},
		{"spec.additionalPrinterColumns", ".additionalPrinterColumns"}, {"spec.selectableFields", ".selectableFields"},
	} {
		if rest, ok := strings.CutPrefix(err.Field, shared.hoisted); ok {
			each := make([]Refusal, len(definition.Spec.Versions))
			for i := range each {
				r.VersionIndex = i
				each[i] = r.classifyInVersion(shared.inVersion+rest, definition)
			}
			return each
		}
	}
	switch {
	case err.Field == "spec.group":
		r.Class = Group
	case strings.Contains(err.Field, "api-approved.kubernetes.io"):
		r.Class = Approval
	case err.Field == "metadata.name" || strings.HasPrefix(err.Field, "spec.names"):
		r.Class = Names
	case err.Field == "spec.scope":
		r.Class = Scope
	case strings.HasPrefix(err.Field, "metadata"):
		r.Class = Metadata
	case err.Field == "spec.preserveUnknownFields":
		r.Reason = PreservesUnknownFields
	case err.Field == "spec.versions" || strings.HasPrefix(err.Field, "status.storedVersions["):
		r.Class, r.Reason = Versions, r.versionsReason()
	case err.Field == "spec.version" || err.Field == "status.storedVersions":
		r.isDuplicate = true
	}
	return []Refusal{r}
}

func (r Refusal) classifyInVersion(rest string, definition *CRD) Refusal {
	r.Field = fmt.Sprintf("spec.versions[%d]%s", r.VersionIndex, rest)
	r.Keyword, r.Index = strings.TrimPrefix(rest, "."), firstIndexIn(rest)
	switch {
	case strings.HasPrefix(rest, ".additionalPrinterColumns"):
		r.Class = Column
	case strings.HasPrefix(rest, ".subresources"):
		r.Class = Scale
	case strings.HasPrefix(rest, ".selectableFields"):
		r.Class = Selectable
	case strings.HasPrefix(rest, ".schema") && schemapath.SchemaOf(definition, r.VersionIndex) != nil:
		r.classifySchemaError(strings.TrimPrefix(strings.TrimPrefix(rest, ".schema"), ".openAPIV3Schema"), schemapath.SchemaOf(definition, r.VersionIndex))
	default:
		r.Class = Versions
	}
	return r
}

func firstIndexIn(text string) (index int) {
	if match := firstIndex.FindStringSubmatch(text); match != nil {
		index, _ = strconv.Atoi(match[1])
	}
	return index
}
