package main

import (
	"encoding/json"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/crdlint/crdlint/internal/testkit"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"crdlint": main})
}

// TestScripts runs the command as users do. Each script starts in a module that has the Kubernetes API packages.
// A file NAME.frag in it is completed to NAME.go by testkit.CompleteFragmentFile.
func TestScripts(t *testing.T) {
	t.Parallel()
	// Scripts send hangups. Under nohup their programs would inherit an ignored signal, but not a handled one.
	if signal.Ignored(syscall.SIGHUP) {
		signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP)
	}
	var goEnv map[string]string
	settings := testkit.Run(t, ".", "go", "env", "-json", "GOMODCACHE", "GOCACHE", "GOPROXY", "GOSUMDB", "GONOSUMDB", "GOFLAGS")
	if err := json.Unmarshal([]byte(settings), &goEnv); err != nil {
		t.Fatal(err)
	}
	// With the dependencies in the cache, no script needs the network.
	testkit.Run(t, testkit.RepoPath("testdata/module"), "go", "mod", "download")
	controllerGen := testkit.ControllerGen(t)
	testscript.Run(t, testscript.Params{
		Dir: testkit.RepoPath("testdata/script"), UpdateScripts: testkit.IsUpdatingGolden(),
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"exits": exits, "replace": replace},
		Setup: func(env *testscript.Env) error {
			for name, value := range goEnv {
				env.Setenv(name, value)
			}
			env.Setenv("GOPROXY", "off")
			env.Setenv("XDG_CACHE_HOME", t.TempDir())
			env.Setenv("CONTROLLER_GEN", controllerGen)
			env.Setenv("REPO", testkit.RepoPath("."))
			for _, role := range []string{"AUTHOR", "COMMITTER"} {
				env.Setenv("GIT_"+role+"_NAME", "test")
				env.Setenv("GIT_"+role+"_EMAIL", "test@example.com")
			}
			testkit.WriteModule(t, env.WorkDir, nil)
			return filepath.WalkDir(env.WorkDir, func(path string, _ os.DirEntry, err error) error {
				if stem, ok := strings.CutSuffix(path, ".frag"); ok {
					testkit.Write(t, stem+".go", testkit.CompleteFragmentFile(string(testkit.Read(t, path)), filepath.Base(filepath.Dir(path))))
				}
				return err
			})
		},
	})
}

// exits runs a program and checks its exit status: exits 1 crdlint ./...
func exits(ts *testscript.TestScript, _ bool, args []string) {
	status := "0"
	if err := ts.Exec(args[1], args[2:]...); err != nil {
		status = strings.TrimPrefix(err.Error(), "exit status ")
	}
	if status != args[0] {
		ts.Fatalf("want exit status %s, got %s", args[0], status)
	}
}

// replace edits a file, and reads \n as a line feed: replace FILE OLD NEW
func replace(ts *testscript.TestScript, _ bool, args []string) {
	unescape := strings.NewReplacer(`\n`, "\n", `\r`, "\r", `\t`, "\t", `\e`, "\x1b")
	content, old := ts.ReadFile(args[0]), unescape.Replace(args[1])
	if !strings.Contains(content, old) {
		ts.Fatalf("%s has no %q", args[0], old)
	}
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), []byte(strings.ReplaceAll(content, old, unescape.Replace(args[2]))), 0o666))
}
