package markers

import (
	"errors"
	"fmt"
	"go/ast"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"sigs.k8s.io/controller-tools/pkg/crd"
	"sigs.k8s.io/controller-tools/pkg/loader"
	ctmarkers "sigs.k8s.io/controller-tools/pkg/markers"
)

// Target is what a marker can be attached to.
type Target = ctmarkers.TargetType

// The targets.
const (
	OnPackage = ctmarkers.DescribesPackage
	OnType    = ctmarkers.DescribesType
	OnField   = ctmarkers.DescribesField
)

// TargetOf returns what kind of thing a marker's node is.
func TargetOf(node ast.Node) Target {
	switch node.(type) {
	case *ast.File:
		return OnPackage
	case *ast.Field:
		return OnField
	}
	return OnType
}

// Registry holds the definitions of the markers that controller-gen's CRD generator knows. It is safe for concurrent use.
type Registry struct {
	definitions, probes *ctmarkers.Registry
	names               []string
}

// NewRegistry collects the definitions of the CRD generator's markers, so that marker lines can be looked up and parsed.
// They come from the version of controller-tools that crdlint is built with.
func NewRegistry() (*Registry, error) {
	probes, err := newProbes()
	if err != nil {
		return nil, err
	}
	r := &Registry{definitions: &ctmarkers.Registry{}, probes: probes}
	if err := (crd.Generator{}).RegisterMarkers(r.definitions); err != nil {
		return nil, err
	}
	for _, definition := range r.definitions.AllDefinitions() {
		r.names = append(r.names, definition.Name)
	}
	slices.Sort(r.names)
	r.names = slices.Compact(r.names)
	return r, nil
}

// Lookup returns the definition that a marker line, with its plus sign, has on the target, or nil.
func (r *Registry) Lookup(text string, target Target) *ctmarkers.Definition {
	return r.definitions.Lookup(text, target)
}

// Targets returns the targets (field, type or package) on which controller-gen knows a marker line.
func (r *Registry) Targets(text string) []Target {
	return slices.DeleteFunc([]Target{OnField, OnType, OnPackage}, func(t Target) bool { return r.Lookup(text, t) == nil })
}

// Parses reports whether the generator knows and accepts a marker line on the target.
func (r *Registry) Parses(text string, target Target) bool { return r.ParseLine(text, target) != nil }

// ParseLine parses a marker line as if it were written on the target. It returns nil if controller-gen does not know the
// marker there, or cannot parse it. The result has no position.
func (r *Registry) ParseLine(text string, target Target) *Marker {
	definition := r.Lookup(text, target)
	if definition == nil {
		return nil
	}
	value, err := Parse(definition, text)
	if err != nil {
		return nil
	}
	return &Marker{Text: text, Name: definition.Name, Keyword: KeywordOf(definition.Name), Value: value}
}

// Parse runs controller-tools' parser on a marker line. That parser panics on some malformed values, which Parse turns
// into an error.
func Parse(definition *ctmarkers.Definition, text string) (value any, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("its value crashes the parser (%v)", cause)
		}
	}()
	return definition.Parse(text)
}

// ParseErrorMessage returns the first message in a parse error, without the positions that the parser adds.
func ParseErrorMessage(err error) string {
	if list, ok := errors.AsType[loader.ErrList](err); ok {
		// Errors about missing arguments come last, so they only matter if the first error is one of them. Their order is
		// random, so take the smallest to get the same message on every run.
		missing := func(err error) bool { return strings.HasPrefix(err.Error(), "missing argument") }
		if err = list[0]; missing(err) {
			err = slices.MinFunc(list, func(a, b error) int { return strings.Compare(a.Error(), b.Error()) })
		}
	}
	if scanErr, ok := errors.AsType[*ctmarkers.ScannerError](err); ok {
		return scanErr.Msg
	}
	if numErr, ok := errors.AsType[*strconv.NumError](err); ok {
		return fmt.Sprintf("expected a number, got %q", numErr.Num)
	}
	return err.Error()
}

var unknownArgument = regexp.MustCompile(`^unknown argument "(\w+)"`)

// UnknownArgument returns the name of the argument if a parse error is about an unknown argument, and otherwise "".
func UnknownArgument(err error) string {
	if match := unknownArgument.FindStringSubmatch(ParseErrorMessage(err)); match != nil {
		return match[1]
	}
	return ""
}
