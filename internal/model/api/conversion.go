package api

import (
	"bytes"
	"go/types"
	"slices"

	"github.com/crdlint/crdlint/internal/input/load"
)

// Conversions returns the test of whether any code in a repository seems to convert between a kind's versions. To read
// the repository takes a while, so that waits until a kind's own packages do not tell.
func (a *API) Conversions(repository *load.Repository) func(*Kind) bool {
	converters := func() []load.Source {
		return repository.FilesWith("WithConverter(", "SpokeConverter(", "ConversionFunc(", "ConversionReview", "func Convert_", "func autoConvert_")
	}
	return func(kind *Kind) bool {
		return kind.HasConversionCode() || slices.ContainsFunc(converters(), func(source load.Source) bool { return isAbout(source, kind) })
	}
}

// HasConversionCode reports whether a version's own package shows that something converts the kind.
func (k *Kind) HasConversionCode() bool {
	return slices.ContainsFunc(k.Versions, func(v *Version) bool {
		hasMethod := func(name string) bool {
			method, _, _ := types.LookupFieldOrMethod(v.Type.Object(), true, nil, name)
			return method != nil
		}
		return hasMethod("ConvertTo") || hasMethod("ConvertFrom") || v.Type.Pkg.Markers.OnPackage.Named("k8s:conversion-gen") != nil
	})
}

// isAbout reports whether a file names a kind, and not just another of its name.
func isAbout(source load.Source, kind *Kind) bool {
	hasGroup := bytes.Contains(source.Text, []byte(`"`+kind.Group)) // as a webhook has that needs no Go types
	return bytes.Contains(source.Text, []byte(kind.Name)) &&
		(hasGroup || slices.ContainsFunc(kind.Versions, func(v *Version) bool { return source.IsInOrImports(v.Type.Pkg.Package) }))
}
