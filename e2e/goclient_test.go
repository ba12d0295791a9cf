//go:build e2e

package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/bmatcuk/doublestar/v4"
	"golang.org/x/tools/txtar"

	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/simulate/apiserver"
	"github.com/crdlint/crdlint/internal/testkit"
)

// built is many small APIs in one module: their findings, their CRDs on a real server, and their Go types in a
// program that runs.
type built struct {
	*server
	// module is the folder of the Go module.
	module string
	// findings and definitions are by the API's folder.
	findings    map[string][]report.Finding
	definitions map[string][]*apiserver.CRD

	requests *json.Encoder
	replies  *json.Decoder
}

// build leaves out the APIs that do not compile or install. Each gets its folder's name in front of its group.
func build(t *testing.T, apis map[string][]txtar.File, flags ...string) *built {
	t.Helper()
	const module = "example.com/widgets/"
	var files []txtar.File
	for folder, sources := range apis {
		for _, file := range sources {
			data := bytes.ReplaceAll(file.Data, []byte(module), []byte(module+folder+"/"))
			files = append(files, txtar.File{Name: folder + "/" + file.Name, Data: bytes.ReplaceAll(data, []byte("+groupName="), []byte("+groupName="+folder+"."))})
		}
	}
	dir := testkit.TempModule(t, files)
	drop := func(path string) {
		folder, _, _ := strings.Cut(path, "/")
		check(t, os.RemoveAll(filepath.Join(dir, folder)))
	}
	for line := range strings.Lines(run(t, dir, "go", "build", "-trimpath", "./...").stderr) {
		if pkg, ok := strings.CutPrefix(line, "# "+module); ok {
			drop(pkg)
		}
	}
	b := &built{server: startServer(t), module: dir, findings: map[string][]report.Finding{}, definitions: map[string][]*apiserver.CRD{}}
	flags = append(flags, "--format", "json", "--kube-version", b.version, "--crd-options", "maxDescLen=0", "--enable", "hardening")
	for _, f := range crdlint(t, dir, flags...).findings(t) {
		if f.Severity == report.Error {
			t.Logf("left out: %s:%d: %s", f.File, f.Line, f.Message)
			drop(f.File)
		}
	}
	crds := t.TempDir()
	for _, f := range crdlint(t, dir, append([]string{"generate", "-o", crds}, flags...)...).want(t, 0).findings(t) {
		folder, _, _ := strings.Cut(f.File, "/")
		b.findings[folder] = append(b.findings[folder], f)
	}
	written, err := filepath.Glob(filepath.Join(crds, "*.yaml"))
	check(t, err)
	for _, file := range written {
		folder, _, _ := strings.Cut(filepath.Base(file), ".")
		b.definitions[folder] = append(b.definitions[folder], b.create(t, file))
	}
	b.startClient(t, dir, module)
	for _, definitions := range b.definitions {
		for _, definition := range definitions {
			b.awaitServed(t, definition)
		}
	}
	return b
}

// clientSource decodes as a Kubernetes client does, and encodes again.
const clientSource = `
func main() {
	for in, out := json.NewDecoder(os.Stdin), json.NewEncoder(os.Stdout); ; {
		var raw json.RawMessage
		var header struct{ APIVersion, Kind string }
		if in.Decode(&raw) != nil || json.Unmarshal(raw, &header) != nil {
			return
		}
		object := kinds[header.APIVersion+" "+header.Kind]()
		if err := utiljson.Unmarshal(raw, object); err != nil {
			out.Encode(map[string]any{"error": err.Error()})
		} else {
			out.Encode(map[string]any{"object": object})
		}
	}
}`

func (b *built) startClient(t *testing.T, dir, module string) {
	t.Helper()
	imports, kinds := "", ""
	for _, folder := range slices.Sorted(maps.Keys(b.definitions)) {
		for _, definition := range b.definitions[folder] {
			for _, version := range definition.Spec.Versions {
				found, err := doublestar.Glob(os.DirFS(dir), folder+"/**/"+version.Name)
				check(t, err)
				if len(found) == 1 {
					alias := fmt.Sprint("p", len(imports))
					imports += fmt.Sprintf("import %s %q\n", alias, module+found[0])
					kinds += fmt.Sprintf("%q: func() any { return &%s.%s{} },\n", definition.Spec.Group+"/"+version.Name+" "+definition.Spec.Names.Kind, alias, definition.Spec.Names.Kind)
				}
			}
		}
	}
	testkit.Write(t, filepath.Join(dir, "main.go"), []byte("package main\nimport (\"encoding/json\"; \"os\"; utiljson \"k8s.io/apimachinery/pkg/util/json\")\n"+
		imports+"var kinds = map[string]func() any{\n"+kinds+"}\n"+clientSource))
	testkit.Run(t, dir, "go", "build", "-trimpath", "-o", "client", ".")
	cmd := exec.CommandContext(t.Context(), filepath.Join(dir, "client"))
	in, err := cmd.StdinPipe()
	check(t, err)
	out, err := cmd.StdoutPipe()
	check(t, err)
	cmd.Stderr = os.Stderr
	check(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() }) // it was killed
	b.requests, b.replies = json.NewEncoder(in), json.NewDecoder(out)
}

// throughGo returns what the real types write for an object, or why they cannot read it.
func (b *built) throughGo(t *testing.T, object apiserver.Object) (written apiserver.Object, failure string) {
	t.Helper()
	check(t, b.requests.Encode(object))
	var reply struct {
		Object json.RawMessage
		Error  string
	}
	check(t, b.replies.Decode(&reply))
	if reply.Error != "" {
		return nil, reply.Error
	}
	return decodeObject(t, reply.Object), ""
}

// collectionOf returns where the server keeps an API's objects of a kind and version.
func (b *built) collectionOf(t *testing.T, folder string, object apiserver.Object) (path string, hasStatus bool) {
	t.Helper()
	for _, definition := range b.definitions[folder] {
		for i, version := range definition.Spec.Versions {
			if object["apiVersion"] == definition.Spec.Group+"/"+version.Name && object["kind"] == definition.Spec.Names.Kind {
				return collection(definition, i), version.Subresources != nil && version.Subresources.Status != nil
			}
		}
	}
	t.Fatalf("%s has no CRD for %v", folder, object)
	return "", false
}
