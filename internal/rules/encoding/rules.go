// Package encoding holds the rules that find disagreements between the CRD's schema and the JSON that Go reads and
// writes.
//
// controller-gen derives the schema from Go types by its own logic, which differs from that of encoding/json. As a
// result the API server may reject or prune what a Go client sends, or store a value that Go cannot decode.
//
// Most rules first select suspicious fields by their type, tag and markers. They then ask package prover to simulate a
// round trip: a user stores a value, a Go client decodes the object and encodes it again, and the server validates that
// update. The finding shows the round trip as its example. crdlint never runs the user's code, so custom-marshaler
// reads the source of MarshalJSON methods instead (marshaler_body.go).
//
// The rules are independent of each other. bool-default, in zeros.go, is a short one to read first.
package encoding

import (
	"github.com/crdlint/crdlint/internal/rules"
)

// Rules returns the rules of this package.
func Rules() rules.Catalog {
	return rules.Catalog{
		jsonString(),
		jsonInline(),
		jsonOption(),
		jsonPunctuation(),
		jsonDuplicate(),
		jsonUnexported(),
		metadataTag(),
		customMarshaler(),
		uint8Slice(),
		unsignedMinimum(),
		boolDefault(),
		defaultReplacesZero(),
		droppedZero(),
		defaultNeverApplies(),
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
