package kustomize

import (
	"cmp"
	"encoding/gob"
	"errors"
	"log"
	"net/http"
	"os"
	"runtime/debug"
	"runtime/metrics"
	"strings"
	"time"

	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/filesys"

	"github.com/crdlint/crdlint/internal/base/safefile"
	"github.com/crdlint/crdlint/internal/input/yamldoc"
	"github.com/crdlint/crdlint/internal/report"
)

// This file is the child process.

// childVariable is set in the environment of the child process.
const childVariable = "CRDLINT_KUSTOMIZE_CHILD"

// maxHeap stops what the limits on files do not, such as aliases inside an inline patch.
const maxHeap = 2 << 30

//nolint:gochecknoinits // Any binary that can call Build must also be able to be its child. That includes test binaries.
func init() {
	if os.Getenv(childVariable) == "" {
		return
	}
	log.SetFlags(0)
	// Kustomize makes much garbage. Collecting it less often saves time, but garbage must not count towards maxHeap.
	debug.SetGCPercent(300)
	debug.SetMemoryLimit(maxHeap / 2)
	go exitAboveMaxHeap()

	var in request
	if err := gob.NewDecoder(os.Stdin).Decode(&in); err != nil {
		log.Fatal(err)
	}
	out := os.Stdout
	os.Stdout = os.Stderr // nothing that kustomize prints may get into the response
	if err := gob.NewEncoder(out).Encode(build(in)); err != nil {
		log.Fatal(err)
	}
	os.Exit(0)
}

func exitAboveMaxHeap() {
	heap := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}
	for range time.Tick(20 * time.Millisecond) {
		if metrics.Read(heap); heap[0].Value.Uint64() > maxHeap {
			log.Fatal("it needs over 2 GiB of memory; look for aliases that expand to too much, or for a base that is included very often")
		}
	}
}

func build(in request) response {
	inputs := &inputs{FileSystem: filesys.MakeFsOnDisk(), overlay: in.Overlay}
	http.DefaultTransport = inputs

	options := krusty.MakeDefaultOptions()
	options.LoadRestrictions = types.LoadRestrictionsNone // which many projects' own commands ask for
	resources, err := krusty.MakeKustomizer(options).Run(inputs, in.Dir)
	var text []byte
	if err == nil {
		text, err = resources.AsYaml()
	}
	switch {
	case inputs.refusal != nil:
		return response{Err: inputs.refusal} // kustomize takes a failed read for a missing file
	case err != nil:
		return response{Err: inputs.explain(in.Dir, err)}
	}
	built := Built{YAML: append(text, '\n'), Read: map[string]bool{}}
	for _, file := range inputs.read {
		built.Read[file.name] = true
	}
	return response{Built: built}
}

// inputs is all that kustomize can get at: it is both its file system and its HTTP transport. It records what kustomize
// asks for, since kustomize's own errors seldom name a file, and never a line of it.
type inputs struct {
	filesys.FileSystem
	overlay map[string][]byte

	// read holds the files in the order in which they were read.
	read []inputFile
	// unread is the last path that could not be read or entered, unless a file has been read since.
	unread string
	// refusal is the first thing that was withheld.
	refusal *Error
}

type inputFile struct {
	name    string
	content []byte
}

func (in *inputs) ReadFile(name string) ([]byte, error) {
	content, err := readWithinLimits(name)
	if refusal, ok := errors.AsType[*Error](err); ok {
		in.refusal = cmp.Or(in.refusal, refusal)
	}
	if err != nil {
		if !IsFileName(name) { // kustomize tries each of those names in each folder
			in.unread = name
		}
		return nil, err
	}
	if replaced := in.overlay[name]; replaced != nil {
		content = replaced
	}
	in.read, in.unread = append(in.read, inputFile{name, content}), ""
	return content, nil
}

// CleanedAbs is how kustomize enters a folder.
func (in *inputs) CleanedAbs(path string) (filesys.ConfirmedDir, string, error) {
	dir, file, err := in.FileSystem.CleanedAbs(path)
	if err != nil {
		in.unread = path
	}
	return dir, file, err
}

func (in *inputs) RoundTrip(r *http.Request) (*http.Response, error) {
	address := r.URL.String()
	at, _ := in.lastMention(func(word string) bool { return strings.EqualFold(word, address) })
	in.refusal = cmp.Or(in.refusal, &Error{At: at, Problem: r.URL.Redacted() + " is no local file, and crdlint fetches nothing"})
	return nil, in.refusal
}

// readWithinLimits returns an *Error for a file that is over one of the limits on manifests.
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
	if fault := file.OverLimit(); fault != nil {
		return nil, &Error{At: fault.At, Problem: fault.Message, OverLimit: true}
	}
	return file.Raw, nil
}
