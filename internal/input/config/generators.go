package config

import (
	"path/filepath"

	"go.yaml.in/yaml/v3"

	"github.com/crdlint/crdlint/internal/base/safefile"
)

// The settings that turn on controller-gen's object, rbac and webhook generators.
const (
	DeepCopy = "deepCopy"
	RBAC     = "rbac"
	Webhooks = "webhooks"
)

// Generator holds one of the settings DeepCopy, RBAC and Webhooks, with defaults filled in.
type Generator struct {
	Setting  string
	Packages []string
	// OutputDir is empty for deep copies, which go into the folder of each package.
	OutputDir string

	// These are the generator's own options. HeaderFile is absolute.
	HeaderFile               Value
	Year, RoleName, FileName string
}

// DefaultGenerator returns what a setting means if its value is true. dir is the folder of the settings file.
func DefaultGenerator(setting, dir string) Generator {
	g := Generator{Setting: setting, Packages: []string{"./..."}}
	switch setting {
	case RBAC:
		g.OutputDir, g.RoleName = filepath.Join(dir, "config", "rbac"), "manager-role"
	case Webhooks:
		g.OutputDir = filepath.Join(dir, "config", "webhook")
	}
	return g
}

func (r *reader) generatorKeys() []settingKey {
	return []settingKey{
		r.generatorKey(DeepCopy, "Makes crdlint generate write deep copies, as controller-gen object does."),
		r.generatorKey(RBAC, "Makes crdlint generate write the roles, as controller-gen rbac does."),
		r.generatorKey(Webhooks, "Makes crdlint generate write the webhook configurations, as controller-gen webhook does."),
	}
}

func (r *reader) generatorKey(setting, description string) settingKey {
	g := DefaultGenerator(setting, r.Dir)
	options := r.generatorOptionKeys(&g)
	example := map[string]string{DeepCopy: "headerFile: hack/boilerplate.go.txt", RBAC: "roleName: manager-role", Webhooks: "outputDir: config/webhook"}[setting]
	shape := objectOf(options)
	shape.Type = append(shape.Type, "boolean")
	return settingKey{setting, description, shape, func(n *yaml.Node) {
		isOn := true
		if n.Kind == yaml.MappingNode {
			r.readMapping(n, options)
		} else if n.Decode(&isOn) != nil {
			r.fail(n, "write true, or the generator's options, as in %s: {%s}", setting, example)
		}
		if isOn {
			r.Generators = append(r.Generators, g)
		}
	}}
}

func (r *reader) generatorOptionKeys(g *Generator) []settingKey {
	keys := []settingKey{
		{"packages", "The Go packages whose markers count. All, if left out.", listOf(stringSchema()), func(n *yaml.Node) { g.Packages = r.texts(n) }},
		{"headerFile", "A file whose text, such as a licence, goes at the top of the output.", stringSchema(), func(n *yaml.Node) {
			g.HeaderFile = Value{Text: safefile.AbsolutePath(r.Dir, r.text(n)), At: r.placeOf(n)}
		}},
		{"year", "What replaces the word YEAR in the header.", jsonSchema{Type: []string{"string", "integer", "null"}}, func(n *yaml.Node) { g.Year = r.text(n) }},
	}
	if g.Setting != DeepCopy {
		keys = append(keys, settingKey{"outputDir", "The folder to write to.", stringSchema(), func(n *yaml.Node) {
			if r.text(n) == "-" {
				r.fail(n, "only CRDs can go to standard output; give a path")
			}
			g.OutputDir = safefile.AbsolutePath(r.Dir, r.text(n))
		}})
	}
	if g.Setting == RBAC {
		keys = append(keys,
			settingKey{"roleName", "The name of the role; manager-role, if left out.", stringSchema(), func(n *yaml.Node) { g.RoleName = r.text(n) }},
			settingKey{"fileName", "The name of the file; role.yaml, if left out.", stringSchema(), func(n *yaml.Node) {
				if g.FileName = r.text(n); !filepath.IsLocal(g.FileName) {
					r.fail(n, "fileName must stay inside outputDir; give a name such as role.yaml, and set outputDir to its folder")
				}
			}})
	}
	return keys
}
