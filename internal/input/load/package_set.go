package load

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/tools/go/packages"

	"github.com/crdlint/crdlint/internal/base/lists"
	"github.com/crdlint/crdlint/internal/input/load/driver"
)

// PackageSet is everything that a controller-gen binary gets to see of a project: some packages, which are its roots, and
// the packages that those import. Since the binary sees nothing else, WriteDigest covers all that can change its output.
type PackageSet struct {
	// Dir is the folder to run the binary in.
	Dir string

	roots []*packages.Package
	// all holds the roots and all that they import.
	all []*packages.Package
	// imports holds what each of them imports, by import path.
	imports map[*packages.Package]map[string]*packages.Package
	// contents holds the files of the roots, and of each package that has a file in the overlay. The binary reads copies of
	// these, so it does not matter if the files on disk change meanwhile.
	contents map[*packages.Package][]Source
}

// PackageSet returns the named packages for which a file satisfies isWanted, with all that they import.
func (w *Workspace) PackageSet(overlay Overlay, isWanted func(Source) bool) (*PackageSet, error) {
	var roots []*packages.Package
	for _, root := range w.roots {
		sources, err := readSources(root, overlay)
		if err != nil {
			return nil, err
		}
		if slices.ContainsFunc(sources, isWanted) {
			roots = append(roots, root)
		}
	}
	return w.newPackageSet(roots, overlay)
}

func (w *Workspace) newPackageSet(roots []*packages.Package, overlay Overlay) (_ *PackageSet, err error) {
	set := &PackageSet{
		Dir: w.home, roots: roots, all: slices.Clone(roots),
		imports: map[*packages.Package]map[string]*packages.Package{}, contents: map[*packages.Package][]Source{},
	}
	seen := map[*packages.Package]bool{}
	for _, root := range roots {
		seen[root] = true
	}
	for i := 0; i < len(set.all); i++ {
		pkg := set.all[i]
		paths := slices.Sorted(maps.Keys(pkg.Imports))
		isEdited := slices.ContainsFunc(pkg.GoFiles, func(name string) bool { return overlay[name] != nil })
		if isEdited || i < len(roots) {
			if set.contents[pkg], err = readSources(pkg, overlay); err != nil {
				return nil, err
			}
		}
		if isEdited {
			paths = importPaths(set.contents[pkg])
		}
		set.imports[pkg] = map[string]*packages.Package{}
		for _, path := range paths {
			imported := w.resolveImport(pkg, path)
			if imported == nil {
				continue // it is "C", or controller-gen will report it
			}
			if set.imports[pkg][path] = imported; !seen[imported] {
				seen[imported], set.all = true, append(set.all, imported)
			}
		}
	}
	return set, nil
}

func readSources(pkg *packages.Package, overlay Overlay) ([]Source, error) {
	return lists.TryMap(pkg.GoFiles, func(name string) (Source, error) {
		text, err := overlay.read(name)
		return Source{Name: name, Text: text}, err
	})
}

// Root is a package that a generator is asked to work on.
type Root struct {
	PkgPath, Dir string
	Sources      []Source
}

// Roots returns the roots, in the order in which the generator gets them.
func (s *PackageSet) Roots() []Root {
	return lists.Map(s.roots, func(root *packages.Package) Root { return Root{root.PkgPath, root.Dir, s.contents[root]} })
}

// ids returns a unique ID for each package. That is its usual ID, unless another module has listed a package with the same.
func (s *PackageSet) ids() map[*packages.Package]string {
	ids, taken := map[*packages.Package]string{}, map[string]bool{}
	for i, pkg := range slices.Concat(s.roots, s.all) {
		switch {
		case ids[pkg] != "":
		case taken[pkg.ID]:
			ids[pkg] = pkg.ID + "#" + strconv.Itoa(i)
		default:
			ids[pkg], taken[pkg.ID] = pkg.ID, true
		}
	}
	return ids
}

// WriteDigest writes a description of the set that changes whenever one of its packages does. It does not depend on where
// the project is on disk. The caller has to add the version of Go.
func (s *PackageSet) WriteDigest(digest io.Writer) error {
	ids := s.ids()
	fmt.Fprintf(digest, "roots %q\n", lists.Map(s.roots, func(root *packages.Package) string { return ids[root] }))
	for _, pkg := range s.all {
		fmt.Fprintf(digest, "package %q %q %q\n", ids[pkg], pkg.PkgPath, pkg.Name)
		for _, path := range slices.Sorted(maps.Keys(s.imports[pkg])) {
			fmt.Fprintf(digest, "import %q %q\n", path, ids[s.imports[pkg][path]])
		}
		if err := s.writeFilesDigest(digest, pkg); err != nil {
			return err
		}
	}
	return nil
}

func (s *PackageSet) writeFilesDigest(digest io.Writer, pkg *packages.Package) (err error) {
	sources, isCopied := s.contents[pkg]
	switch {
	case isCopied:
	case isInstalled(pkg):
		fmt.Fprintf(digest, "installed %q\n", pkg.GoFiles)
	default:
		if sources, err = readSources(pkg, nil); err != nil {
			return err
		}
	}
	for _, source := range sources {
		fmt.Fprintf(digest, "file %q %d\n%s", filepath.Base(source.Name), len(source.Text), source.Text)
	}
	return nil
}

