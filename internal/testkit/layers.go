package testkit

import (
	"fmt"
	"strings"
)

// ControllerWithHelperLayers returns the source of a controller for v1.Widget that has a very large number of call paths. Reconcile
// calls four helpers, and each helper calls all four helpers of the next layer and returns their errors. The last layer
// updates the status. Reconcile then runs the Go code in statement, which may use the Widget w.
func ControllerWithHelperLayers(layers int, statement string) string {
	var code strings.Builder
	callLayer := func(layer int, results string) {
		for _, name := range "abcd" {
			fmt.Fprintf(&code, "\tif err := r.step%d%c(ctx, w); err != nil {\n\t\treturn %s\n\t}\n", layer, name, results)
		}
	}
	code.WriteString(`package control

import (
	"context"

	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "example.com/widgets/v1"
)

type Reconciler struct{ client.Client }

func (r *Reconciler) Reconcile(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
	w := &v1.Widget{}
	if err := r.Get(ctx, req.NamespacedName, w); err != nil {
		return ctrl.Result{}, err
	}
`)
	callLayer(1, "ctrl.Result{}, err")
	fmt.Fprintf(&code, "\t%s\n\treturn ctrl.Result{}, nil\n}\n", statement)
	for layer := 1; layer <= layers; layer++ {
		for _, name := range "abcd" {
			fmt.Fprintf(&code, "\nfunc (r *Reconciler) step%d%c(ctx context.Context, w *v1.Widget) error {\n", layer, name)
			if layer == layers {
				code.WriteString("\treturn r.Status().Update(ctx, w)\n}\n")
				continue
			}
			callLayer(layer+1, "err")
			code.WriteString("\treturn nil\n}\n")
		}
	}
	return code.String()
}
