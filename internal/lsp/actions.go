package lsp

import (
	"bytes"
	"context"
	"go/parser"
	"go/token"
	"maps"
	"slices"
	"strings"

	"go.lsp.dev/protocol"
	"go.lsp.dev/uri"

	"github.com/crdlint/crdlint/internal/emit/fix"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/rules"
	"github.com/crdlint/crdlint/internal/rules/meta"
)

const fixAll = protocol.CodeActionKindSourceFixAll + "." + serverName

func (s *server) CodeAction(ctx context.Context, params *protocol.CodeActionParams) ([]protocol.CommandOrCodeAction, error) {
	actions := []protocol.CommandOrCodeAction{}
	if !s.supportsCodeActions {
		return actions, nil
	}
	file, lines, only := fileOf(params.TextDocument.URI), params.Range, params.Context.Only
	wantsEach, wantsAll := len(only) == 0 || includesActionKind(only, protocol.CodeActionKindQuickFix), includesActionKind(only, fixAll)
	d, o, err := s.awaitCheck(ctx, file)
	if err != nil || d == nil || o.documents[file] != d {
		return actions, err
	}
	var safe []report.Finding
	for _, f := range o.findings() {
		if f.File != file {
			continue
		}
		if f.Fix != nil && f.Fix.Safe {
			safe = append(safe, f)
		}
		if line := uint32(f.Line - 1); wantsEach && lines.Start.Line <= line && line <= lines.End.Line {
			actions = append(actions, s.actionsFor(o, f)...)
		}
	}
	if wantsAll && safe != nil {
		if edit := s.fixEdit(o, safe...); edit != nil {
			actions = append(actions, &protocol.CodeAction{Title: "Apply crdlint's safe fixes", Kind: new(fixAll), Edit: edit})
		}
	}
	return actions, nil
}

// includesActionKind reports whether the client's filter includes a kind of action. Kinds are hierarchical: "source" includes
// "source.fixAll".
func includesActionKind(only []protocol.CodeActionKind, kind protocol.CodeActionKind) bool {
	return slices.ContainsFunc(only, func(asked protocol.CodeActionKind) bool {
		return strings.HasPrefix(string(kind)+".", string(asked)+".")
	})
}

func (s *server) actionsFor(o *checkResult, f report.Finding) (actions []protocol.CommandOrCodeAction) {
	add := func(title string, preferred bool, edit *protocol.WorkspaceEdit) {
		if edit != nil {
			actions = append(actions, &protocol.CodeAction{
				Title: report.Printable(title), Kind: new(protocol.CodeActionKindQuickFix), IsPreferred: &preferred,
				Diagnostics: []protocol.Diagnostic{s.diagnostic(o, f)}, Edit: edit,
			})
		}
	}
	switch {
	case f.Fix == nil:
	case f.Fix.Safe:
		add("Fix: "+strings.Join(strings.Fields(f.Hint), " "), true, s.fixEdit(o, f))
	default:
		add("Unsafe fix: "+f.Fix.Effect, false, s.fixEdit(o, f))
	}
	if !slices.ContainsFunc(meta.SuppressionRules(), func(r rules.Rule) bool { return r.Name == f.Rule }) {
		add("Ignore "+f.Rule+" "+describeSuppressionScope(o.source(f.File), f), false, s.workspaceEdit(o, map[string][]byte{f.File: insertSuppression(o.source(f.File), f)}))
	}
	return actions
}

// fixEdit returns the edit that --fix would make for the findings, or nil if the result would not parse.
func (s *server) fixEdit(o *checkResult, findings ...report.Finding) *protocol.WorkspaceEdit {
	var draft fix.Draft
	if _, err := draft.Apply(findings, o.source); err != nil {
		return nil
	}
	return s.workspaceEdit(o, draft.Overlay())
}

// describeSuppressionScope returns the words for an action's title that say what a suppression above the finding's line would
// cover.
func describeSuppressionScope(source []byte, f report.Finding) string {
	start, _ := findingLine(source, f.Position)
	if _, err := parser.ParseFile(token.NewFileSet(), f.File, source[:start], parser.PackageClauseOnly); err != nil {
		return "in this package" // the line is at or above the package clause
	}
	return "here"
}

// insertSuppression returns source with a +crdlint:ignore comment inserted above the finding's line.
func insertSuppression(source []byte, f report.Finding) []byte {
	start, line := findingLine(source, f.Position)
	indent, end := line[:len(line)-len(bytes.TrimLeft(line, " \t"))], "\n"
	if bytes.Contains(source, []byte("\r\n")) {
		end = "\r\n"
	}
	return slices.Concat(source[:start], indent, []byte("// +crdlint:ignore "+f.Rule+" TODO: say why"+end), source[start:])
}

// workspaceEdit returns the edit that gives files their edited content. If the client supports it, the edit names the
// version of each document, so that the client rejects it if the user has typed in the meantime.
func (s *server) workspaceEdit(o *checkResult, edited map[string][]byte) *protocol.WorkspaceEdit {
	all := &protocol.WorkspaceEdit{}
	if !s.versionedEdits {
		all.Changes = map[uri.URI][]protocol.TextEdit{}
	}
	for _, file := range slices.Sorted(maps.Keys(edited)) {
		edit := s.encoding.editBetween(o.stripBOMUnlessOpen(file, o.source(file)), o.stripBOMUnlessOpen(file, edited[file]))
		if !s.versionedEdits {
			all.Changes[o.uriOf(file)] = []protocol.TextEdit{edit}
			continue
		}
		change := &protocol.TextDocumentEdit{Edits: []protocol.TextDocumentEditElement{&edit}}
		change.TextDocument.URI = o.uriOf(file)
		if d := o.documents[file]; d != nil {
			change.TextDocument.Version = new(d.version)
		}
		all.DocumentChanges = append(all.DocumentChanges, change)
	}
	return all
}
