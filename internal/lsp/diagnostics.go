package lsp

import (
	"errors"
	"strings"

	"go.lsp.dev/protocol"
	"go.lsp.dev/uri"

	"github.com/crdlint/crdlint/internal/input/load"
	"github.com/crdlint/crdlint/internal/report"
)

// sheetsOf has a sheet for each open document too, so that the editor learns that its version is checked.
func (s *server) sheetsOf(o *outcome) sheets {
	files := sheets{}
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
	for _, f := range o.Findings {
		entry(f.File).Diagnostics = append(entry(f.File).Diagnostics, s.diagnostic(o, f))
	}
	for _, fault := range o.Broken {
		at := report.Position{File: fault.At.Filename, Line: fault.At.Line, Column: fault.At.Column}
		entry(at.File).Diagnostics = append(entry(at.File).Diagnostics, protocol.Diagnostic{
			// gopls shows the error itself.
			Range: s.locate(o, at).Range, Severity: protocol.DiagnosticSeverityInformation, Source: protocol.NewOptional(serverName),
			Message: protocol.String(report.Printable("this file is not checked until it loads: " + fault.Problem)),
		})
	}
	return files
}

// tell shows a failure once, and returns the text that stands as told. Typing may change its words with each key, so
// only a save or an open brings another.
func (s *server) tell(failure error, told string, refreshed bool) string {
	if fault, inFile := errors.AsType[*load.FileError](failure); failure == nil || inFile && !fault.Listing {
		return ""
	}
	text := failure.Error()
	if told != "" && (!refreshed || text == told) {
		return told
	}
	_ = s.client.ShowMessage(s.life, &protocol.ShowMessageParams{Type: protocol.MessageTypeError, Message: report.Printable(serverName + ": " + text)})
	return text
}

func (s *server) diagnostic(o *outcome, f report.Finding) protocol.Diagnostic {
	d := protocol.Diagnostic{
		Range: s.locate(o, f.Position).Range, Severity: protocol.DiagnosticSeverityWarning,
		Code: protocol.String(f.Rule), Source: protocol.NewOptional(serverName),
		Message: protocol.String(report.Printable(f.Message + "\n" + strings.Join(f.Explanation(), "\n"))),
	}
	if f.Severity == report.Error {
		d.Severity = protocol.DiagnosticSeverityError
	}
	for _, related := range f.Related {
		d.RelatedInformation = append(d.RelatedInformation,
			protocol.DiagnosticRelatedInformation{Location: s.locate(o, related.Position), Message: report.Printable(related.Message)})
	}
	return d
}

func (s *server) locate(o *outcome, at report.Position) protocol.Location {
	return protocol.Location{URI: o.uriOf(at.File), Range: s.encoding.rangeOf(o.asShown(at.File, o.source(at.File)), at)}
}

// uriOf keeps the client's own spelling, by which some look a document up.
func (o *outcome) uriOf(file string) uri.URI {
	if d := o.documents[file]; d != nil {
		return d.uri
	}
	return uri.File(file)
}
