package lsp

import (
	"errors"
	"strings"

	"go.lsp.dev/protocol"
	"go.lsp.dev/uri"

	"github.com/crdlint/crdlint/internal/input/load"
	"github.com/crdlint/crdlint/internal/report"
)

// diagnosticsOf converts the result of a check to diagnostics. Every open document gets an entry, even an empty one, so
// that the editor learns that this version of the document has been checked.
func (s *server) diagnosticsOf(o *checkResult) diagnosticsByFile {
	files := diagnosticsByFile{}
	entry := func(file string) *protocol.PublishDiagnosticsParams {
		if files[file] == nil {
			files[file] = &protocol.PublishDiagnosticsParams{URI: o.uriOf(file), Diagnostics: []protocol.Diagnostic{}}
			if d := o.documents[file]; d != nil {
				files[file].Version = protocol.NewOptional(d.version)
			}
		}
		return files[file]
	}
	for file := range o.documents {
		entry(file)
	}
	for _, f := range o.findings() {
		entry(f.File).Diagnostics = append(entry(f.File).Diagnostics, s.diagnostic(o, f))
	}
	for _, fileErr := range o.Broken {
		at := report.Position{File: fileErr.At.Filename, Line: fileErr.At.Line, Column: fileErr.At.Column}
		entry(at.File).Diagnostics = append(entry(at.File).Diagnostics, protocol.Diagnostic{
			// The severity is low because gopls already shows the same problem as an error.
			Range: s.protocolLocation(o, at).Range, Severity: protocol.DiagnosticSeverityInformation, Source: protocol.NewOptional(serverName),
			Message: protocol.String(report.Printable("this file is not checked until it loads: " + fileErr.Problem)),
		})
	}
	return files
}

// showFailure shows the error of a failed check in a pop-up message, and returns the text to pass as lastShown next time.
// The error may change with every keystroke, so a second pop-up appears only if the text differs and the parameter
// refreshed is true, as it is after a save or an open. An error in one file gets only a diagnostic, unless it makes go
// list fail.
func (s *server) showFailure(failure error, lastShown string, refreshed bool) string {
	if fileErr, inFile := errors.AsType[*load.FileError](failure); failure == nil || inFile && !fileErr.FromGoList {
		return ""
	}
	text := failure.Error()
	if lastShown != "" && (!refreshed || text == lastShown) {
		return lastShown
	}
	_ = s.client.ShowMessage(s.lifetime, &protocol.ShowMessageParams{Type: protocol.MessageTypeError, Message: report.Printable(serverName + ": " + text)})
	return text
}

// showNewNotes shows each note of a check once, such as that the pinned controller-gen is not installed. It does the same with
// the reason why a check is incomplete.
func (s *server) showNewNotes(r *report.Report, shown map[string]bool) {
	show := func(text string, level protocol.MessageType) {
		if !shown[text] {
			shown[text] = true
			_ = s.client.ShowMessage(s.lifetime, &protocol.ShowMessageParams{Type: level, Message: report.Printable(serverName + ": " + text)})
		}
	}
	for _, note := range r.Notes {
		show(note, protocol.MessageTypeInfo)
	}
	if r.Unchecked != nil {
		show(r.Unchecked.Error(), protocol.MessageTypeError)
	}
}

func (s *server) diagnostic(o *checkResult, f report.Finding) protocol.Diagnostic {
	d := protocol.Diagnostic{
		Range: s.protocolLocation(o, f.Position).Range, Severity: protocol.DiagnosticSeverityWarning,
		Code: protocol.String(f.Rule), Source: protocol.NewOptional(serverName),
		Message: protocol.String(report.Printable(f.Message + "\n" + strings.Join(f.Explanation(), "\n"))),
	}
	if f.Severity == report.Error {
		d.Severity = protocol.DiagnosticSeverityError
	}
	for _, related := range f.Related {
		d.RelatedInformation = append(d.RelatedInformation,
			protocol.DiagnosticRelatedInformation{Location: s.protocolLocation(o, related.Position), Message: report.Printable(related.Message)})
	}
	return d
}

func (s *server) protocolLocation(o *checkResult, at report.Position) protocol.Location {
	return protocol.Location{URI: o.uriOf(at.File), Range: s.encoding.underlinedRange(o.stripBOMUnlessOpen(at.File, o.source(at.File)), at)}
}

// uriOf returns the URI of a file. For an open document it returns the exact URI that the client sent, because some clients
// compare URIs as strings.
func (o *checkResult) uriOf(file string) uri.URI {
	if d := o.documents[file]; d != nil {
		return d.uri
	}
	return uri.File(file)
}

// logError writes to the editor's log of the server.
func (s *server) logError(text string) {
	_ = s.client.LogMessage(s.lifetime, &protocol.LogMessageParams{Type: protocol.MessageTypeError, Message: report.Printable(text)})
}
