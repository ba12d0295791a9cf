// Package load finds, parses and type-checks Go packages. It takes package patterns, and returns syntax, types and markers.
//
// The usual way to load code, go/packages with full type information, compiles or type-checks every dependency. For a
// project that imports Kubernetes that is slow, and the compiler's export data lacks the comments that markers are in. So
// this package uses go/packages only to list files and imports. It does the rest itself, for as little code as possible.
//
// # Terms
//
// A package is "named" if the user's patterns match it. It is the user's "own" if it is named, or shares a module or a
// go.work with a named package. Every other package is a dependency. An [Overlay] replaces the content of own files, for an
// editor's unsaved buffers or to try out a fix.
//
// # Listing
//
// [Open] and [OpenAsCompiled] run go list once for each module that the patterns cover, and return a [Workspace] with the
// file names and imports of the named packages and all their dependencies. Nothing is compiled. Open sets controller-gen's
// build tag, which hides generated files, and by default names only the packages that look like an API. OpenAsCompiled sees
// the files that the compiler sees, and by default names every package.
//
// # Check: the API types
//
// [Workspace.Check] loads what controller-gen would load, and returns a [Program]. It works on whole packages:
//
//   - It parses the named packages, then the packages that their serialized types refer to, and so on. An import that only
//     functions use is never parsed, and the type checker gets an empty package in its place.
//   - It skims dependencies: their function bodies are cut from the text before parsing (skim.go). After parsing, it drops
//     their methods, except the few that affect JSON encoding or conversion.
//   - It type-checks declarations only, and ignores type errors, as controller-gen does. API types often do not compile until
//     their DeepCopy methods have been generated.
//
// The workspace caches the results, so a Check after an edit parses only the changed files, and type-checks only their
// packages and the importers of those.
//
// # CheckWithBodies: the controllers
//
// [Workspace.CheckWithBodies] loads what go/ssa needs for the user's own functions, and returns [Code]. Those functions may
// use any import, so it cannot skip packages the way Check does. It skips declarations instead:
//
//   - It parses own packages completely, and records the names that they use from each import.
//   - It parses a dependency after all its importers, and only if they use a name from it. The dependency is skimmed, and
//     cut down to the declarations that are reachable from the used names (used.go). Those declarations in turn decide which
//     names are used from the dependency's own imports.
//   - It type-checks in the opposite order, imports first. Own packages are checked with their function bodies. An error in
//     one of them is recorded in Code.Failures, and does not stop the others. Errors in dependencies are ignored.
//
// CheckWithBodies caches nothing between calls.
//
// # Packages for controller-gen
//
// When crdlint runs a controller-gen binary, it hands over a [PackageSet], so that the binary need not run go list again and
// sees the overlay. [Workspace.PackageSet] gives packages with all their imports. [FindMarked] searches many packages for
// marker comments without listing their imports, which is all that the RBAC and webhook generators need.
//
// # Other files
//
// [Repository] and [ScanFolder] search and parse files without listing or type-checking them, for questions such as whether
// a conversion webhook exists anywhere in the project. [WorkspaceCache] reruns go list for an editor only when needed.
//
// Start reading at workspace.go, then check.go or bodies.go.
package load
