package schema

import "runtime/debug"

// VersionAnnotation marks a CRD with the version of the generator.
const VersionAnnotation = "controller-gen.kubebuilder.io/version"

// ToolsVersion returns the version of controller-tools that is built in.
func ToolsVersion() string { return moduleVersion("sigs.k8s.io/controller-tools", "v0.23.0") }

// APIServerModuleVersion returns the version of the API server's code that is built in.
func APIServerModuleVersion() string {
	return moduleVersion("k8s.io/apiextensions-apiserver", "v0.37.2")
}

// moduleVersion returns the version of a module from the binary's build info, because a project that lists crdlint as a
// tool in its go.mod may select newer libraries. Test binaries have no such info and get the pinned version, which a
// test compares with go.mod.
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
