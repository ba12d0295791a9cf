package schema

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/crdlint/crdlint/internal/markers"
	"github.com/crdlint/crdlint/internal/model/api"
)

// looseJSONPair matches text that was probably meant as a json tag, even with wrong quotes or spaces, as in `json: 'name'`.
var looseJSONPair = regexp.MustCompile(`(?i)\bjson\s*[:="]\s*["'“”]?([\w\-./$]*(?:,\s*\w+)*)["'“”]*[,;]?`)

func (c *compiler) checkTags() {
	taken := c.takenGoNames()
	for _, f := range c.Fields {
		switch {
		case !f.Tag.Present && looseJSONPair.MatchString(f.Tag.StructTag()):
			c.checkMalformedTag(f)
		case !f.Tag.Present:
			c.assumeJSONName(f, f.JSONName)
			c.recordFault(MissingTag{at(f.Place()), taken[f]})
		case f.Inline():
			c.checkInlined(f, taken[f])
		}
	}
}

func (c *compiler) checkMalformedTag(f *api.Field) {
	whole := f.Tag.StructTag()
	pair := looseJSONPair.FindStringSubmatchIndex(whole)
	value := strings.ReplaceAll(whole[pair[2]:pair[3]], " ", "")
	name, _, _ := strings.Cut(value, ",")
	if name == "" || name == "-" {
		name = f.JSONName
	}
	c.assumeJSONName(f, name)
	// The corrected tag starts with the json key, because Go stops reading a tag at the first malformed key.
	others := strings.TrimSpace(strings.TrimRight(whole[:pair[0]], ",; ") + whole[pair[1]:])
	c.recordFault(MalformedTag{at(f.TagPlace()), strings.TrimSpace("json:" + strconv.Quote(value) + " " + others)})
}

// takenGoNames returns the fields without a JSON name whose Go name is the JSON name of another field in the same object.
// encoding/json writes only the tagged field. If a fix gave both fields the same tag, it would write neither.
func (c *compiler) takenGoNames() map[*api.Field]bool {
	taken := map[*api.Field]bool{}
	for _, t := range c.Types {
		fields := slices.Clone(t.Fields)
		for _, property := range t.Properties() {
			fields = append(fields, property.Field)
		}
		tags := map[string]bool{}
		for _, f := range fields {
			tags[f.Tag.Name] = true
		}
		for _, f := range fields {
			if f.Tag.Name == "" && tags[f.Name] {
				taken[f] = true
			}
		}
	}
	return taken
}

func (c *compiler) checkInlined(f *api.Field, nameTaken bool) {
	jsonType, resolved := jsonTypeOf(f), f.Expr.Resolved()
	isMapAmongFields := resolved != nil && resolved.Shape == api.Map && len(f.Struct.Properties()) > 0
	merges := jsonType == "" || jsonType == cmp.Or(api.MarkedType(f.Struct.Markers, markers.Type), "object")
	if isMapAmongFields || !merges {
		c.assumeJSONName(f, cmp.Or(f.Tag.Name, api.LowerCamel(f.Name)))
		c.recordFault(InlinedNonStruct{at(f.TagPlace()), jsonType, isMapAmongFields, nameTaken})
	}
}

func jsonTypeOf(f *api.Field) string {
	return cmp.Or(api.MarkedType(f.Markers, markers.Type), f.Expr.JSONType())
}
