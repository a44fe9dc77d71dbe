# Go and make are the only prerequisites. Other tools are built on first use, at the versions pinned in hack/tools.

IMAGE ?= localhost/capi-resourceset/manager
VERSION ?= v0.1.0
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64
OUT ?= out
TRIMPATH ?= true
BUILDER ?= docker
ARCH ?= $(shell go env GOARCH)
PACKAGES ?= ./...
SOAK ?= 20m
DURATION ?= 30m
SEED ?= 1

# The race detector needs cgo: make test CGO_ENABLED=1 TEST_FLAGS=-race
export CGO_ENABLED ?= 0

tool = "$$(go run ./hack/toolpath $(1))"
GENERATED := api exp/api config/crd/bases config/rbac

.PHONY: help
help: ## List the targets.
	@awk -F ':.*## ' '/^[a-z-]+:.*## / {printf "  %-12s %s\n", $$1, $$2}' $(MAKEFILE_LIST)

.PHONY: demo
demo: ## Start a management cluster, three workload clusters and the manager, and apply add-ons.
	@go build -o bin/demo ./hack/demo && exec bin/demo

.PHONY: run
run: ## Run the manager from source against the demo's clusters. ARGS adds flags.
	@go build -o bin/demo ./hack/demo && exec bin/demo -develop -- $(ARGS)

.PHONY: build
build: ## Build the manager and the CLI into bin/.
	go build -tags=grpcnotrace -o bin/manager .
	go build -o bin/kubectl-resourceset ./cmd/kubectl-resourceset

# The servers are built before the tests run, because go test would hide the build progress.
.PHONY: servers
servers:
	@go run ./hack/toolpath etcd kube-apiserver kube-controller-manager kubectl >/dev/null

# -count=1 disables Go's test cache, which does not track the binaries that the suites build from the checkout.
# The longest suite is named first, so that the others run beside it.
.PHONY: test
test: servers ## Run the tests, on real API servers. PACKAGES and TEST_FLAGS select a subset. CORPUS=DIR adds real bundles.
	@go run ./hack/toolpath clusterctl core evaluate-alerts >/dev/null
	CORPUS="$(abspath $(CORPUS))" go test -count=1 -timeout=60m $(if $(filter ./...,$(PACKAGES)),./test/e2e) $(PACKAGES) $(TEST_FLAGS)
	$(if $(filter ./...,$(PACKAGES)),go test -C bench ./...)

.PHONY: test-corpus
test-corpus: servers ## Install the real bundles in CORPUS=DIR.
	@test -d "$(CORPUS)" || { echo "Set CORPUS to a directory of bundles." >&2; exit 2; }
	CORPUS="$(abspath $(CORPUS))" go test -count=1 -timeout=60m ./test/corpus/... ./test/differential $(TEST_FLAGS)

.PHONY: soak
soak: servers ## Run the fault injection test on real servers for the duration SOAK (20m), with the random seed SEED.
	go test -count=1 -timeout=0 ./test/e2e -v -ginkgo.focus='A soak' -soak=$(SOAK) -model.seed=$(SEED) $(TEST_FLAGS)

.PHONY: differential
differential: servers ## Compare generated histories with fresh installs for DURATION (30m), with the random seed SEED. CORPUS=DIR adds real bundles.
	CORPUS="$(abspath $(CORPUS))" go test -count=1 -timeout=0 ./test/differential -v -ginkgo.timeout=1000h -duration=$(DURATION) -seed=$(SEED) $(TEST_FLAGS)

.PHONY: bench
bench: servers ## Compare ResourceSet with ClusterResourceSet, Flux and a baseline. ARGS=--help lists the flags.
	go build -C bench -o ../bin/bench .
	bin/bench $(ARGS)

.PHONY: lint
lint: ## Run the linters on the main module and the benchmark.
	$(call tool,golangci-lint) run $(PACKAGES)
	linter=$(call tool,golangci-lint) && cd bench && "$$linter" run ./...

.PHONY: vet
vet: ## Run go vet.
	go vet ./...
	go vet -C bench ./...

.PHONY: generate
generate: ## Generate the DeepCopy methods, the CRDs and the manager's RBAC role.
	$(call tool,controller-gen) object crd paths=./api/... paths=./exp/api/... output:crd:dir=config/crd/bases
	$(call tool,controller-gen) rbac:roleName=manager-role paths=. paths=./controllers/... paths=./exp/... output:rbac:dir=config/rbac

.PHONY: verify
verify: ## Fail if a generated file or a go.mod is out of date.
	@before=$$(mktemp -d) && trap 'rm -rf "$$before"' EXIT && \
	tar cf - $(GENERATED) | tar xf - -C "$$before" && $(MAKE) --no-print-directory generate && \
	for dir in $(GENERATED); do diff -ru "$$before/$$dir" "$$dir" || { echo "Generated files were out of date. Commit the output of make generate." >&2; exit 1; }; done
	go mod tidy -diff
	go mod tidy -C bench -diff

.PHONY: release
release: ## Write the clusterctl repository, install.yaml and binaries into out/.
	go run ./hack/release -version "$(VERSION)" -image "$(IMAGE)" -platforms "$(PLATFORMS)" -out "$(OUT)" -trimpath=$(TRIMPATH)

.PHONY: image
image: ## Build the manager's image. BUILDER is docker, podman or buildah; BASE_IMAGE is optional.
	$(MAKE) release PLATFORMS=linux/$(ARCH) OUT=out
	$(BUILDER) build --platform linux/$(ARCH) $(if $(BASE_IMAGE),--build-arg BASE_IMAGE=$(BASE_IMAGE)) -t $(IMAGE):$(VERSION) .
