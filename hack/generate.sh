#!/usr/bin/env bash
# Writes what follows from the Rust types, and then dist/.
set -euo pipefail
cd "$(dirname "$0")/.."

examples=${CARGO_TARGET_DIR:-target}/debug/examples
cargo build --locked --workspace --example crds --example reference
"$examples/reference" >docs/api.md
for provider in bootstrap controlplane; do
  "$examples/crds" "$provider" >"config/$provider/crds.yaml"
done
# What is committed names no real image.
IMG='' hack/write-manifests.sh dist
