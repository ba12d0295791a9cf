package config

import (
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"go.yaml.in/yaml/v3"

	"github.com/crdlint/crdlint/internal/base/lists"
	"github.com/crdlint/crdlint/internal/base/safefile"
)

const formatVersion = 1

func (r *reader) keys() []settingKey {
	severity := enumSchema(severities()...)
	return slices.Concat([]settingKey{
		{"version", "The version of this file's format.", jsonSchema{Const: formatVersion}, func(n *yaml.Node) {
			if r.text(n) != strconv.Itoa(formatVersion) {
				r.fail(n, "this crdlint reads version %d of the settings, not %q; correct the line, or use a newer crdlint", formatVersion, n.Value)
			}
		}},
	}, r.apiKeys(&r.API), r.generatorKeys(), []settingKey{
		{"apis", "Several APIs. Each entry inherits the keys that it leaves out.", listOf(objectOf(r.apiKeys(nil))), func(n *yaml.Node) { r.entries = items(n) }},
		{"samples", "The files and folders of manifests that crdlint ci validates. Examples in Markdown count too.", listOf(stringSchema()), func(n *yaml.Node) {
			r.Samples = lists.Map(r.texts(n), func(path string) string { return safefile.AbsolutePath(r.Dir, path) })
		}},
		{"kubeVersion", "The oldest Kubernetes to support, such as 1.32.", jsonSchema{Type: []string{"string", "number"}}, func(n *yaml.Node) {
			r.KubeVersion = r.value(n)
		}},
		{"enable", "Rules and groups to turn on.", listOf(ruleNameSchema()), func(n *yaml.Node) { r.Enable = r.ruleNames(n) }},
		{"disable", "Rules and groups to turn off.", listOf(ruleNameSchema()), func(n *yaml.Node) { r.Disable = r.ruleNames(n) }},
		{"severity", "Overrides the severity of a rule or group.", mapOf(ruleNameSchema(), severity), r.readSeverities},
		{"failOn", "The lowest severity that fails a run.", severity, func(n *yaml.Node) { r.FailOn = r.severity(n) }},
		{"ignore", "Findings to hide, by rule and by path.", listOf(objectOf(r.ignoreKeys(nil))), r.readIgnores},
		{"acceptedBreaks", "The breaking changes that are intended.", listOf(objectOf(r.acceptedBreakKeys(nil, nil))), r.readAcceptedBreaks},
		{"baseline", "A file of accepted findings, written by --write-baseline.", stringSchema(), func(n *yaml.Node) {
			r.Baseline = safefile.AbsolutePath(r.Dir, r.text(n))
		}},
		{"houseRules", "The project's own conventions.", objectOf(r.houseRuleKeys()), func(n *yaml.Node) { r.readMapping(n, r.houseRuleKeys()) }},
	})
}

// apiKeys returns the keys that describe one API. They are allowed both at the top level and in each entry of apis.
func (r *reader) apiKeys(a *API) []settingKey {
	return []settingKey{
		{"packages", "The Go packages of the API, as patterns, folders or import paths.", listOf(stringSchema()), func(n *yaml.Node) {
			a.Packages = r.texts(n)
		}},
		r.outputKey(a, OutputDir, "The folder that crdlint generate writes to."),
		r.outputKey(a, "jsonSchemaDir", "The folder in which crdlint generate writes a JSON Schema for each served version."),
		r.outputKey(a, "reference", "The Markdown file in which crdlint generate writes the API's reference."),
		{"crdOptions", "controller-gen's crd options, as in maxDescLen=0,allowDangerousTypes=true.", stringSchema(), func(n *yaml.Node) {
			if n.Kind != yaml.ScalarNode {
				r.fail(n, "write the options on one line, as in crdOptions: maxDescLen=0,allowDangerousTypes=true")
			}
			a.CRDOptions = r.value(n)
		}},
		{"tags", "Go build tags.", listOf(stringSchema()), func(n *yaml.Node) { a.Tags = SplitNames(r.texts(n)...) }},
		{"controllerGen", "The release of controller-gen that the project pins, such as v0.19.0.", stringSchema(), func(n *yaml.Node) {
			a.ControllerGen = r.value(n)
		}},
		r.shippedKey(a),
		{"skipKinds", "Kinds for which the project ships no CRD. They are neither checked nor written.", listOf(stringSchema()), func(n *yaml.Node) {
			a.SkipKinds = SplitNames(r.texts(n)...)
		}},
	}
}

