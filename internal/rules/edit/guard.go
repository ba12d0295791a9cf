package edit

import (
	"fmt"
	"strings"

	apiservercel "k8s.io/apiserver/pkg/cel"

	"github.com/crdlint/crdlint/internal/model/api"
	"github.com/crdlint/crdlint/internal/schemapath"
)

// RemovalGuard returns the marker that keeps a node from being removed once it is set, and the struct to put it on.
// That is nil if the node needs none, or if the struct is not the author's.
func RemovalGuard(n *api.Node) (holder *api.Type, line string) {
	removable := n.Removable()
	if removable == nil {
		return nil, ""
	}
	top := removable[len(removable)-1].Parent
	if holder = top.Expr.Struct(); holder == nil || !holder.Pkg.Own {
		return nil, ""
	}
	var lackedBefore, hasNow []string
	selection, below := "", n.Path()[len(top.Path()):]
	for i, step := range below {
		name, ok := apiservercel.Escape(step.Name)
		if !ok {
			return nil, ""
		}
		selection += "." + name
		if schemapath.MayBeAbsent(below[:i].In(top.Schema), step) {
			lackedBefore, hasNow = append(lackedBefore, "!has(oldSelf"+selection+")"), append(hasNow, "has(self"+selection+")")
		}
	}
	// Go drops a zero from every update, which must not count as a removal.
	if f := n.Field; f != nil && f.Tag.Omits() && !f.Pointer() && removable[0] == n {
		switch zero := map[string]string{"boolean": "false", "integer": "0", "number": "0.0"}[n.Schema.Type]; {
		case f.OmitsFalseOrZero() && zero != "":
			lackedBefore = append(lackedBefore, "oldSelf"+selection+" == "+zero)
		case n.Schema.Type == "array" || n.Schema.AdditionalProperties != nil:
			lackedBefore = append(lackedBefore, "size(oldSelf"+selection+") == 0")
		}
	}
	rule := strings.Join(lackedBefore, " || ") + " || " + strings.Join(hasNow, " && ")
	return holder, fmt.Sprintf("+kubebuilder:validation:XValidation:rule=%q,message=%q", rule, below.String()+" cannot be removed once it is set")
}
