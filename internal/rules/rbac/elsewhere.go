package rbac

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/tools/go/ssa"

	"github.com/crdlint/crdlint/internal/model/api"
	"github.com/crdlint/crdlint/internal/model/flow"
	"github.com/crdlint/crdlint/internal/model/operator"
	"github.com/crdlint/crdlint/internal/rules"
)

// generatedRole is the file that controller-gen writes.
const generatedRole = "role.yaml"

var (
	roleKind = regexp.MustCompile(`(?m)^kind: *(?:Cluster)?Role\s*$`)
	// kubebuilder scaffolds this role, which holds only in the manager's own namespace.
	leaderElection = regexp.MustCompile(`leader.?election`)
)

// isGrantedByHand reports whether a role in the repository has what the markers lack, and the generated one does not. The
// files are read as text, since many are templates.
func isGrantedByHand(p *rules.Pass, l *lack) bool {
	names := func(rule, word string) bool {
		return regexp.MustCompile(`(?m)(?:- +|[\[,] *)["']?` + regexp.QuoteMeta(word) + `["']?\s*(?:$|[,\]])`).MatchString(rule)
	}
	grants := func(rule string) bool {
		return names(rule, l.resource) && slices.ContainsFunc(l.verbs, func(verb operator.Verb) bool { return names(rule, string(verb)) || names(rule, "*") })
	}
	byHand := false
	for _, manifest := range p.Code.Workspace.ManifestsWith(p.Repository, l.resource) {
		for document := range strings.SplitSeq(string(manifest.Text), "\n---") {
			if !roleKind.MatchString(document) || leaderElection.MatchString(document) || !slices.ContainsFunc(strings.Split(document, "apiGroups"), grants) {
				continue
			}
			if filepath.Base(manifest.Name) == generatedRole && !strings.Contains(document, "{{") {
				return false // it is older than the markers, and so may its copies be
			}
			byHand = true
		}
	}
	return byHand
}

// installsItselfAsAdmin reports whether the code binds the role cluster-admin, which makes its markers idle.
func installsItselfAsAdmin(m *operator.Model) bool {
	for _, function := range slices.DeleteFunc(slices.Clone(m.Flow.Functions), m.SupportsTests) {
		for store := range flow.Instructions[*ssa.Store](function) {
			field, ok := store.Addr.(*ssa.FieldAddr)
			if name, _ := flow.ConstantText(store.Val); ok && name == "cluster-admin" && api.IsNamed(api.Deref(field.X.Type()), "k8s.io/api/rbac/v1", "RoleRef") {
				return true
			}
		}
	}
	return false
}
