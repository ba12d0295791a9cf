package generator

import (
	"github.com/crdlint/crdlint/internal/rules"
	"github.com/crdlint/crdlint/internal/schema"
)

// reportFaults reports every fault of type F, and uses explain to build the finding for each.
func reportFaults[F schema.Fault](p *rules.Pass, explain func(*rules.Pass, F) rules.Finding) {
	for _, fault := range p.Faults {
		if fault, ok := fault.(F); ok {
			p.Report(fault.Place(), explain(p, fault))
		}
	}
}

// checkForFaults returns the check for a rule that reports only the faults of type F.
func checkForFaults[F schema.Fault](explain func(*rules.Pass, F) rules.Finding) rules.Check {
	return rules.OnAPI(func(p *rules.Pass) { reportFaults(p, explain) })
}

// explainFault builds the finding for a fault of any type that can occur inside a dependency. The fault's usual rule does not
// report it there, so foreign-type includes the message in its own finding.
func explainFault(p *rules.Pass, fault schema.Fault) rules.Finding {
	switch fault := fault.(type) {
	case schema.UnparsedMarker:
		return explainUnparsedMarker(p, fault)
	case schema.MetadataWithoutValue:
		return explainMetadataWithoutValue(p, fault)
	case schema.BadMarkerValue:
		return explainBadMarkerValue(p, fault)
	case schema.MarkerOnWrongType:
		return explainWrongType(p, fault)
	case schema.ListMarkerOnNonList:
		return explainNonList(p, fault)
	case schema.UnknownListType:
		return explainUnknownListType(p, fault)
	case schema.KeyWithoutMapList:
		return explainKeyWithoutMapList(p, fault)
	case schema.ImplicitConstant:
		return explainImplicitConstant(p, fault)
	case schema.UnsupportedType:
		return explainUnsupported(p, fault)
	case schema.DisallowedFloat:
		return explainFloat(p, fault)
	case schema.InlinedNonStruct:
		return explainInlinedNonStruct(p, fault)
	case schema.Recursion:
		return explainRecursion(p, fault)
	case schema.TextTypeConflict:
		return explainTextTypeConflict(p, fault)
	case schema.MarkedTypeConflict:
		return explainMarkedTypeConflict(p, fault)
	case schema.NamedTypeConflict:
		return explainNamedTypeConflict(p, fault)
	case schema.InlinedNameConflict:
		return explainInlinedNameConflict(p, fault)
	case schema.UnpredictedTypeConflict:
		return explainUnplacedConflict(p, fault)
	case schema.OneOfNested:
		return explainOneOfNested(p, fault)
	case schema.OneOfUnknown:
		return explainOneOfUnknown(p, fault)
	case schema.OneOfRequired:
		return explainOneOfRequired(p, fault)
	case schema.TooLarge:
		return explainTooLarge(p, fault)
	case schema.UnclassifiedFailure:
		return explainUnexplained(p, fault)
	}
	return rules.Finding{Message: "the generator fails on it"}
}
