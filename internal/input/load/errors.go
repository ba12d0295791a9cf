package load

import (
	"errors"
	"fmt"
	"go/token"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/tools/go/packages"

	"github.com/crdlint/crdlint/internal/base/safefile"
)

// These errors mean that no package at all can be loaded.
var (
	ErrNoModule    = errors.New("no go.mod")
	ErrNoToolchain = errors.New("the go command is not on PATH, and crdlint needs it to find packages; install Go from https://go.dev/dl")
)

// FileError is an error at a position in a Go file that prevents the packages from loading.
type FileError struct {
	At      token.Position
	Problem string
	// FromGoList means that go list reported the error. The cause may then be in the module, such as a dependency that
	// go.mod lacks, and not in the file.
	FromGoList bool
}

func (e *FileError) Error() string { return fmt.Sprintf("%s: %s", e.At, e.Problem) }

// ErrorWithAdvice is an error whose message goes on to tell the user which files to change. That advice is useless for the files
// of an old commit, so Problem has the message without it.
type ErrorWithAdvice struct {
	Problem string

	whole error
}

func (e *ErrorWithAdvice) Error() string { return e.whole.Error() }

func (e *ErrorWithAdvice) Unwrap() error { return e.whole }

func withAdvice(problem error, advice string) error {
	return &ErrorWithAdvice{problem.Error(), fmt.Errorf("%w; %s", problem, advice)}
}

// goCommandError returns the error for a failed run of the go command, without the text that go/packages adds to it.
func goCommandError(dir string, err error) error {
	text := err.Error()
	if _, stderr, ok := strings.Cut(text, "stderr: "); ok {
		text = stderr
	}
	problem := fmt.Sprintf("cannot list the packages in %s: %s", dir, strings.TrimSpace(text))
	return &ErrorWithAdvice{problem, errors.New(problem + "\nrun go list ./... there, and fix what it reports")}
}

// collectErrors records the first error that go list reported for each package, including dependencies.
func (l listing) collectErrors(into map[*packages.Package]error) {
	for pkg := range packages.Postorder(l.roots) {
		if i := slices.IndexFunc(pkg.Errors, func(err packages.Error) bool {
			return err.Kind == packages.ListError || err.Kind == packages.UnknownError
		}); i >= 0 {
			into[pkg] = l.packageError(pkg, pkg.Errors[i])
		}
	}
}

var failedDownload = regexp.MustCompile(`module lookup disabled|dial tcp|Get "http|reading https?:|i/o timeout`)

func (l listing) packageError(pkg *packages.Package, err packages.Error) error {
	message, _, _ := strings.Cut(err.Msg, "; to add")
	message = strings.Join(strings.Fields(message), " ")
	missing := pkg.Dir == "" || len(pkg.GoFiles) == 0 && len(pkg.IgnoredFiles) == 0
	named := slices.Contains(l.roots, pkg)
	advice := ""
	switch excluded := strings.Contains(message, "build constraints exclude"); {
	case excluded && isAllGenerated(pkg):
		message += "; like controller-gen, crdlint sets the tag " + generatorTag + ", which hides generated files; " +
			"add a doc.go with no build tag to that package, or name only the API's packages"
	case excluded:
		message += "; pass the build tags with --tags"
	case named && missing && !strings.Contains(message, "go.sum"):
		return &NoMatchError{Pattern: pkg.ID, Why: message}
	case missing && failedDownload.MatchString(message) && !strings.Contains(message, "cannot find module providing"):
		message = fmt.Sprintf("cannot download the dependency %s: %s; check the network and GOPROXY, then run go mod download", pkg.ID, message)
	case missing && nearestFolderWith(l.dir, filepath.Join("vendor", "modules.txt")) != "":
		message, advice = fmt.Sprintf("cannot find the dependency %s: %s", pkg.ID, message), "; run go mod tidy and go mod vendor"
	case missing:
		message, advice = fmt.Sprintf("cannot find the dependency %s: %s", pkg.ID, message), "; run go mod tidy"
	case strings.Contains(filepath.Base(err.Pos), "zz_generated."):
		advice = "; delete that generated file, and generate it again"
	default:
		advice = "; fix it so that go list accepts the package"
	}
	whole := l.errorAt(err.Pos, fmt.Sprintf("%s%s (the module is in %s)", message, advice, l.dir))
	if advice == "" {
		return whole
	}
	return &ErrorWithAdvice{l.errorAt(err.Pos, message).Error(), whole}
}

// errorAt returns an error at a position that go list has printed, which may be "".
func (l listing) errorAt(position, message string) error {
	if position == "" {
		return errors.New(message)
	}
	at := token.Position{Filename: position}
	if match := lineAndColumn.FindStringSubmatch(position); match != nil {
		at.Filename = match[1]
		at.Line, _ = strconv.Atoi(match[2]) // the pattern matches only digits; a missing column becomes 0
		at.Column, _ = strconv.Atoi(match[3])
	}
	at.Filename = safefile.AbsolutePath(l.dir, at.Filename) // go list prints it relative to the module's folder
	return &FileError{At: at, Problem: message, FromGoList: true}
}

var lineAndColumn = regexp.MustCompile(`^(.*?):(\d+)(?::(\d+))?$`)

// isAllGenerated reports whether every Go file in a package's folder is excluded by controller-gen's build tag.
func isAllGenerated(pkg *packages.Package) bool {
	sources := sourcesIn(pkg.Dir, nil)
	return sources != nil && !slices.ContainsFunc(sources, func(source Source) bool { return !source.ContainsAny("!" + generatorTag) })
}
