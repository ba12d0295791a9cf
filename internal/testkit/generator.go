package testkit

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"golang.org/x/tools/txtar"
)

// OperatorWithAllMarkers returns the files of a project that gives work to each of controller-gen's generators. Its header for
// Go files is hack/header.go.txt.
func OperatorWithAllMarkers(tb testing.TB) []txtar.File {
	tb.Helper()
	return txtar.Parse(Read(tb, RepoPath("testdata/all-markers.txtar"))).Files
}

// StandIn is a shell script in the place of an installed release of controller-gen. Building a real older release takes a
// minute and needs the network, so only the end-to-end tests do that.
type StandIn struct{ log string }

// InstallStandIn puts a stand-in for a release into crdlint's cache folder. The script has the generator's arguments, the
// binary of the built-in release in $real, and the folder for the output in $out. It skips the test if there is no shell.
func InstallStandIn(tb testing.TB, cacheDir, release, script string) StandIn {
	tb.Helper()
	if runtime.GOOS == "windows" {
		tb.Skip("the stand-in for controller-gen is a shell script")
	}
	s := StandIn{log: filepath.Join(tb.TempDir(), "runs")}
	const head = "#!/bin/sh\n[ \"$1\" = --version ] && exit\necho >>'%s'\nreal='%s'\nout=${2#*\\\"}\nout=${out%%\\\"}\n"
	source := filepath.Join(tb.TempDir(), "script")
	Write(tb, source, fmt.Appendf(nil, head+"%s\n", s.log, ControllerGen(tb), script))
	// Another process writes the executable. If this one did, a child that a parallel test starts could inherit the open file,
	// and Linux refuses to run a file that is open for writing.
	home := filepath.Join(cacheDir, "controller-gen", release)
	Run(tb, ".", "mkdir", "-p", home)
	Run(tb, ".", "install", source, filepath.Join(home, "controller-gen"))
	return s
}

// Runs returns how often the stand-in has been run as a generator.
func (s StandIn) Runs(tb testing.TB) int {
	tb.Helper()
	log, err := os.ReadFile(s.log)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		tb.Fatal(err)
	}
	return bytes.Count(log, []byte("\n"))
}
