package emit

import (
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/schema"
	"github.com/crdlint/crdlint/internal/testkit"
)

func TestEarlierOutputsAreRecognized(t *testing.T) {
	t.Parallel()
	example := func(name string) string { return string(testkit.Read(t, testkit.RepoPath("examples/backup/"+name))) }
	outputs := map[Output]string{
		crdFiles{}:      example("config/crd/bases/storage.example.com_backups.yaml"),
		jsonSchemas{}:   example("schemas/storage.example.com/backup_v1.json"),
		referencePage{}: example("docs/api.md"),
	}
	expect := func(want bool, holds Output, name, content string) {
		t.Helper()
		if got := isEarlierOutput(holds, []byte(content), File{File: schema.File{Name: "storage.example.com_backups.yaml"}}); got != want {
			t.Errorf("%s, %s: got %v", holds.About().Noun, name, got)
		}
	}
	conflict := func(ours, theirs string) string {
		return "<<<<<<< HEAD\n" + ours + "||||||| base\n=======\n" + theirs + ">>>>>>> topic\n"
	}

	for holds, content := range outputs {
		lines := strings.SplitAfter(content, "\n")
		middle := strings.Join(lines[8:11], "")
		utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(content)
		if err != nil {
			t.Fatal(err)
		}
		expect(true, holds, "as written", content)
		expect(true, holds, "empty", " \n")
		expect(true, holds, "BOM and CRLF", report.BOM+strings.ReplaceAll(content, "\n", "\r\n"))
		expect(true, holds, "UTF-16", utf16)
		expect(true, holds, "added on both sides", conflict(content, content))
		expect(true, holds, "a conflict in the middle", strings.Join(lines[:8], "")+conflict(middle, middle)+strings.Join(lines[11:], ""))
		expect(false, holds, "prose", "# Notes\n\nWritten by hand.\n")
		expect(false, holds, "only a comment", "# Notes\n")
		expect(false, holds, "prose with a conflict", conflict("One.\n", "Two.\n"))
		for other, content := range outputs {
			expect(other == holds, holds, "a "+other.About().Noun, content)
		}
	}

	crd, sample := outputs[crdFiles{}], example("config/samples/nightly.yaml")
	expect(true, crdFiles{}, "no annotation", string(versionLine.ReplaceAll([]byte(crd), nil)))
	expect(true, crdFiles{}, "a template", "{{- if .Values.crds }}\n"+crd+"{{- end }}\n")
	const start = `{"kind": "CustomResourceDefinition", "metadata": {"name": "backups.storage.example.com"}, `
	expect(true, crdFiles{}, "JSON", start+`"spec": {"names": {"kind": "Backup"}}}`)
	expect(false, crdFiles{}, "a patch", start+`"spec": {"conversion": {"strategy": "Webhook"}}}`)
	expect(false, crdFiles{}, "a CRD and a list", crd+"---\n- op: add\n")
	expect(false, crdFiles{}, "an object", sample)
	expect(false, crdFiles{}, "a CRD and an object", crd+"---\n"+sample)
	expect(false, crdFiles{}, "a CRD and a template", crd+"---\n"+sample+"{{- end }}\n")
	expect(false, crdFiles{}, "two CRDs", crd+strings.ReplaceAll(crd, "backups", "restores"))
	expect(false, referencePage{}, "included in a page", "# Guide\n\n"+outputs[referencePage{}])
	expect(false, jsonSchemas{}, "included in a schema", `{"title": "Mine", "items": `+outputs[jsonSchemas{}]+"}")
}
