#!/usr/bin/env bash
# Writes the CRDs from the Rust types, and dist/ from config/.
set -euo pipefail
cd "$(dirname "$0")/.."

kubectl=${TOOLS_DIR:-.tools}/bin/kubectl
cargo build --locked --workspace --example crds
mkdir -p dist
for provider in bootstrap controlplane; do
  "${CARGO_TARGET_DIR:-target}/debug/examples/crds" "$provider" >"config/$provider/crds.yaml"
  "$kubectl" kustomize "config/$provider" >"dist/$provider-components.yaml"
done
"$kubectl" kustomize config/default >dist/install.yaml
