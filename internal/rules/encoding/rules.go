// Package encoding holds the rules about the ways in which Go's JSON and the schema disagree.
package encoding

import (
	"github.com/crdlint/crdlint/internal/rules"
)

// Rules returns the family.
func Rules() rules.Catalog {
	return rules.Catalog{
		jsonString(),
		jsonInline(),
		jsonOption(),
		jsonDuplicate(),
		jsonUnexported(),
		metadataTag(),
		customMarshaler(),
		uint8Slice(),
		unsignedMinimum(),
		boolDefault(),
		defaultReplacesZero(),
		droppedZero(),
		unsetRefused(),
		optionalSpec(),
		durationFormat(),
		durationUnchecked(),
		integerDuration(),
		respelledValue(),
		defaultUnreadable(),
		prunedData(),
	}
}
