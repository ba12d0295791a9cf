package schemapath

import (
	"math"
	"strconv"
	"strings"
)

// Bound is a limit that a keyword such as minimum or maxItems sets. If the schema sets no limit, Limit is infinite.
type Bound struct {
	Limit     float64
	Exclusive bool
	lower     bool
}

// Exists reports whether the bound limits anything.
func (b Bound) Exists() bool { return !math.IsInf(b.Limit, 0) }

// TighterThan reports whether b rejects a value that the other bound allows. Both must be bounds for the same keyword.
func (b Bound) TighterThan(other Bound) bool {
	if b.Limit == other.Limit {
		return b.Exclusive && !other.Exclusive
	}
	if b.lower {
		return b.Limit > other.Limit
	}
	return b.Limit < other.Limit
}

// OnIntegers returns the inclusive bound that allows the same integers. For example, > 1 and >= 1.5 both become >= 2.
func (b Bound) OnIntegers() Bound {
	switch {
	case b.lower && b.Exclusive:
		b.Limit = math.Floor(b.Limit) + 1
	case b.lower:
		b.Limit = math.Ceil(b.Limit)
	case b.Exclusive:
		b.Limit = math.Ceil(b.Limit) - 1
	default:
		b.Limit = math.Floor(b.Limit)
	}
	b.Exclusive = false
	return b
}

// LimitText returns the limit as a marker writes it.
func (b Bound) LimitText() string { return strconv.FormatFloat(b.Limit, 'f', -1, 64) }

// String returns the limit, with a remark if it is exclusive, or "" if there is none.
func (b Bound) String() string {
	switch {
	case !b.Exists():
		return ""
	case b.Exclusive:
		return b.LimitText() + " (exclusive)"
	}
	return b.LimitText()
}

// TightestBound returns the strictest bound that a node, or any member of its allOf, sets for a keyword. The node may be nil.
func TightestBound[Keyword ~string](schema *Schema, keyword Keyword) Bound {
	tightest := Bound{Limit: math.Inf(1), lower: strings.HasPrefix(string(keyword), "min")}
	if tightest.lower {
		tightest.Limit = math.Inf(-1)
	}
	if schema == nil {
		return tightest
	}
	for part := range SelfAndAllOf(schema) {
		b := tightest
		switch size := SizeLimitField(part, keyword); {
		case keyword == "minimum" && part.Minimum != nil:
			b.Limit, b.Exclusive = *part.Minimum, part.ExclusiveMinimum
		case keyword == "maximum" && part.Maximum != nil:
			b.Limit, b.Exclusive = *part.Maximum, part.ExclusiveMaximum
		case size != nil && *size != nil && (!b.lower || **size > 0): // a minimum size of 0 is no limit
			b.Limit = float64(**size)
		}
		if b.TighterThan(tightest) {
			tightest = b
		}
	}
	return tightest
}

// SizeLimitField returns a pointer to the schema's field for a size keyword, such as &schema.MaxItems for maxItems. It returns
// nil for any other keyword.
func SizeLimitField[Keyword ~string](schema *Schema, keyword Keyword) **int64 {
	switch keyword {
	case "minLength":
		return &schema.MinLength
	case "maxLength":
		return &schema.MaxLength
	case "minItems":
		return &schema.MinItems
	case "maxItems":
		return &schema.MaxItems
	case "minProperties":
		return &schema.MinProperties
	case "maxProperties":
		return &schema.MaxProperties
	}
	return nil
}
