# `test` runs two of these at a time, because cargo runs one test program at a time, and each has stretches of waiting.
TEST_JOBS := test-providers-first test-others test-providers-last
# Tests start in the order of their names. These come last and wait longest, so in one job they would end alone.
LAST_MODULES := process:: record:: resilience:: rest:: upgrades::
# The tests that need other projects' files are reported as ignored, unless all three of these are named.
TEST_FLAGS = --test-threads=$(or $(TEST_THREADS),$(DEFAULT_THREADS)) \
  $(and $(LAB_UPSTREAM_CRDS),$(LAB_UPSTREAM_SWAGGER),$(OPENSHIFT_SAMPLES),--include-ignored)
TEST_PROGRAMS := $(basename $(notdir $(wildcard */tests/*)))
CARGO_TEST := hack/as-batch.sh cargo test --locked --workspace --no-fail-fast
TARGET := $(or $(CARGO_TARGET_DIR),target)
VERSION := v$(shell sed -n 's/^version = "\(.*\)"$$/\1/p' Cargo.toml)
CONTAINER_TOOL ?= docker
# A placeholder. Name an image of your own, with its registry.
export IMG ?= localhost/openshift-agent:$(VERSION)

.PHONY: help tools build run demo demo-fleet lab test test-rest test-real test-e2e soak bench lint generate
.PHONY: build-installer release docker-build docker-push install-all uninstall deploy undeploy $(TEST_JOBS)

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z0-9-]+:.*## / { printf "  %-16s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

tools: ## Put the real programs that the lab and the tests run in .tools/
	@hack/fetch-tools.sh
	@hack/fetch-programs.sh

build: ## Build both providers, clusterctl-openshift and the lab
	cargo build --locked --workspace --bins

run: build ## Run both providers here, against the current cluster
	hack/run.sh $(TARGET)/debug $(ARGS)

demo: tools build ## Install a five-node cluster in the lab
	@$(TARGET)/debug/lab demo

demo-fleet: tools build ## Upgrade a dozen sites in the lab, until a bad canary stops the rollout
	@$(TARGET)/debug/lab demo-fleet

lab: tools build ## Leave the lab running, for your own kubectl
	@$(TARGET)/debug/lab up

# One build for both, because the tests' dependencies have more features than those of `build`.
test: tools ## Run the unit tests and the end-to-end tests
	cargo build --locked --workspace --bins --tests
	@$(MAKE) --no-print-directory --jobs=2 --keep-going --output-sync $(TEST_JOBS)

# Most of a test's time is spent waiting, so two jobs of 8 run at once. With more, each install would take longer,
# and the providers would write more of its states to the API server.
$(TEST_JOBS): DEFAULT_THREADS := 8
test-rest: DEFAULT_THREADS := 16

test-providers-first:
	$(CARGO_TEST) --test providers -- $(TEST_FLAGS) $(addprefix --skip ,$(LAST_MODULES))

test-providers-last:
	$(CARGO_TEST) --test providers -- $(TEST_FLAGS) $(LAST_MODULES)

# The two that are left out have no tests of their own, and --lib would build them a second time.
test-others:
	$(CARGO_TEST) --exclude openshift-agent-lab --exclude openshift-agent-fuzz --lib --bins \
	  $(patsubst %,--test %,$(filter-out providers,$(TEST_PROGRAMS))) -- $(TEST_FLAGS)

test-rest: tools ## Run the end-to-end tests again, over the installer's REST API
	cargo build --locked --workspace --bins --tests
	LAB_INSTALLER=rest $(CARGO_TEST) --test providers -- \
	  $(TEST_FLAGS) $$(sed 's/#.*//' e2e/over-rest.txt)

test-real: tools build ## Run the stories in STORIES, or all, against the real programs in the directory STACK
	@hack/test-real.sh $(TARGET)/debug $(STORIES)

soak: tools ## Run the fault suite and the fuzzing at length
	cargo build --locked --workspace --bins --tests
	FUZZ=$(or $(FUZZ),200000) SOAK=$(or $(SOAK),40) $(CARGO_TEST) --lib --bins --test providers -- fuzz faults::

bench: tools build ## Measure the providers on a fleet; ARGS=--help lists the settings
	cargo build --locked --release --workspace --exclude openshift-agent-lab --bins
	LAB_GOMEMLIMIT=$(or $(LAB_GOMEMLIMIT),8GiB) LAB_PROVIDER_DIR=$(TARGET)/release $(TARGET)/debug/bench $(ARGS)

test-e2e: ## Install a real cluster on a libvirt VM
	@hack/libvirt/run.sh

lint: export PATH := $(PATH):$(CURDIR)/.tools/lint/bin
lint: ## Run rustfmt, clippy, cargo-deny, shellcheck, actionlint, ruff, mypy and the alerts' tests
	@hack/fetch-linters.sh
	cargo fmt --all --check
	cargo clippy --locked --workspace --all-targets -- -D warnings
	cargo deny --locked check bans licenses sources
	shellcheck .ci/run $$(git ls-files '*.sh' '*/stubs/*')
	cd real-stack && ruff check --no-cache && ruff format --no-cache --check && mypy --cache-dir=/dev/null
	actionlint .github/workflows/*.yaml
	hack/test-alerts.sh

generate: tools ## Write the CRDs, the API reference and dist/ again
	hack/generate.sh

build-installer: ## Write dist/ with IMG as the image
	hack/write-manifests.sh dist

release: ## Put the release assets and a local clusterctl repository in out/
	hack/release.sh out

docker-build: ## Build the image IMG with CONTAINER_TOOL
	$(CONTAINER_TOOL) build --tag $(IMG) .

docker-push: ## Push the image IMG
	$(CONTAINER_TOOL) push $(IMG)

install-all: ## Put the CRDs of both providers on the current cluster
	@hack/deploy.sh $@

uninstall: ## Delete the CRDs, unless an object of theirs exists
	@hack/deploy.sh $@

deploy: ## Put the CRDs and both providers, from IMG, on the current cluster
	@hack/deploy.sh $@

undeploy: ## Delete both providers, but keep the CRDs and all clusters
	@hack/deploy.sh $@
