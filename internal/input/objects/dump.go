package objects

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/crdlint/crdlint/internal/base/task"
	"github.com/crdlint/crdlint/internal/input/yamldoc"
	"github.com/crdlint/crdlint/internal/report"
)

// Dump reads the output of kubectl get. Unlike a Set, it holds only a few of its objects at a time, since a cluster may have
// very many.
type Dump struct {
	Paths   report.Paths
	Skipped Skips

	// pieceSize, unless it is 0, replaces usualPieceSize.
	pieceSize int
	// located holds the pieces in which a position has been looked up, by file.
	located map[string][]*yamldoc.Piece
}

// DumpedObject is an object of a Dump.
type DumpedObject struct {
	unstructured.Unstructured
	document *dumpedDocument
	// path is where the object is in its document, as in items[3].
	path string
}

type dumpedDocument struct {
	*yamldoc.Document
	piece        *yamldoc.Piece
	hasPositions bool
}

// usualPieceSize is large enough to make the cost of a piece negligible, and small enough to keep the parsers' memory low.
const usualPieceSize = 256 << 10

const whatToDump = "give it the output of kubectl get KIND -A -o yaml, or -o json"

// Read calls the function use with each batch of the objects in some files and folders, in order. The path "-" stands for stdin.
func (d *Dump) Read(ctx context.Context, names []string, stdin io.Reader, use func([]DumpedObject) error) error {
	sources, err := ExpandPaths(d.Paths.Dir, names, isManifest)
	if err != nil {
		return err
	}
	documents := 0
	for _, source := range sources {
		if source.IsUnfollowedLink {
			d.Skipped.Add(linkedFolder, d.Paths.Display(source.Name))
			continue
		}
		count, err := d.readSource(ctx, source, stdin, use)
		if err != nil {
			return err
		}
		// An empty file is what a kubectl that has failed leaves behind. With no objects, it would have written an empty List.
		if count == 0 {
			return fmt.Errorf("%s is empty, so kubectl may have failed; %s", d.Paths.Display(source.Name), whatToDump)
		}
		documents += count
	}
	if documents == 0 {
		return fmt.Errorf("found no dump in %s; %s", strings.Join(names, " "), whatToDump)
	}
	return nil
}

// readSource returns how many documents the source has.
func (d *Dump) readSource(ctx context.Context, source Source, text io.Reader, use func([]DumpedObject) error) (documents int, _ error) {
	if source.Name != StdinName {
		file, err := os.Open(source.Name)
		if err != nil {
			return 0, fmt.Errorf("cannot read the stored objects: %w", err)
		}
		defer func() { _ = file.Close() }() // it was only read
		text = file
	}
	var batch []*yamldoc.Piece
	flush := func() error {
		objects, count, err := d.decode(ctx, batch, source.Named)
		if batch, documents = nil, documents+count; err != nil {
			return err
		}
		return use(objects)
	}
	for piece, err := range yamldoc.ReadPieces(source.Name, text, cmp.Or(d.pieceSize, usualPieceSize)) {
		if errors.Is(err, yamldoc.ErrTooLarge) {
			err = errors.New("it has over 64 MiB that cannot be split into objects")
		}
		if err != nil {
			return 0, fmt.Errorf("cannot read the stored objects in %s: %w; %s", d.Paths.Display(source.Name), err, whatToDump)
		}
		if batch = append(batch, piece); len(batch) == 4*runtime.GOMAXPROCS(0) {
			if err := flush(); err != nil {
				return 0, err
			}
		}
	}
	err := flush()
	return documents, err
}

// decode returns the objects in some pieces, and the number of their documents that are not empty.
func (d *Dump) decode(ctx context.Context, pieces []*yamldoc.Piece, isNamed bool) (all []DumpedObject, count int, _ error) {
	documents := make([][]*dumpedDocument, len(pieces))
	err := task.Each(ctx, pieces, func(i int, piece *yamldoc.Piece) error {
		for _, document := range piece.Documents() {
			document.DecodeValue()
			documents[i] = append(documents[i], &dumpedDocument{Document: document, piece: piece})
		}
		return nil
	})
	if err != nil {
		return nil, 0, err
	}
	for _, document := range slices.Concat(documents...) {
		if document.Err != nil {
			return nil, 0, d.errorAt(document.Err.At, document.Err.Message)
		} else if document.Value == nil {
			continue
		}
		count++
		for _, o := range document.objects() {
			switch {
			case o.GetKind() != "" && o.GetAPIVersion() != "":
				all = append(all, o)
			case isNamed:
				return nil, 0, d.errorAt(d.Locate(o, ""), "this is not an object with an apiVersion and a kind")
			default:
				d.Skipped.Add(SkippedNonObject, d.Paths.Display(document.File.Name))
			}
		}
	}
	return all, count, nil
}

func (d *Dump) errorAt(at report.Position, problem string) error {
	return fmt.Errorf("cannot read the stored objects: %s:%d: %s; %s", d.Paths.Display(at.File), at.Line, problem, whatToDump)
}

// objects returns the items of a List, or else the document itself. A piece from the middle of a List has no kind.
func (d *dumpedDocument) objects() (all []DumpedObject) {
	objectAt := func(path string, value any) DumpedObject {
		content, _ := value.(map[string]any)
		return DumpedObject{unstructured.Unstructured{Object: content}, d, path}
	}
	whole := objectAt("", d.Value)
	value, hasItems := whole.Object["items"]
	items, isList := value.([]any)
	if !hasItems || !isList && value != nil || whole.GetKind() != "" && !strings.HasSuffix(whole.GetKind(), "List") {
		return []DumpedObject{whole}
	}
	for i, item := range items {
		all = append(all, objectAt(fmt.Sprintf("items[%d]", i), item))
	}
	return all
}

// Locate returns the position of a field of an object, or of its nearest ancestor. It parses the object's piece of the file again,
// so it should be called for few objects, and in their order. It is not safe for concurrent use.
func (d *Dump) Locate(o DumpedObject, path string) report.Position {
	if document := o.document; !document.hasPositions {
		document.Decode()
		document.hasPositions = true
		if name := document.File.Name; !slices.Contains(d.located[name], document.piece) {
			if d.located == nil {
				d.located = map[string][]*yamldoc.Piece{}
			}
			d.located[name] = append(d.located[name], document.piece)
		}
	}
	return o.document.Root().Locate(o.path).Node.Locate(path).Position
}

// Source returns the text of a file around the positions that Locate has returned, or nil.
func (d *Dump) Source(name string) []byte { return yamldoc.Excerpt(d.located[name]) }

// NamespacedName returns namespace/name, or only the name if the object has no namespace.
func (o DumpedObject) NamespacedName() string {
	return strings.TrimPrefix(o.GetNamespace()+"/"+o.GetName(), "/")
}
