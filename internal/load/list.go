package load

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/tools/go/packages"

	"github.com/crdlint/crdlint/internal/task"
)

// Config says what to load.
type Config struct {
	// Dir is the absolute folder that Patterns are relative to.
	Dir      string
	Patterns []string
	Tags     []string
	// Env adds to the environment of the go command.
	Env []string
}

// Named returns the patterns, or the default one.
func (c Config) Named() []string {
	if len(c.Patterns) == 0 {
		return []string{"./..."}
	}
	return c.Patterns
}

// list runs go/packages once for each module that the patterns reach, with the mode and flags that configure sets.
func list(ctx context.Context, cfg Config, configure func(*packages.Config)) ([]*packages.Package, error) {
	if _, err := exec.LookPath("go"); err != nil {
		return nil, ErrNoToolchain
	}
	queries, err := splitByModule(cfg.Dir, cfg.Named())
	if err != nil {
		return nil, err
	}
	// Errors are kept by query, so that the same one is reported on every run.
	results, errs := make([][]*packages.Package, len(queries)), make([]error, len(queries))
	err = task.Each(ctx, queries, func(i int, query moduleQuery) error {
		// go list spends a quarter of its short life collecting garbage. The user's own GOGC comes later, and wins.
		config := &packages.Config{Context: ctx, Dir: query.Dir, Env: slices.Concat([]string{"GOGC=400"}, os.Environ(), cfg.Env)}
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
		results[i], errs[i] = packages.Load(config, patterns...)
		return nil
	})
	if err != nil {
		return nil, err
	}
	if i := slices.IndexFunc(errs, func(err error) bool { return err != nil }); i >= 0 {
		return nil, describeGoFailure(queries[i].Dir, errs[i])
	}
	seen := map[string]bool{}
	roots := slices.DeleteFunc(slices.Concat(results...), func(root *packages.Package) bool {
		repeated := seen[root.ID]
		seen[root.ID] = true
		return repeated
	})
	if len(roots) == 0 {
		return nil, &NoMatchError{Pattern: strings.Join(cfg.Named(), " "), Why: "no Go files are there, or build tags exclude them (see --tags)"}
	}
	return roots, nil
}

// usesVendor reports whether the go command may take dependencies from a vendor folder, and so must choose its own mode.
func usesVendor(config *packages.Config) bool {
	if enclosing(config.Dir, filepath.Join("vendor", "modules.txt")) == "" {
		return false
	}
	cmd := exec.CommandContext(config.Context, "go", "env", "GOFLAGS") // which also knows of go env -w
	cmd.Dir, cmd.Env = config.Dir, config.Env
	flags, _ := cmd.Output() // go list reports whatever is wrong with the go command
	return !strings.Contains(string(flags), "-mod=mod")
}
