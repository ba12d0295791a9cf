package api

import (
	"strings"

	"k8s.io/gengo/v2/namer"
	gengotypes "k8s.io/gengo/v2/types"

	"github.com/crdlint/crdlint/internal/markers"
)

// ClientPlural returns the resource that client-gen has a kind's client ask for, unless its flags say otherwise.
func ClientPlural(kind string, onType markers.List) string {
	if named := onType.Named("resourceName"); named != nil {
		return strings.TrimSpace(named.Argument())
	}
	plural := namer.NewAllLowercasePluralNamer(map[string]string{"Endpoints": "Endpoints"})
	return plural.Name(&gengotypes.Type{Name: gengotypes.Name{Name: kind}})
}
