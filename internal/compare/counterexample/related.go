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

// This file keeps the cost of showing one breaking change from growing with the size of its struct. Otherwise a struct
// with n changed rules would have the server evaluate n rules for each of n examples.
//
// Two fields of a struct are related if a CEL rule names both, or if each is related to a third. Whether the server
// accepts a value depends only on the fields and rules that are related to it. So a trial uses schemas that have only
// those, and then takes all other fields from one whole object that the old CRD is known to accept.

// mostLargeTrials is how many changes of one version get an example, of those whose trial stays large even so.
const mostLargeTrials = 16

// structIndex tells which rules of a node name which of its fields, in the old and the new schema together.
type structIndex struct {
	// fields holds the name of a field by each way in which CEL may spell it.
	fields map[string]string
	// rules holds, for each schema, the indexes of the rules that name a field. Those that may read any field are under anyField.
	rules    [2]map[string][]int
	required [2]map[string]bool
	// size is what the node adds to the cost of each trial at or below it.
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

// anyField is no field's name.
const anyField = " "

var (
	identifier = regexp.MustCompile(`[A-Za-z_]\w*`)
	// wholeSelf matches a use of self that selects no field, as in self == oldSelf.
	wholeSelf = regexp.MustCompile(`\b(?:self|oldSelf)\s*(?:[^\w\s.]|$)`)
)

func wordsOf(rule apiextensionsv1.ValidationRule) []string {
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
			words := wordsOf(rule)
			if wholeSelf.MatchString(rule.Rule) || !index.namesField(words) {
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
		index.size = max(index.size, sizeOf(node))
	}
	return index
}

func (x *structIndex) namesField(words []string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return x.fields[word] != "" })
}

// sizeOf counts the rules of a node, and the fields that every object has there.
func sizeOf(node *schemapath.Schema) int {
	size := len(node.XValidations) + len(node.Required)
	for name := range node.Properties {
		if node.Properties[name].Default != nil {
			size++
		}
	}
	return size
}

// related returns copies of two nodes with only the fields and rules that are related to some words, and the words of
// those rules added to them.
func (x *structIndex) related(nodes schemaPair, words []string) (kept schemaPair, allWords []string) {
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
					allWords = append(allWords, wordsOf(node.XValidations[i])...)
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

// canBeReduced is false of a node with a constraint that may concern all its fields at once.
func (x *structIndex) canBeReduced(nodes schemaPair) bool {
	return x.size > smallStruct && !slices.ContainsFunc(nodes[:], func(node *schemapath.Schema) bool {
		isCounted := node.MinProperties != nil || node.MaxProperties != nil
		hasJunctor := node.AllOf != nil || node.AnyOf != nil || node.OneOf != nil || node.Not != nil
		return isCounted || hasJunctor || len(node.Properties) == 0
	})
}

// smallStruct is the size up to which a node is used as it is.
const smallStruct = 24

// reduction is the schemas for the trial of one change.
type reduction struct {
	change  breaking.Change
	indexes *task.Memo[string, *structIndex]
	// reduced holds the length of the path of each node that has lost fields.
	reduced []int
	// size is the sum of the sizes of the nodes on the way to the change, after the reduction.
	size int
}

// reduce returns the nodes at a depth of the change's path, with each large struct on the rest of the path reduced.
// words holds those of the rules above.
func (r *reduction) reduce(nodes schemaPair, depth int, words []string) schemaPair {
	path, isChangedNode := r.change.Path, depth == len(r.change.Path)
	if nodes[0] == nil || nodes[1] == nil || isChangedNode && r.change.Keyword != breaking.Validations {
		return nodes
	}
	if isChangedNode {
		words = slices.Concat(words, wordsOf(apiextensionsv1.ValidationRule{Rule: r.change.Mention}))
	} else {
		words = slices.Concat(words, []string{path[depth].Name}, nodes[0].XListMapKeys, nodes[1].XListMapKeys)
	}

	index := r.indexes.Value(path[:depth].InCRD(), func() *structIndex { return newStructIndex(nodes) })
	if index.canBeReduced(nodes) {
		nodes, words = index.related(nodes, words)
		r.reduced, r.size = append(r.reduced, depth), r.size+max(sizeOf(nodes[0]), sizeOf(nodes[1]))
	} else {
		r.size += index.size
		for _, rule := range slices.Concat(nodes[0].XValidations, nodes[1].XValidations) {
			words = append(words, wordsOf(rule)...)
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

// complete returns the value at a depth of the change's path, with the fields that the reduced schema lacks taken from
// the value that a whole object has there.
func (r *reduction) complete(value, whole any, reduced *schemapath.Schema, depth int) any {
	if depth > slices.Max(r.reduced) {
		return value
	}
	below := func(child, wholeChild any) any {
		if depth == len(r.change.Path) {
			return child
		}
		return r.complete(child, wholeChild, r.change.Path[depth].In(reduced), depth+1)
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
