package load

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/tools/go/packages"

	"github.com/crdlint/crdlint/internal/base/task"
)

// Config says what to load.
type Config struct {
	// Dir is the absolute folder that Patterns are relative to.
	Dir string
	// Patterns defaults to the APIFolders below Dir, and to ./... if there are none.
	Patterns []string
	Tags     []string
	// Env adds to the environment of the go command.
	Env []string

	// unsaved holds an editor's unsaved buffers, which go list reads instead of the files on disk.
	unsaved Overlay
	// findModules returns the modules below a folder that a wildcard there covers. If it is nil, nestedModules does.
	findModules func(root string) []string
}

// PatternsOrDefault returns the patterns, or ./... if there are none.
func (c Config) PatternsOrDefault() []string {
	if len(c.Patterns) == 0 {
		return []string{"./..."}
	}
	return c.Patterns
}

// listing is the packages that one run of go list found in a module's folder.
type listing struct {
	dir   string
	roots []*packages.Package
}

// list runs go/packages once for each module that the patterns cover. The configure callback sets the mode and build
// flags.
func list(ctx context.Context, cfg Config, configure func(*packages.Config)) ([]listing, error) {
	if _, err := exec.LookPath("go"); err != nil {
		return nil, ErrNoToolchain
	}
	queries, err := cfg.splitByModule()
	if err != nil {
		return nil, err
	}
	// Errors are stored by the index of their query, so that the error that is reported does not depend on timing.
	results, errs := make([]listing, len(queries)), make([]error, len(queries))
	err = task.Each(ctx, queries, func(i int, query moduleQuery) error {
		// By default, go list spends a quarter of its time collecting garbage. A GOGC that the user has set comes later in
		// the environment, and so overrides this value.
		config := &packages.Config{Context: ctx, Dir: query.Dir, Env: slices.Concat([]string{"GOGC=400"}, os.Environ(), cfg.Env), Overlay: cfg.unsaved}
		if outsideGoWork(query.Dir) {
			config.Env = append(config.Env, "GOWORK=off")
		}
		configure(config)
		if !usesVendor(config) {
			config.BuildFlags = append(config.BuildFlags, "-mod=readonly") // under GOFLAGS=-mod=mod, go list updates go.mod
		}
		// Without this prefix, a pattern that holds an equals sign would be taken for a query.
		patterns := make([]string, len(query.Patterns))
		for j, pattern := range query.Patterns {
			patterns[j] = "pattern=" + pattern
		}
		results[i].dir = query.Dir
		results[i].roots, errs[i] = packages.Load(config, patterns...)
		return nil
	})
	if err != nil {
		return nil, err
	}
	if i := slices.IndexFunc(errs, func(err error) bool { return err != nil }); i >= 0 {
		return nil, goCommandError(queries[i].Dir, errs[i])
	}
	if len(rootsOf(results)) == 0 {
		return nil, &NoMatchError{Pattern: strings.Join(cfg.PatternsOrDefault(), " "), Why: "no Go files are there, or build tags exclude them (see --tags)"}
	}
	return results, nil
}

// rootsOf returns each listed package once.
func rootsOf(listings []listing) (roots []*packages.Package) {
	seen := map[string]bool{}
	for _, l := range listings {
		for _, root := range l.roots {
			if !seen[root.ID] {
				seen[root.ID], roots = true, append(roots, root)
			}
		}
	}
	return roots
}

// usesVendor reports whether the go command may take dependencies from a vendor folder. In that case crdlint must not pass
// -mod=readonly, which would make the go command ignore that folder.
func usesVendor(config *packages.Config) bool {
	if nearestFolderWith(config.Dir, filepath.Join("vendor", "modules.txt")) == "" {
		return false
	}
	cmd := exec.CommandContext(config.Context, "go", "env", "GOFLAGS") // unlike os.Getenv, this sees values set with go env -w
	cmd.Dir, cmd.Env = config.Dir, config.Env
	flags, _ := cmd.Output() // go list reports whatever is wrong with the go command
	return !strings.Contains(string(flags), "-mod=mod")
}
