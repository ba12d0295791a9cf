// Package e2e tests the built command against the real controller-gen, kube-apiserver, kubectl and pre-commit.
// Its tests need the e2e build tag; make e2e installs the programs and runs them.
package e2e
