package rbac

import (
	"bytes"
	"path/filepath"
	"regexp"
	"slices"

	"golang.org/x/tools/go/ssa"

	"github.com/crdlint/crdlint/internal/api"
	"github.com/crdlint/crdlint/internal/flow"
	"github.com/crdlint/crdlint/internal/operator"
	"github.com/crdlint/crdlint/internal/rules"
)

// generatedRole is the file that controller-gen writes.
const generatedRole = "role.yaml"

var (
	roleKind = regexp.MustCompile(`(?m)^kind: *(?:Cluster)?Role\s*$`)
	// kubebuilder scaffolds this role, which holds only in the manager's own namespace.
	leaderElection = regexp.MustCompile(`leader.?election`)
)

// isGrantedByHand reports whether a role in the repository names a resource that the generated one does not. The files
// are read as text, since many are templates.
func isGrantedByHand(p *rules.Pass, resource string) bool {
	item := regexp.MustCompile(`(?m)(?:- +|[\[,] *)["']?` + regexp.QuoteMeta(resource) + `["']?\s*(?:$|[,\]])`)
	byHand := false
	for _, manifest := range p.Code.Workspace.ManifestsWith(p.Repository, resource) {
		for document := range bytes.SplitSeq(manifest.Text, []byte("\n---")) {
			if !roleKind.Match(document) || !item.Match(document) || leaderElection.Match(document) {
				continue
			}
			if filepath.Base(manifest.Name) == generatedRole && !bytes.Contains(manifest.Text, []byte("{{")) {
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
