package constraints

import (
	"cmp"
	"encoding/json"
	"fmt"
	"go/types"
	"math"

	"github.com/crdlint/crdlint/internal/markers"
	"github.com/crdlint/crdlint/internal/model/api"
	"github.com/crdlint/crdlint/internal/rules"
	"github.com/crdlint/crdlint/internal/rules/walk"
	"github.com/crdlint/crdlint/internal/simulate/apiserver"
)

// reportOutOfRange reports bounds and defaults that are outside the range of the field's format, such as
// Maximum=4294967295 on an int32. Only newer API servers check this. It is reported for an older --kube-version too,
// because the CRD stops working when the cluster is upgraded.
func reportOutOfRange(p *rules.Pass) {
	for _, keyword := range []markers.Keyword{markers.Minimum, markers.Maximum, markers.MultipleOf} {
		for m, n := range walk.MarkersWithNodes(p, keyword) {
			bound := map[markers.Keyword]*float64{markers.Minimum: n.Schema.Minimum, markers.Maximum: n.Schema.Maximum, markers.MultipleOf: n.Schema.MultipleOf}[keyword]
			if bound == nil || apiserver.IsInRange(n.Schema, *bound) || !n.Version.Served() {
				continue
			}
			p.ReportOnce(p.PlaceForFinding(n, markers.List{m}), rules.Finding{
				Message: outOfRangeMessagePrefix(n, "bound") + "rejects every object that sets the field", Hint: rangeHint(n, m, *bound, "bound"),
				Example: p.Prover.At(n).ExampleSampleRejected(),
			})
		}
	}
	if p.Release >= apiserver.RangesSince {
		return // this release rejects a CRD with an out-of-range default, which another rule reports as an error
	}
	for m, n := range walk.MarkersWithNodes(p, markers.Default) {
		var value float64
		isNumber := n.Schema.Default != nil && json.Unmarshal(n.Schema.Default.Raw, &value) == nil
		if isNumber && n.Schema.Format == "int32" && value == math.Trunc(value) && !apiserver.IsInRange(n.Schema, value) {
			p.ReportOnce(p.PlaceForFinding(n, markers.List{m}), rules.Finding{Message: outOfRangeMessagePrefix(n, "default") + "rejects the CRD", Hint: rangeHint(n, m, value, "default")})
		}
	}
}

// outOfRangeMessagePrefix returns the start of the message for an out-of-range number. The caller appends what the server does.
func outOfRangeMessagePrefix(n *api.Node, what string) string {
	return fmt.Sprintf("this %s is outside the range of the format %s, so from Kubernetes %s the server ", what, cmp.Or(n.Schema.Format, "int64"), apiserver.RangesSince)
}

// rangeHint returns the hint for an out-of-range number. It suggests Format=int64 only if the Go type can hold the
// number, because the server would otherwise store values that Go cannot decode.
func rangeHint(n *api.Node, m *markers.Marker, number float64, what string) string {
	if n.Schema.Format != "int32" {
		return "remove it, or use a " + what + " that is nearer to zero"
	}
	isUint32 := n.Expr != nil && n.Expr.Go != nil && types.Identical(n.Expr.Go.Underlying(), types.Typ[types.Uint32])
	if isUint32 && number > 0 && number <= math.MaxUint32 {
		keyword := markers.Format
		if _, isOnItems := m.Keyword.CutItemsPrefix(); isOnItems {
			keyword = keyword.OnItems()
		}
		return "add " + keyword.MarkerText() + "=int64, which keeps the Go type"
	}
	return fmt.Sprintf("use a %s from %d to %d, or make the field an int64", what, math.MinInt32, math.MaxInt32)
}
