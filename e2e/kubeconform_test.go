//go:build e2e

package e2e

import (
	"encoding/json"
	"path/filepath"
	"testing"
)

// compareKubeconform holds its verdicts on the files in samples against the server's answers to them.
func compareKubeconform(t *testing.T, schemas, samples string, answers map[string]response) {
	t.Helper()
	o := run(t, samples, "kubeconform", "-verbose", "-output", "json",
		"-schema-location", filepath.Join(schemas, "{{.Group}}", "{{.ResourceKind}}_{{.ResourceAPIVersion}}.json"), ".")
	var output struct {
		Resources []struct{ Filename, Status, Msg string }
	}
	check(t, json.Unmarshal([]byte(o.stdout), &output))
	var taken, refused, caught int
	for _, verdict := range output.Resources {
		switch valid := verdict.Status == "statusValid"; {
		case answers[filepath.Base(verdict.Filename)].ok():
			if taken++; !valid {
				t.Errorf("the server takes %s, and kubeconform says: %s", verdict.Filename, verdict.Msg)
			}
		case valid:
			refused++
		default:
			refused, caught = refused+1, caught+1
		}
	}
	t.Logf("the server takes %d objects; kubeconform catches %d of the %d that it refuses", taken, caught, refused)
	if taken == 0 || caught == 0 || taken+refused != len(answers) {
		t.Errorf("the comparison does not cover the %d objects, or both verdicts", len(answers))
	}
}
