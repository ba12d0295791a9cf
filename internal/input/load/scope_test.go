package load

import (
	"testing"

	"github.com/crdlint/crdlint/internal/markers"
)

func TestAFileThatNamesAGroupDeclaresAnAPI(t *testing.T) {
	t.Parallel()
	registry, err := markers.NewRegistry()
	if err != nil {
		t.Fatal(err)
	}
	for top, want := range map[string]bool{
		"// +groupName=example.com":            true,
		"//+groupName:=example.com":            true,
		"\ufeff// +groupName=example.com\r":    true,
		"// +groupname=example.com":            true,
		"// +gruopName=example.com":            true,
		"// + groupName = example.com":         true,
		"// +groupName: example.com":           true,
		"// groupName=example.com":             true,
		"// +groupGoName=Example":              false,
		"// +k8s:deepcopy-gen=package":         false,
		"// groupName is the name of a group.": false,
		"// Set +groupName=example.com.":       false,
		"/*\n// +groupName=example.com\n*/":    false,
	} {
		if got := declaresAPI(registry, []byte(top+"\npackage v1\n")); got != want {
			t.Errorf("%q: got %v", top, got)
		}
	}
}