func (r *reader) outputKey(a *API, name, description string) settingKey {
	return settingKey{name, description, stringSchema(), func(n *yaml.Node) {
		path := r.text(n)
		if path != "-" {
			path = safefile.AbsolutePath(r.Dir, path)
		} else if name != OutputDir {
			r.fail(n, "only CRDs can go to standard output; give a path")
		}
		a.Outputs = a.Outputs.With(name, path)
	}}
}

// readAPIs reads the entries of apis. It must run after all other keys are read, because an entry inherits the top-level
// keys, which may come later in the file.
func (r *reader) readAPIs() {
	for _, item := range r.entries {
		entry := r.API
		r.readMapping(item, r.apiKeys(&entry))
		if entry.Packages == nil {
			r.fail(item, "an entry of apis needs its packages, as in - packages: [./api/...]")
		}
		r.APIs = append(r.APIs, entry)
	}
}

func (r *reader) ruleNames(node *yaml.Node) []Value {
	var names []Value
	for _, item := range items(node) {
		for _, name := range SplitNames(r.text(item)) {
			names = append(names, Value{Text: name, At: r.placeOf(item)})
		}
	}
	return names
}

func (r *reader) severity(node *yaml.Node) string {
	r.failOnError(node, CheckSeverity(r.text(node)))
	return r.text(node)
}

func (r *reader) readSeverities(node *yaml.Node) {
	r.eachPair(node, func(name, value *yaml.Node) {
		entry := Severity{Rule: r.value(name)}
		if value.Value == "off" {
			r.fail(value, "off is not a severity; list %s under disable instead", name.Value)
		}
		if !isEmpty(value) {
			entry.Level = r.severity(value)
		}
		r.Severities = append(r.Severities, entry)
	})
}

func (r *reader) readIgnores(node *yaml.Node) {
	for _, item := range items(node) {
		ignore := Ignore{}
		if item.Kind == yaml.MappingNode {
			r.readMapping(item, r.ignoreKeys(&ignore))
		}
		if ignore.Rules == nil && ignore.Paths == nil {
			r.fail(item, "an entry of ignore needs rules, paths or both, as in - {rules: [float], paths: [api/v1alpha1/**]}")
		}
		r.Ignores = append(r.Ignores, ignore)
	}
}

func (r *reader) ignoreKeys(ignore *Ignore) []settingKey {
	return []settingKey{
		{"rules", "The rules and groups to hide. All, if left out.", listOf(ruleNameSchema()), func(n *yaml.Node) { ignore.Rules = r.ruleNames(n) }},
		{"paths", "Files or folders, as globs in which ** crosses folders. All, if left out.", listOf(stringSchema()), func(n *yaml.Node) {
			for _, item := range items(n) {
				glob := path.Clean(strings.ReplaceAll(r.text(item), "...", "**"))
				if glob == "." {
					glob = "**"
				}
				if !doublestar.ValidatePattern(glob) || path.IsAbs(glob) || strings.Contains(glob, `\`) {
					r.fail(item, "%q is not a glob relative to this file, with forward slashes; write one such as api/v1alpha1/**", item.Value)
				}
				ignore.Paths = append(ignore.Paths, glob)
			}
		}},
		{"reason", "Why these findings are hidden. It is only a note for people who read this file.", stringSchema(), func(n *yaml.Node) { r.text(n) }},
	}
}

func (r *reader) readAcceptedBreaks(node *yaml.Node) {
	for _, item := range items(node) {
		var change, reason string
		if item.Kind == yaml.MappingNode {
			r.readMapping(item, r.acceptedBreakKeys(&change, &reason))
		}
		switch {
		case change == "":
			r.fail(item, "an entry of acceptedBreaks needs a change and a reason; copy it from the finding of crdlint breaking")
		case reason == "":
			r.fail(item, "this accepted break gives no reason; add a reason: key that says why the change is intended")
		}
		r.AcceptedBreaks = append(r.AcceptedBreaks, AcceptedBreak{change, reason})
	}
}

func (r *reader) acceptedBreakKeys(change, reason *string) []settingKey {
	return []settingKey{
		{"change", "The change with its old and new value, as crdlint breaking prints it.", stringSchema(), func(n *yaml.Node) { *change = r.text(n) }},
		{"reason", "Why the change is intended.", stringSchema(), func(n *yaml.Node) { *reason = r.text(n) }},
	}
}
