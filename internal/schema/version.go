package schema

import "runtime/debug"

// VersionAnnotation marks a CRD with the version of the generator.
const VersionAnnotation = "controller-gen.kubebuilder.io/version"

// ToolsVersion returns the version of controller-tools that is built in.
func ToolsVersion() string { return moduleVersion("sigs.k8s.io/controller-tools", "v0.23.0") }

// ServerVersion returns the version of the API server's code that is built in.
func ServerVersion() string { return moduleVersion("k8s.io/apiextensions-apiserver", "v0.37.2") }

// moduleVersion prefers the build's own record, since a module that has crdlint as a tool may select newer libraries.
// Test binaries have no such record; a test keeps pinned in step with go.mod.
func moduleVersion(path, pinned string) string {
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, module := range info.Deps {
			if module.Path == path {
				return module.Version
			}
		}
	}
	return pinned
}
