// Package shipped holds the rules about the CRDs that users install: the copies that the setting shipped names.
//
//   - shipped-drift (drift.go) compares each copy with the Go types. Package drift finds the differences.
//   - shipped-conversion (conversion.go) checks a copy's conversion webhook.
//   - The rules in accepted.go report what the server accepts in a CRD, and what fails all the same.
//
// The rules about the roles and webhooks that users install need the controller's code, and are in packages rbac and webhooks.
package shipped

import (
	"github.com/crdlint/crdlint/internal/input/load"
	"github.com/crdlint/crdlint/internal/input/objects"
	"github.com/crdlint/crdlint/internal/model/api"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/rules"
)

// Rules returns the rules of this package.
func Rules() rules.Catalog {
	return rules.Catalog{shippedDrift(), shippedConversion(), invalidCABundle(), shortNameConflict(), requiredUndeclared(), droppedKey()}
}

// Input is an API, and the copies of its CRDs that users install.
type Input struct {
	Model  *api.API
	Copies []*objects.CRDCopy
	// AfterGenerate returns the copies as they will be once crdlint generate has updated the output folder. It returns nil
	// if building them would then fail, for example because a patch no longer applies.
	AfterGenerate func() []*objects.CRDCopy
	// IsFromOtherGenerator means that the CRDs of the model are not from the release of controller-gen that the project pins.
	IsFromOtherGenerator bool
	// Repository has the project's other Go files.
	Repository *load.Repository
}

// shippedCRD is the CRD of one of the API's kinds in one copy.
type shippedCRD struct {
	*objects.Definition
	kind *api.Kind
	copy *objects.CRDCopy
}

// onEachCRD returns a check that looks at each CRD of the API in each copy.
func onEachCRD(check func(*rules.Reporter, Input, shippedCRD)) rules.Check {
	return rules.On(func(r *rules.Reporter, in Input) {
		for _, kind := range in.Model.Kinds {
			for _, c := range in.Copies {
				if kind.CRD != nil && c.Find(kind.CRD.Name) != nil {
					check(r, in, shippedCRD{c.Find(kind.CRD.Name), kind, c})
				}
			}
		}
	})
}

// findingAt returns a finding at a field of the CRD. The findings with the same foldKey are reported as one.
func (s shippedCRD) findingAt(path, foldKey, message, hint string) report.Finding {
	at := s.Locate(path).Position
	if s.copy.IsBuilt {
		at = s.copy.Installation().Locate(s.From, path)
	}
	return report.Finding{
		Position: at, Declaration: s.CRD.Name, Message: message, Hint: hint,
		Fold: &report.Fold{Key: foldKey, Subject: "the same in " + s.CRD.Name + " of " + s.copy.Name},
	}
}
