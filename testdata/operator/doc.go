// Package operator pins a published operator, on which make bench times crdlint controllers.
package operator

import (
	_ "sigs.k8s.io/lws/pkg/cert"
	_ "sigs.k8s.io/lws/pkg/config"
	_ "sigs.k8s.io/lws/pkg/controllers"
	_ "sigs.k8s.io/lws/pkg/webhooks"
)
