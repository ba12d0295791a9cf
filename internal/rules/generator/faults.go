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

// onFaults returns the check for a rule that reports only the faults of type F.
func onFaults[F schema.Fault](explain func(*rules.Pass, F) rules.Finding) rules.Check {
	return rules.OnAPI(func(p *rules.Pass) { reportFaults(p, explain) })
}

// explain builds the finding for a fault of any type that can occur inside a dependency. The fault's usual rule does not
// report it there, so foreign-type includes the message in its own finding.
func explain(p *rules.Pass, fault schema.Fault) rules.Finding {
	switch fault := fault.(type) {
	case schema.UnparsedMarker:
		return explainSyntax(p, fault)
	case schema.MetadataWithoutValue:
		return explainMetadata(p, fault)
	case schema.BadMarkerValue:
		return explainValue(p, fault)
	case schema.MarkerOnWrongType:
		return explainWrongType(p, fault)
	case schema.ListMarkerOnNonList:
		return explainNonList(p, fault)
	case schema.UnknownListType:
		return explainListValue(p, fault)
	case schema.KeyWithoutMapList:
		return explainKeyWithoutMapList(p, fault)
	case schema.ImplicitConstant:
		return explainImplicitConstant(p, fault)
	case schema.UnsupportedType:
		return explainUnsupported(p, fault)
	case schema.Float:
		return explainFloat(p, fault)
	case schema.InlinedNonStruct:
		return explainInlined(p, fault)
	case schema.Recursion:
		return explainRecursion(p, fault)
	case schema.TextTypeConflict:
		return explainTextType(p, fault)
	case schema.MarkedTypeConflict:
		return explainMarkedType(p, fault)
	case schema.NamedTypeConflict:
		return explainNamedType(p, fault)
	case schema.InlinedNameConflict:
		return explainInlinedName(p, fault)
	case schema.UnplacedTypeConflict:
		return explainUnplacedConflict(p, fault)
	case schema.OneOfNested:
		return explainOneOfNested(p, fault)
	case schema.OneOfUnknown:
		return explainOneOfUnknown(p, fault)
	case schema.OneOfRequired:
		return explainOneOfRequired(p, fault)
	case schema.TooLarge:
		return explainTooLarge(p, fault)
	case schema.Unexplained:
		return explainUnexplained(p, fault)
	}
	return rules.Finding{Message: "the generator fails on it"}
}
