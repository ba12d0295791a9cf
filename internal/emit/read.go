package emit

import (
	"bytes"

	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/crdlint/crdlint/internal/input/yamldoc"
)

const crdKind = "CustomResourceDefinition"

// writtenCRD is the little that is needed of an object in the output folder.
type writtenCRD struct {
	Kind     string
	Metadata struct{ Annotations map[string]string }
	Spec     struct {
		Group    string
		Names    struct{ Kind string }
		Versions []struct{ Name string }
	}
}

// readObjects returns the objects in a file's content, up to the first that cannot be read.
func readObjects(content []byte) []writtenCRD {
	file, err := yamldoc.Read("", bytes.NewReader(content))
	if err != nil {
		return nil
	}
	var objects []writtenCRD
	for decoder := yaml.NewYAMLToJSONDecoder(bytes.NewReader(file.Text)); ; {
		var object writtenCRD
		if decoder.Decode(&object) != nil {
			return objects
		}
		if object.Kind != "" {
			objects = append(objects, object)
		}
	}
}
