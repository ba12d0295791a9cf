package validate

import (
	"path/filepath"
	"regexp"
	"strings"

	"github.com/crdlint/crdlint/internal/input/objects"
	"github.com/crdlint/crdlint/internal/input/yamldoc"
)

// This file finds the files that describe another release of the API than today's, and are meant to stay as they are.

var (
	// releaseName matches a folder such as v1.2, 1.7.0 or version-0.3.
	releaseName = regexp.MustCompile(`(?:^|/)(?:v|version-|release-)?\d+\.\d+(?:\.[\dx]+)?/`)
	// recordName matches the documents that record a plan or a change.
	recordName = regexp.MustCompile(`(?i)(?:^|[/_-])(?:proposals?|designs?|enhancements?|keps?|rfcs?|adrs?|changelogs?|release-?notes|blog|archived?)(?:[/_.-]|$)`)
	// moveName matches a guide that shows objects from before and after an upgrade.
	moveName = regexp.MustCompile(`(?i)upgrad|migrat|deprecat|legacy`)
)

// MarkOtherReleases makes hardening findings of the problems in files about another release. named holds the absolute paths that the
// user has given.
func MarkOtherReleases(problems []objects.Problem, named []string) {
	for i, p := range problems {
		problems[i].Hardening = p.Hardening || describesOtherRelease(p, named)
	}
}

// describesOtherRelease reports whether a problem in an object is expected, given where its file is below the folder that the user
// has named. A file that is named itself never counts.
func describesOtherRelease(p objects.Problem, named []string) bool {
	below := ""
	for _, root := range named {
		if p.File == root {
			return false
		} else if rest, isBelow := strings.CutPrefix(p.File, root+string(filepath.Separator)); isBelow && (below == "" || len(rest) < len(below)) {
			below = filepath.ToSlash(rest)
		}
	}
	if p.OldVersion != "" {
		isNamedAfterVersion := strings.Contains("/"+below, "/"+p.OldVersion+"/") && yamldoc.IsMarkdown(below)
		if isNamedAfterVersion || moveName.MatchString(below) || releaseName.MatchString(below) {
			return true
		}
	}
	return yamldoc.IsMarkdown(below) && (releaseName.MatchString(below) || recordName.MatchString(below))
}
