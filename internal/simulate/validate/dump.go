package validate

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/crdlint/crdlint/internal/base/task"
	"github.com/crdlint/crdlint/internal/input/objects"
	"github.com/crdlint/crdlint/internal/report"
)

// dumpCheck collects what new CRDs do to the objects of a dump.
type dumpCheck struct {
	*Schemas
	dump *objects.Dump

	judged   int
	outcomes report.StoredOutcomes
	// causes holds each cause once, in the order in which they were first seen.
	causes  []*cause
	byKey   map[causeKey]*cause
	unknown map[schema.GroupKind]int
	// targets holds the versions that some object was judged in, and undecoded the fields that Go's decoding was not simulated for.
	targets   map[Target]bool
	undecoded map[string]bool
}

// causeKey identifies one reason why objects are harmed. path has no indexes or map keys.
type causeKey struct {
	outcome objects.ProblemType
	kind    schema.GroupKind
	path    string
}

// cause is a problem at the first object that has it, and the names of all those objects. lastObject keeps an object from being
// named twice if several of its values have the cause.
type cause struct {
	problem    objects.Problem
	kind       string
	names      []string
	lastObject int
}

// CheckDump reports what the schemas would do to the stored objects in some files. It returns one problem for each cause.
func (s *Schemas) CheckDump(ctx context.Context, dump *objects.Dump, names []string, stdin io.Reader) (Result, error) {
	c := &dumpCheck{Schemas: s, dump: dump, byKey: map[causeKey]*cause{}, unknown: map[schema.GroupKind]int{}, targets: map[Target]bool{}, undecoded: map[string]bool{}}
	if err := dump.Read(ctx, names, stdin, func(batch []objects.DumpedObject) error { return c.checkBatch(ctx, batch) }); err != nil {
		return Result{}, err
	}
	r := s.Result()
	for _, one := range c.causes {
		one.problem.Objects = one.names
		one.problem.Message = fmt.Sprintf("%s %s: %s", report.Quantity(len(one.names), "stored "+one.kind+" object"), one.problem.Message, report.ShortSeries(one.names, "other"))
		r.Problems = append(r.Problems, one.problem)
	}
	for target := range c.targets {
		r.Coverage[report.BaselineSubject{Declaration: target.groupKind().String()}] = true
	}
	r.Summary.Objects, r.Summary.Stored, r.Summary.Skipped = c.judged, &c.outcomes, r.Summary.Skipped+len(dump.Skipped)
	for _, count := range c.unknown {
		r.Summary.Skipped += count
	}
	r.Notes = slices.Concat(notesOnUnknownKinds(c.unknown, s.groups), dump.Skipped.Notes(), r.Notes, c.notesOnWhatWasNotSimulated())
	switch {
	case c.judged > 0 || slices.ContainsFunc(r.Problems, objects.Problem.IsError):
	case r.Summary.Skipped > 0:
		problem := "none of the stored objects is of this API, whose groups are " + report.Series(slices.Sorted(maps.Keys(s.groups)), "and") +
			"; dump objects of its kinds, or name their new CRDs with --crds"
		return Result{}, errors.New(strings.Join(append([]string{problem}, r.Notes...), "\n"))
	default:
		r.Notes = append(r.Notes, "the dump has no objects; if the cluster has some, check that kubectl has succeeded, and that it was given -A")
	}
	return r, nil
}

func (c *dumpCheck) checkBatch(ctx context.Context, batch []objects.DumpedObject) error {
	var all []*storedObject
	for _, o := range batch {
		name := o.GroupVersionKind()
		if c.groups[name.Group] == nil {
			c.unknown[name.GroupKind()]++
		} else if target, mismatch := c.Find(name); target != nil || mismatch != nil {
			all = append(all, &storedObject{DumpedObject: o, target: target, mismatch: mismatch})
		}
	}
	const objectsPerTask = 64
	err := task.Each(ctx, slices.Collect(slices.Chunk(all, objectsPerTask)), func(_ int, some []*storedObject) error {
		for _, o := range some {
			if err := o.judge(ctx); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	for _, o := range all {
		c.record(o)
	}
	return nil
}

func (c *dumpCheck) record(o *storedObject) {
	c.judged++
	*c.counterOf(o.outcome)++
	if o.target != nil {
		c.targets[*o.target] = true
	}
	for _, path := range o.undecoded {
		c.undecoded[path.String()] = true
	}
	for _, h := range o.harms {
		key := causeKey{o.outcome, o.GroupVersionKind().GroupKind(), h.path}
		if c.byKey[key] == nil {
			problem := h.describe()
			problem.Type, problem.Position, problem.Declaration = o.outcome, c.dump.Locate(o.DumpedObject, h.field), strings.TrimSpace(key.kind.String()+" "+h.path)
			c.byKey[key] = &cause{problem: problem, kind: o.GetKind()}
			c.causes = append(c.causes, c.byKey[key])
		}
		if known := c.byKey[key]; known.lastObject != c.judged {
			known.names, known.lastObject = append(known.names, o.NamespacedName()), c.judged
		}
	}
}

func (c *dumpCheck) counterOf(outcome objects.ProblemType) *int {
	switch outcome {
	case objects.UnknownKind:
		return &c.outcomes.UnknownKind
	case objects.StoredUnreadable:
		return &c.outcomes.Unreadable
	case objects.StoredStuck:
		return &c.outcomes.Stuck
	case objects.StoredPruned:
		return &c.outcomes.Pruned
	case objects.StoredRatcheted:
		return &c.outcomes.Ratcheted
	}
	return &c.outcomes.Unaffected
}

func (c *dumpCheck) notesOnWhatWasNotSimulated() (notes []string) {
	withoutGo, converted := map[string]bool{}, map[string]bool{}
	for target := range c.targets {
		kind, version := target.groupKind().Kind, target.kind.crd.Spec.Versions[target.version]
		if target.kind.goKind == nil {
			withoutGo[kind] = true
		}
		if !version.Storage {
			converted[kind+" "+version.Name] = true
		}
	}
	add := func(names map[string]bool, noun, format string) {
		if len(names) > 0 {
			notes = append(notes, fmt.Sprintf(format, report.ShortSeries(slices.Sorted(maps.Keys(names)), noun)))
		}
	}
	add(withoutGo, "other kind", "whether Go can decode the objects of %s was not checked, since a CRD file has no Go types")
	add(c.undecoded, "other field", "whether Go can decode %s was not checked, since its type has its own JSON methods")
	add(converted, "other version", "the objects of %s were checked in that version only; their conversion to the storage version was not")
	return notes
}
