package schemapath

import "strings"

// ParseErrorPath reads a schema path in the notation of the API server's errors, such as ".properties[spec].items.pattern". It
// returns the longest prefix that leads to a node of the schema, and the remaining text, which names a keyword of that
// node: "pattern".
func ParseErrorPath(text string, schema *Schema) (path Path, keyword string) {
	for {
		step, rest, ok := nextStep(text, schema)
		if !ok {
			return path, strings.TrimPrefix(text, ".")
		}
		path, schema, text = append(path, step), step.In(schema), rest
	}
}

func nextStep(text string, schema *Schema) (step Step, rest string, ok bool) {
	if inner, ok := strings.CutPrefix(text, ".properties["); ok {
		// Property names are not escaped and may contain brackets, so try each closing bracket until the name exists in
		// the schema.
		for end := strings.LastIndexByte(inner, ']'); end >= 0; end = strings.LastIndexByte(inner[:end], ']') {
			if step := (Step{Name: inner[:end]}); step.In(schema) != nil && atBoundary(inner[end+1:]) {
				return step, inner[end+1:], true
			}
		}
	}
	step = Step{Edge: Items}
	rest, ok = strings.CutPrefix(text, ".items")
	if !ok {
		step = Step{Edge: Values}
		rest, ok = strings.CutPrefix(text, ".additionalProperties")
	}
	return step, rest, ok && atBoundary(rest) && step.In(schema) != nil
}

func atBoundary(rest string) bool { return rest == "" || rest[0] == '.' }

// ServerNotation writes the path in the notation that ParseErrorPath reads.
func (p Path) ServerNotation() string {
	var out strings.Builder
	for _, step := range p {
		out.WriteString([]string{Property: ".properties[" + step.Name + "]", Items: ".items", Values: ".additionalProperties"}[step.Edge])
	}
	return out.String()
}
