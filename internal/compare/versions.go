package compare

import "github.com/crdlint/crdlint/internal/schemapath"

// LostField is a field that the version In has, and that the version NotIn lacks or has with another JSON type.
type LostField struct {
	Path      schemapath.Path
	In, NotIn string
}

// FirstFieldLostBetweenVersions returns a field that does not survive if the server changes only the apiVersion of an object. It
// compares the versions that are served or stored.
func FirstFieldLostBetweenVersions(definition *CRD) (LostField, bool) {
	for _, from := range definition.Spec.Versions {
		for _, to := range definition.Spec.Versions {
			if from.Name == to.Name || !from.Served && !from.Storage || !to.Served && !to.Storage {
				continue
			}
			for _, d := range Schemas(SchemaOf(definition, &from), SchemaOf(definition, &to)) {
				isKeptByServer := len(d.Node.Path) > 0 && IsServerField(d.Node.Path[0].Name)
				isPruned := d.Keyword == Field && d.Node.New == nil && !d.Node.Parent.KeepsUnknown() && !isKeptByServer
				if isPruned || d.Keyword == Type && d.Node.HasOtherJSONType() {
					return LostField{d.Node.Path, from.Name, to.Name}, true
				}
			}
		}
	}
	return LostField{}, false
}

// Describe says what happens to the field without a conversion webhook.
func (l LostField) Describe() string {
	return l.Path.Describe() + " of " + l.In + " is lost when an object is read or stored as " + l.NotIn
}
