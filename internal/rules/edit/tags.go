package edit

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/crdlint/crdlint/internal/model/api"
)

var jsonPair = regexp.MustCompile(`(?:^|\s)(json:"(?:[^"\\]|\\.)*")`)

// SetJSONTag sets the value of a field's json tag, and keeps its other tags.
func SetJSONTag(f *api.Field, value string) Edits {
	pair, whole := "json:"+strconv.Quote(value), f.Tag.StructTag()
	if at := jsonPair.FindStringSubmatchIndex(whole); f.Tag.Present && at != nil {
		return ReplaceTag(f, whole[:at[2]]+pair+whole[at[3]:])
	}
	return ReplaceTag(f, strings.TrimSpace(pair+" "+whole))
}

// ReplaceTag sets a field's whole struct tag.
func ReplaceTag(f *api.Field, whole string) Edits {
	if len(f.Syntax.Names) > 1 {
		return Edits{{}} // no fix: in "A, B int", both fields would get the same JSON name
	}
	literal := "`" + whole + "`"
	if !strconv.CanBackquote(whole) {
		literal = strconv.Quote(whole)
	}
	if old := f.Tag.Literal; old != nil {
		return Replace(f.File, old.Pos(), old.End(), literal)
	}
	return Replace(f.File, f.TypeSyntax().End(), f.TypeSyntax().End(), " "+literal)
}
