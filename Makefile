GOLANGCI_LINT_VERSION := v2.15.0
GOLANGCI_LINT := .tools/golangci-lint-$(GOLANGCI_LINT_VERSION)/golangci-lint
KUBECONFORM_VERSION := v0.8.0
KUBECONFORM := $(CURDIR)/.tools/kubeconform-$(KUBECONFORM_VERSION)/kubeconform
CONDA := $(CURDIR)/.tools/conda
KUBEBUILDER_ASSETS ?= $(CONDA)/server/bin
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64 windows/arm64
TESTFLAGS ?=

.PHONY: build test golden lint e2e verify bench dist clean

build:
	go build -buildvcs=auto -o bin/crdlint ./cmd/crdlint

# The tests keep most of what they allocate, as the product does, so frequent collection only costs time.
# Under -race, each of the scripts' many runs of crdlint would sleep for a second before it exits.
test:
	GOGC=400 GORACE=atexit_sleep_ms=0 go test -timeout 30m $(TESTFLAGS) ./...

# Rewrites the golden files and the generated docs. Read the diff before committing it.
golden:
	UPDATE_GOLDEN=1 go test -timeout 30m -count=1 ./...

lint: $(GOLANGCI_LINT)
	@unformatted=$$(gofmt -l cmd e2e examples hack internal testdata); \
	  test -z "$$unformatted" || { echo "run gofmt -w on: $$unformatted"; exit 1; }
	go build ./...
	$(GOLANGCI_LINT) run

e2e: build $(KUBEBUILDER_ASSETS)/kube-apiserver $(CONDA)/hooks/bin/pre-commit $(CONDA)/helm/bin/helm $(CONDA)/editor/bin/nvim $(KUBECONFORM)
	KUBEBUILDER_ASSETS="$(abspath $(KUBEBUILDER_ASSETS))" PATH="$$PATH:$(CONDA)/hooks/bin:$(CONDA)/helm/bin:$(CONDA)/editor/bin:$(dir $(KUBECONFORM))" \
	  go test -tags e2e -timeout 80m -count=1 $(TESTFLAGS) ./e2e

verify: build
	CRDLINT=bin/crdlint hack/update-crd.sh --verify
	bin/crdlint test examples --coverage --fail-on warning

# BASE may name another build of crdlint, whose controllers command is then timed beside this one's.
bench: build
	go run -tags hack ./hack/bench bin/crdlint "$$(go tool -n controller-gen)" $(BASE)

dist:
	go run -tags hack ./hack/dist $(PLATFORMS)

clean:
	rm -rf bin dist .tools

$(GOLANGCI_LINT):
	GOBIN="$(abspath $(@D))" go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(GOLANGCI_LINT_VERSION)

$(KUBECONFORM):
	GOBIN="$(@D)" go install github.com/yannh/kubeconform/cmd/kubeconform@$(KUBECONFORM_VERSION)

conda-install = @command -v micromamba >/dev/null || { echo "make e2e installs $(2) from conda-forge; put micromamba on PATH" >&2; exit 1; }; \
	micromamba create --yes --quiet --prefix "$(CONDA)/$(1)" --override-channels --channel conda-forge $(2)

$(CONDA)/server/bin/kube-apiserver:
	$(call conda-install,server,kubernetes-server=1.34 kubernetes-client=1.34 etcd)

$(CONDA)/hooks/bin/pre-commit:
	$(call conda-install,hooks,pre-commit actionlint)

$(CONDA)/helm/bin/helm:
	$(call conda-install,helm,kubernetes-helm)

$(CONDA)/editor/bin/nvim:
	$(call conda-install,editor,nvim)
