#!/usr/bin/env bash
# Lays out a release in the directory $1: assets/ to publish, and the same as a local clusterctl repository.
set -euo pipefail
out=$(mkdir -p "$1" && cd "$1" && pwd)
# shellcheck source=hack/common.sh
source "$(dirname "$0")/common.sh"

[[ ${TAG:-$version} == "$version" ]] || fail "The tag is $TAG, but Cargo.toml says $version."
IFS=. read -r major minor _ <<<"${version#v}"
grep -q "major: $major, minor: $minor," metadata.yaml || fail "metadata.yaml lacks the series $major.$minor."

rm -rf "$out/assets"
hack/write-manifests.sh "$out/assets"

# Adds one provider to the repository, and prints its entry for clusterctl's configuration.
provider() {
  local directory=$out/repository/$1-openshift-agent/$version components=$2 type=$3
  mkdir -p "$directory"
  cp "$out/assets/$components" "$out/assets/metadata.yaml" "$directory"
  printf '  - name: openshift-agent\n    type: %s\n    url: "%s"\n' "$type" "$directory/$components"
}

{
  echo providers:
  provider bootstrap bootstrap-components.yaml BootstrapProvider
  provider control-plane controlplane-components.yaml ControlPlaneProvider
} >"$out/clusterctl.yaml"
echo "Release $version is in $out/assets. For clusterctl, use --config $out/clusterctl.yaml"
