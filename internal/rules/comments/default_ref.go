package comments

import (
	"cmp"
	"go/constant"
	"go/types"
	"regexp"
	"strings"

	"github.com/crdlint/crdlint/internal/markers"
	"github.com/crdlint/crdlint/internal/model/api"
	"github.com/crdlint/crdlint/internal/rules"
	"github.com/crdlint/crdlint/internal/rules/edit"
	"github.com/crdlint/crdlint/internal/simulate/apiserver"
	"github.com/crdlint/crdlint/internal/simulate/prover"
	"github.com/crdlint/crdlint/internal/simulate/solver"
)

// This file holds the part of marker-no-effect that is about +default=ref(Constant).

var defaultRef = regexp.MustCompile(`^ref\((?:(.+)\.)?(\w+)\)$`)

func checkDefaultRef(p *rules.Pass, f *api.Field) {
	m := f.Markers.Get(markers.Default)
	if m == nil {
		return
	}
	ref := defaultRef.FindStringSubmatch(strings.TrimSpace(m.Argument()))
	isLiteral := m.Name != "default"
	if ref == nil || !isLiteral && (f.Node.Schema.Default != nil || f.Node.HasInactiveMarker(markers.Default)) {
		return
	}
	finding := rules.Finding{
		Message: "the generator does not look up ref(), so the CRD has no default for " + f.Name,
		Hint:    "write +kubebuilder:default= with the value of " + ref[2],
	}
	var stale edit.Edits
	if isLiteral {
		finding.Message, stale = "the generator does not look up ref(), so the default of "+f.Name+" is the literal text of the marker's value", edit.RemoveMarkers(m)
	}
	if value := constantValue(p, cmp.Or(ref[1], f.Pkg.PkgPath), ref[2]); value != nil {
		line := "+kubebuilder:default=" + prover.ShortJSON(value)
		finding.Hint = "write " + line
		switch {
		case f.OmitsFalseOrZero() && !solver.Equal(value, solver.Zero(f.Node.Schema)):
			finding.Hint += ", and make the field a pointer, or the default would replace a user's " + prover.ShortJSON(solver.Zero(f.Node.Schema))
		case apiserver.Fits(f.Node.Schema, value, p.Release):
			finding.Fix = edit.Unsafe("gives the CRD that default", stale, edit.AddMarkers(&f.Decl, line))
		}
	}
	p.Report(p.PlaceOf(m), finding)
}

// constantValue returns the value of the constant called name in the package with the given import path. It returns nil
// if that package is not loaded, or has no such string, integer or boolean constant.
func constantValue(p *rules.Pass, path, name string) any {
	for _, pkg := range p.Packages {
		if found, ok := pkg.Package.Types.Scope().Lookup(name).(*types.Const); ok && pkg.PkgPath == path {
			switch value := constant.Val(found.Val()).(type) {
			case string, int64, bool:
				return value
			}
		}
	}
	return nil
}
