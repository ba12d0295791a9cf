package kustomize

import (
	"cmp"
	"errors"
	"net/http"
	"os"
	"strings"

	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/filesys"

	"github.com/crdlint/crdlint/internal/base/child"
	"github.com/crdlint/crdlint/internal/base/safefile"
	"github.com/crdlint/crdlint/internal/input/yamldoc"
	"github.com/crdlint/crdlint/internal/report"
)

// This file holds the code that runs in the child process that Build starts.

func buildJob() child.Job[request, response] {
	return child.Job[request, response]{
		Name: "kustomize", Do: build,
		// This catches what the limits on each file cannot, such as aliases inside an inline patch.
		MaxHeap: 2 << 30, OverMaxHeap: "it needs over 2 GiB of memory; look for aliases that expand to too much, or for a base that is included very often",
	}
}

//nolint:gochecknoinits // Any binary that can call Build must also be able to be its child. That includes test binaries.
func init() { buildJob().Serve() }

func build(in request) response {
	inputs := &recordingFS{FileSystem: filesys.MakeFsOnDisk(), overlay: in.Overlay}
	http.DefaultTransport = inputs

	options := krusty.MakeDefaultOptions()
	// Allow files outside the kustomization's folder, as the build commands of many projects do.
	options.LoadRestrictions = types.LoadRestrictionsNone
	resources, err := krusty.MakeKustomizer(options).Run(inputs, in.Dir)
	var text []byte
	if err == nil {
		text, err = resources.AsYaml()
	}
	switch {
	case inputs.refusal != nil:
		// Kustomize treats any failed read as a missing file, so its own error would be misleading.
		return response{Err: inputs.refusal}
	case err != nil:
		return response{Err: inputs.locateBuildError(in.Dir, err)}
	}
	built := Built{YAML: append(text, '\n'), Read: map[string]bool{}}
	for _, file := range inputs.read {
		built.Read[file.name] = true
	}
	return response{Built: built}
}

// recordingFS is kustomize's only access to the outside: it serves as both its file system and its HTTP transport. It records
// what kustomize reads, because kustomize's own errors seldom name a file, and never a line.
type recordingFS struct {
	filesys.FileSystem
	overlay map[string][]byte

	// read holds the files in the order in which they were read.
	read []inputFile
	// failedPath is the last file or folder that could not be opened. It is cleared when a file is read successfully.
	failedPath string
	// refusal is the error for the first request that was denied: a URL, or a file that is over a limit.
	refusal *Error
}

type inputFile struct {
	name    string
	content []byte
}

func (in *recordingFS) ReadFile(name string) ([]byte, error) {
	content, err := readWithinLimits(name)
	if refusal, ok := errors.AsType[*Error](err); ok {
		in.refusal = cmp.Or(in.refusal, refusal)
	}
	if err != nil {
		// Kustomize tries every kustomization file name in every folder, so a failure on one of those is normal.
		if !IsFileName(name) {
			in.failedPath = name
		}
		return nil, err
	}
	if replaced := in.overlay[name]; replaced != nil {
		content = replaced
	}
	in.read, in.failedPath = append(in.read, inputFile{name, content}), ""
	return content, nil
}

// CleanedAbs records a path that cannot be resolved. Kustomize calls this method whenever it enters a folder.
func (in *recordingFS) CleanedAbs(path string) (filesys.ConfirmedDir, string, error) {
	dir, file, err := in.FileSystem.CleanedAbs(path)
	if err != nil {
		in.failedPath = path
	}
	return dir, file, err
}

// RoundTrip rejects every HTTP request, and records the line that names the URL.
func (in *recordingFS) RoundTrip(r *http.Request) (*http.Response, error) {
	address := r.URL.String()
	at, _ := in.lastMention(func(word string) bool { return strings.EqualFold(word, address) })
	in.refusal = cmp.Or(in.refusal, &Error{At: at, Problem: r.URL.Redacted() + " is no local file, and crdlint fetches nothing"})
	return nil, in.refusal
}

// readWithinLimits reads a file. It returns an *Error for a pipe, a device, or a file that exceeds yamldoc's limits.
func readWithinLimits(name string) ([]byte, error) {
	start := report.Position{File: name, Line: 1, Column: 1}
	if info, err := os.Stat(name); err == nil && !info.IsDir() && !info.Mode().IsRegular() && safefile.RealPath(name) != os.DevNull {
		return nil, &Error{At: start, Problem: "it is a pipe or a device", OverLimit: true}
	}
	file, err := yamldoc.ReadFile(name)
	if errors.Is(err, yamldoc.ErrTooLarge) {
		return nil, &Error{At: start, Problem: err.Error(), OverLimit: true}
	} else if err != nil {
		return nil, err
	}
	if problem := file.CheckLimits(); problem != nil {
		return nil, &Error{At: problem.At, Problem: problem.Message, OverLimit: true}
	}
	return file.Raw, nil
}
