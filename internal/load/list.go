package load

import (
	"context"
	"encoding/json"
	"go/types"
	"os"
	"os/exec"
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

// listing is the packages that some patterns name.
type listing struct {
	roots []*packages.Package
	// sizes are those of the architecture that the go command builds for.
	sizes types.Sizes
}

// list runs go/packages once for each module that the patterns reach, with the mode and flags that configure sets.
func list(ctx context.Context, cfg Config, configure func(*packages.Config)) (*listing, error) {
	if _, err := exec.LookPath("go"); err != nil {
		return nil, ErrNoToolchain
	}
	queries, err := splitByModule(cfg.Dir, cfg.Named())
	if err != nil {
		return nil, err
	}
	// Errors are kept by query, so that the same one is reported on every run.
	results, errs, environments := make([][]*packages.Package, len(queries)), make([]error, len(queries)), make([]goEnv, len(queries))
	err = task.Each(ctx, queries, func(i int, query moduleQuery) error {
		config := &packages.Config{Context: ctx, Dir: query.Dir, Env: append(os.Environ(), cfg.Env...)}
		if outsideGoWork(query.Dir) {
			config.Env = append(config.Env, "GOWORK=off")
		}
		configure(config)
		environments[i] = readGoEnv(config)
		// That mode updates go.mod and go.sum. To pass -mod=readonly always would turn a vendor folder off.
		if strings.Contains(environments[i].GOFLAGS, "-mod=mod") {
			config.BuildFlags = append(config.BuildFlags, "-mod=readonly")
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
	return &listing{roots: roots, sizes: types.SizesFor("gc", environments[0].GOARCH)}, nil
}

// goEnv is some settings of the go command, which come from the environment or from go env -w.
type goEnv struct{ GOFLAGS, GOARCH string }

func readGoEnv(config *packages.Config) (env goEnv) {
	cmd := exec.CommandContext(config.Context, "go", "env", "-json", "GOFLAGS", "GOARCH")
	cmd.Dir, cmd.Env = config.Dir, config.Env
	// go list reports whatever is wrong with the go command.
	out, _ := cmd.Output()
	_ = json.Unmarshal(out, &env)
	return env
}
