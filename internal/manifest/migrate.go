package manifest

import (
	"bytes"
	"context"
	"errors"
	"regexp"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/yaml"

	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/safefile"
	"github.com/crdlint/crdlint/internal/yamldoc"
)

// Migration is a file with its v1beta1 CRDs converted.
type Migration struct {
	file *yamldoc.File
	// text is the whole new file, in UTF-8.
	text []byte
	// refused means that the server would refuse one of its CRDs, or that a part of it cannot be read.
	refused bool
}

// Stream joins the new files to one YAML stream.
func Stream(migrations []Migration) string {
	var out []byte
	for _, m := range migrations {
		if len(out) > 0 {
			out = append(bytes.TrimSuffix(out, []byte("\n")), "\n---\n"...)
		}
		out = append(out, m.text...)
	}
	return string(out)
}

// Write replaces each file that is not refused, in its own encoding, and returns how many it replaced.
func Write(migrations []Migration) (written int, err error) {
	for _, m := range migrations {
		if m.refused {
			continue
		}
		content, err := m.file.Encode(m.text)
		if err == nil {
			_, err = safefile.Update(m.file.Name, m.file.Raw, content)
		}
		if err != nil {
			return written, err
		}
		written++
	}
	return written, nil
}

// Migrate converts the v1beta1 CRDs. It returns the files that have any, and standard input in any case.
func (in *Inputs) Migrate(ctx context.Context) ([]Migration, *report.Report, error) {
	r := &report.Report{Findings: slices.Clone(in.Findings), Source: in.Source}
	definitions := in.Definitions()
	if len(definitions) == 0 && len(r.Findings) == 0 {
		return nil, nil, errors.New("found no CRD in these files, templates aside; name the files or folders that hold the v1beta1 CRDs, and render a template first")
	}
	converted := map[*yamldoc.File][]*object{}
	for _, d := range definitions {
		if !d.from.isV1beta1() {
			continue
		}
		r.Summary.CRDs++
		for _, f := range d.Findings {
			if f.Rule != invalidCRD().Name {
				f.Severity, f.Hint = report.Warning, "the v1 CRD leaves it out, as the server did; "+f.Hint
			}
			r.Findings = append(r.Findings, f)
		}
		refusals, _ := d.verdict(ctx)
		if r.Findings = append(r.Findings, refusals...); d.CRD == nil {
			continue
		}
		content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(d.CRD)
		if err != nil {
			return nil, nil, err
		}
		// The object is changed in place, so that a List that holds it changes too.
		d.from.SetAPIVersion(d.CRD.APIVersion)
		d.from.Object["spec"] = content["spec"]
		delete(d.from.Object, "status")
		unstructured.RemoveNestedField(d.from.Object, "metadata", "creationTimestamp")
		converted[d.from.doc.File] = append(converted[d.from.doc.File], d.from)
	}
	r.Findings = report.Sort(r.Findings)
	var migrations []Migration
	for _, file := range in.files {
		if converted[file] == nil && file.Name != stdinName {
			continue
		}
		text, err := rewrite(file, converted[file])
		if err != nil {
			return nil, nil, err
		}
		refused := slices.ContainsFunc(r.Findings, func(f report.Finding) bool { return f.File == file.Name && f.Severity == report.Error })
		migrations = append(migrations, Migration{file: file, text: text, refused: refused})
	}
	return migrations, r, nil
}

var (
	leadingComments  = regexp.MustCompile(`^(?:[ \t]*(?:#.*)?\r?\n)*`)
	trailingComments = regexp.MustCompile(`\n((?:(?:#.*)?\r?\n)*(?:#.*)?)$`)
)

// rewrite encodes again the documents of the objects, and keeps every other byte of the file.
func rewrite(file *yamldoc.File, objects []*object) ([]byte, error) {
	var out []byte
	done := 0
	for _, o := range slices.CompactFunc(slices.Clone(objects), func(a, b *object) bool { return a.doc == b.doc }) {
		start, end := o.doc.Start+len(leadingComments.Find(o.doc.Text())), o.doc.End
		if match := trailingComments.FindSubmatch(file.Text[start:end]); match != nil {
			end -= len(match[1])
		}
		var encoded []byte
		var err error
		if o.doc.IsJSON {
			var buffer bytes.Buffer
			err = report.EncodeJSON(&buffer, o.list)
			encoded = bytes.TrimSpace(buffer.Bytes())
		} else {
			encoded, err = yaml.Marshal(o.list)
		}
		if err != nil {
			return nil, err
		}
		if bytes.Contains(file.Text, []byte("\r\n")) {
			encoded = bytes.ReplaceAll(encoded, []byte("\n"), []byte("\r\n"))
		}
		out, done = append(append(out, file.Text[done:start]...), encoded...), end
	}
	return append(out, file.Text[done:]...), nil
}
