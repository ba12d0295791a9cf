package markers

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// Marker lines that several hints and fixes write.
const (
	SchemalessLine = "+kubebuilder:validation:Schemaless"
	PreserveLine   = "+kubebuilder:pruning:PreserveUnknownFields"
	StatusLine     = "+kubebuilder:subresource:status"
)

// TypeMarkerText returns the marker that sets a JSON type.
func TypeMarkerText(jsonType string) string { return Type.MarkerText() + "=" + jsonType }

// TrimQuotes removes one pair of matching quotes, straight or curled.
func TrimQuotes(text string) string {
	for _, pair := range [][2]string{{`"`, `"`}, {"'", "'"}, {"‘", "’"}, {"“", "”"}} {
		if inner, ok := strings.CutPrefix(text, pair[0]); ok && strings.HasSuffix(inner, pair[1]) {
			return strings.TrimSuffix(inner, pair[1])
		}
	}
	return text
}

var bracketedList = regexp.MustCompile(`^[\[(]([^\[\]()]*[;,][^\[\]()]*)[\])]$`)

// IsBracketedList reports whether an argument is written like [a, b] or (a;b). controller-gen does not parse either as a
// list.
func IsBracketedList(argument string) bool { return bracketedList.MatchString(argument) }

var plainWord = regexp.MustCompile(`^[A-Za-z][\w-]*$`)

// FormatEnumValue writes a string or number as a value of an Enum marker. A string has quotes unless it is a plain word.
func FormatEnumValue(value any) string {
	if text, ok := value.(string); ok && (!plainWord.MatchString(text) || text == "true" || text == "false") {
		return strconv.Quote(text)
	}
	return fmt.Sprint(value)
}
