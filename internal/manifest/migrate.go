package manifest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/crdlint/crdlint/internal/base/safefile"
	"github.com/crdlint/crdlint/internal/input/yamldoc"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/simulate/apiserver"
)

// Migration is a file with its v1beta1 CRDs converted.
type Migration struct {
	file     *yamldoc.File
	replaced *yamldoc.Replaced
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
		out = append(out, m.replaced.Text...)
	}
	return string(out)
}

// Write replaces each file that is not refused, in its own encoding, and returns how many it replaced.
// A file that cannot be written stays whole, and does not stop the others.
func Write(migrations []Migration) (written int, err error) {
	for _, m := range migrations {
		if m.refused {
			continue
		}
		changed, failure := safefile.Update(m.file.Name, m.file.Raw, m.replaced.Raw)
		if changed {
			written++
		}
		err = errors.Join(err, failure)
	}
	return written, err
}

// Migrate converts the v1beta1 CRDs. It returns the files that have any, and standard input in any case, but none
// that would lose something else on the way.
func (in *Inputs) Migrate(ctx context.Context) ([]Migration, *report.Report, error) {
	r := &report.Report{Findings: slices.Concat(in.Findings, in.unreadCRDs()), Source: in.Source}
	in.skipNestedCRDs()
	r.Summary.Skipped, r.Notes = in.skipped.count, in.skipped.notes(nil)
	definitions := in.Definitions()
	if len(definitions) == 0 && len(r.Findings) == 0 {
		const none = "found no CRD in these files; name the files or folders that hold the v1beta1 CRDs, and render a template first"
		return nil, nil, errors.New(strings.Join(append([]string{none}, r.Notes...), "\n"))
	}
	replacements := map[*inputFile][]yamldoc.Replacement{}
	for _, d := range definitions {
		if !d.from.isV1beta1() {
			continue
		}
		r.Summary.CRDs++
		r.Findings = append(r.Findings, d.migrationFindings(ctx)...)
		if d.CRD == nil {
			continue
		}
		replacement, err := d.replacement()
		if err != nil {
			return nil, nil, err
		}
		replacements[d.from.file] = append(replacements[d.from.file], replacement)
	}
	refused := map[string]bool{}
	for _, f := range r.Findings {
		refused[f.File] = refused[f.File] || f.Severity == report.Error
	}
	var migrations []Migration
	for _, file := range in.files {
		if replacements[file] == nil && file.Name != stdinName {
			continue
		}
		replaced, loss := file.replace(replacements[file])
		if loss != nil {
			r.Findings = append(r.Findings, *loss)
			continue
		}
		for _, at := range replaced.LostComments {
			r.Notes = append(r.Notes, fmt.Sprintf("%s:%d: the v1 CRD lacks some of the comments of this one; copy them by hand", in.paths.Display(at.File), at.Line))
		}
		migrations = append(migrations, Migration{file: file.File, replaced: replaced, refused: refused[file.Name]})
	}
	r.Findings = report.Sort(r.Findings)
	return migrations, r, nil
}

func (d *Definition) migrationFindings(ctx context.Context) []report.Finding {
	findings := slices.Clone(d.Findings)
	if d.from.node.OwnDuplicates() != nil {
		return nil // replace refuses the file, and the rest may be the faults of another object
	}
	for i, f := range findings {
		if f.Rule != InvalidCRD().Name {
			findings[i].Severity, findings[i].Hint = report.Warning, "the v1 CRD leaves it out, as the server did; "+f.Hint
		}
	}
	for _, key := range d.from.node.BooleanKeys() {
		findings = append(findings, d.from.finding(ignoredText(), key.Position, "",
			fmt.Sprintf("kubectl reads the key %s as %q, so that is its name in the v1 CRD", key.Written, key.Read),
			fmt.Sprintf("if a field named %s is meant, write %[1]q", key.Written)))
	}
	refusals, _ := d.verdict(ctx, apiserver.Newest(), nil)
	return append(findings, refusals...)
}

func (d *Definition) replacement() (yamldoc.Replacement, error) {
	converted, err := runtime.DefaultUnstructuredConverter.ToUnstructured(d.CRD)
	content := runtime.DeepCopyJSON(d.from.Object)
	content["apiVersion"], content["spec"] = d.CRD.APIVersion, converted["spec"]
	delete(content, "status")
	unstructured.RemoveNestedField(content, "metadata", "creationTimestamp")
	return yamldoc.Replacement{Node: d.from.node, Items: d.from.items, Value: content, Moved: movedInV1}, err
}

// movedInV1 returns where a field of a v1beta1 CRD is in v1. What all versions shared goes to the first.
func movedInV1(path string) string {
	if rest, ok := strings.CutSuffix(path, "].JSONPath"); ok {
		path = rest + "].jsonPath"
	}
	for old, moved := range map[string]string{
		"spec.validation":                          "spec.versions[0].schema",
		"spec.subresources":                        "spec.versions[0].subresources",
		"spec.additionalPrinterColumns":            "spec.versions[0].additionalPrinterColumns",
		"spec.conversion.webhookClientConfig":      "spec.conversion.webhook.clientConfig",
		"spec.conversion.conversionReviewVersions": "spec.conversion.webhook.conversionReviewVersions",
	} {
		if rest, ok := strings.CutPrefix(path, old); ok {
			return moved + rest
		}
	}
	if path == "spec.version" {
		return "spec.versions[0].name"
	}
	return path
}

// replace returns the file with its CRDs written anew, or else what that would lose.
func (file *inputFile) replace(replacements []yamldoc.Replacement) (*yamldoc.Replaced, *report.Finding) {
	refuse := func(at report.Position, why, hint string) *report.Finding {
		return new(fileFinding(lossyMigration(), at, "the file is left as it is, because "+why, hint))
	}
	for _, r := range replacements {
		if repeats := r.Node.OwnDuplicates(); repeats != nil {
			return nil, refuse(repeats[0].Second, fmt.Sprintf("its CRD has %s twice, and the first would be lost", repeats[0].Path),
				"if these are two objects, put a line of --- between them; else keep one of the two")
		}
	}
	switch replaced, err := file.Replace(file.documents, replacements); {
	case err == nil:
		return replaced, nil
	case err.Reason == yamldoc.BadEncoding:
		return nil, refuse(err.At, err.Message, saveAsUTF8)
	default:
		return nil, refuse(err.At, "this CRD cannot be converted alone: "+err.Message,
			"move the CRD to a file of its own; write out any alias that it shares, and remove any control character or key named <<")
	}
}
