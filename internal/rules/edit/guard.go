package edit

import (
	"fmt"
	"strings"

	apiservercel "k8s.io/apiserver/pkg/cel"

	"github.com/crdlint/crdlint/internal/model/api"
	"github.com/crdlint/crdlint/internal/schemapath"
)

// RemovalGuardMarker returns an XValidation marker line that forbids an update to remove the node once it is set, such as the
// rule "!has(oldSelf.class) || has(self.class)". holder is the struct to put the marker on. holder is nil if the node
// cannot be removed anyway, if the struct is not in the user's own code, or if CEL cannot spell a field name.
func RemovalGuardMarker(n *api.Node) (holder *api.Type, line string) {
	removable := n.RemovableFields()
	if removable == nil {
		return nil, ""
	}
	top := removable[len(removable)-1].Parent
	if holder = top.Expr.Struct(); holder == nil || !holder.Pkg.Own {
		return nil, ""
	}
	var absentBefore, presentNow []string
	selection, below := "", n.Path()[len(top.Path()):]
	for i, step := range below {
		name, ok := apiservercel.Escape(step.Name)
		if !ok {
			return nil, ""
		}
		selection += "." + name
		if schemapath.MayBeAbsent(below[:i].In(top.Schema), step) {
			absentBefore, presentNow = append(absentBefore, "!has(oldSelf"+selection+")"), append(presentNow, "has(self"+selection+")")
		}
	}
	// With omitempty, a Go client leaves a stored false, 0, empty list or empty map out of every update. The rule must
	// not treat that as a removal, or the client could never update the object.
	if f := n.Field; f != nil && f.Tag.OmitsEmptyOrZero() && !f.Pointer() && removable[0] == n {
		switch zero := map[string]string{"boolean": "false", "integer": "0", "number": "0.0"}[n.Schema.Type]; {
		case f.OmitsFalseOrZero() && zero != "":
			absentBefore = append(absentBefore, "oldSelf"+selection+" == "+zero)
		case n.Schema.Type == "array" || n.Schema.AdditionalProperties != nil:
			absentBefore = append(absentBefore, "size(oldSelf"+selection+") == 0")
		}
	}
	rule := strings.Join(absentBefore, " || ") + " || " + strings.Join(presentNow, " && ")
	return holder, fmt.Sprintf("+kubebuilder:validation:XValidation:rule=%q,message=%q", rule, below.String()+" cannot be removed once it is set")
}
