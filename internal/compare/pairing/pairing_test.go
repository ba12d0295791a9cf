package pairing

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/crdlint/crdlint/internal/base/lists"
	"github.com/crdlint/crdlint/internal/compare/breaking"
	"github.com/crdlint/crdlint/internal/input/config"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/simulate/apiserver"
)

// crds builds one CRD for each word of the form group/plural/Kind/version.
func crds(text string) []*apiserver.CRD {
	return lists.Map(strings.Fields(text), func(word string) *apiserver.CRD {
		parts := strings.Split(word, "/")
		crd := &apiserver.CRD{}
		crd.Spec.Group, crd.Spec.Names.Plural, crd.Spec.Names.Kind = parts[0], parts[1], parts[2]
		crd.Spec.Versions = []apiextensionsv1.CustomResourceDefinitionVersion{{Name: parts[3]}}
		return crd
	})
}

// versionOf returns the name of a CRD's only version, which these tests use to tell CRDs apart.
func versionOf(crd *apiserver.CRD) string {
	if crd == nil {
		return "removed"
	}
	return crd.Spec.Versions[0].Name
}

func describePairs(pairs []breaking.Pair) string {
	return strings.Join(lists.Map(pairs, func(p breaking.Pair) string { return versionOf(p.Old) + ">" + versionOf(p.New) }), " ")
}

func TestMatch(t *testing.T) {
	for _, c := range []struct{ name, old, now, want string }{
		{"order does not matter", "a/xs/X/v1 a/ys/Y/v2", "a/ys/Y/v3 a/xs/X/v4", "v1>v4 v2>v3"},
		{"removed and added", "a/xs/X/v1", "a/ys/Y/v2", "v1>removed"},
		{"renamed kind", "a/xs/X/v1", "a/xs/Y/v2", "v1>v2"},
		{"renamed group", "a/xs/X/v1", "b/xs/X/v2", "v1>v2"},
		{"the plural wins over the kind", "a/xs/X/v1", "a/xs/Y/v2 a/zs/X/v3", "v1>v2"},
		{"the same group wins over another", "a/xs/X/v1", "a/zs/X/v2 b/xs/X/v3", "v1>v2"},
		{"an exact match is not also a rename", "a/xs/X/v1 b/xs/X/v2", "b/xs/X/v3", "v1>removed v2>v3"},
	} {
		if got := describePairs(Match(crds(c.old), crds(c.now))); got != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}

func TestOwnedBy(t *testing.T) {
	for _, c := range []struct {
		name      string
		apis      []string
		old, want string
	}{
		{"other groups are dropped", []string{"a/xs/X/v1"}, "a/xs/X/v1 a/ys/Y/v2 b/xs/X/v3", "[[v1 v2]]"},
		{"the version wins over the kind", []string{"a/xs/X/v1", "a/xs/X/v2"}, "a/xs/X/v2", "[[] [v2]]"},
		{"the kind wins over the group", []string{"a/ys/Y/v1", "a/xs/X/v2"}, "a/xs/X/v1", "[[] [v1]]"},
		{"renamed group", []string{"a/xs/X/v1"}, "b/xs/X/v2 b/ys/Y/v3", "[[v2]]"},
	} {
		owned, err := PartitionByAPI(lists.Map(c.apis, crds), crds(c.old))
		got := fmt.Sprint(lists.Map(owned, func(list []*apiserver.CRD) []string { return lists.Map(list, versionOf) }))
		if err != nil || got != c.want {
			t.Errorf("%s: got %s and error %v, want %s", c.name, got, err, c.want)
		}
	}
	if _, err := PartitionByAPI([][]*apiserver.CRD{crds("a/xs/X/v1")}, crds("b/ys/Y/v1")); err == nil {
		t.Error("unrelated CRDs gave no error")
	}
}

// readFiles writes and reads one CRD for each word of the form path=version. All the CRDs have the same name.
func readFiles(t *testing.T, text string) Files {
	t.Helper()
	dir := t.TempDir()
	for word := range strings.FieldsSeq(text) {
		name, version, _ := strings.Cut(word, "=")
		path := filepath.Join(dir, name+".yaml")
		content := "apiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\nmetadata: {name: xs.example.com}\n" +
			"spec: {group: example.com, names: {kind: X, plural: xs}, versions: [{name: " + version + "}]}\n"
		if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(content), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	// The empty path stands for one that only the other side has.
	files, err := Read(t.Context(), report.Paths{Dir: dir, Root: dir}, []config.Shipped{{}, {Path: "."}}, nil)
	if err != nil {
		t.Fatal(err)
	}
	return files
}

func TestMatchFiles(t *testing.T) {
	for _, c := range []struct{ name, old, now, want string }{
		{"same file", "a/x=v1 a/y=v2", "a/x=v3 a/y=v4", "v1>v3 v2>v4"},
		{"same folder", "a/x=v1 b/x=v2", "a/y=v3 b/y=v4", "v1>v3 v2>v4"},
		{"moved to another folder", "a/x=v1", "b/x=v2", "v1>v2"},
		{"removed from one channel", "a/x=v1 b/x=v2", "b/x=v3", "v2>v3 v1>removed"},
		{"equal candidates", "a/x=v1 b/x=v1", "c/x=v2", "v1>v2"},
	} {
		pairs, err := MatchFiles(readFiles(t, c.old), readFiles(t, c.now), report.Paths{})
		if got := describePairs(pairs); err != nil || got != c.want {
			t.Errorf("%s: got %q and error %v, want %q", c.name, got, err, c.want)
		}
	}
}

func TestMatchFilesRejectsAmbiguousCandidates(t *testing.T) {
	_, err := MatchFiles(readFiles(t, "a/x=v1 b/x=v2"), readFiles(t, "c/x=v3"), report.Paths{})
	if err == nil || !strings.Contains(err.Error(), "xs.example.com") {
		t.Errorf("got error %v, want one that names the CRD", err)
	}
}

func TestRemovalFromEveryChannelIsOnePair(t *testing.T) {
	pairs, err := MatchFiles(readFiles(t, "a/x=v1 b/x=v2"), nil, report.Paths{})
	if got := lists.Map(pairs, func(p breaking.Pair) string { return versionOf(p.New) }); err != nil || !slices.Equal(got, []string{"removed"}) {
		t.Errorf("got %v and error %v, want one removal", got, err)
	}
}
