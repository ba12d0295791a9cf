package api

import (
	"go/ast"
	"go/token"
	"slices"

	"github.com/crdlint/crdlint/internal/input/load"
	"github.com/crdlint/crdlint/internal/markers"
)

// PackageOutline is an API package that has been parsed but not type-checked. Only its group, version and type names are known.
type PackageOutline struct {
	Dir, Group, Version string
	Types               []string
	// StorageTypes holds the types that are marked as the storage version of their kind.
	StorageTypes []string
}

// FindUnloaded returns the packages of a repository that declare an API group, but that the user's patterns do not match.
func (a *API) FindUnloaded(repository *load.Repository) []PackageOutline {
	return packagesWithGroup(a.Markers, repository.UnmatchedPackagesWith(string(markers.GroupName)))
}

// FindPackagesIn returns the packages that declare an API group below a folder, such as a checkout of an old commit.
func (a *API) FindPackagesIn(folder string) []PackageOutline {
	return packagesWithGroup(a.Markers, load.ScanFolder(string(markers.GroupName), folder))
}

// ScanFolder is like API.FindPackagesIn, for callers that have no API model.
func ScanFolder(folder string) ([]PackageOutline, error) {
	registry, err := markers.NewRegistry()
	if err != nil {
		return nil, err
	}
	return packagesWithGroup(registry, load.ScanFolder(string(markers.GroupName), folder)), nil
}

func packagesWithGroup(registry *markers.Registry, scanned []load.ScannedPackage) []PackageOutline {
	var found []PackageOutline
	for _, source := range scanned {
		pkg := PackageOutline{Dir: source.Dir}
		var lines markers.List
		for _, file := range source.Files {
			read, _ := registry.Read(file) // a file that cannot be read declares nothing
			lines = append(lines, read...)
			for _, spec := range specsOf(file, token.TYPE) {
				pkg.Types = append(pkg.Types, spec.(*ast.TypeSpec).Name.Name)
			}
		}
		for _, m := range lines.AllActive(markers.StorageVersion) {
			if spec, isOnType := m.Node.(*ast.TypeSpec); isOnType {
				pkg.StorageTypes = append(pkg.StorageTypes, spec.Name.Name)
			}
		}
		pkg.Group, pkg.Version = GroupAndVersion(markers.NewPackage(lines).OnPackage, source.Files[0].Name.Name)
		if pkg.Group != "" {
			found = append(found, pkg)
		}
	}
	return found
}

// Declares reports whether the package has a version of a kind.
func (u PackageOutline) Declares(kind *Kind) bool {
	return u.Group == kind.Group && slices.Contains(u.Types, kind.Name)
}
