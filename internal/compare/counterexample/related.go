package counterexample

import (
	"maps"
	"regexp"
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apiservercel "k8s.io/apiserver/pkg/cel"

	"github.com/crdlint/crdlint/internal/base/task"
	"github.com/crdlint/crdlint/internal/compare/breaking"
	"github.com/crdlint/crdlint/internal/schemapath"
	"github.com/crdlint/crdlint/internal/simulate/apiserver"
)

// This file keeps the cost of finding one example independent of the size of the struct with the change. Otherwise a
// struct with n changed rules would make the server evaluate n rules for each of n examples.
//
// Two fields of a struct are related if a CEL rule mentions both, or if both are related to a third field. Whether the
// server accepts a value depends only on the fields and rules that are related to it. So the search uses reduced schemas
// with only those fields and rules. Afterwards, the other fields are copied into the example from one complete object
// that the old CRD is known to accept.

// maxLargeSimulations limits the work on changes whose schemas are still large after the reduction. In each version,
// only this many of those changes get an example.
const maxLargeSimulations = 16

// structIndex records which CEL rules of a node mention which of its fields. Its arrays are indexed like a schemaPair: 0
// for the old schema and 1 for the new one.
type structIndex struct {
	// fields maps each spelling of a field in CEL, plain or escaped, to the field's name.
	fields map[string]string
	// rules maps a field's name to the indexes of the rules that mention it. The rules that may read any field are
	// listed under anyField.
	rules    [2]map[string][]int
	required [2]map[string]bool
	// size estimates how much the node adds to the cost of each simulation at or below it. See simulationCost.
	size int
}

// schemaPair is a node in the old schema and in the new one. Either may be nil.
type schemaPair [2]*schemapath.Schema

func (p schemaPair) child(step schemapath.Step) (children schemaPair) {
	for side, node := range p {
		if node != nil {
			children[side] = step.In(node)
		}
	}
	return children
}

// anyField is a key that stands for all fields. It cannot be mistaken for an identifier in a rule.
const anyField = " "

var (
	identifier = regexp.MustCompile(`[A-Za-z_]\w*`)
	// bareSelf matches a use of self or oldSelf that selects no field, as in self == oldSelf.
	bareSelf = regexp.MustCompile(`\b(?:self|oldSelf)\s*(?:[^\w\s.]|$)`)
)

func identifiersIn(rule apiextensionsv1.ValidationRule) []string {
	return identifier.FindAllString(rule.Rule+" "+rule.MessageExpression+" "+rule.FieldPath, -1)
}

func newStructIndex(nodes schemaPair) *structIndex {
	index := &structIndex{fields: map[string]string{anyField: anyField}}
	for _, node := range nodes {
		for name := range node.Properties {
			escaped, _ := apiservercel.Escape(name) // a name that cannot be escaped cannot be in a rule
			index.fields[name], index.fields[escaped] = name, name
		}
	}
	for side, node := range nodes {
		index.rules[side], index.required[side] = map[string][]int{}, map[string]bool{}
		for i, rule := range node.XValidations {
			words := identifiersIn(rule)
			if bareSelf.MatchString(rule.Rule) || !index.namesField(words) {
				words = append(words, anyField)
			}
			for _, word := range words {
				if name, isField := index.fields[word]; isField {
					index.rules[side][name] = append(index.rules[side][name], i)
				}
			}
		}
		for _, name := range node.Required {
			index.required[side][name] = true
		}
		index.size = max(index.size, simulationCost(node))
	}
	return index
}

func (x *structIndex) namesField(words []string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return x.fields[word] != "" })
}

// simulationCost counts a node's CEL rules, and the fields that are always present because they are required or have a default.
func simulationCost(node *schemapath.Schema) int {
	size := len(node.XValidations) + len(node.Required)
	for name := range node.Properties {
		if node.Properties[name].Default != nil {
			size++
		}
	}
	return size
}

// keepRelatedFields returns copies of the two nodes with only the fields and rules that are related to the fields that the given
// words name. The result allWords holds those words, plus the identifiers in the rules that were kept.
func (x *structIndex) keepRelatedFields(nodes schemaPair, words []string) (kept schemaPair, allWords []string) {
	names, keptRules := map[string]bool{}, [2]map[int]bool{{}, {}}
	allWords = append(slices.Clone(words), anyField)
	for next := 0; next < len(allWords); next++ {
		name, isField := x.fields[allWords[next]]
		if !isField || names[name] {
			continue
		}
		names[name] = true
		for side, node := range nodes {
			for _, i := range x.rules[side][name] {
				if !keptRules[side][i] {
					keptRules[side][i] = true
					allWords = append(allWords, identifiersIn(node.XValidations[i])...)
				}
			}
		}
	}

	for side, node := range nodes {
		copied := *node
		copied.Properties, copied.Required, copied.XValidations = map[string]schemapath.Schema{}, nil, nil
		for _, name := range slices.Sorted(maps.Keys(names)) {
			if field, exists := node.Properties[name]; exists {
				copied.Properties[name] = field
			}
			if x.required[side][name] {
				copied.Required = append(copied.Required, name)
			}
		}
		for _, i := range slices.Sorted(maps.Keys(keptRules[side])) {
			copied.XValidations = append(copied.XValidations, node.XValidations[i])
		}
		kept[side] = &copied
	}
	return kept, allWords
}

