package main

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/crdlint/crdlint/internal/rules/catalog"
	"github.com/crdlint/crdlint/internal/testkit"
)

var (
	fencedBlock   = regexp.MustCompile("(?ms)^```(\\w+)(?: title=\"([^\"]+)\")?\n(.*?)^```$")
	settingsStart = regexp.MustCompile(`\A(?:version: 1\n[^b]|(?:packages|houseRules|acceptedBreaks|deepCopy):)`)
	testOfExample = regexp.MustCompile(`\Aversion: 1\nbase:.*\n  apiVersion: storage\.example\.com/`)
	goRun         = regexp.MustCompile(`(?m)^go run \./cmd/(crdlint .*)`)
	link          = regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]*))?\)`)
	ruleName      = regexp.MustCompile("`([a-z]+(?:-[a-z]+)+)`")
)

// pages returns the paths of the manual's pages, relative to the top of the repository.
func pages(t *testing.T) []string {
	t.Helper()
	names, err := fs.Glob(os.DirFS(testkit.RepoPath(".")), "docs/*/*.md")
	if err != nil || len(names) == 0 {
		t.Fatalf("found no pages: %v", err)
	}
	return append(names, "README.md", "examples/backup/README.md")
}

// TestDocs does what each page says, from top to bottom, and compares what the commands print with the page.
// docs/development/contributing.md lists the kinds of block that it acts on.
func TestDocs(t *testing.T) {
	t.Parallel()
	if _, err := exec.LookPath("git"); err != nil {
		t.Skip("some of the commands need git")
	}
	for _, name := range pages(t) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir := repositoryFor(t, name)
			page := fencedBlock.ReplaceAllStringFunc(string(testkit.Read(t, testkit.RepoPath(name))), func(block string) string {
				match := fencedBlock.FindStringSubmatch(block)
				language, file, text := match[1], match[2], match[3]
				if language == "console" {
					return "```console\n" + transcript(t, dir, text) + "```"
				}
				followBlock(t, dir, language, file, text)
				return block
			})
			testkit.Golden(t, name, []byte(page))
		})
	}
}

// repositoryFor makes the git repository in which a page's commands run.
func repositoryFor(t *testing.T, page string) string {
	t.Helper()
	dir := t.TempDir()
	from, to := "examples/backup", dir
	if page == "README.md" {
		from, to = "examples", filepath.Join(dir, "examples")
		for _, file := range []string{"go.mod", "go.sum", ".crdlint.yaml"} {
			testkit.Write(t, filepath.Join(dir, file), testkit.Read(t, testkit.RepoPath(file)))
		}
	}
	if err := os.CopyFS(to, os.DirFS(testkit.RepoPath(from))); err != nil {
		t.Fatal(err)
	}
	testkit.Run(t, dir, "sh", "-c", `git init -q && git config user.name test && git config user.email test@example.com &&
		git config commit.gpgSign false && git config tag.gpgSign false && git add -A && git commit -qm Example`)
	return dir
}

// transcript runs the commands of a console block, and returns each with its output.
func transcript(t *testing.T, dir, block string) string {
	t.Helper()
	var text strings.Builder
	for line := range strings.Lines(block) {
		if command, ok := strings.CutPrefix(line, "$ "); ok {
			text.WriteString(line + shell(t, dir, command))
		}
	}
	return text.String()
}

func followBlock(t *testing.T, dir, language, file, text string) {
	t.Helper()
	switch {
	case file != "" && language == "diff":
		for hunk := range strings.SplitSeq(text, "@@\n") {
			applyHunk(t, filepath.Join(dir, file), hunk)
		}
	case file != "":
		testkit.Write(t, filepath.Join(dir, file), []byte(text))
	case language == "sh":
		for _, match := range goRun.FindAllStringSubmatch(text, -1) {
			testkit.Run(t, dir, "sh", "-c", match[1])
		}
	case language == "yaml" && settingsStart.MatchString(text):
		testkit.Write(t, filepath.Join(dir, "shown.yaml"), []byte(text))
		shell(t, dir, "crdlint --config shown.yaml ./api/...")
	case language == "yaml" && testOfExample.MatchString(text):
		testkit.Write(t, filepath.Join(dir, "shown.yaml"), []byte(text))
		testkit.Run(t, dir, "crdlint", "test", "shown.yaml")
	}
}

// applyHunk edits a file as a hunk with no line numbers says. Its old lines must be in the file exactly once.
func applyHunk(t *testing.T, path, hunk string) {
	t.Helper()
	var before, after string
	for line := range strings.Lines(hunk) {
		if line == "\n" {
			line = " \n"
		}
		if line[0] != '+' {
			before += line[1:]
		}
		if line[0] != '-' {
			after += line[1:]
		}
	}
	text := string(testkit.Read(t, path))
	if count := strings.Count(text, before); count != 1 {
		t.Fatalf("%s has these lines %d times:\n%s", path, count, before)
	}
	testkit.Write(t, path, []byte(strings.Replace(text, before, after, 1)))
}

func shell(t *testing.T, dir, command string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "sh", "-c", command)
	cmd.Dir = dir
	out, err := cmd.CombinedOutput()
	if status := cmd.ProcessState.ExitCode(); status != 0 && status != 1 {
		t.Fatalf("%s: %v\n%s", command, err, out)
	}
	return string(out)
}

func TestLinksLeadSomewhere(t *testing.T) {
	t.Parallel()
	// GitHub makes an anchor of a heading in this way.
	toAnchor := strings.NewReplacer(" ", "-", ",", "", "'", "", ".", "", "`", "", "/", "")
	for _, name := range pages(t) {
		for _, match := range link.FindAllStringSubmatch(string(testkit.Read(t, testkit.RepoPath(name))), -1) {
			target := testkit.RepoPath(name)
			if match[1] != "" {
				target = filepath.Join(filepath.Dir(target), match[1])
			}
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s: %s leads to no file", name, match[0])
			} else if match[2] != "" && !strings.Contains(toAnchor.Replace(strings.ToLower(string(testkit.Read(t, target)))), "#-"+match[2]+"\n") {
				t.Errorf("%s: %s leads to no heading", name, match[0])
			}
		}
	}
}

func TestREADMEListsEveryPage(t *testing.T) {
	t.Parallel()
	readme := string(testkit.Read(t, testkit.RepoPath("README.md")))
	for _, name := range pages(t) {
		if name != "README.md" && !strings.Contains(readme, "]("+name+")") {
			t.Errorf("the README has no link to %s", name)
		}
	}
}

func TestComparisonNamesRealRules(t *testing.T) {
	t.Parallel()
	for _, match := range ruleName.FindAllStringSubmatch(string(testkit.Read(t, testkit.RepoPath("docs/reference/other-tools.md"))), -1) {
		if len(catalog.All().Select(match[1])) == 0 {
			t.Errorf("there is no rule %s", match[1])
		}
	}
}
