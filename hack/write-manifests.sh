#!/usr/bin/env bash
# Writes all that users apply to the directory $1, from config/ and with IMG as the image.
set -euo pipefail
out=$(mkdir -p "$1" && cd "$1" && pwd)
# shellcheck source=hack/common.sh
source "$(dirname "$0")/common.sh"

# A failure leaves the directory as it was.
staging=$(mktemp -d)
trap 'rm -rf "$staging"' EXIT

# kustomize drops quotes, without which a value such as true would not be a string.
quote_variables() {
  sed -E 's/value: (\$\{[^"]*\})$/value: "\1"/'
}

render config/default >"$staging/install.yaml"
render config/openshift >"$staging/install-openshift.yaml"
render config/clusterctl/bootstrap | quote_variables >"$staging/bootstrap-components.yaml"
render config/controlplane >"$staging/controlplane-components.yaml"
cp metadata.yaml "$staging"
cp config/templates/clusterclass/class.yaml "$staging/clusterclass-openshift-metal3.yaml"
cp config/templates/topology.yaml "$staging/cluster-template-topology.yaml"

# One file of config/templates, edited by a sed script.
part() {
  echo ---
  sed "${2:-}" "config/templates/$1.yaml"
}

for boot in disk-image live-iso; do
  for shape in single-node arbiter compact workers; do
    flavor=-$shape-$boot
    flavor=${flavor#-workers}
    {
      part cluster
      part "$boot" s/@POOL@/control-plane/
      case $shape in
        single-node) part control-plane 's/@REPLICAS@/1/; /VIPs:/d' ;;
        arbiter)
          part control-plane s/@REPLICAS@/2/
          cat config/templates/arbiter.yaml
          part "$boot" s/@POOL@/arbiter/
          part "$boot" s/@POOL@/workers/
          part workers
          ;;
        compact) part control-plane s/@REPLICAS@/3/ ;;
        workers)
          part control-plane "s/@REPLICAS@/\${CONTROL_PLANE_MACHINE_COUNT}/"
          part "$boot" s/@POOL@/workers/
          part workers
          ;;
      esac
    } >"$staging/cluster-template${flavor%-disk-image}.yaml"
  done
done

# The newest Metal3 warns about v1beta1, and older ones serve no other, so each file has a twin.
for file in "$staging"/cluster*; do
  grep -q infrastructure.cluster.x-k8s.io/v1beta1 "$file" || continue
  sed -E 's|(infrastructure.cluster.x-k8s.io)/v1beta1|\1/v1beta2|; s/noCloudProvider: true/cloudProviderEnabled: false/
    s/^( {8})format:/\1diskFormat:/; s|/image/format,|/image/diskFormat,|' "$file" >"${file%.yaml}-v1beta2.yaml"
done
# The command line embeds the class, and a new date alone would have it built again.
for file in "$staging"/*; do
  cmp --silent "$file" "$out/${file##*/}" || cp "$file" "$out"
done
