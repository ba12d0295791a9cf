package objects

import (
	"fmt"
	"path/filepath"
	"slices"

	"github.com/crdlint/crdlint/internal/report"
)

// Problem is something that is wrong in a YAML file. The rule whose name equals Type turns it into a finding.
type Problem struct {
	Type ProblemType
	report.Position
	// Declaration names the object and the field, or else the file. It identifies the problem in a baseline.
	Declaration, FieldPath string
	// ErrorType is apimachinery's name for what the server rejects, such as FieldValueRequired.
	ErrorType string
	// IsFromRule means that a CEL rule rejects the object.
	IsFromRule    bool
	Message, Hint string
	Related       []report.Related
	// IsHarmless makes this problem a warning, although others of its type are errors.
	IsHarmless bool
	// OldVersion is set if the problem is that the object's version is deprecated or gone. It is that version, and OldKind is
	// the object's kind with its group.
	OldVersion, OldKind string
	// Mapping is set if the problem is about a mapping in which the schema knows no key, or about one of those keys. It is where that
	// mapping is.
	Mapping *report.Position
	// Hardening and Objects are as in report.Finding.
	Hardening bool
	Objects   []string
}

// ProblemType classifies a problem. Its value is the name of the rule that reports the problem.
type ProblemType string

// The types of problems. The loader finds the first six, and validation and migration find the rest.
const (
	BadSyntax      ProblemType = "manifest-syntax"
	IgnoredText    ProblemType = "ignored-text"
	UnknownKind    ProblemType = "unknown-kind"
	UnknownField   ProblemType = "unknown-field"
	DuplicateField ProblemType = "duplicate-field"
	InvalidCRD     ProblemType = "invalid-crd"

	InvalidObject    ProblemType = "invalid-object"
	UnreadableObject ProblemType = "unreadable-object"
	ServerWarning    ProblemType = "server-warning"
	CRDMismatch      ProblemType = "crd-mismatch"
	RemovedAPI       ProblemType = "removed-api"
	LossyMigration   ProblemType = "lossy-migration"

	StoredUnreadable ProblemType = "stored-unreadable"
	StoredStuck      ProblemType = "stored-stuck"
	StoredPruned     ProblemType = "stored-pruned"
	StoredRatcheted  ProblemType = "stored-ratcheted"
)

// AboutOldVersion returns the problem as one about the version of an object.
func (p Problem) AboutOldVersion(o *Object) Problem {
	p.OldVersion, p.OldKind = o.GroupVersionKind().Version, o.GroupVersionKind().GroupKind().String()
	return p
}

// IsError reports whether the problem keeps an object from being applied, or a file from being migrated.
func (p Problem) IsError() bool {
	return !p.IsHarmless && !slices.Contains([]ProblemType{IgnoredText, UnreadableObject, ServerWarning, CRDMismatch, StoredRatcheted}, p.Type)
}

// Describe formats the problem as one line, for the error message of a command that cannot continue.
func (p Problem) Describe(paths report.Paths) string {
	return fmt.Sprintf("%s:%d: %s [%s]", paths.Display(p.File), p.Line, p.Message, p.Type)
}

// FileProblem returns a problem that belongs to a file, and not to an object in it.
func FileProblem(problemType ProblemType, at report.Position, message, hint string) Problem {
	return Problem{Type: problemType, Position: at, Declaration: filepath.Base(at.File), Message: message, Hint: hint}
}
