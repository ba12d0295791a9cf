KUBECONFORM_VERSION := v0.8.0
KUBECONFORM := $(CURDIR)/.tools/kubeconform-$(KUBECONFORM_VERSION)/kubeconform
CONDA := $(CURDIR)/.tools/conda
GOLANGCI_LINT_VERSION := 2.12.2
GOLANGCI_LINT := $(CONDA)/lint-$(GOLANGCI_LINT_VERSION)/bin/golangci-lint
KUBEBUILDER_ASSETS ?= $(CONDA)/server/bin
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64 windows/arm64
TESTFLAGS ?=

# The tests keep most of what they allocate, as the product does, so frequent collection only costs time.
# go vet would analyse every dependency first, and make lint runs it anyway.
# Under -race, each of the scripts' many runs of crdlint would sleep for a second before it exits.
GO_TEST := GOGC=400 GORACE=atexit_sleep_ms=0 go test -vet=off -timeout 60m
E2E_TOOLS := $(KUBEBUILDER_ASSETS)/kube-apiserver $(CONDA)/clients/bin/helm $(KUBECONFORM)
E2E_ENV := KUBEBUILDER_ASSETS="$(abspath $(KUBEBUILDER_ASSETS))" PATH="$$PATH:$(CONDA)/clients/bin:$(CONDA)/hooks/bin:$(dir $(KUBECONFORM))"

.PHONY: build test race golden lint tools e2e verify release-check bench dist clean

build:
	go build -buildvcs=auto -o bin/crdlint ./cmd/crdlint

test:
	$(GO_TEST) $(TESTFLAGS) ./...

# These tests reach all the code that starts goroutines. RACE may name fewer, since -race compiles every dependency again.
RACE ?= ./internal/base/... ./internal/input/load ./internal/rules/catalog ./internal/rules/controllers ./internal/run/... ./internal/lsp
race:
	SEEDS=20 $(GO_TEST) -race $(TESTFLAGS) $(RACE)

# Rewrites the golden files and the generated docs. Read the diff before committing it.
golden:
	UPDATE_GOLDEN=1 $(GO_TEST) -count=1 ./...

lint: $(GOLANGCI_LINT)
	@unformatted=$$(gofmt -l cmd e2e examples hack internal testdata); \
	  test -z "$$unformatted" || { echo "run gofmt -w on: $$unformatted"; exit 1; }
	go build ./...
	$(GOLANGCI_LINT) run
	cd examples/backup && go build ./... && $(GOLANGCI_LINT) run

tools: $(GOLANGCI_LINT) $(E2E_TOOLS)

e2e: build $(E2E_TOOLS)
	$(E2E_ENV) $(GO_TEST) -tags e2e -count=1 $(TESTFLAGS) ./e2e

verify: build
	CRDLINT=bin/crdlint hack/update-crd.sh --verify
	cd examples/backup && ../../bin/crdlint ci --enable hardening,conventions && ../../bin/crdlint test --coverage --fail-on warning

# What takes too long for every commit, mostly because it builds crdlint or controller-gen once more.
release-check: build race $(E2E_TOOLS) $(CONDA)/hooks/bin/pre-commit
	$(E2E_ENV) RELEASES="v0.17.3 v0.19.0" $(GO_TEST) -tags e2e,release -count=1 -run 'PreCommit|InstalledBinaries|Releases|AllFour|NamedTypes|RealProgram' $(TESTFLAGS) ./e2e

# BASE may name another build of crdlint, whose controllers command is then timed beside this one's.
bench: build
	go run -tags hack ./hack/bench bin/crdlint "$$(go tool -n controller-gen)" $(BASE)

dist:
	go run -tags hack ./hack/dist $(PLATFORMS)

clean:
	rm -rf bin dist .tools

$(KUBECONFORM):
	GOBIN="$(@D)" go install github.com/yannh/kubeconform/cmd/kubeconform@$(KUBECONFORM_VERSION)

conda-install = @command -v micromamba >/dev/null || { echo "make installs $(2) from conda-forge; put micromamba on PATH" >&2; exit 1; }; \
	micromamba create --yes --quiet --prefix "$(CONDA)/$(1)" --override-channels --channel conda-forge $(2)

$(CONDA)/server/bin/kube-apiserver:
	$(call conda-install,server,kubernetes-server=1.34 kubernetes-client=1.34 etcd)

$(CONDA)/clients/bin/helm:
	$(call conda-install,clients,kubernetes-helm nvim actionlint shellcheck)

$(CONDA)/hooks/bin/pre-commit:
	$(call conda-install,hooks,pre-commit)

$(GOLANGCI_LINT):
	$(call conda-install,lint-$(GOLANGCI_LINT_VERSION),golangci-lint=$(GOLANGCI_LINT_VERSION))