// canBeReduced reports whether a node is large enough to be worth reducing, and has no constraint that may involve all
// its fields at once, such as minProperties or oneOf.
func (x *structIndex) canBeReduced(nodes schemaPair) bool {
	return x.size > smallStruct && !slices.ContainsFunc(nodes[:], func(node *schemapath.Schema) bool {
		isCounted := node.MinProperties != nil || node.MaxProperties != nil
		hasJunctor := node.AllOf != nil || node.AnyOf != nil || node.OneOf != nil || node.Not != nil
		return isCounted || hasJunctor || len(node.Properties) == 0
	})
}

// smallStruct is the largest size, as simulationCost counts it, at which a node is not reduced.
const smallStruct = 24

// reduction holds the state of reducing the old and new schemas for one change.
type reduction struct {
	change  breaking.Change
	indexes *task.Memo[string, *structIndex]
	// reduced holds the depths, along the change's path, of the nodes that were reduced.
	reduced []int
	// size is the sum of the sizes of the nodes on the way to the change, after the reduction.
	size int
}

// reduce takes the old and new nodes at the given depth of the change's path, and returns them with each large struct on
// the rest of the path reduced. The words argument holds the identifiers in the rules further up.
func (r *reduction) reduce(nodes schemaPair, depth int, words []string) schemaPair {
	path, isChangedNode := r.change.Path, depth == len(r.change.Path)
	if nodes[0] == nil || nodes[1] == nil || isChangedNode && r.change.Keyword != breaking.Validations {
		return nodes
	}
	if isChangedNode {
		words = slices.Concat(words, identifiersIn(apiextensionsv1.ValidationRule{Rule: r.change.MarkerText}))
	} else {
		words = slices.Concat(words, []string{path[depth].Name}, nodes[0].XListMapKeys, nodes[1].XListMapKeys)
	}

	index := r.indexes.Value(path[:depth].ServerNotation(), func() *structIndex { return newStructIndex(nodes) })
	if index.canBeReduced(nodes) {
		nodes, words = index.keepRelatedFields(nodes, words)
		r.reduced, r.size = append(r.reduced, depth), r.size+max(simulationCost(nodes[0]), simulationCost(nodes[1]))
	} else {
		r.size += index.size
		for _, rule := range slices.Concat(nodes[0].XValidations, nodes[1].XValidations) {
			words = append(words, identifiersIn(rule)...)
		}
	}
	if isChangedNode {
		return nodes
	}

	before := len(r.reduced)
	children := r.reduce(nodes.child(path[depth]), depth+1, words)
	if len(r.reduced) == before {
		return nodes
	}
	return schemaPair{schemapath.WithChild(nodes[0], path[depth], children[0]), schemapath.WithChild(nodes[1], path[depth], children[1])}
}

// restoreOmittedFields undoes the reduction for an example object. It returns the given value, with the fields that the reduced
// schema lacks copied from the argument whole, which is a complete value that the old CRD accepts. Both values and the
// schema are at the given depth of the change's path.
func (r *reduction) restoreOmittedFields(value, whole any, reduced *schemapath.Schema, depth int) any {
	if depth > slices.Max(r.reduced) {
		return value
	}
	below := func(child, wholeChild any) any {
		if depth == len(r.change.Path) {
			return child
		}
		return r.restoreOmittedFields(child, wholeChild, r.change.Path[depth].In(reduced), depth+1)
	}
	switch value := value.(type) {
	case []any:
		wholeItems, _ := whole.([]any)
		items := slices.Clone(value)
		for i := range items {
			if len(wholeItems) > 0 {
				items[i] = below(items[i], wholeItems[0])
			}
		}
		return items
	case apiserver.Object:
		wholeFields, _ := whole.(apiserver.Object)
		fields := maps.Clone(value)
		for name, wholeField := range wholeFields {
			_, isInSchema := reduced.Properties[name]
			_, isSet := fields[name]
			isOnPath := depth < len(r.change.Path) && (r.change.Path[depth].Edge == schemapath.Values || r.change.Path[depth].Name == name)
			switch {
			case isSet && isOnPath:
				fields[name] = below(fields[name], wholeField)
			case !isSet && !isInSchema && slices.Contains(r.reduced, depth):
				fields[name] = wholeField
			}
		}
		return fields
	}
	return value
}
