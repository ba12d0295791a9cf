package apiserver

import (
	"fmt"
	"regexp"
	"strconv"

	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	"k8s.io/apimachinery/pkg/util/version"
	"k8s.io/apiserver/pkg/cel/environment"
	"k8s.io/kube-openapi/pkg/validation/spec"
)

// Release is a minor version of Kubernetes 1: Release(32) is 1.32.
type Release uint

// Oldest is the first release that supports apiextensions.k8s.io/v1 CRDs.
const Oldest Release = 16

// Newest returns the release of the Kubernetes libraries that crdlint is linked with.
func Newest() Release { return Release(environment.DefaultCompatibilityVersion().Minor()) + 1 }

func (r Release) String() string { return fmt.Sprintf("1.%d", uint(r)) }

// compatibilityVersion returns the version whose CEL libraries and formats release r allows in a new CRD. That is the release
// before r, so that a cluster can be rolled back.
func (r Release) compatibilityVersion() *version.Version { return version.MajorMinor(1, uint(r)-1) }

var releasePattern = regexp.MustCompile(`^v?1\.(\d{1,3})(?:\.(?:x|\d+(?:[-+].*)?))?$`)

// ParseRelease reads a version such as 1.32 or v1.32.4. The empty string means the newest.
func ParseRelease(text string) (Release, error) {
	if text == "" {
		return Newest(), nil
	}
	match := releasePattern.FindStringSubmatch(text)
	if match == nil {
		return 0, fmt.Errorf("%q is not a Kubernetes version; write one such as 1.32", text)
	}
	minor, _ := strconv.Atoi(match[1])
	switch release := Release(minor); {
	case release < Oldest:
		return 0, fmt.Errorf("version %s has no v1 CRDs; the first version that has them is %s", release, Oldest)
	case release > Newest():
		return 0, fmt.Errorf("this crdlint knows Kubernetes up to %s, not %s; ask for %[1]s, or build a newer crdlint", Newest(), release)
	default:
		return release, nil
	}
}

// KnowsFormat reports whether the release checks a format on values of a JSON type.
func (r Release) KnowsFormat(jsonType, format string) bool {
	schema := &spec.Schema{SchemaProps: spec.SchemaProps{Type: spec.StringOrArray{jsonType}, Format: format}}
	return len(validation.GetUnrecognizedFormats(schema, r.compatibilityVersion())) == 0
}

// UsualFormats returns the formats of a JSON type that every release knows, and that are worth suggesting.
func UsualFormats(jsonType string) []string {
	return map[string][]string{
		"string":  {"uri", "email", "hostname", "ipv4", "ipv6", "cidr", "mac", "uuid", "byte", "password", "date", "date-time", "duration"},
		"integer": {"int32", "int64"},
		"number":  {"float", "double"},
	}[jsonType]
}
