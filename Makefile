# Most of a test's time is spent waiting, so more of them run at once than there are cores.
TEST_THREADS ?= 6
TARGET := $(or $(CARGO_TARGET_DIR),target)

.PHONY: help tools build demo lab test lint generate

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z0-9-]+:.*## / { printf "  %-16s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

tools: ## Put the pinned etcd and Kubernetes programs in .tools/
	@hack/fetch-tools.sh

build: ## Build both providers and the lab
	cargo build --locked --workspace --bins

demo: tools build ## Install a five-node cluster in the lab
	@$(TARGET)/debug/lab demo

lab: tools build ## Leave the lab running, for your own kubectl
	@$(TARGET)/debug/lab up

test: tools build ## Run every test
	cargo test --locked --workspace --no-fail-fast -- --test-threads=$(TEST_THREADS)

lint: ## Run rustfmt, clippy and shellcheck
	cargo fmt --all --check
	cargo clippy --locked --workspace --all-targets -- -D warnings
	shellcheck .ci/run $$(git ls-files '*.sh')

generate: tools ## Write the CRDs and dist/ again
	hack/generate.sh
