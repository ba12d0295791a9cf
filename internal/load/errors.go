package load

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/tools/go/packages"
)

// The errors for a place where no package can be loaded.
var (
	ErrNoModule    = errors.New("no go.mod")
	ErrNoToolchain = errors.New("the go command is not on PATH, and crdlint needs it to find packages; install Go from https://go.dev/dl")
)

// describeGoFailure trims go/packages' wrapping from a failed run of the go command.
func describeGoFailure(dir string, err error) error {
	text := err.Error()
	if _, stderr, ok := strings.Cut(text, "stderr: "); ok {
		text = stderr
	}
	return fmt.Errorf("cannot list the packages in %s: %s\nrun go list ./... there, and mend what it reports", dir, strings.TrimSpace(text))
}

// firstListError returns the first thing that go list found wrong with the packages or their dependencies.
func firstListError(roots []*packages.Package) error {
	for pkg := range packages.Postorder(roots) {
		for _, err := range pkg.Errors {
			if err.Kind == packages.ListError || err.Kind == packages.UnknownError {
				return describeListError(pkg, err, slices.Contains(roots, pkg))
			}
		}
	}
	return nil
}

func describeListError(pkg *packages.Package, err packages.Error, named bool) error {
	message, _, _ := strings.Cut(err.Msg, "; to add")
	message = strings.Join(strings.Fields(message), " ")
	missing := pkg.Dir == "" || len(pkg.GoFiles) == 0 && len(pkg.IgnoredFiles) == 0
	switch {
	case strings.Contains(message, "build constraints exclude"):
		message += "; pass the build tags with --tags"
	case named && missing && !strings.Contains(message, "go.sum"):
		return &NoMatchError{Pattern: pkg.ID, Why: message}
	case missing:
		message = fmt.Sprintf("cannot find the dependency %s: %s; run go mod tidy, and go mod vendor if the project has a vendor folder", pkg.ID, message)
	default:
		message += "; mend it so that go list accepts the package"
	}
	if err.Pos != "" {
		message = err.Pos + ": " + message
	}
	return errors.New(message)
}
