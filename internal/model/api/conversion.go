package api

import (
	"bytes"
	"go/types"
	"slices"

	"github.com/crdlint/crdlint/internal/input/load"
)

// ConversionDetector returns a function that reports whether any code in the repository appears to convert between the versions
// of a kind. Searching the repository is slow, so the function does that only if HasConversionCode is false.
func (a *API) ConversionDetector(repository *load.Repository) func(*Kind) bool {
	converters := func() []load.Source {
		return repository.FilesWith("WithConverter(", "SpokeConverter(", "ConversionFunc(", "ConversionReview", "func Convert_", "func autoConvert_")
	}
	return func(kind *Kind) bool {
		return kind.HasConversionCode() || slices.ContainsFunc(converters(), func(source load.Source) bool { return mentionsKind(source, kind) })
	}
}

// HasConversionCode reports whether any version of the kind has a ConvertTo or ConvertFrom method, or is in a package with
// a +k8s:conversion-gen marker.
func (k *Kind) HasConversionCode() bool {
	return k.HasConversionMethods() || slices.ContainsFunc(k.Versions, func(v *Version) bool { return v.Type.Pkg.Markers.OnPackage.Named("k8s:conversion-gen") != nil })
}

// HasConversionMethods reports whether any version of the kind has a ConvertTo or ConvertFrom method.
func (k *Kind) HasConversionMethods() bool {
	return slices.ContainsFunc(k.Versions, func(v *Version) bool {
		hasMethod := func(name string) bool {
			method, _, _ := types.LookupFieldOrMethod(v.Type.DeclaredGoType(), true, nil, name)
			return method != nil
		}
		return hasMethod("ConvertTo") || hasMethod("ConvertFrom")
	})
}

// mentionsKind reports whether a file mentions a kind. To rule out a kind of the same name in another group, the file must
// also contain the group as a string, or be in or import the package of one of the kind's versions.
func mentionsKind(source load.Source, kind *Kind) bool {
	hasGroup := bytes.Contains(source.Text, []byte(`"`+kind.Group)) // a webhook may convert without the Go types
	return bytes.Contains(source.Text, []byte(kind.Name)) &&
		(hasGroup || slices.ContainsFunc(kind.Versions, func(v *Version) bool { return source.IsInOrImports(v.Type.Pkg.Package) }))
}
