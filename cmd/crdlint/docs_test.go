package main

import (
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
	consoleBlock  = regexp.MustCompile("(?s)```console\n(.*?)```")
	settingsBlock = regexp.MustCompile("(?s)```yaml\n((?:version: 1\n[^b]|packages:|houseRules:).*?)```")
	testBlock     = regexp.MustCompile("(?s)```yaml\n(version: 1\nbase: +#.*?)```")
	goRun         = regexp.MustCompile(`(?m)^go run \./cmd/(crdlint .*)`)
	link          = regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]*))?\)`)
	ruleName      = regexp.MustCompile("`([a-z]+(?:-[a-z]+)+)`")
)

func pages(t *testing.T) []string {
	t.Helper()
	paths, err := filepath.Glob(testkit.RepoPath("docs/*.md"))
	if err != nil {
		t.Fatal(err)
	}
	names := []string{"README.md"}
	for _, path := range paths {
		names = append(names, "docs/"+filepath.Base(path))
	}
	return names
}

// TestDocs runs each page's commands, in order, in a copy of the examples, and compares what they print with the page.
func TestDocs(t *testing.T) {
	t.Parallel()
	if _, err := exec.LookPath("git"); err != nil {
		t.Skip("some of the commands need git")
	}
	for _, name := range pages(t) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			page, dir := string(testkit.Read(t, testkit.RepoPath(name))), copyOfExamples(t)
			for _, match := range goRun.FindAllStringSubmatch(page, -1) {
				testkit.Run(t, dir, "sh", "-c", match[1])
			}
			testkit.Golden(t, name, []byte(consoleBlock.ReplaceAllStringFunc(page, func(block string) string {
				var transcript []string
				for line := range strings.Lines(block) {
					if command, ok := strings.CutPrefix(line, "$ "); ok {
						transcript = append(transcript, line, shell(t, dir, command))
					}
				}
				return "```console\n" + strings.Join(transcript, "") + "```"
			})))
			for _, match := range settingsBlock.FindAllStringSubmatch(page, -1) {
				testkit.Write(t, filepath.Join(dir, "shown.yaml"), []byte(match[1]))
				shell(t, dir, "crdlint --config shown.yaml ./examples/backup/...")
			}
			for _, match := range testBlock.FindAllStringSubmatch(page, -1) {
				testkit.Write(t, filepath.Join(dir, "shown.yaml"), []byte(match[1]))
				testkit.Run(t, dir, "crdlint", "test", "shown.yaml")
			}
		})
	}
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

func copyOfExamples(t *testing.T) string {
	t.Helper()
	dir := t.TempDir()
	for _, folder := range []string{"examples", "hack", "testdata/migrate"} {
		if err := os.CopyFS(filepath.Join(dir, folder), os.DirFS(testkit.RepoPath(folder))); err != nil {
			t.Fatal(err)
		}
	}
	for _, file := range []string{"go.mod", "go.sum", ".crdlint.yaml"} {
		testkit.Write(t, filepath.Join(dir, file), testkit.Read(t, testkit.RepoPath(file)))
	}
	testkit.Run(t, dir, "sh", "-c", "git init -q && git add -A && git -c user.name=test -c user.email=test@example.com -c commit.gpgSign=false commit -qm examples")
	return dir
}

func TestLinksLeadSomewhere(t *testing.T) {
	t.Parallel()
	for _, name := range pages(t) {
		for _, match := range link.FindAllStringSubmatch(string(testkit.Read(t, testkit.RepoPath(name))), -1) {
			target := testkit.RepoPath(name)
			if match[1] != "" {
				target = filepath.Join(filepath.Dir(target), match[1])
			}
			// GitHub makes an anchor of a heading in this way.
			headings := strings.NewReplacer(" ", "-", ",", "", "'", "").Replace(strings.ToLower(string(testkit.Read(t, target))))
			if match[2] != "" && !strings.Contains(headings, "#-"+match[2]+"\n") {
				t.Errorf("%s: %s leads to no heading", name, match[0])
			}
		}
	}
}

func TestComparisonNamesRealRules(t *testing.T) {
	t.Parallel()
	for _, match := range ruleName.FindAllStringSubmatch(string(testkit.Read(t, testkit.RepoPath("docs/comparison.md"))), -1) {
		if len(catalog.All().Select(match[1])) == 0 {
			t.Errorf("there is no rule %s", match[1])
		}
	}
}
