package markers

import (
	"go/ast"
	"go/parser"
	"go/token"
	"strings"

	"golang.org/x/tools/go/packages"
	"sigs.k8s.io/controller-tools/pkg/genall"
	"sigs.k8s.io/controller-tools/pkg/loader"
	ctmarkers "sigs.k8s.io/controller-tools/pkg/markers"
	"sigs.k8s.io/controller-tools/pkg/webhook"
)

// WebhookGeneratorError runs controller-gen's webhook generator on one marker line, and returns its error message, or "" if it
// succeeds or does not know the marker.
func WebhookGeneratorError(marker string) string {
	registry := &ctmarkers.Registry{}
	if err := (webhook.Generator{}).RegisterMarkers(registry); err != nil {
		return err.Error()
	}
	definition := registry.Lookup(marker, OnPackage)
	if definition == nil {
		return ""
	}
	if _, err := Parse(definition, marker); err != nil {
		return ParseErrorMessage(err)
	}
	file, err := parser.ParseFile(token.NewFileSet(), "", "// "+marker+"\npackage p", parser.ParseComments)
	if err == nil {
		err = webhook.Generator{}.Generate(&genall.GenerationContext{
			Collector: &ctmarkers.Collector{Registry: registry}, OutputRule: genall.OutputToNothing,
			Roots: []*loader.Package{{Package: &packages.Package{Syntax: []*ast.File{file}}}},
		})
	}
	if err != nil {
		return err.Error()
	}
	return ""
}

// ParseWebhook returns the arguments of a webhook marker line. ok is false for any other line, or if it does not parse.
func ParseWebhook(marker string) (config webhook.Config, ok bool) {
	value, err := Parse(webhook.ConfigDefinition, marker)
	config, ok = value.(webhook.Config)
	return config, ok && err == nil && strings.HasPrefix(marker, "+"+Webhook+":")
}
