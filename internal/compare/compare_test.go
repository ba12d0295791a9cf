package compare

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/crdlint/crdlint/internal/base/lists"
	"github.com/crdlint/crdlint/internal/schemapath"
)

func TestSchemas(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ old, now, want string }{
		{`{type: string, description: a, minLength: 0, enum: [a, b]}`, `{type: string, description: b, enum: [b, a]}`, ``},
		{`{type: object, default: {a: 1, b: 2}, x-kubernetes-map-type: granular}`, `{type: object, default: {b: 2, a: 1}}`, ``},
		{`{x-kubernetes-validations: [{rule: "self=='a'"}]}`, `{x-kubernetes-validations: [{rule: '(self == "a")', message: m}]}`, ``},
		{`{maxLength: 5}`, `{allOf: [{maxLength: 5}, {maxLength: 3}]}`, ` maxLength [] [3]`},
		{`{minimum: 1}`, `{minimum: 1, exclusiveMinimum: true}`, ` minimum [1] [1 (exclusive)]`},
		{`{type: string, maxLength: 5}`, `{type: integer}`, ` type [string] [integer]`},
		{`{uniqueItems: true}`, `{}`, ` uniqueItems [true] []`},
		{`{x-kubernetes-validations: [{rule: a, optionalOldSelf: true}]}`, `{x-kubernetes-validations: [{rule: a}]}`, ` x-kubernetes-validations [a (with optionalOldSelf)] [a]`},
		{`{required: [a], properties: {a: {type: string}}}`, `{properties: {b: {type: boolean}}}`, `a required [true] []; a field [string] []; b field [] [boolean]`},
		{`{type: array, items: {type: object}, x-kubernetes-preserve-unknown-fields: true}`, `{type: array, items: {type: object, x-kubernetes-preserve-unknown-fields: true}}`, ` x-kubernetes-preserve-unknown-fields [true] []`},
	} {
		var old, now schemapath.Schema
		if err := errors.Join(yaml.UnmarshalStrict([]byte(c.old), &old), yaml.UnmarshalStrict([]byte(c.now), &now)); err != nil {
			t.Fatal(err)
		}
		found := lists.Map(Schemas(&old, &now), func(d Difference) string {
			return fmt.Sprintf("%s %s %v %v", d.Node.Path, d.Keyword, d.Removed, d.Added)
		})
		if got := strings.Join(found, "; "); got != c.want {
			t.Errorf("from %s to %s:\ngot  %q\nwant %q", c.old, c.now, got, c.want)
		}
	}
}
