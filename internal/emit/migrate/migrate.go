// Package migrate rewrites the apiextensions.k8s.io/v1beta1 CRDs in YAML files as v1.
//
// Convert takes the loaded files, and returns the new text of each in memory. Write then saves the results, or
// JoinAsYAMLStream joins them for printing. Only the text of the CRDs changes. A file is left alone if the server would
// reject the converted CRD, or if anything else in the file would be lost.
package migrate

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
	"github.com/crdlint/crdlint/internal/input/objects"
	"github.com/crdlint/crdlint/internal/input/yamldoc"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/simulate/apiserver"
	"github.com/crdlint/crdlint/internal/simulate/validate"
)

// Migration is a file with its v1beta1 CRDs converted.
type Migration struct {
	file     *yamldoc.File
	replaced *yamldoc.Replaced
	// rejected means that the file must not be written: the server would reject one of its CRDs, or a part of it cannot be
	// read.
	rejected bool
}

// JoinAsYAMLStream joins the converted files into one YAML stream.
func JoinAsYAMLStream(migrations []Migration) string {
	var out []byte
	for _, m := range migrations {
		if len(out) > 0 {
			out = append(bytes.TrimSuffix(out, []byte("\n")), "\n---\n"...)
		}
		out = append(out, m.replaced.Text...)
	}
	return string(out)
}

// Write saves each converted file that has no errors, in its original encoding, and returns how many files it changed. If
// a file cannot be written, it keeps its old content, and the other files are still written.
func Write(migrations []Migration) (written int, err error) {
	for _, m := range migrations {
		if m.rejected {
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

// Result is the outcome of a conversion.
type Result struct {
	// Migrations has an entry for each file with a v1beta1 CRD, and for standard input even if that has none. Files that
	// would lose something in the conversion are left out.
	Migrations []Migration
	Problems   []objects.Problem
	Summary    report.Summary
	Notes      []string
}

// Convert converts the v1beta1 CRDs of a set. It writes nothing.
func Convert(ctx context.Context, in *objects.Set) (*Result, error) {
	skipped := slices.Concat(in.Skipped, filesWithNestedCRDs(in))
	r := &Result{Problems: slices.Concat(in.Problems, missingSeparatorProblems(in)), Summary: report.Summary{Skipped: len(skipped)}, Notes: skipped.Notes()}
	definitions := in.Definitions()
	if len(definitions) == 0 && len(r.Problems) == 0 {
		const none = "found no CRD in these files; name the files or folders that hold the v1beta1 CRDs, and render a template first"
		return nil, errors.New(strings.Join(append([]string{none}, r.Notes...), "\n"))
	}
	replacements := map[*objects.File][]yamldoc.Replacement{}
	for _, d := range definitions {
		if !d.From.IsV1beta1() {
			continue
		}
		r.Summary.CRDs++
		r.Problems = append(r.Problems, problemsOf(ctx, d)...)
		if d.CRD == nil {
			continue
		}
		replacement, err := replacementOf(d)
		if err != nil {
			return nil, err
		}
		replacements[d.From.File] = append(replacements[d.From.File], replacement)
	}
	rejected := map[string]bool{}
	for _, f := range r.Problems {
		rejected[f.File] = rejected[f.File] || f.IsError()
	}
	for _, file := range in.Files {
		if replacements[file] == nil && file.Name != objects.StdinName {
			continue
		}
		replaced, loss := replaceCRDs(file, replacements[file])
		if loss != nil {
			r.Problems = append(r.Problems, *loss)
			continue
		}
		for _, at := range replaced.LostComments {
			r.Notes = append(r.Notes, fmt.Sprintf("%s:%d: the v1 CRD lacks some of the comments of this one; copy them by hand", in.Paths.Display(at.File), at.Line))
		}
		r.Migrations = append(r.Migrations, Migration{file: file.File, replaced: replaced, rejected: rejected[file.Name]})
	}
	return r, nil
}

func problemsOf(ctx context.Context, d *objects.Definition) []objects.Problem {
	problems := slices.Clone(d.Problems)
	if d.From.Node.OwnDuplicates() != nil {
		return nil // replaceCRDs reports the duplicate key; the other problems may belong to a second object that was merged in
	}
	for i, f := range problems {
		if f.Type != objects.InvalidCRD {
			problems[i].IsHarmless, problems[i].Hint = true, "the v1 CRD leaves it out, as the server did; "+f.Hint
		}
	}
	for _, key := range d.From.Node.BooleanKeys() {
		problems = append(problems, d.From.NewProblem(objects.IgnoredText, key.Position, "",
			fmt.Sprintf("kubectl reads the key %s as %q, so that is its name in the v1 CRD", key.Written, key.Read),
			fmt.Sprintf("if a field named %s is meant, write %[1]q", key.Written)))
	}
	return append(problems, validate.CRDRejections(ctx, d, apiserver.Newest(), nil)...)
}

func replacementOf(d *objects.Definition) (yamldoc.Replacement, error) {
	converted, err := runtime.DefaultUnstructuredConverter.ToUnstructured(d.CRD)
	content := runtime.DeepCopyJSON(d.From.Object)
	content["apiVersion"], content["spec"] = d.CRD.APIVersion, converted["spec"]
	delete(content, "status")
	unstructured.RemoveNestedField(content, "metadata", "creationTimestamp")
	return yamldoc.Replacement{Node: d.From.Node, Items: d.From.Items, Value: content, Moved: pathInV1}, err
}

// pathInV1 maps the path of a field in a v1beta1 CRD to its path in v1. A field that v1beta1 shares between all versions
// is mapped to the first version.
func pathInV1(path string) string {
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

// replaceCRDs returns the file with its CRDs replaced by the converted ones. If that would lose something, it returns a
// problem.
func replaceCRDs(file *objects.File, replacements []yamldoc.Replacement) (*yamldoc.Replaced, *objects.Problem) {
	lossProblem := func(at report.Position, why, hint string) *objects.Problem {
		return new(objects.FileProblem(objects.LossyMigration, at, "the file is left as it is, because "+why, hint))
	}
	for _, r := range replacements {
		if repeats := r.Node.OwnDuplicates(); repeats != nil {
			return nil, lossProblem(repeats[0].Second, fmt.Sprintf("its CRD has %s twice, and the first would be lost", repeats[0].Path),
				"if these are two objects, put a line of --- between them; else keep one of the two")
		}
	}
	switch replaced, err := file.ReplaceObjects(file.Decoded, replacements); {
	case err == nil:
		return replaced, nil
	case err.Reason == yamldoc.BadEncoding:
		return nil, lossProblem(err.At, err.Message, objects.SaveAsUTF8)
	default:
		return nil, lossProblem(err.At, "this CRD cannot be converted alone: "+err.Message,
			"move the CRD to a file of its own; write out any alias that it shares, and remove any control character or key named <<")
	}
}