// isInstalled reports whether a package is in the standard library or in the module cache. Those files are read-only, so their
// paths and the version of Go stand for their content. That is not so in a vendor folder, or a folder that replaces a module.
func isInstalled(pkg *packages.Package) bool {
	module := pkg.Module
	if module == nil {
		firstElement, _, _ := strings.Cut(pkg.PkgPath, "/")
		return !strings.Contains(firstElement, ".")
	}
	if module.Replace != nil {
		module = module.Replace
	}
	isVendored := module.Dir == "" || !strings.HasPrefix(pkg.Dir, module.Dir)
	return module.Version != "" && !isVendored
}

// Toolchain describes the go command that a project uses.
type Toolchain struct {
	Version string `json:"GOVERSION"`
	Arch    string `json:"GOARCH"`
}

// ToolchainIn asks the go command about itself in a folder, whose go.mod may select another toolchain.
func ToolchainIn(ctx context.Context, dir string) (toolchain Toolchain, err error) {
	cmd := exec.CommandContext(ctx, "go", "env", "-json", "GOVERSION", "GOARCH")
	cmd.Dir = dir
	out, err := cmd.Output()
	if err != nil {
		return toolchain, fmt.Errorf("go env fails in %s: %w; run it there, and fix what it reports", dir, err)
	}
	return toolchain, json.Unmarshal(out, &toolchain)
}

// StagedSet is a PackageSet that has been written to a temporary folder.
type StagedSet struct {
	// Env makes go/packages in a child process load the set, whatever patterns it is given.
	Env []string
	// RootDirs holds the folder with the copies of each root's files, in the order of PackageSet.Roots.
	RootDirs []string
	// Originals replaces the name of each copied file in a text by the name of its original.
	Originals *strings.Replacer
}

// Stage writes the set into an empty folder.
func (s *PackageSet) Stage(dir string, toolchain Toolchain) (staged StagedSet, err error) {
	// cgo has not run, so a file may import "C". controller-gen needs a package for every import, and gets an empty one.
	cgo := &packages.Package{ID: "C", PkgPath: "C", Name: "C"}
	response := packages.DriverResponse{Compiler: "gc", Arch: toolchain.Arch, Packages: []*packages.Package{cgo}}
	ids, copyDirs := s.ids(), map[*packages.Package]string{}
	var originals []string
	for i, pkg := range s.all {
		shown := &packages.Package{ID: ids[pkg], PkgPath: pkg.PkgPath, Name: pkg.Name, CompiledGoFiles: pkg.GoFiles, Imports: map[string]*packages.Package{"C": cgo}}
		for path, imported := range s.imports[pkg] {
			shown.Imports[path] = &packages.Package{ID: ids[imported]}
		}
		if sources, isCopied := s.contents[pkg]; isCopied {
			copyDirs[pkg] = filepath.Join(dir, strconv.Itoa(i))
			if shown.CompiledGoFiles, err = writeCopies(copyDirs[pkg], sources); err != nil {
				return staged, err
			}
			originals = append(originals, copyDirs[pkg]+string(filepath.Separator), pkg.Dir+string(filepath.Separator))
		} else if pkg.PkgPath == "unsafe" {
			shown.CompiledGoFiles = nil // its file is only documentation
		} else if slices.ContainsFunc(s.roots, func(root *packages.Package) bool { return s.imports[root][pkg.PkgPath] == pkg }) {
			if shown.CompiledGoFiles, err = withShortProtobufFiles(filepath.Join(dir, strconv.Itoa(i)), pkg.GoFiles); err != nil {
				return staged, err
			}
		}
		response.Packages = append(response.Packages, shown)
	}
	for _, root := range s.roots {
		response.Roots, staged.RootDirs = append(response.Roots, ids[root]), append(staged.RootDirs, copyDirs[root])
	}
	answerFile := filepath.Join(dir, "packages.json")
	answer, err := json.Marshal(response)
	if err != nil {
		return staged, err
	}
	if err := os.WriteFile(answerFile, answer, 0o600); err != nil {
		return staged, err
	}
	staged.Originals = strings.NewReplacer(originals...)
	staged.Env, err = driver.Env(answerFile)
	return staged, err
}

// withShortProtobufFiles replaces each generated protobuf file among some files by a copy without function bodies, whose name
// starts with prefix. controller-gen ignores the bodies but parses them, and those of k8s.io/api/core/v1 are two megabytes.
func withShortProtobufFiles(prefix string, files []string) ([]string, error) {
	return lists.TryMap(files, func(name string) (string, error) {
		if !strings.HasSuffix(name, ".pb.go") {
			return name, nil
		}
		text, err := os.ReadFile(name)
		if err != nil {
			return "", err
		}
		copied := prefix + "-" + filepath.Base(name)
		return copied, os.WriteFile(copied, withoutBodies(text), 0o600)
	})
}

func writeCopies(dir string, sources []Source) ([]string, error) {
	if err := os.Mkdir(dir, 0o700); err != nil {
		return nil, err
	}
	return lists.TryMap(sources, func(source Source) (string, error) {
		name := filepath.Join(dir, filepath.Base(source.Name))
		return name, os.WriteFile(name, source.Text, 0o600)
	})
}
