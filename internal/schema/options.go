package schema

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/controller-tools/pkg/crd"
	ctmarkers "sigs.k8s.io/controller-tools/pkg/markers"

	"github.com/crdlint/crdlint/internal/base/safefile"
	"github.com/crdlint/crdlint/internal/base/suggest"
	"github.com/crdlint/crdlint/internal/input/yamldoc"
	"github.com/crdlint/crdlint/internal/markers"
	"github.com/crdlint/crdlint/internal/model/api"
)

// Options are controller-gen's crd options.
type Options struct {
	text      string
	generator crd.Generator
	// headerFile is the content of the header's file, and header is the same with the year filled in.
	headerFile []byte
	header     string

	// Replace, if set, is called with each generated CRD, and returns the CRD to use instead. It lets the rules check what
	// another controller-gen release, or the project's own build, produces from the same types. The CRD argument is nil if
	// the generator failed on the kind. It is not called for an API that IsTooLarge.
	Replace func(*api.Kind, *apiextensionsv1.CustomResourceDefinition) *apiextensionsv1.CustomResourceDefinition
	// Cache, if set, holds the schemas from the previous Compile. It must not be shared between workspaces.
	Cache *Cache
}

var optionName = regexp.MustCompile(`(?:^|,)\s*(\w+)\s*(?:=|,|$)`)

// ParseOptions parses options in controller-gen's syntax, such as "crd:maxDescLen=0". A headerFile is relative to dir.
func ParseOptions(text, dir string) (Options, error) {
	text = strings.TrimPrefix(strings.TrimSpace(text), "crd:")
	if text == "" || text == "crd" {
		return Options{}, nil
	}
	definition, err := ctmarkers.MakeDefinition("crd", ctmarkers.DescribesPackage, crd.Generator{})
	if err != nil {
		return Options{}, err
	}
	value, err := markers.Parse(definition, "+crd:"+text)
	if err != nil || !strings.Contains(text, "=") {
		return Options{}, invalidOptionsError(text, slices.Sorted(maps.Keys(definition.Fields)), err)
	}
	o := Options{text: text, generator: value.(crd.Generator)}
	for _, version := range o.generator.CRDVersions {
		if version != "v1" {
			return Options{}, fmt.Errorf("crdVersions=%s: only v1 CRDs can be generated, since Kubernetes 1.22 removed v1beta1; "+
				"drop the option, and convert any hand-written CRDs with crdlint migrate", version)
		}
	}
	if file := o.generator.HeaderFile; file != "" {
		header, err := yamldoc.ReadFile(safefile.AbsolutePath(dir, file))
		if err != nil {
			return Options{}, fmt.Errorf("headerFile: %w; correct the path or drop the option", err)
		}
		o.headerFile, o.header = header.Raw, strings.ReplaceAll(string(header.Raw), " YEAR", " "+o.generator.Year)
	}
	return o, nil
}

func invalidOptionsError(text string, known []string, cause error) error {
	for _, match := range optionName.FindAllStringSubmatch(text, -1) {
		switch name := match[1]; {
		case name == "trivialVersions":
			return errors.New("trivialVersions was for v1beta1 CRDs, which Kubernetes 1.22 removed; drop it, since a v1 CRD has a schema for each version")
		case name == "preserveUnknownFields":
			return errors.New("preserveUnknownFields was for v1beta1 CRDs, which Kubernetes 1.22 removed; drop it, " +
				"and mark the fields that must keep unknown content +kubebuilder:pruning:PreserveUnknownFields")
		case !slices.Contains(known, name):
			return fmt.Errorf("unknown option %q; %s", name, suggest.DidYouMeanOr(name, known, "the options are "+strings.Join(known, ", ")))
		}
	}
	problem := "a value is missing"
	if cause != nil {
		problem = markers.ParseErrorMessage(cause)
	}
	return fmt.Errorf("%q does not parse: %s; write options as in maxDescLen=0,allowDangerousTypes=true", text, problem)
}

// ModelOptions returns the options that affect how the Go types are read into an api.API.
func (o Options) ModelOptions() api.Options {
	return api.Options{
		AllowFloats:        isTrue(o.generator.AllowDangerousTypes),
		IgnoreUnexported:   isTrue(o.generator.IgnoreUnexportedFields),
		EmbeddedObjectMeta: isTrue(o.generator.GenerateEmbeddedObjectMeta),
	}
}

// ForControllerGen returns the options for a controller-gen binary, except headerFile, and the content of that file.
func (o Options) ForControllerGen() (options []string, header []byte) {
	if text := WithoutHeaderFile(o.text); text != "" {
		options = []string{text}
	}
	return options, o.headerFile
}

// WithoutHeaderFile removes the option headerFile from options in controller-gen's syntax.
func WithoutHeaderFile(text string) string {
	text = strings.TrimPrefix(strings.TrimSpace(text), "crd:")
	return strings.Trim(headerOption.ReplaceAllLiteralString(text, ""), ", ")
}

var headerOption = regexp.MustCompile("(?:^|,)\\s*headerFile\\s*=\\s*(?:\"(?:[^\"\\\\]|\\\\.)*\"|`[^`]*`|[^,]*)")

// DecidesPruning reports whether the CRDs get spec.preserveUnknownFields, whether true or false.
func (o Options) DecidesPruning() bool {
	return o.generator.DeprecatedV1beta1CompatibilityPreserveUnknownFields != nil
}

// String returns the options as they were written.
func (o Options) String() string { return o.text }

func isTrue(option *bool) bool { return option != nil && *option }
