package project

import (
	"fmt"
	"strings"
	"testing"

	"github.com/crdlint/crdlint/internal/input/config"
	"github.com/crdlint/crdlint/internal/run"
)

func TestGeneratorsAreReadFromTheBuild(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ setting, makefile, want string }{
		{config.RBAC, `$(CONTROLLER_GEN) rbac:roleName=boss crd webhook paths="./..."`, "[./...] config/rbac boss"},
		{config.RBAC, "controller-gen rbac:roleName=a,fileName=b.yaml paths='{./x, ./y/...}' output:rbac:dir=deploy", "[./x ./y/...] deploy a b.yaml"},
		{config.RBAC, "NAME = boss\n\tcontroller-gen rbac:roleName=$(or $(OTHER),$(NAME)) paths=./... output:dir=$(shell pwd)/out", "[./...] out boss"},
		{config.RBAC, "controller-gen rbac:roleName=a paths=./... output:stdout | yq", "not to a folder: Makefile:1"},
		{config.RBAC, "controller-gen rbac:roleName=a paths=./... output:rbac:dir=/tmp/elsewhere", "not to a folder: Makefile:1"},
		{config.Webhooks, "cd api && controller-gen webhook paths=./... output:webhook:artifacts:config=../hooks", "[./api/...] hooks"},
		{config.Webhooks, "controller-gen crd paths=./...", ""},
		{config.DeepCopy, `controller-gen object:headerFile="hack/h.txt",year=$(shell date +%Y) paths=example.com/project/api/...`, "[example.com/project/api/...] hack/h.txt"},
		{config.DeepCopy, "controller-gen object paths=./a\n\tcontroller-gen object paths=./b", "[./a ./b]"},
	} {
		g := guessAbout(t, files{"Makefile": c.makefile})
		guesses, streamedAt := g.build.generatorGuesses(c.setting, g.Paths.Dir)
		got := ""
		if streamedAt != "" {
			got = "not to a folder: " + streamedAt
		}
		if guesses != nil {
			first := guesses[0]
			got = fmt.Sprintln(first.Packages, first.OutputDir, first.HeaderFile.Text, first.Year, first.RoleName, first.FileName)
			got = strings.Join(strings.Fields(strings.ReplaceAll(got, g.Paths.Dir+"/", "")), " ")
		}
		expect(t, c.makefile, got, c.want)
	}
}

func TestAGeneratorThatCrdlintLacksGetsANote(t *testing.T) {
	t.Parallel()
	g := guessAbout(t, files{"Makefile": "controller-gen crd applyconfiguration:headerFile=a.txt paths=./..."})
	expectNote(t, g, "Makefile:1 also runs controller-gen's applyconfiguration generator")
}

func TestTheHeaderOfTheCRDsIsFound(t *testing.T) {
	t.Parallel()
	const licence = "# Copyright 2024 The Authors.\n#\n# Use it as you like.\n"
	for want, text := range map[string]string{
		"headerFile=hack/licence.txt":           licence,
		"headerFile=hack/licence.txt,year=2024": strings.Replace(licence, "2024", "YEAR", 1),
		"":                                      strings.Replace(licence, "like", "must", 1),
	} {
		g := guessAbout(t, files{"crds/example.com_widgets.yaml": licence + "---\n" + crd("Widget", ""), "hack/licence.txt": text})
		expect(t, text, strings.ReplaceAll(g.APIs[0].Options[0].Value, `"`, ""), want)
	}
}

func TestAHeaderFileWithoutItsLastLineBreakGetsANote(t *testing.T) {
	t.Parallel()
	g := guessAbout(t, files{"crds/example.com_widgets.yaml": "# A licence.\n---\n" + crd("Widget", ""), "licence.txt": "# A licence."})
	expectNote(t, g, "licence.txt holds the comment above the generated files, but lacks the line break")
	expect(t, "options", g.APIs[0].Options[0].Value, "")
}

func TestCompareWithMakefile(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ settings, makefile, want string }{
		{"controllerGen: v0.19.0", "CONTROLLER_TOOLS_VERSION ?= v0.19.0\n\tcontroller-gen crd paths=./...", ""},
		{"controllerGen: v0.19.0", "CONTROLLER_TOOLS_VERSION ?= v0.20.1", "Makefile:1 names controller-gen v0.20.1, but crdlint uses v0.19.0"},
		{"{}", "CONTROLLER_TOOLS_VERSION ?= v0.20.1", "Makefile:1 names controller-gen v0.20.1, but crdlint uses its built-in"},
		{"controllerGen: v0.19.0", "manifests:\n\tcrdlint generate", ""},
		{"crdOptions: maxDescLen=0", "controller-gen crd paths=./...", "Makefile:1 gives controller-gen no crd options, but crdlint uses maxDescLen=0"},
		{"crdOptions: maxDescLen=0,allowDangerousTypes=true", "controller-gen crd:allowDangerousTypes=true,crdVersions=v1,maxDescLen=0", ""},
		{"crdOptions: maxDescLen=0", "controller-gen crd paths=./a\n\tcontroller-gen crd:maxDescLen=0 paths=./b", ""},
		{"{}", "controller-gen crd:maxDescLen=$(shell limit)", ""},
	} {
		plan, err := run.ReadPlan(writeModule(t, files{".crdlint.yaml": c.settings, "Makefile": c.makefile}), "")
		if err != nil {
			t.Fatal(err)
		}
		if got := strings.Join(CompareWithMakefile(plan), "\n"); !strings.HasPrefix(got, c.want) || (got == "") != (c.want == "") {
			t.Errorf("%s, with %s: got %q, want %q", c.settings, c.makefile, got, c.want)
		}
	}
}
