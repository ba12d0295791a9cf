// Package jsontag reads the json key of a struct tag. It only splits the text. What a name or an option means differs between
// controller-gen and encoding/json, and is for the caller to decide.
package jsontag

import (
	"reflect"
	"slices"
	"strings"

	"github.com/crdlint/crdlint/internal/base/lists"
)

// Tag is the json key of a struct tag.
type Tag struct {
	// Present is false if there is no json key, or if the struct tag is malformed before or at it.
	Present bool
	// Value is the whole text, which consists of the Name and the Options.
	Value   string
	Name    string
	Options []string
}

// Parse reads a whole struct tag, without its backquotes.
func Parse[Text ~string](structTag Text) Tag {
	value, present := reflect.StructTag(structTag).Lookup("json")
	parts := strings.Split(value, ",")
	return Tag{Present: present, Value: value, Name: parts[0], Options: parts[1:]}
}

// Has reports whether the tag has an option, such as omitempty.
func (t Tag) Has(option string) bool { return slices.Contains(t.Options, option) }

// OmitsEmptyOrZero reports whether the tag has omitempty or omitzero.
func (t Tag) OmitsEmptyOrZero() bool { return t.Has("omitempty") || t.Has("omitzero") }

// Without returns the value of the tag without some options.
func (t Tag) Without(options ...string) string {
	return strings.Join(append([]string{t.Name}, lists.Without(t.Options, options)...), ",")
}
